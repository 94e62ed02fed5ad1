"""Maps author names in imported files to members. Only a mapped author is named in Discord or can opt out."""

from collections import Counter
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from itertools import batched

from whosaid_bot.core.erasure import execute_pending_erasures
from whosaid_bot.core.ingestion import IngestionOutcome
from whosaid_bot.core.messages import reattribute_messages
from whosaid_bot.errors import WhosaidError
from whosaid_bot.message import is_snowflake
from whosaid_bot.names import assign_author, to_author_key, to_author_name
from whosaid_bot.runtime.author_sync import BATCH_SIZE
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import aliases, members, messages, row_positions
from whosaid_bot.storage.aliases import Alias
from whosaid_bot.storage.database import Transaction
from whosaid_bot.storage.erasure_rules import ErasureCause


async def list_aliases(guild_context: GuildContext) -> list[Alias]:
    """Return all aliases, except those of erased members."""
    async with guild_context.database.begin_read() as tx:
        return [alias._replace(name=to_author_name(alias.name)) for alias in await aliases.list_named_aliases(tx)]


async def would_mapping_erase(guild_context: GuildContext, member_id: str) -> bool:
    """Return whether the consent of `member_id` would reject some or all messages mapped to that member."""
    async with guild_context.database.begin_read() as tx:
        member = await members.get_member(tx, member_id)
    return (
        member.consent == "out" or member.learn_from > 0 or (guild_context.config.join_first and member.consent != "in")
    )


@asynccontextmanager
async def begin_reattribution(guild_context: GuildContext) -> AsyncIterator[None]:
    """Wrap calls that reattribute messages. Scrubbing and refitting take seconds, so they run once, on exit."""
    try:
        yield
    finally:
        await execute_pending_erasures(guild_context)
        await guild_context.author_sync.flush(refit=True)


async def map_name(guild_context: GuildContext, name: str, member_id: str) -> Counter[IngestionOutcome]:
    """Attribute stored and future messages of `name` to `member_id`. Return the stored messages' outcome counts."""
    if not is_snowflake(member_id):
        raise WhosaidError(f"{member_id} is not a member's id. Give the number that Discord's Copy User ID gives.")
    author = to_author_key(name)
    async with guild_context.database.begin_write() as tx:
        existing_alias = await aliases.find_alias(tx, author)
        if existing_alias is None or existing_alias.member != member_id:
            await _delete_alias(tx, author, existing_alias)
            await aliases.insert_alias(
                tx, author, member_id, keep_name=(await members.get_member(tx, member_id)).consent != "out"
            )
    return await _reattribute_name(guild_context, author, member_id)


async def unmap_name(guild_context: GuildContext, name: str) -> Counter[IngestionOutcome]:
    """Delete the alias for `name` and attribute its messages to the name again. Return their outcome counts."""
    author = to_author_key(name)
    async with guild_context.database.begin_write() as tx:
        existing_alias = await aliases.find_alias(tx, author)
        await _delete_alias(tx, author, existing_alias)
    # Also run without an alias, in case an earlier call was interrupted.
    outcomes = await _reattribute_name(guild_context, author, author)
    if not (existing_alias or outcomes):
        raise WhosaidError(f"{name} is not mapped. `whosaid map` lists the names that are.")
    return outcomes


async def move_messages(
    guild_context: GuildContext, ids: Sequence[str], author: str, *, former_authors: Collection[str]
) -> Counter[IngestionOutcome]:
    """Ingest the stored messages `ids` again under `author`, and erase `former_authors` that have no messages left."""
    outcomes: Counter[IngestionOutcome] = Counter()
    for batch_ids in batched(ids, BATCH_SIZE, strict=False):
        async with guild_context.database.begin_write() as tx:
            stored_messages = list((await messages.find_messages(tx, batch_ids)).values())
            positions = await row_positions.find_positions(tx, batch_ids)
            outcomes += await reattribute_messages(
                guild_context,
                tx,
                stored_messages,
                [assign_author(stored_message.message, author) for stored_message in stored_messages],
            )
            await row_positions.save_positions(tx, positions)
    async with guild_context.database.begin_write() as tx:
        # Erase only imported names: a member has data besides their imported rows.
        names = [name for name in former_authors if not is_snowflake(name)]
        if unused_names := [name for name in names if not await aliases.has_messages(tx, name)]:
            await guild_context.erase(tx, ErasureCause.DEPARTURE, unused_names)
    return outcomes


async def _delete_alias(tx: Transaction, author: str, alias: Alias | None) -> None:
    if alias is None:
        return
    if not alias.name:
        raise WhosaidError(
            f"{to_author_name(author)} is mapped to a member who opted out or was erased. "
            "That can't be changed, since importing again would bring their words back."
        )
    await aliases.delete_alias(tx, alias)


async def _reattribute_name(guild_context: GuildContext, author: str, owner: str) -> Counter[IngestionOutcome]:
    """Ingest the messages of the imported `author` again under its current alias, except those `owner` already has."""
    async with guild_context.database.begin_read() as tx:
        ids = await aliases.list_message_ids(tx, author, excluded_author=owner)
    return await move_messages(guild_context, ids, author, former_authors=[author])
