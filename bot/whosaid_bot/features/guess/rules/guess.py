"""Author prediction for Discord: restricted to the given channels, and to authors who may be named."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from whosaid_bot.core import eligible_authors, identical_messages
from whosaid_bot.core.eligible_authors import NameLookup
from whosaid_bot.features.guess.rules.summary import compute_percentages
from whosaid_bot.message import Message
from whosaid_bot.runtime.author_snapshot import to_training_post
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import messages, rounds
from whosaid_bot.storage.messages import StoredMessage
from whosaid_classifier.authors import AuthorModel, Guess, Post, Totals
from whosaid_classifier.own_words import own_words

MIN_MEMBER_COUNT = 2
MIN_OTHER_MESSAGE_COUNT = 3
"""The number of other learned messages that an author needs before one of their messages is guessed."""
_BULK_LOOKUP_THRESHOLD = 2
"""After this many departed candidates in one guess, one bulk lookup is faster than further lookups of three ids each.
"""

GuessOutcome = Literal["right", "right-unsure", "close", "missed"]


class IneligibleAuthorError(Exception):
    """The actual author is not an eligible candidate, so any prediction would name the wrong member."""


class ActiveQuoteError(Exception):
    """The text is the quote or hint of an open game round, whose solution the guess would reveal."""


@dataclass(frozen=True)
class GuessRequest:
    """One or more texts by one author, and the source message if the requester selected one."""

    texts: Sequence[str]
    message: Message | None = None


@dataclass(frozen=True)
class GuessResult:
    """A prediction, the display names of its candidates, and the totals of the data that it used."""

    guess: Guess
    names: Mapping[str, str]
    totals: Totals
    excluded_messages: Sequence[Message] = ()
    """The learned messages that match the request's texts, which the prediction held out."""
    actual_author: str = ""
    """The id of the member who sent the texts, or "" if unknown."""
    is_withheld: bool = False
    """Whether the ranking is hidden: attributing several messages of one account to another would link the accounts."""

    @property
    def outcome(self) -> GuessOutcome:
        """Return how the listed candidates compare with `actual_author`."""
        listed_authors = list(compute_percentages(self.guess).by_author) if self.guess.ranking else []
        if self.actual_author not in listed_authors:
            return "missed"
        if listed_authors[0] != self.actual_author:
            return "close"
        return "right" if self.guess.confident else "right-unsure"


async def guess_author(
    guild_context: GuildContext, request: GuessRequest, channels: Collection[str], name_lookup: NameLookup
) -> GuessResult:
    """Predict the author of `request` from `channels`, holding out matching messages. Never waits for a write or refit.

    Raises `IneligibleAuthorError` if the actual author is not a candidate, and `ActiveQuoteError` if a text is in an
    open game round.
    """
    snapshot = await guild_context.author_sync.get_snapshot()
    excluded_authors = await eligible_authors.get_excluded_authors(guild_context)
    matching_messages, actual_author = await _find_matching_messages(guild_context, request, channels)
    held_out = [
        to_training_post(stored_message)
        for stored_message in matching_messages
        if snapshot.includes_message(stored_message)
    ]
    if actual_author:
        message_count = await guild_context.executors.run_foreground(
            snapshot.model.message_count, actual_author, channels
        )
        other_message_count = message_count - sum(sample.author == actual_author for sample in held_out)
        if actual_author in excluded_authors or other_message_count < MIN_OTHER_MESSAGE_COUNT:
            raise IneligibleAuthorError

    names: dict[str, str] = {}
    departed_count = 0
    while True:
        predict = partial(_predict_author, snapshot.model, request.texts, channels, excluded_authors, held_out)
        totals, prediction = await guild_context.executors.run_foreground(predict)
        ranked_authors = [candidate.author for candidate in prediction.ranking]
        unresolved_ids = [member for member in (*ranked_authors, actual_author) if member and member not in names]
        names = await eligible_authors.fetch_author_names(guild_context, unresolved_ids, name_lookup, known_names=names)
        if actual_author and actual_author not in names:
            raise IneligibleAuthorError
        if not (departed_ids := set(ranked_authors) - names.keys()):
            break
        excluded_authors |= departed_ids
        departed_count += len(departed_ids)
        if departed_count >= _BULK_LOOKUP_THRESHOLD:
            message_counts = await guild_context.executors.run_foreground(snapshot.model.message_counts, channels)
            names = await eligible_authors.fetch_most_active_names(guild_context, message_counts, name_lookup)
            excluded_authors |= message_counts.keys() - names.keys()

    is_misattributed = actual_author != "" and ranked_authors[:1] != [actual_author]
    is_withheld = is_misattributed and len(request.texts) > 1
    return GuessResult(
        prediction,
        names,
        totals,
        [stored_message.message for stored_message in matching_messages],
        actual_author,
        is_withheld,
    )


def _predict_author(
    model: AuthorModel,
    texts: Sequence[str],
    channels: Collection[str],
    excluded_authors: frozenset[str],
    held_out: Sequence[Post],
) -> tuple[Totals, Guess]:
    totals = model.totals(channels, excluded_authors)
    if totals.members < MIN_MEMBER_COUNT:
        return totals, Guess()
    return totals, model.predict_pooled(
        texts, channels=channels, exclude=excluded_authors, without=held_out, with_evidence=True
    )


async def _find_matching_messages(
    guild_context: GuildContext, request: GuessRequest, channels: Collection[str]
) -> tuple[list[StoredMessage], str]:
    """Return the learned messages in `channels` that match `request`, and their author, or "" if that is ambiguous."""
    async with guild_context.database.begin_read(urgent=True) as tx:
        matches_by_text = [
            await identical_messages.find_copies(tx, own_words(text), channels) for text in dict.fromkeys(request.texts)
        ]
        target_messages = await messages.find_messages(tx, [request.message.id]) if request.message else {}
        matching_ids = [stored_message.message.id for group in matches_by_text for stored_message in group]
        # A requester who selected the message can already see its author.
        if matching_ids and not request.message and await rounds.is_any_message_shown(tx, matching_ids):
            raise ActiveQuoteError
    all_matches = [stored_message for group in (target_messages.values(), *matches_by_text) for stored_message in group]
    matching_messages = {
        stored_message.seq: stored_message
        for stored_message in all_matches
        if stored_message.message.channel in channels
    }
    actual_author = request.message.author if request.message else _infer_author(matches_by_text)
    return list(matching_messages.values()), actual_author


def _infer_author(matches_by_text: Sequence[Sequence[StoredMessage]]) -> str:
    """Return the sole author of a single text, or the author who matches the most of several texts, else "".

    With several texts, at least two must match, because one match can be a coincidence.
    """
    text_counts = Counter(
        author for group in matches_by_text for author in {stored_message.message.author for stored_message in group}
    )
    if len(matches_by_text) == 1:
        return next(iter(text_counts)) if len(text_counts) == 1 else ""
    return next((author for author, count in text_counts.most_common(1) if count > 1), "")
