"""Changes to the block and allow lists, and the entries that an incident suggests."""

from collections.abc import Iterable
from hashlib import blake2b

from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import link_lists, moderation_history
from whosaid_bot.storage.link_lists import ListedLink
from whosaid_bot.storage.moderation_history import HistoryEntry, HistorySource
from whosaid_classifier.spam import parse_link_entry, parse_message
from whosaid_classifier.spam.links import normalize_page_case

MAX_ENTRY_COUNT = 2000
"""For both lists together."""
MAX_KEY_LENGTH = 500


class ListsFullError(Exception):
    """The lists already have `MAX_ENTRY_COUNT` entries."""


def hash_key(key: str) -> str:
    """Return a digest that identifies `key` in a custom id, which is limited to 100 characters."""
    return blake2b(normalize_page_case(key).encode(), digest_size=8).hexdigest()


async def list_entries(guild_context: GuildContext) -> list[ListedLink]:
    """Return the entries of both lists, newest first."""
    async with guild_context.database.begin_read(urgent=True) as tx:
        return await link_lists.list_entries(tx)


async def add_entry(
    guild_context: GuildContext, key: str, *, is_blocked: bool, moderator: str, source: HistorySource
) -> None:
    """Put `key` on one list, and remove it from the other. Raise `ListsFullError` if there is no room."""
    now = guild_context.clock()
    async with guild_context.database.begin_write() as tx:
        entries = await link_lists.list_entries(tx)
        old_keys = [entry.key for entry in entries if normalize_page_case(entry.key) == normalize_page_case(key)]
        if not old_keys and len(entries) >= MAX_ENTRY_COUNT:
            raise ListsFullError
        for old_key in old_keys:
            await link_lists.delete_entry(tx, old_key)
        await link_lists.save_entry(tx, ListedLink(key, is_blocked, moderator, now))
        await moderation_history.add_entries(
            tx, [HistoryEntry(now, "block_link" if is_blocked else "allow_link", source, moderator)]
        )


async def remove_entry(
    guild_context: GuildContext, key_digest: str, *, moderator: str, source: HistorySource
) -> ListedLink | None:
    """Delete and return the entry whose `hash_key` is `key_digest`, or return None if there is none."""
    async with guild_context.database.begin_write() as tx:
        entry = next((entry for entry in await link_lists.list_entries(tx) if hash_key(entry.key) == key_digest), None)
        if entry:
            await link_lists.delete_entry(tx, entry.key)
            await moderation_history.add_entries(
                tx, [HistoryEntry(guild_context.clock(), "remove_link", source, moderator)]
            )
    return entry


def suggest_keys(texts: Iterable[str]) -> list[str]:
    """Return the keys that would block the links in `texts`, deceptive ones first.

    An unknown site is blocked whole and a shared host by page. An official site, which spam only cites, is skipped.
    """
    links = [link for text in texts for link in parse_message(text).links if link.site_type != "official"]
    keys = []
    for link in sorted(links, key=lambda link: (not link.is_deceptive, link.is_well_known)):
        if link.site_type == "unknown" and _is_private_site(link.domain):
            keys.append(link.domain)
        elif link.page != link.host and len(link.page) <= MAX_KEY_LENGTH:
            keys.append(link.page)
    return list(dict.fromkeys(keys))


def _is_private_site(domain: str) -> bool:
    try:
        return not parse_link_entry(domain).is_shared_host
    except ValueError:
        return False
