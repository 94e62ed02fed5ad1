"""Generates a question: selects four quotable members, then picks the author uniformly at random among them."""

import random
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from whosaid_bot.core import eligible_authors
from whosaid_bot.core.eligible_authors import NameLookup
from whosaid_bot.features.game.rules import quotes, turns
from whosaid_bot.features.game.rules.quotes import FetchOriginal, Quote
from whosaid_bot.features.game.rules.turns import CHOICE_COUNT
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import quotes as stored_quotes
from whosaid_bot.storage.messages import StoredMessage

MAX_VERIFICATION_COUNT = 20
"""The most quotes to verify for one question or hint, since each can cost a Discord request."""
_COMPARED_QUOTE_COUNT = 8
_PREFERRED_CLUE_COUNT = 2
"""Not the most clues, or the bot would get the quotes that suit it best."""


@dataclass(frozen=True)
class RoundSources:
    """A round's dependencies: the channels that its audience can read, Discord lookups, and the random generator."""

    channels: Collection[str]
    look_up_names: NameLookup
    fetch_original: FetchOriginal
    rng: random.Random


@dataclass(frozen=True)
class GameQuestion:
    """A quote, and the display name of each choice by member id, in display order."""

    quote: Quote
    names: Mapping[str, str]


async def generate_question(guild_context: GuildContext, sources: RoundSources) -> GameQuestion | None:
    """Return a question, or None if there is no valid one.

    Quotes are reused, oldest first, only when no unused one is left.
    """
    snapshot = await guild_context.author_sync.get_snapshot()
    excluded_authors = await eligible_authors.get_excluded_authors(guild_context)

    def count_eligible_messages() -> dict[str, int]:
        counts = snapshot.model.message_counts(sources.channels)
        return {author: count for author, count in counts.items() if author not in excluded_authors}

    message_counts = await guild_context.executors.run_foreground(count_eligible_messages)
    regulars, others = await guild_context.executors.run_foreground(turns.partition_candidates, message_counts)
    if not regulars:
        return None
    search = _QuestionSearch(guild_context, sources, message_counts, regulars, others)
    while (question := await search.find_question()) is None and search.is_out_of_quotes:
        async with guild_context.database.begin_write() as tx:
            if not await stored_quotes.release_older_half(tx, sources.channels):
                break
    return question


class _QuestionSearch:
    """State of the search for one question. Loads names and quotes lazily, and drops ineligible candidates."""

    def __init__(
        self,
        guild_context: GuildContext,
        sources: RoundSources,
        message_counts: Mapping[str, int],
        regulars: Sequence[str],
        others: Sequence[str],
    ) -> None:
        self._guild_context = guild_context
        self._sources = sources
        self._message_counts = message_counts
        self._regulars = set(regulars)
        self._candidates = [*regulars, *others]
        self._names: dict[str, str] = {}
        self._quotes: dict[str, list[StoredMessage]] = {}
        self._remaining_verification_count = MAX_VERIFICATION_COUNT

    @property
    def is_out_of_quotes(self) -> bool:
        """Whether the search failed only because no unused quote was left."""
        return len(self._candidates) >= CHOICE_COUNT and self._remaining_verification_count > 0

    async def find_question(self) -> GameQuestion | None:
        """Return a question with an unused quote, or None."""
        rng = self._sources.rng
        self._quotes = {}
        async with self._guild_context.database.begin_read() as tx:
            last_turns = await stored_quotes.get_last_quoted_times(tx, self._candidates)
        while self._remaining_verification_count and (choices := self._select_choices(last_turns)):
            possible_authors = [member for member in choices if self._may_have_quote(member)]
            if not (await self._resolve_unique_names(choices) and await self._load_quotes(possible_authors, choices)):
                continue
            if quote := await self._find_verified_quote(rng.choice(possible_authors)):
                return GameQuestion(
                    quote, {member: self._names[member] for member in rng.sample(choices, CHOICE_COUNT)}
                )
        return None

    def _may_have_quote(self, member: str) -> bool:
        return self._quotes.get(member) != []

    def _select_choices(self, last_turns: Mapping[str, int]) -> list[str]:
        """Return four member ids, or an empty list.

        Members without quotes are used only if fewer than four have one.
        """
        quotable_members = [member for member in self._candidates if self._may_have_quote(member)]
        if not quotable_members or len(self._candidates) < CHOICE_COUNT:
            return []
        if len(quotable_members) < CHOICE_COUNT:
            unquotable_members = [member for member in self._candidates if member not in quotable_members]
            return [
                *quotable_members,
                *turns.sort_by_similar_activity(quotable_members[0], unquotable_members, self._message_counts),
            ][:CHOICE_COUNT]
        regulars = [member for member in quotable_members if member in self._regulars]
        pool = regulars if len(regulars) >= CHOICE_COUNT else quotable_members[:CHOICE_COUNT]
        return turns.select_choices(pool, self._message_counts, last_turns, self._sources.rng)

    async def _resolve_unique_names(self, choices: Sequence[str]) -> bool:
        """Load the names of `choices`, and return whether all are still members and have distinct names."""
        await self._load_names(choices)
        if not self._names.keys() >= set(choices):
            # If one member has left, many may have, so resolve all candidates at once.
            await self._load_names(self._candidates)
            return False
        members_by_name = {self._names[member]: member for member in choices}
        duplicate_name_members = set(choices) - set(members_by_name.values())
        self._candidates = [member for member in self._candidates if member not in duplicate_name_members]
        return not duplicate_name_members

    async def _load_names(self, members: Sequence[str]) -> None:
        if unresolved_members := [member for member in members if member not in self._names]:
            self._names |= await eligible_authors.fetch_author_names(
                self._guild_context, unresolved_members, self._sources.look_up_names
            )
            departed_members = set(unresolved_members) - self._names.keys()
            self._candidates = [member for member in self._candidates if member not in departed_members]

    async def _load_quotes(self, members: Sequence[str], choices: Sequence[str]) -> bool:
        """Load quotes for `members`, and return whether each has one that mentions none of `choices`."""
        for member in members:
            if member not in self._quotes:
                self._quotes[member] = await quotes.find_unused_quotes(
                    self._guild_context, member, self._sources.channels, self._sources.rng
                )
        names = [self._names[member] for member in choices]
        for member in members:
            self._quotes[member] = await filter_out_name_mentions(self._guild_context, self._quotes[member], names)
        return all(self._quotes[member] for member in members)

    async def _sort_by_clues(self, candidates: Sequence[StoredMessage]) -> list[StoredMessage]:
        """Return `candidates` with those that show their author's habits first, apart from recent ones."""
        snapshot, now = await self._guild_context.author_sync.get_snapshot(), self._guild_context.clock()

        def get_sort_key(stored: StoredMessage) -> tuple[bool, int]:
            clues = quotes.find_clues(snapshot, stored, [stored], self._sources.channels)
            return quotes.is_recent(stored.message, now), -min(len(clues), _PREFERRED_CLUE_COUNT)

        return await self._guild_context.executors.run_foreground(lambda: sorted(candidates, key=get_sort_key))

    async def _find_verified_quote(self, author: str) -> Quote | None:
        untried_messages = self._quotes[author]
        untried_messages[:_COMPARED_QUOTE_COUNT] = await self._sort_by_clues(untried_messages[:_COMPARED_QUOTE_COUNT])
        while untried_messages and self._remaining_verification_count:
            self._remaining_verification_count -= 1
            if quote := await quotes.verify_quote(
                self._guild_context, untried_messages.pop(0), self._sources.channels, self._sources.fetch_original
            ):
                return quote
        return None


async def filter_out_name_mentions(
    guild_context: GuildContext, candidates: Sequence[StoredMessage], names: Sequence[str]
) -> list[StoredMessage]:
    """Return the `candidates` that mention none of `names`, since a mention would confirm or eliminate a choice."""
    return await guild_context.executors.run_foreground(
        lambda: [
            stored
            for stored in candidates
            if not quotes.mentions_any_name(quotes.get_display_text(stored.message), names)
        ]
    )
