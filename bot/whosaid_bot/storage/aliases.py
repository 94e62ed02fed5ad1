"""Aliases: author names in imported files that an operator has mapped to member ids.

A row's key is a digest of the name. Erasing the member clears the name and keeps the row, so that a repeated import
does not learn the member's messages under the unmapped name.
"""

from collections.abc import Mapping, Sequence
from copy import replace
from typing import NamedTuple

from whosaid_bot.message import Message, is_snowflake
from whosaid_bot.names import hash_name, to_author_name
from whosaid_bot.storage.database import Transaction, to_json
from whosaid_bot.storage.erasure_rules import ExportQuery, build_sparse_rules


class Alias(NamedTuple):
    """A mapping from an imported author `name` to a `member` id."""

    digest: str
    name: str
    """Empty once the member has been erased."""
    member: str


async def find_alias(tx: Transaction, name: str) -> Alias | None:
    """Return the alias of `name`, or None."""
    return await find_alias_by_digest(tx, hash_name(name))


async def find_alias_by_digest(tx: Transaction, digest: str) -> Alias | None:
    """Return the alias whose name hashes to `digest`, or None."""
    rows = await tx.fetch_rows("SELECT key, name, member FROM aliases WHERE key = ?", digest)
    return Alias(*rows[0]) if rows else None


async def list_named_aliases(tx: Transaction) -> list[Alias]:
    """Return the aliases whose name has not been erased, sorted by name."""
    return [
        Alias(*row) for row in await tx.select_rows("key, name, member", "FROM aliases WHERE name != '' ORDER BY name")
    ]


async def insert_alias(tx: Transaction, name: str, member: str, *, keep_name: bool) -> None:
    """Insert an alias from `name`, which must have none, to `member`.

    Without `keep_name`, only its digest is stored.
    """
    await tx.execute("INSERT INTO aliases VALUES (?, ?, ?)", hash_name(name), name if keep_name else "", member)


async def delete_alias(tx: Transaction, alias: Alias) -> None:
    """Delete `alias`, and clear the member's display name if it came from that alias."""
    await tx.execute("DELETE FROM aliases WHERE key = ?", alias.digest)
    await tx.execute("UPDATE members SET name = '' WHERE id = ? AND name = ?", alias.member, to_author_name(alias.name))


async def list_message_ids(tx: Transaction, name: str, *, excluded_author: str) -> list[str]:
    """Return the ids of the messages imported under `name`, except those whose author is now `excluded_author`."""
    from_clause = "FROM messages WHERE (author = ? OR alias = ?) AND author != ? ORDER BY seq"
    rows = await tx.select_rows("id", from_clause, name, hash_name(name), excluded_author)
    return [message_id for (message_id,) in rows]


async def has_messages(tx: Transaction, author: str) -> bool:
    """Return whether any stored message has `author` as its author."""
    return bool(await tx.fetch_value("SELECT EXISTS (SELECT 1 FROM messages WHERE author = ?)", author))


async def resolve_aliases(tx: Transaction, messages: Sequence[Message]) -> Sequence[Message]:
    """Return `messages` with each aliased author name replaced by the member's id."""
    digest_by_name = {
        name: hash_name(name) for name in {message.author for message in messages} if not is_snowflake(name)
    }
    if not digest_by_name:
        return messages
    from_clause = "FROM aliases WHERE key IN (SELECT value FROM json_each(?))"
    member_by_digest = dict(await tx.select_rows("key, member", from_clause, to_json(list(digest_by_name.values()))))
    member_by_digest = await _find_opted_out_id_matches(tx, digest_by_name) | member_by_digest
    aliased_digest_by_name = {name: digest for name, digest in digest_by_name.items() if digest in member_by_digest}
    return [
        replace(
            message, author=member_by_digest[digest], alias=digest, author_name=message.author_name or message.author
        )
        if (digest := aliased_digest_by_name.get(message.author))
        else message
        for message in messages
    ]


async def _find_opted_out_id_matches(tx: Transaction, digest_by_name: Mapping[str, str]) -> dict[str, str]:
    """Return `{digest: member_id}` for the imported names that equal the id of an opted-out member.

    Such messages are probably that member's.
    """
    digest_by_member_id = {
        to_author_name(author): digest for author, digest in digest_by_name.items() if to_author_name(author) != author
    }
    if not digest_by_member_id:
        return {}
    from_clause = "FROM members WHERE consent = 'out' AND id IN (SELECT value FROM json_each(?))"
    return {
        digest_by_member_id[member]: member
        for (member,) in await tx.select_rows("id", from_clause, to_json(list(digest_by_member_id)))
    }


_CLEAR_NAMES_SQL = "UPDATE aliases SET name = '' WHERE member IN erased"
ERASURE_RULES = (
    build_sparse_rules(
        "aliases",
        "An alias is operator configuration and contains no message text.",
        opt_out=_CLEAR_NAMES_SQL,
        departure=_CLEAR_NAMES_SQL,
        export=ExportQuery("name_in_files", "aliases WHERE member = ?1 AND name != ''", "name"),
    ),
)
