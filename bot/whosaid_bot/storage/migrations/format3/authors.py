"""Format 3: merges imported authors whose names differ only in spacing, invisible characters or composition."""

import json
from collections.abc import Callable, Iterator
from itertools import count, filterfalse
from typing import Any

from whosaid_bot.clock import HOUR, MINUTE
from whosaid_bot.errors import log
from whosaid_bot.message import is_snowflake
from whosaid_bot.names import derive_row_id, hash_name, normalize_name, to_author_key, to_author_name

_MESSAGE_ID_COLUMNS = (
    ("messages", "id"),
    ("labels", "target"),
    ("shown_quotes", "message"),
    ("reveals", "quoted"),
    ("rounds", "quoted"),
    ("rounds", "hint"),
)
_ZONE_OFFSETS = sorted(range(-14 * HOUR, 14 * HOUR + 1, 15 * MINUTE), key=abs)


def _merge_spellings(connection: Any) -> None:
    """Replace each stored spelling with its normalized key, wherever the name or its digest is stored."""
    connection.create_function("normalize_name", 1, normalize_name)
    connection.execute("UPDATE members SET name = normalize_name(name) WHERE name != normalize_name(name)")
    stored_names = connection.execute("SELECT id FROM members UNION SELECT name FROM aliases WHERE name != ''")
    key_by_spelling = {
        spelling: key
        for (spelling,) in stored_names.fetchall()
        if (key := _to_new_key(connection, spelling)) != spelling
    }
    if not key_by_spelling:
        return
    for spelling, key in key_by_spelling.items():
        _rederive_row_ids(connection, spelling, to_author_name(key))
        if is_snowflake(key) and (_is_erased(connection, spelling) or _is_erased(connection, key)):
            _queue_erasure(connection, spelling)
        else:
            _move_digest(connection, spelling, key)
            _move_messages(connection, spelling, key)
    for key in filterfalse(is_snowflake, set(key_by_spelling.values())):
        _apply_mapping_or_erasure(connection, key)
    # As `journal.invalidate_models` does. The index is rebuilt from the messages on first use.
    removal_id = connection.execute("INSERT INTO removals VALUES (NULL, 0, '', '', x'')").lastrowid
    connection.execute("INSERT OR REPLACE INTO meta VALUES ('index', ?)", (json.dumps(["", 0, removal_id]),))
    connection.execute("DELETE FROM removals")


def _to_new_key(connection: Any, spelling: str) -> str:
    # JSON Lines reads an author of 17 to 20 digits as a member's id. Every other format reads it as a name.
    name = normalize_name(spelling)
    sql = "SELECT 1 FROM messages WHERE author = ? AND source = 'jsonl'"
    if is_snowflake(spelling) or (is_snowflake(name) and connection.execute(sql, (spelling,)).fetchone()):
        return name
    return to_author_key(spelling)


def _rederive_row_ids(connection: Any, spelling: str, name: str) -> None:
    """Give the rows whose id was derived from `spelling` the id that importing them under `name` derives."""
    if hash_name(spelling) == hash_name(name):
        return
    rows = connection.execute(
        """SELECT id, text, sent_at, source FROM messages WHERE id GLOB 'r*' AND (
            author = ?1 OR (alias = ?2 AND author = (SELECT member FROM aliases WHERE key = ?2))
        ) ORDER BY seq""",
        (spelling, hash_name(spelling)),
    )
    for row_id, text, sent_at, source in rows.fetchall():
        for timestamp in _iter_hashed_timestamps(sent_at, source):
            if derive_row_id(spelling, text, timestamp) == row_id.partition(".")[0]:
                new_id = _find_free_id(connection, derive_row_id(name, text, timestamp))
                for table, column in _MESSAGE_ID_COLUMNS:
                    connection.execute(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", (new_id, row_id))
                break


def _iter_hashed_timestamps(sent_at: int, source: str) -> Iterator[int]:
    """Yield the timestamps from which a row's id may derive. A Discord CSV export's is the local time's minute."""
    yield sent_at
    if source == "csv":
        yield from (sent_at // MINUTE * MINUTE + offset for offset in _ZONE_OFFSETS)


def _find_free_id(connection: Any, base_id: str) -> str:
    """Return the id of the next repeat of `base_id`. Rows under two spellings may be two messages, so both stay."""
    sql = "SELECT count(*) FROM messages WHERE id >= ?1 AND id < ?1 || '/'"
    [(repeat_count,)] = connection.execute(sql, (base_id,))
    candidates = (f"{base_id}.{number}" if number else base_id for number in count(repeat_count))
    return next(
        id_ for id_ in candidates if not connection.execute("SELECT 1 FROM messages WHERE id = ?", (id_,)).fetchone()
    )


def _move_digest(connection: Any, spelling: str, key: str) -> None:
    """Move the tombstone, account names and alias of `spelling` to `key`."""
    digests = (hash_name(spelling), hash_name(key))
    connection.execute("INSERT OR IGNORE INTO name_spellings SELECT ?1, ?2 WHERE ?1 != ?2", digests)
    connection.execute(
        """INSERT INTO erased_authors SELECT ?2, erased_until FROM erased_authors WHERE digest = ?1
        ON CONFLICT DO UPDATE SET erased_until = max(erased_until, excluded.erased_until)""",
        digests,
    )
    connection.execute("UPDATE OR IGNORE account_names SET name_key = ?2 WHERE name_key = ?1", digests)
    old_member, new_member = (
        connection.execute("SELECT max(member) FROM aliases WHERE key = ?", (digest,)).fetchone()[0]
        for digest in digests
    )
    if old_member and new_member and old_member != new_member:
        log.warning(
            "Two spellings of one name were mapped to members %s and %s. Each keeps their stored messages, and later "
            "imports go to the second. Check this with `whosaid map`.",
            old_member,
            new_member,
        )
    elif old_member:
        connection.execute(
            "UPDATE OR REPLACE aliases SET key = ?2, name = iif(name = '', '', ?3) WHERE key = ?1", (*digests, key)
        )
        connection.execute("UPDATE messages SET alias = ?2 WHERE alias = ?1 AND author = ?3", (*digests, old_member))


def _move_messages(connection: Any, old_author: str, new_author: str, alias: str = "") -> None:
    """Attribute the messages and word counts of `old_author` to `new_author`, and delete `old_author`."""
    authors = (old_author, new_author)
    if connection.execute("UPDATE messages SET author = ?2, alias = ?3 WHERE author = ?1", (*authors, alias)).rowcount:
        connection.execute(
            """INSERT OR IGNORE INTO members (id, name, named_at)
            SELECT ?2, iif(name = ?2, '', name), named_at FROM members WHERE id = ?1""",
            authors,
        )
    connection.execute(
        """INSERT INTO word_counts SELECT ?2, channel, word, count FROM word_counts WHERE author = ?1
        ON CONFLICT DO UPDATE SET count = count + excluded.count""",
        authors,
    )
    connection.execute("DELETE FROM word_counts WHERE author = ?", (old_author,))
    connection.execute("DELETE FROM members WHERE id = ?", (old_author,))


def _apply_mapping_or_erasure(connection: Any, key: str) -> None:
    """Treat the merged messages of `key` as an import would: give them to the mapped member, or queue their erasure."""
    mapping = connection.execute("SELECT member, name FROM aliases WHERE key = ?", (hash_name(key),)).fetchone()
    member, alias_name = mapping or (key, key)
    if not alias_name or _is_erased(connection, key) or _is_erased(connection, member):
        _queue_erasure(connection, key)
    elif mapping:
        _move_messages(connection, key, member, hash_name(key))


def _is_erased(connection: Any, author: str) -> bool:
    """Return whether `author` has ever opted out or been erased."""
    sql = """SELECT 1 FROM erased_authors WHERE digest = ?
        UNION ALL SELECT 1 FROM members WHERE id = ? AND (consent = 'out' OR learn_from)"""
    return bool(connection.execute(sql, (hash_name(author), author)).fetchone())


def _queue_erasure(connection: Any, author: str) -> None:
    sql = "INSERT INTO erasures SELECT NULL, 'author', author, max(seq) FROM messages WHERE author = ? GROUP BY author"
    connection.execute(sql, (author,))
    connection.execute("DELETE FROM members WHERE id = ? AND consent = ''", (author,))


STATEMENTS: tuple[str | Callable[[Any], None], ...] = (
    "ALTER TABLE members ADD COLUMN named_at INTEGER NOT NULL DEFAULT 0",
    """UPDATE members SET named_at = (
        SELECT coalesce(max(sent_at), 0) FROM messages WHERE author = members.id AND source != 'discord'
    ) WHERE length(name)""",
    "CREATE TABLE name_spellings (old_digest TEXT PRIMARY KEY, new_digest TEXT NOT NULL) WITHOUT ROWID",
    _merge_spellings,
)
