"""Names that are stored data. Changing one needs a migration."""

import json
from typing import get_args

import pytest

from whosaid_bot.message import MessageSource
from whosaid_bot.storage import (
    backfills,
    erasure_requests,
    erasure_rules,
    incident_messages,
    incidents,
    labels,
    meta,
    tombstones,
)

SETTINGS_KEYS = {
    *("language", "join_first", "retention_days", "spam_emoji", "ham_emoji", "emoji_changed_at", "moderator_role"),
    *("exempt_roles", "alert_channel", "auto_delete", "watch", "application", "removed_at", "alert_role"),
    "daily_quote_channel",
}


async def test_settings_keep_their_released_json_keys(guild_registry):
    guild_context = await guild_registry.open("1")
    await guild_context.update_config(language="ja")
    async with guild_context.database.begin_read() as tx:
        assert json.loads(await meta.get_value(tx, "settings")).keys() >= SETTINGS_KEYS


def test_enums_keep_their_released_values():
    assert set(erasure_rules.ErasureCause) >= {"retention", "channel_removal", "channel_deletion", "reset"}
    assert set(MessageSource) >= {"discord", "json", "csv", "jsonl", "app"}


@pytest.mark.parametrize(
    ("literal_type", "released_values"),
    [
        (backfills.BackfillState, "running done cancelled unreadable"),
        (erasure_requests.ErasureScope, "author channel thread unjoined everything"),
        (incident_messages.DetectionCause, "spam picture crowd spread repeat flood mentions copy report first_post"),
        (incident_messages.DeletedBy, "rule button other"),
        (incident_messages.ActionFailure, "permission two_factor refused unavailable"),
        (incidents.Cohort, "newcomers regulars surge reported"),
        (incidents.IncidentStatus, "open cleaned resumed dismissed"),
        (incidents.IncidentAction, "clean_up label time_out ban not_spam lift"),
        (labels.LabelSource, "reaction super-reaction button file"),
        (tombstones.EntityType, "message thread channel"),
    ],
)
def test_literal_types_keep_their_released_values(literal_type, released_values):
    assert set(get_args(literal_type)) >= set(released_values.split())
