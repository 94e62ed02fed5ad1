"""The longest alerts and replies fit Discord's limits, and every computed Fluent id has a translation."""

from collections import Counter
from itertools import cycle, product
from typing import get_args

import pytest

from tests.support.incidents import SCAM_TEXT
from whosaid_bot.features.incidents.action_results import ActionResult
from whosaid_bot.features.incidents.rules.actions import SkipReason
from whosaid_bot.features.incidents.rules.records import IncidentRecord
from whosaid_bot.features.incidents.views.alerts import (
    build_erased_embed,
    build_incident_embed,
    format_ban_warning,
    format_reporters,
)
from whosaid_bot.features.incidents.views.history import format_history_entry
from whosaid_bot.features.incidents.views.results import format_exceptions
from whosaid_bot.locales import LANGUAGES, get_catalogue
from whosaid_bot.storage.incident_messages import ActionFailure, DetectionCause, IncidentMessage
from whosaid_bot.storage.incidents import ActionRecord, Cohort, Incident, IncidentAction, IncidentStatus
from whosaid_bot.storage.moderation_history import HistoryAction, HistoryEntry
from whosaid_classifier.spam import Detector, Evidence, Reason, Strength

LARGE_ID = 10**19
CAUSES = tuple(cause for cause in get_args(DetectionCause) if cause != "copy")
EVIDENCE = tuple(
    Evidence(Detector.LINK, strength, Reason(kind, "_" * 100))
    for kind, strength in zip(("flagged_link", "imitation", "masked_link"), Strength, strict=True)
)


@pytest.mark.parametrize("language", LANGUAGES)
async def test_the_longest_alert_fits(guild_registry, language):
    guild_context, translate, failures = (
        await guild_registry.open("1"),
        get_catalogue(language),
        cycle(get_args(ActionFailure)),
    )
    messages = [
        IncidentMessage(
            1, *[str(LARGE_ID + number)] * 4, 0, CAUSES, True, True, f"{SCAM_TEXT} {number}" + "\n*_" * 2000
        )._replace(
            author_name="_" * 32,
            evidence=EVIDENCE,
            images=("x",),
            by_regular=number % 4 == 1,
            failure=next(failures),
            deleted_by="" if number else "rule",
        )
        for number in range(40)
    ]
    action_records = [
        ActionRecord(action, str(LARGE_ID), 10_000, 10_000, "_" * 32, "outranks_me")
        for action in get_args(IncidentAction)
    ]
    for cohort, status in product(get_args(Cohort), get_args(IncidentStatus)):
        incident = Incident(1, cohort, status, 0, 0, 0, 0, 0, "", "", len(messages))
        record = IncidentRecord(
            incident, messages, [message.author for message in messages], action_records, {"1": LARGE_ID}
        )
        embed = await build_incident_embed(
            guild_context, LARGE_ID, translate, record, lambda channel: channel != messages[-1].channel
        )
        assert len(embed) <= 6000 and len(embed.description) <= 4096
        assert len(embed.fields) == 6 and all(len(field.value) <= 1024 for field in embed.fields)
        assert (
            format_ban_warning(translate, record._replace(messages=messages[1:]))
            and build_erased_embed(translate, status).description
        )
    assert len(format_reporters(translate, record)) <= 2000


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_longest_action_result_fits(language):
    skipped, failed = (
        Counter(dict.fromkeys(get_args(literal_type), 10_000)) for literal_type in (SkipReason, ActionFailure)
    )
    lines = format_exceptions(get_catalogue(language), ActionResult([], skipped, failed, 10_000), "ban_members")
    assert len(lines) == len(skipped) + len(failed) + 1 and len("\n".join(lines)) <= 1700


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_history_entry_fits_one_line(language):
    for action, account_id in product(get_args(HistoryAction), ("", str(LARGE_ID))):
        entry = HistoryEntry(2 * 10**12, action, "button", account_id, account_id, 10**6, "1", CAUSES[3:], 40_320)
        line = format_history_entry(get_catalogue(language), entry)
        assert len(line) <= 300 and "\n" not in line and "<@>" not in line
