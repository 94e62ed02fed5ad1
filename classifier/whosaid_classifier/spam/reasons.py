"""Attribution of a text score to the phrases, links and mentions of the checked message."""

import re
from collections.abc import Iterator

from whosaid_classifier.spam.batch import MessageBatch
from whosaid_classifier.spam.features import compute_scales
from whosaid_classifier.spam.parser import EVERYONE_MARK, LINK_MARK, MENTION_MARK, ParsedMessage
from whosaid_classifier.spam.records import Reason
from whosaid_classifier.spam.text_score import TextScorer, get_obfuscation_weight

_MIN_WEIGHT = 0.2
_MIN_PHRASE_WEIGHT = 0.5
_MAX_REASON_COUNT = 5
_MAX_PHRASE_COUNT = 3
_MAX_PHRASE_LENGTH = 40
_MIN_PHRASE_BYTE_COUNT = 4
# Japanese has no spaces between words, so a space beside it ends a clause. A dot between letters does not.
_CLAUSE = re.compile(
    r"[$£€¥₩]?\w(?:[\w'’$£€¥₩%+&/-]|(?<=\d),(?=\d)|[.・](?=\w)|(?<![ぁ-鿿]) (?=[$£€¥₩\w])(?![ぁ-鿿]))*+"
)
_WORD = re.compile(r"\S+")


def explain_score(scorer: TextScorer, message: ParsedMessage, correction: float) -> list[Reason]:
    """Return what raises the score of `message`, highest weight first. `correction` is the guild's part of it."""
    weight_totals, size_totals = scorer.compute_prefix_sums(MessageBatch([message]))
    totals = (weight_totals * compute_scales(size_totals[-1])).tolist()

    def sum_mark_weights(mark: str) -> float:
        return sum(totals[match.end()] - totals[match.start()] for match in re.finditer(mark, message.cased_text))

    reasons = [
        Reason("everyone", "@everyone", sum_mark_weights(EVERYONE_MARK)),
        Reason("mention", "", sum_mark_weights(MENTION_MARK)),
        Reason("disguise", "", get_obfuscation_weight(message)),
        Reason("learned", "", correction),
        *_select_phrases(list(_weigh_phrases(message.cased_text, totals))),
    ]
    link = next((link for link in message.links if not link.is_well_known), None)
    if link and not any(each.is_deceptive for each in message.links):
        kind = "invite" if link.site_type == "invite" else "link"
        reasons.append(Reason(kind, link.page if link.invite_code else link.host, sum_mark_weights(LINK_MARK)))
    distinct = {(reason.kind, reason.text): reason for reason in reasons if reason.weight >= _MIN_WEIGHT}
    return sorted(distinct.values(), key=lambda reason: -reason.weight)[:_MAX_REASON_COUNT]


def _select_phrases(phrases: list[Reason]) -> list[Reason]:
    """Return the few phrases with the highest weights, except those far below the first."""
    ranked = sorted(phrases, key=lambda phrase: -phrase.weight)[:_MAX_PHRASE_COUNT]
    return [phrase for phrase in ranked if phrase.weight >= max(_MIN_PHRASE_WEIGHT, ranked[0].weight / 2)]


def _weigh_phrases(text: str, totals: list[float]) -> Iterator[Reason]:
    """Yield each clause with its weight. For a long clause, only its highest-weighted run of whole words."""
    for clause in _CLAUSE.finditer(text):
        start, end = clause.span()
        if totals[end] - totals[start] <= 0:
            continue
        if end - start > _MAX_PHRASE_LENGTH:
            start, end = max(_find_word_runs(text, start, end), key=lambda run: totals[run[1]] - totals[run[0]])
        if len(text[start:end].encode()) >= _MIN_PHRASE_BYTE_COUNT:
            yield Reason("word", text[start:end], totals[end] - totals[start])


def _find_word_runs(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the span of the longest phrase that starts at each word of `text[start:end]`."""
    for word in _WORD.finditer(text, start, end):
        limit = word.start() + _MAX_PHRASE_LENGTH
        last_space = text.rfind(" ", word.start(), limit + 1)
        if end <= limit:
            yield word.start(), end
            return
        yield word.start(), last_space if last_space > 0 else limit
