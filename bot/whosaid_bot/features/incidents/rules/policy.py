"""The policy: the one function that turns evidence and the author's standing into an action.

| Strongest evidence | Newcomer         | Regular                                                                     |
|--------------------|------------------|-----------------------------------------------------------------------------|
| Confirmed          | Delete, time out | Delete, or alert for one quote or warning. Time out for a burst or honeypot |
| Strong             | Delete, time out | Alert. Delete and time out for a burst                                      |
| Suspicious         | Alert            | Alert, unless it is the text score alone and in the author's own style      |
"""

from collections.abc import Sequence
from enum import IntEnum, StrEnum, auto

from whosaid_classifier.spam import Detector, Evidence, Strength


class Standing(StrEnum):
    """How far a message's author is trusted. `STAFF` is a moderator or a webhook, which the bot never acts against."""

    NEWCOMER = auto()
    REGULAR = auto()
    STAFF = auto()


class Action(IntEnum):
    """What a message calls for. Each action includes the lower ones. The guild's settings may forbid the last two."""

    NONE = 0
    ALERT = 1
    DELETE = 2
    TIME_OUT = 3


def decide_action(
    evidence: Sequence[Evidence], standing: Standing, *, is_quote: bool = False, is_own_style: bool = False
) -> Action:
    """Return the action for a message. `is_quote` means that it quotes, forwards, warns of or asks about something."""
    if not evidence:
        return Action.NONE
    strength = max(item.strength for item in evidence)
    if strength == Strength.SUSPICIOUS:
        is_vouched_for = standing == Standing.REGULAR and is_own_style and is_text_score_alone(evidence)
        return Action.NONE if is_vouched_for or standing == Standing.STAFF else Action.ALERT
    if standing == Standing.STAFF:
        return Action.ALERT
    # Only a burst or the honeypot gives behaviour evidence that is more than suspicious.
    is_burst = any(item.detector == Detector.BEHAVIOUR and item.strength >= Strength.STRONG for item in evidence)
    if standing == Standing.NEWCOMER or is_burst:
        return Action.TIME_OUT
    return Action.DELETE if strength == Strength.CONFIRMED and not is_quote else Action.ALERT


def is_text_score_alone(evidence: Sequence[Evidence]) -> bool:
    """Return whether `evidence` is exactly one suspicious text score."""
    return [(item.detector, item.strength) for item in evidence] == [(Detector.TEXT_SCORE, Strength.SUSPICIOUS)]
