"""The policy table, and that no added evidence lowers its action."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whosaid_bot.features.incidents.rules.policy import Action, Standing, decide_action
from whosaid_classifier.spam import Detector, Evidence, Reason, Strength

NONE, ALERT, DELETE, TIME_OUT = Action
SUSPICIOUS, STRONG, CONFIRMED = Strength
EVIDENCE = st.lists(st.builds(Evidence, st.sampled_from(Detector), st.sampled_from(Strength), st.just(Reason("x"))))


@pytest.mark.parametrize(
    ("pairs", "options", "expected"),
    [
        ([], {}, (NONE, NONE, NONE)),
        ([(Detector.LINK, CONFIRMED)], {}, (TIME_OUT, DELETE, ALERT)),
        ([(Detector.LINK, CONFIRMED)], {"is_quote": True}, (TIME_OUT, ALERT, ALERT)),
        ([(Detector.BEHAVIOUR, CONFIRMED)], {"is_quote": True}, (TIME_OUT, TIME_OUT, ALERT)),
        ([(Detector.IMAGE, CONFIRMED), (Detector.BEHAVIOUR, STRONG)], {"is_quote": True}, (TIME_OUT, TIME_OUT, ALERT)),
        ([(Detector.IMAGE, CONFIRMED), (Detector.BEHAVIOUR, SUSPICIOUS)], {}, (TIME_OUT, DELETE, ALERT)),
        ([(Detector.TEXT_SCORE, STRONG)], {"is_own_style": True}, (TIME_OUT, ALERT, ALERT)),
        ([(Detector.BEHAVIOUR, STRONG)], {}, (TIME_OUT, TIME_OUT, ALERT)),
        ([(Detector.TEXT_SCORE, SUSPICIOUS)], {}, (ALERT, ALERT, NONE)),
        ([(Detector.TEXT_SCORE, SUSPICIOUS)], {"is_own_style": True}, (ALERT, NONE, NONE)),
        (
            [(Detector.TEXT_SCORE, SUSPICIOUS), (Detector.LINK, SUSPICIOUS)],
            {"is_own_style": True},
            (ALERT, ALERT, NONE),
        ),
    ],
)
def test_actions_for_a_newcomer_a_regular_and_staff(pairs, options, expected):
    evidence = [Evidence(*pair, Reason("x")) for pair in pairs]
    assert tuple(decide_action(evidence, standing, **options) for standing in Standing) == expected


@settings(derandomize=True, deadline=None, database=None)
@given(EVIDENCE, EVIDENCE, st.sampled_from(Standing), st.booleans(), st.booleans())
def test_added_evidence_never_lowers_the_action(evidence, added, standing, is_quote, is_own_style):
    options = {"is_quote": is_quote, "is_own_style": is_own_style}
    assert decide_action(evidence + added, standing, **options) >= decide_action(evidence, standing, **options)


@settings(derandomize=True, deadline=None, database=None)
@given(EVIDENCE, st.sampled_from(Standing))
def test_a_quote_only_turns_a_regulars_deletion_into_an_alert(evidence, standing):
    action = decide_action(evidence, standing)
    assert decide_action(evidence, standing, is_quote=True) == (ALERT if action == DELETE else action)
