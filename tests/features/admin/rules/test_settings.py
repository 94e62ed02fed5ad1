import pytest

from whosaid_bot.features.admin.rules.settings import (
    MAX_EXEMPT_ROLES,
    InvalidSettingError,
    SettingsRequest,
    resolve_request,
)
from whosaid_bot.storage.config import Config


@pytest.mark.parametrize(
    ("current_value", "requested_value", "needs_confirmation"),
    [(0, 30, True), (30, 7, True), (30, 30, False), (30, 90, False), (30, 0, False)],
)
def test_only_a_shorter_retention_waits_for_confirmation(current_value, requested_value, needs_confirmation):
    update = resolve_request(
        Config(retention_days=current_value), SettingsRequest(retention_days=requested_value), now=0
    )
    expected = ({}, requested_value) if needs_confirmation else ({"retention_days": requested_value}, None)
    assert (update.changes, update.shortened_retention_days) == expected


@pytest.mark.parametrize("current_value", [False, True])
@pytest.mark.parametrize("requested_value", [None, False, True])
def test_only_requiring_members_to_join_waits_for_confirmation(current_value, requested_value):
    update = resolve_request(Config(join_first=current_value), SettingsRequest(join_first=requested_value), now=0)
    assert update.changes == {}
    assert update.enables_join_first == ((current_value, requested_value) == (False, True))
    assert update.disables_join_first == ((current_value, requested_value) == (True, False))


@pytest.mark.parametrize(
    ("config", "request_", "error_code"),
    [
        (Config(), SettingsRequest(auto_delete=True), "needs-alert-channel"),
        (Config(alert_channel=1), SettingsRequest(auto_delete=True, clear="alert-channel"), "needs-alert-channel"),
        (Config(), SettingsRequest(auto_timeout=5), "needs-alert-channel"),
        (Config(), SettingsRequest(honeypot_channel=2), "needs-alert-channel"),
        (Config(alert_channel=1), SettingsRequest(honeypot_channel=1), "honeypot-in-use"),
        (Config(alert_channel=1, channels={"2": 0}), SettingsRequest(honeypot_channel=2), "honeypot-in-use"),
        (Config(alert_channel=1, honeypot_channel=2), SettingsRequest(daily_quote_channel=2), "honeypot-in-use"),
        (Config(exempt_roles=range(1, MAX_EXEMPT_ROLES + 1)), SettingsRequest(exempt_role=99), "too-many-roles"),
        (Config(), SettingsRequest(spam_emoji="spam"), "bad-emoji"),
        (Config(), SettingsRequest(spam_emoji="🚫🚫"), "bad-emoji"),
        (Config(), SettingsRequest(spam_emoji="🕊"), "bad-emoji"),
    ],
)
def test_an_invalid_request_raises_its_error_code(config, request_, error_code):
    with pytest.raises(InvalidSettingError, match=error_code):
        resolve_request(config, request_, now=0)


@pytest.mark.parametrize("emoji", ["👍🏽", "🇯🇵", "1️⃣", "👨‍👩‍👧", " <:spam:123456789012345678> "])
def test_any_single_emoji_is_accepted(emoji):
    changes = resolve_request(Config(), SettingsRequest(spam_emoji=emoji), now=5).changes
    assert (changes["spam_emoji"], changes["emoji_changed_at"]) == (emoji.strip(), 5)


@pytest.mark.parametrize(
    ("request_", "expected_roles"),
    [
        (SettingsRequest(exempt_role=3), [1, 2, 3]),
        (SettingsRequest(exempt_role=2), [1]),
        (SettingsRequest(exempt_role=2, clear="exempt-roles"), [2]),
    ],
)
def test_an_exempt_role_is_toggled_after_any_clearing(request_, expected_roles):
    assert resolve_request(Config(exempt_roles=[1, 2]), request_, now=0).changes == {"exempt_roles": expected_roles}
