"""Formats a guild's settings."""

from collections.abc import Collection

from whosaid_bot.features.admin.views.setup_summary import format_consent_mode
from whosaid_bot.locales import Catalogue
from whosaid_bot.settings import Feature
from whosaid_bot.storage.config import Config

PROTECTION_SETTINGS = ("auto_delete", "auto_timeout", "honeypot_channel", "invite_alerts", "automod")
_MODERATION_SETTINGS = (
    "alert_channel",
    "alert_role",
    *PROTECTION_SETTINGS,
    "spam_emoji",
    "ham_emoji",
    "moderator_role",
    "exempt_role",
)
SETTING_FEATURES: dict[str, Feature | None] = {
    **dict.fromkeys(["language", "consent", "retention_days"]),
    **dict.fromkeys(_MODERATION_SETTINGS, Feature.MODERATION),
    "daily_quote_channel": Feature.GAME,
}
"""Each option of the settings command, with the feature that it belongs to, if any."""


def get_loaded_settings(features: Collection[Feature]) -> list[str]:
    """Return the names of the settings that have an effect with `features`."""
    return [name for name, feature in SETTING_FEATURES.items() if feature is None or feature in features]


def format_settings(translate: Catalogue, config: Config, names: Collection[str]) -> list[str]:
    """Return a line with the value of each setting in `names`."""

    def format_switch(*, is_on: bool) -> str:
        return translate("settings-on" if is_on else "settings-off")

    values = {
        "language": config.language and translate(f"choice-language-{config.language}"),
        "consent": format_consent_mode(translate, join_first=config.join_first),
        "retention_days": config.retention_days and translate("settings-days", days=config.retention_days),
        "alert_channel": config.alert_channel and f"<#{config.alert_channel}>",
        "alert_role": config.alert_role and f"<@&{config.alert_role}>",
        "auto_delete": format_switch(is_on=config.auto_delete),
        "auto_timeout": translate("settings-minutes", minutes=config.auto_timeout)
        if config.auto_timeout
        else format_switch(is_on=False),
        "honeypot_channel": config.honeypot_channel and f"<#{config.honeypot_channel}>",
        "invite_alerts": format_switch(is_on=config.invite_alerts),
        "automod": format_switch(is_on=config.automod),
        "spam_emoji": config.spam_emoji,
        "ham_emoji": config.ham_emoji,
        "moderator_role": config.moderator_role and f"<@&{config.moderator_role}>",
        "exempt_role": " ".join(f"<@&{role_id}>" for role_id in config.exempt_roles),
        "daily_quote_channel": config.daily_quote_channel and f"<#{config.daily_quote_channel}>",
    }
    unset = translate("settings-unset")
    return [f"{translate(f'setting-{name.replace("_", "-")}')}: {values[name] or unset}" for name in names]
