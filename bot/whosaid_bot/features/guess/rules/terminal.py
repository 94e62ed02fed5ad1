"""Queries for the command line, which include every channel and authors without a Discord account."""

from collections.abc import Collection, Sequence
from difflib import get_close_matches

from whosaid_bot.errors import WhosaidError
from whosaid_bot.features.guess.rules import profile, stats
from whosaid_bot.features.guess.rules.profile import MemberProfile
from whosaid_bot.features.guess.rules.stats import GuessStats
from whosaid_bot.names import normalize_name, to_author_key
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import aliases, author_summaries, members
from whosaid_bot.storage.author_summaries import AuthorSummary
from whosaid_classifier.authors import Guess


async def guess_authors(guild_context: GuildContext, text_groups: Sequence[Sequence[str]], top: int = 3) -> list[Guess]:
    """Return one guess per element of `text_groups`, each of which is one or more texts by one author."""
    excluded_authors = await _get_hidden_authors(guild_context)
    model = (await guild_context.author_sync.sync(refit=True)).model

    def predict_groups() -> list[Guess]:
        single_texts = [texts[0] for texts in text_groups if len(texts) == 1]
        single_guesses = iter(model.predict_many(single_texts, exclude=excluded_authors, top=top, with_evidence=True))
        return [
            next(single_guesses)
            if len(texts) == 1
            else model.predict_pooled(texts, exclude=excluded_authors, top=top, with_evidence=True)
            for texts in text_groups
        ]

    return await guild_context.executors.run_foreground(predict_groups)


async def get_imported_names(guild_context: GuildContext, authors: Collection[str]) -> dict[str, str]:
    """Return the imported display name of each of `authors` that has one."""
    async with guild_context.database.begin_read() as tx:
        return {member.id: member.name for member in (await members.find_members(tx, authors)).values() if member.name}


async def list_authors(guild_context: GuildContext) -> list[AuthorSummary]:
    """Return every author who has messages, the most active first."""
    async with guild_context.database.begin_read() as tx:
        return await author_summaries.list_author_summaries(tx)


async def find_author(guild_context: GuildContext, name_or_id: str) -> AuthorSummary:
    """Return the author whose id or exact name is `name_or_id`. Raises `WhosaidError` for no match or several."""
    name = normalize_name(name_or_id)
    async with guild_context.database.begin_read() as tx:
        all_authors = await author_summaries.list_author_summaries(tx)
        alias = await aliases.find_alias(tx, to_author_key(name))
    mapped_member = alias.member if alias else None
    if id_matches := [author_summary for author_summary in all_authors if author_summary.author == name]:
        return id_matches[0]
    name_matches = [
        author_summary
        for author_summary in all_authors
        if author_summary.display_name == name or author_summary.author == mapped_member
    ]
    if len(name_matches) > 1:
        ids = ", ".join(author_summary.author for author_summary in name_matches)
        raise WhosaidError(f"Several writers are called {name}. Give one's id: {ids}")
    if not name_matches:
        raise WhosaidError(f"No writer is called {name}. {_suggest_name(name, all_authors)}")
    return name_matches[0]


def _suggest_name(name: str, all_authors: Sequence[AuthorSummary]) -> str:
    """Return a hint for the error message: the closest match to `name`, or how to list the authors."""
    names = {author_summary.display_name.casefold(): author_summary.display_name for author_summary in all_authors}
    close_matches = get_close_matches(name.casefold(), names, n=1) or [
        folded_name for folded_name in names if name.casefold() in folded_name
    ]
    return f'Did you mean "{names[close_matches[0]]}"?' if close_matches else "`whosaid stats` lists them."


async def build_profile(guild_context: GuildContext, author: str) -> MemberProfile:
    """Return the profile of `author` over all channels."""
    await guild_context.author_sync.sync()
    return await profile.build_profile(guild_context, author, None, await _get_hidden_authors(guild_context) - {author})


async def measure_stats(guild_context: GuildContext) -> GuessStats:
    """Return the statistics over all channels."""
    await guild_context.author_sync.sync()
    return await stats.measure_stats(guild_context, None, await _get_hidden_authors(guild_context))


async def _get_hidden_authors(guild_context: GuildContext) -> frozenset[str]:
    async with guild_context.database.begin_read() as tx:
        return frozenset(await members.get_hidden_member_ids(tx, join_first=guild_context.config.join_first))
