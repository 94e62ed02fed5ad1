"""Import bookkeeping that makes the result independent of the order of the files."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import batched

from whosaid_bot.core import erasure
from whosaid_bot.core.aliases import begin_reattribution, move_messages
from whosaid_bot.names import ImportedAccount, NameSpelling, hash_name, hash_unnormalized_keys
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import account_names, aliases, members, row_positions, tombstones
from whosaid_bot.storage.database import Transaction

_POSITION_BATCH_SIZE = 50_000


async def resolve_renamed_accounts(
    guild_context: GuildContext, imported_accounts: Iterable[ImportedAccount]
) -> dict[str, str | None]:
    """Return the canonical author of each renamed account by account id, and reattribute its stored messages.

    The value is None for an account erased under any of its names, whose rows must be rejected.
    """
    authors_by_account: defaultdict[str, set[str]] = defaultdict(set)
    async with guild_context.database.begin_write() as tx:
        for account in imported_accounts:
            await account_names.record_name(tx, *account)
            authors_by_account[account.id].add(account.author)
    canonical_authors: dict[str, str | None] = {}
    moves = []
    for account_id, imported_authors in authors_by_account.items():
        async with guild_context.database.begin_read() as tx:
            name_keys = await account_names.list_name_digests(tx, account_id)
            if len(name_keys) == 1:
                continue
            stored_authors = await account_names.get_authors_by_message_id(tx, account_id)
            author = canonical_authors[account_id] = await _select_canonical_author(
                tx, name_keys, {*imported_authors, *stored_authors.values()}
            )
            alias = await aliases.find_alias(tx, author) if author else None
        owner = alias.member if alias else author
        if author and (
            misattributed := {
                message_id: old_author for message_id, old_author in stored_authors.items() if old_author != owner
            }
        ):
            moves.append((author, misattributed))
    if moves:
        async with begin_reattribution(guild_context):
            for author, misattributed in moves:
                await move_messages(
                    guild_context, list(misattributed), author, former_authors=set(misattributed.values())
                )
    return canonical_authors


async def apply_erased_spellings(guild_context: GuildContext, spellings: Iterable[NameSpelling]) -> None:
    """Erase and block each author who was erased under one of `spellings` before names were normalized.

    The migration could not do this, since an erased name is stored only as a digest.
    """
    for spelling, author in spellings:
        old_digests = hash_unnormalized_keys(spelling) - {hash_name(author)}
        async with guild_context.database.begin_read() as tx:
            old_aliases = [await aliases.find_alias_by_digest(tx, digest) for digest in old_digests]
            was_erased = await tombstones.get_author_erasure_times(tx, old_digests) or any(
                alias and not alias.name for alias in old_aliases
            )
            if not was_erased or await tombstones.get_author_erasure_times(tx, [hash_name(author)]):
                continue
            member = await members.get_member(tx, author)
        if member.consent != "out" and not member.learn_from:
            await erasure.erase_author(guild_context, author)


async def record_row_positions(guild_context: GuildContext, positions: Iterable[tuple[str, int]]) -> None:
    """Save each undated row's `(id, position in its file)`. The position orders rows that have no timestamp."""
    for batch in batched(positions, _POSITION_BATCH_SIZE, strict=False):
        async with guild_context.database.begin_write() as tx:
            await row_positions.save_positions(tx, batch)


async def _select_canonical_author(
    tx: Transaction, name_keys: Sequence[str], known_authors: Collection[str]
) -> str | None:
    """Return the account's newest name that is mapped to a member, or else its newest, or None if it was erased."""
    mapped_aliases = [alias for key in name_keys if (alias := await aliases.find_alias_by_digest(tx, key))]
    if await tombstones.get_author_erasure_times(tx, name_keys) or not all(alias.name for alias in mapped_aliases):
        return None
    if mapped_aliases:
        return mapped_aliases[0].name
    authors_by_key = {hash_name(author): author for author in known_authors}
    return next(authors_by_key[key] for key in name_keys if key in authors_by_key)
