"""The behaviour detector: evidence from where and how fast accounts post.

All timestamps are Discord's, so a step of the system clock changes nothing.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from whosaid_bot.clock import MINUTE, SECOND
from whosaid_bot.features.incidents.rules.policy import Standing
from whosaid_bot.features.incidents.rules.watched_messages import WatchedMessage, find_copies
from whosaid_bot.features.spam.rules.images import IMAGE_TEXT
from whosaid_bot.storage.incident_messages import DetectionCause
from whosaid_classifier.spam import Detector, Evidence, Reason, Strength


class Rate(NamedTuple):
    """At least `min_count` messages, channels, accounts or mentions within `period` milliseconds."""

    min_count: int
    period: int


class Limits(NamedTuple):
    """The rates at which one account's messages are suspicious."""

    spread: Sequence[Rate]
    """Channels with the same content."""
    repeat: Sequence[Rate]
    """The same content in one channel."""
    flood: Sequence[Rate]
    """Any content in one channel."""
    mentions: Sequence[Rate]
    """Distinct members and roles."""


RECENT_WINDOW = 15 * MINUTE
"""The maximum age of the messages that a new one is compared with."""
MAX_RECENT_MESSAGE_COUNT = 2000

BURST = Rate(3, MINUTE)
SLOW_BURST = Rate(3, 10 * MINUTE)
"""Counts only messages with strong evidence that neither quote nor warn."""
MACHINE_SPEED = Rate(3, SECOND - 1)
"""Switching the channel, pasting and sending takes a person more than half a second."""
NEWCOMER_LIMITS = Limits(
    spread=[Rate(3, 10 * MINUTE)],
    repeat=[Rate(5, 10 * MINUTE)],
    flood=[Rate(15, 20 * SECOND)],
    mentions=[Rate(6, 0), Rate(12, MINUTE), Rate(25, 10 * MINUTE)],
)
REGULAR_LIMITS = Limits(
    spread=[BURST, Rate(4, 10 * MINUTE)],
    repeat=[Rate(8, MINUTE), Rate(15, 10 * MINUTE)],
    flood=[Rate(15, 5 * SECOND)],
    mentions=[Rate(40, MINUTE)],
)
REGULAR_LINK_REPEAT = NEWCOMER_LIMITS.repeat
REGULAR_LINK_MENTIONS = [Rate(15, MINUTE)]
CROWD = Rate(3, 10 * MINUTE)
NEWCOMERS_PER_REGULAR_IN_A_CROWD = 2

# Excited members send brief messages often, so those need higher rates.
BRIEF_SPREAD = [Rate(5, 2 * MINUTE)]
BRIEF_NEWCOMER_REPEAT = [Rate(8, MINUTE), Rate(15, 10 * MINUTE)]
BRIEF_REGULAR_REPEAT = [Rate(10, 30 * SECOND), Rate(15, 2 * MINUTE)]
BRIEF_FLOOD = [Rate(20, 16 * SECOND)]
BRIEF_CROWD = Rate(5, MINUTE)
CHANT_REPEAT = [Rate(20, 10 * MINUTE)]
REGULARS_IN_A_CHANT = 3

_FORWARD_COMMENT_DELAY = 5 * SECOND
_MIN_IMAGE_COUNT_FOR_IMAGE_TEXT = 3
"""Image scams come as sets of screenshots. A real giveaway's poster can also read like a scam."""


class Pattern(NamedTuple):
    """Behaviour that a message completes, with every message that it implicates."""

    cause: DetectionCause
    messages: Sequence[WatchedMessage]
    strength: Strength = Strength.SUSPICIOUS

    @property
    def evidence(self) -> Evidence:
        return Evidence(Detector.BEHAVIOUR, self.strength, Reason(self.cause))


def detect_patterns(
    message: WatchedMessage, recent: Sequence[WatchedMessage], *, pings_everyone: bool
) -> list[Pattern]:
    """Return the patterns that `message` completes. `recent` includes it.

    Messages of a dismissed incident are not counted, so a false alarm is raised again only by as many new messages.
    """
    undismissed = [other for other in recent if not other.is_dismissed]
    own = [other for other in undismissed if other.author == message.author]
    copies = find_copies(message, own)
    patterns = [
        Pattern("honeypot", _find_honeypot_burst(message, copies, own), Strength.CONFIRMED),
        Pattern("mentions", _find_mass_mention(message, own, pings_everyone)),
        Pattern("crowd", _find_crowd(message, undismissed)),
    ]
    # Correcting one typo in several messages is harmless, and editing a scam into them is not.
    if message.evidence or not (message.content.is_routine or message.edited_at):
        has_other_pattern = any(pattern.messages for pattern in patterns)
        patterns += _detect_spread(message, copies, own, has_other_pattern)
        patterns.append(Pattern("repeat", _find_repeats(message, copies, undismissed)))
        was_dismissed = any(other.is_dismissed and other.author == message.author for other in recent)
        if not was_dismissed and not any(pattern.messages for pattern in patterns):
            patterns.append(Pattern("flood", _find_flood(message, own)))
    return [pattern for pattern in patterns if pattern.messages]


def filter_within_period(
    period: int, message: WatchedMessage, others: Iterable[WatchedMessage]
) -> list[WatchedMessage]:
    """Return those of `others` that were written within `period` of `message`, before or after it."""
    start, end = message.timestamp - period, message.timestamp + period
    return [other for other in others if start <= other.timestamp <= end]


def _get_limits(message: WatchedMessage) -> Limits:
    return NEWCOMER_LIMITS if message.is_newcomer else REGULAR_LIMITS


def _reaches_rate(
    rates: Iterable[Rate], messages: Sequence[WatchedMessage], get_key: Callable[[WatchedMessage], Hashable] = id
) -> bool:
    """Return whether the distinct keys of `messages` reach one of `rates` within any single period."""
    messages = sorted(messages, key=attrgetter("timestamp"))
    for rate in rates:
        latest_by_key: dict[Hashable, int] = {}
        # A rounded timestamp proves nothing about a shorter period.
        timed = [message for message in messages if message.time_resolution <= rate.period]
        for message in timed if len(timed) >= rate.min_count else ():
            latest_by_key[get_key(message)] = message.timestamp
            if sum(message.timestamp - latest <= rate.period for latest in latest_by_key.values()) >= rate.min_count:
                return True
    return False


def _find_honeypot_burst(
    message: WatchedMessage, copies: Sequence[WatchedMessage], own: Sequence[WatchedMessage]
) -> list[WatchedMessage]:
    """Return the run of `copies` that has `message` and no gap above `BURST.period`, if one is in the honeypot.

    The account's `own` messages with evidence count as copies, so that varying the text does not keep them up.
    """
    if message.is_in_honeypot or message.evidence:
        copies = [other for other in own if other in copies or other.is_in_honeypot or other.evidence]
    copies = sorted(copies, key=attrgetter("timestamp"))
    runs = [copies[:1]]
    for previous, copy in pairwise(copies):
        if copy.timestamp - previous.timestamp > BURST.period:
            runs.append([])
        runs[-1].append(copy)
    return next((run for run in runs if message in run and any(copy.is_in_honeypot for copy in run)), [])


def _detect_spread(
    message: WatchedMessage, copies: Sequence[WatchedMessage], own: Sequence[WatchedMessage], has_other_pattern: bool
) -> list[Pattern]:
    """Return the patterns of one account's `copies` across channels. A burst is strong if corroborated or too fast."""

    def get_location(copy: WatchedMessage) -> str:
        # A regular may give one answer in several threads of a help forum.
        return (copy.thread if message.is_newcomer or message.has_strong_evidence else "") or copy.channel

    content = message.content
    rates = BRIEF_SPREAD if content.is_brief and not message.evidence else _get_limits(message).spread
    unquoted = [copy for copy in copies if copy.has_strong_evidence and not copy.content.is_quote]
    is_slow_burst = message in unquoted and _reaches_rate([SLOW_BURST], unquoted, get_location)
    if not is_slow_burst and not _reaches_rate(rates, copies, get_location):
        return []
    is_corroborated = (message.is_newcomer and has_other_pattern) or any(map(_corroborates_burst, copies))
    is_strong = is_slow_burst or (is_corroborated and _reaches_rate([BURST], copies, get_location))
    patterns = [Pattern("spread", copies, Strength.STRONG if is_strong else Strength.SUSPICIOUS)]

    # Discord's Forward sends to several channels at once, each time followed by the sender's comment.
    forwards = [other for other in own if other.is_forward]
    typed = [
        copy
        for copy in copies
        if not copy.edited_at and not filter_within_period(_FORWARD_COMMENT_DELAY, copy, forwards)
    ]
    # A client that reconnects sends its queued messages at once, so a regular's harmless words are not enough.
    can_harm = message.is_newcomer or bool(content.external_links) or content.has_attachment
    if can_harm and message.standing != Standing.STAFF and _reaches_rate([MACHINE_SPEED], typed, get_location):
        patterns.append(Pattern("speed", copies, Strength.STRONG))
    return patterns


def _corroborates_burst(message: WatchedMessage) -> bool:
    """Return whether the evidence of `message` makes a burst of it strong.

    A regular's real announcement is a burst too. It may ping, have a suspicious host, or score as high as any scam, so
    one suspicious detector is not enough, except for a likeness to a flagged image.
    """
    kinds = {item.reason.kind for item in message.evidence}
    if IMAGE_TEXT in kinds and len(message.content.media.images) >= _MIN_IMAGE_COUNT_FOR_IMAGE_TEXT:
        return True
    detectors = {item.detector for item in message.evidence if item.reason.kind != IMAGE_TEXT}
    min_detector_count = 1 if message.is_newcomer else 2
    return message.has_strong_evidence or "similar_image" in kinds or len(detectors) >= min_detector_count


def _find_repeats(
    message: WatchedMessage, copies: Sequence[WatchedMessage], recent: Sequence[WatchedMessage]
) -> Sequence[WatchedMessage]:
    """Return one account's `copies`, if too many are in the channel of `message`."""
    content, rates = message.content, _get_limits(message).repeat
    has_payload = content.has_link or content.has_attachment
    if content.is_brief:
        rates = BRIEF_NEWCOMER_REPEAT if message.is_newcomer else BRIEF_REGULAR_REPEAT
    elif has_payload:
        rates = REGULAR_LINK_REPEAT
    in_channel = [copy for copy in copies if copy.channel == message.channel]
    if not _reaches_rate(rates, in_channel):
        return []
    by_regulars = [other for other in recent if not other.is_newcomer and other.channel == message.channel]
    is_chant = (
        not has_payload and len({copy.author for copy in find_copies(message, by_regulars)}) >= REGULARS_IN_A_CHANT
    )
    return copies if not is_chant or _reaches_rate(CHANT_REPEAT, in_channel) else []


def _find_crowd(message: WatchedMessage, recent: Sequence[WatchedMessage]) -> list[WatchedMessage]:
    """Return the newcomers' copies of `message`, if too many accounts sent them and they are not joining regulars."""
    if not message.is_newcomer or message.content.is_stock_reply or message.content.is_routine:
        return []
    rate = BRIEF_CROWD if message.content.is_brief else CROWD
    copies = find_copies(message, recent)
    by_newcomers = [copy for copy in copies if copy.is_newcomer]
    newcomers = {copy.author for copy in by_newcomers}
    if len(newcomers) <= NEWCOMERS_PER_REGULAR_IN_A_CROWD * len({copy.author for copy in copies} - newcomers):
        return []
    crowd = filter_within_period(rate.period, message, by_newcomers)
    return crowd if len({copy.author for copy in crowd}) >= rate.min_count else []


def _find_flood(message: WatchedMessage, own: Sequence[WatchedMessage]) -> list[WatchedMessage]:
    """Return the account's messages of the last minute in the channel of `message`, if they fill it."""
    chat = [
        other
        for other in filter_within_period(MINUTE, message, own)
        if (other.channel, other.thread) == (message.channel, message.thread) and not other.content.is_routine
    ]
    brief = [other for other in chat if other.content.is_brief]
    return chat if _reaches_rate(_get_limits(message).flood, chat) or _reaches_rate(BRIEF_FLOOD, brief) else []


def _find_mass_mention(
    message: WatchedMessage, own: Sequence[WatchedMessage], pings_everyone: bool
) -> list[WatchedMessage]:
    """Return the account's messages with mentions, if together they ping too many members or roles."""
    has_link, rates = message.content.has_link, _get_limits(message).mentions
    if message.is_newcomer and pings_everyone and has_link:
        return [message]
    if has_link and not message.is_newcomer:
        rates = REGULAR_LINK_MENTIONS
    for rate in rates if message.content.mentions else ():
        pinging = [other for other in filter_within_period(rate.period, message, own) if other.content.mentions]
        if len(frozenset().union(*(other.content.mentions for other in pinging))) >= rate.min_count:
            return pinging
    return []
