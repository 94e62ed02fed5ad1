"""The lifecycle of a round: opening, answers, hints, visibility of its quote, and closing."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from whosaid_bot.clock import DAY, HOUR, SECOND
from whosaid_bot.core import eligible_authors
from whosaid_bot.features.game.rules import questions, quotes
from whosaid_bot.features.game.rules.questions import GameQuestion, RoundSources
from whosaid_bot.features.game.rules.quotes import Quote
from whosaid_bot.message import Message
from whosaid_bot.runtime.author_snapshot import to_training_post
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import members, messages, reveals, rounds
from whosaid_bot.storage import quotes as stored_quotes
from whosaid_bot.storage.database import Transaction
from whosaid_bot.storage.messages import StoredMessage
from whosaid_bot.storage.reveals import RevealMessage
from whosaid_bot.storage.rounds import Round

ROUND_DURATION = 45 * SECOND
MAX_MATCH_LENGTH = 10
_MIN_DAILY_ROUND_DURATION = 3 * HOUR

PlayDenialReason = Literal["over", "opted-out", "own-quote", "repeat"]
"""Why a member can't answer, or take a hint."""


class RoundSpec(NamedTuple):
    """The channel of a round to be opened, and its position in a match. Fields are passed to `Round` by name."""

    id: str
    channel: str
    match_id: str = ""
    number: int = 1
    match_length: int = 1
    is_daily: bool = False


async def has_open_round(guild_context: GuildContext, round_spec: RoundSpec) -> bool:
    """Return whether a round of the same type (daily or not) is accepting answers in the channel of `round_spec`."""
    async with guild_context.database.begin_read(urgent=True) as tx:
        return await _has_open_round(tx, round_spec, guild_context.clock())


async def open_round(
    guild_context: GuildContext, round_spec: RoundSpec, question: GameQuestion, channels: Collection[str]
) -> Round | None:
    """Store and return a round for `question`, with the bot's own guess.

    Returns None if meanwhile another round opened in the channel, the quote changed, or one of the choices opted out.
    """
    quote, choices = question.quote, list(question.names)
    message = quote.stored.message
    snapshot = await guild_context.author_sync.get_snapshot()
    excluded_messages = [to_training_post(copy) for copy in quote.copies if snapshot.includes_message(copy)]
    guess = await guild_context.executors.run_foreground(
        lambda: snapshot.model.predict_one(message.text, channels=channels, among=choices, without=excluded_messages)
    )
    bot_pick = guess.ranking[0].author if guess.ranking else ""
    async with guild_context.database.begin_write() as tx:
        now = guild_context.clock()
        has_opt_out = bool(await members.filter_opted_out(tx, choices))
        is_unchanged = await _find_quotable_message(tx, message.id, channels) == quote.stored
        if has_opt_out or not is_unchanged or await _has_open_round(tx, round_spec, now):
            return None
        round_ = Round(
            **round_spec._asdict(),
            message_id="",
            ends_at=_get_end_of_day(now + _MIN_DAILY_ROUND_DURATION) if round_spec.is_daily else now + ROUND_DURATION,
            quoted_message_id=message.id,
            author=message.author,
            bot_guess=bot_pick,
            choices=choices,
        )
        await rounds.insert_round(tx, round_)
        await _mark_shown(tx, quote, now)
    return round_


async def record_round_message(guild_context: GuildContext, round_id: str, message_id: str) -> None:
    """Store `message_id` as the Discord message that shows the round."""
    async with guild_context.database.begin_write() as tx:
        await rounds.set_message_id(tx, round_id, message_id)


async def list_unrevealed_rounds(guild_context: GuildContext) -> list[Round]:
    """Return the rounds whose messages still show a question. Waits for any erasure transaction in progress."""
    async with guild_context.database.begin_read() as tx:
        return await rounds.list_unrevealed_rounds(tx)


async def close_round(guild_context: GuildContext, round_: Round, *, shows_quote: bool = False) -> None:
    """Delete a finished round. With `shows_quote`, record which message still shows its quote.

    A round that was sent or cancelled since `round_` was read is kept for the next sync.
    """
    async with guild_context.database.begin_write() as tx:
        stored = await rounds.find_round(tx, round_.id)
        if stored and (stored.choices, stored.message_id) == (round_.choices, round_.message_id):
            await rounds.delete_round(tx, round_.id)
            if shows_quote:
                await reveals.insert_reveal(tx, round_)


async def find_outdated_reveal(guild_context: GuildContext) -> RevealMessage | None:
    """Return a result message whose quote was erased, or None. Waits for any erasure transaction in progress."""
    async with guild_context.database.begin_read() as tx:
        return await reveals.find_stale_reveal(tx)


async def delete_reveal(guild_context: GuildContext, message_id: str) -> None:
    """Delete the record of the result message `message_id`, after its quote has been removed."""
    async with guild_context.database.begin_write() as tx:
        await reveals.delete_reveal(tx, message_id)


async def find_visible_quote(
    guild_context: GuildContext, round_: Round, channels: Collection[str]
) -> StoredMessage | None:
    """Return the quote of `round_`, or None if it is not visible in `channels` or a choice may not be named."""
    if not round_.choices or not (await eligible_authors.get_excluded_authors(guild_context)).isdisjoint(
        round_.choices
    ):
        return None
    return await find_visible_message(guild_context, round_.quoted_message_id, channels)


async def find_visible_message(
    guild_context: GuildContext, message_id: str, channels: Collection[str]
) -> StoredMessage | None:
    """Return the stored message `message_id`, or None if it was erased or flagged, or is not in `channels`."""
    async with guild_context.database.begin_read() as tx:
        return await _find_quotable_message(tx, message_id, channels)


async def submit_answer(
    guild_context: GuildContext, round_id: str, member: str, choice: int
) -> PlayDenialReason | Literal["taken"]:
    """Store `choice` as the answer of `member`. Returns "taken", or the reason for denying it."""
    async with guild_context.database.begin_write() as tx:
        round_ = await _get_playable_round(tx, round_id, member, guild_context.clock())
        if isinstance(round_, str):
            return round_
        await members.upsert_members(tx, {member: ""})
        await rounds.add_answer(tx, round_id, member, choice)
        return "taken"


async def count_answers(guild_context: GuildContext, round_id: str) -> int:
    """Return the number of members who have answered in `round_id`."""
    async with guild_context.database.begin_read() as tx:
        return await rounds.count_answers(tx, round_id)


async def end_round(guild_context: GuildContext, round_id: str) -> None:
    """Stop accepting answers in `round_id`, so that the next sync reveals it."""
    async with guild_context.database.begin_write() as tx:
        await rounds.end_round(tx, round_id, guild_context.clock())


async def take_hint(
    guild_context: GuildContext, round_id: str, member: str, sources: RoundSources
) -> Message | PlayDenialReason | Literal["no-hint"]:
    """Return a second message by the author, the same for every player, and record that `member` used the hint."""
    async with guild_context.database.begin_read() as tx:
        round_ = await _get_playable_round(tx, round_id, member, guild_context.clock())
        if isinstance(round_, str):
            return round_
        has_hint = await _find_quotable_message(tx, round_.hint_message_id, sources.channels) is not None
    new_hint = None if has_hint else await _find_hint(guild_context, round_, sources)
    async with guild_context.database.begin_write() as tx:
        round_ = await _get_playable_round(tx, round_id, member, guild_context.clock())
        if isinstance(round_, str):
            return round_
        hint = await _find_quotable_message(tx, round_.hint_message_id, sources.channels)
        if (
            hint is None
            and new_hint
            and await _find_quotable_message(tx, new_hint.stored.message.id, sources.channels) == new_hint.stored
        ):
            hint = new_hint.stored
            await rounds.set_hint(tx, round_id, hint.message.id)
            await _mark_shown(tx, new_hint, guild_context.clock())
        if hint is None:
            return "no-hint"
        await members.upsert_members(tx, {member: ""})
        await rounds.add_hint_taken(tx, round_id, member)
        return hint.message


async def _find_hint(guild_context: GuildContext, round_: Round, sources: RoundSources) -> Quote | None:
    names = await eligible_authors.fetch_author_names(guild_context, round_.choices, sources.look_up_names)
    if round_.author not in names:
        return None
    unused_quotes = await quotes.find_unused_quotes(guild_context, round_.author, sources.channels, sources.rng)
    candidates = await questions.filter_out_name_mentions(guild_context, unused_quotes, list(names.values()))
    for stored in candidates[: questions.MAX_VERIFICATION_COUNT]:
        if hint := await quotes.verify_quote(guild_context, stored, sources.channels, sources.fetch_original):
            return hint
    return None


async def _get_playable_round(tx: Transaction, round_id: str, member: str, now: int) -> Round | PlayDenialReason:
    round_ = await rounds.find_round(tx, round_id)
    if round_ is None or not _is_accepting_answers(round_, now):
        return "over"
    if (await members.get_member(tx, member)).consent == "out":
        return "opted-out"
    if member == round_.author:
        return "own-quote"
    return "repeat" if await rounds.has_answered(tx, round_id, member) else round_


async def _find_quotable_message(tx: Transaction, message_id: str, channels: Collection[str]) -> StoredMessage | None:
    stored = (await messages.find_messages(tx, [message_id])).get(message_id)
    return stored if stored and stored.is_counted and stored.message.channel in channels else None


async def _mark_shown(tx: Transaction, quote: Quote, now: int) -> None:
    await stored_quotes.mark_shown(tx, [copy.message for copy in quote.copies], now)


async def _has_open_round(tx: Transaction, round_spec: RoundSpec, now: int) -> bool:
    """Implement `has_open_round` within `tx`. An ended round does not count, even while its reveal keeps failing."""
    channel_rounds = [
        round_ for round_ in await rounds.list_unrevealed_rounds(tx) if round_.channel == round_spec.channel
    ]
    return any(
        round_.is_daily == round_spec.is_daily and _is_accepting_answers(round_, now) for round_ in channel_rounds
    )


def _is_accepting_answers(round_: Round, now: int) -> bool:
    return bool(round_.choices) and now < round_.ends_at


def _get_end_of_day(timestamp: int) -> int:
    """Return the next midnight in UTC, which is nine in the morning in Japan and Korea."""
    return (timestamp // DAY + 1) * DAY
