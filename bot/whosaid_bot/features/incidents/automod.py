"""Mirrors the block list into one AutoMod keyword rule that the bot owns."""

import asyncio
from contextlib import suppress
from typing import Any

import discord

from whosaid_bot.discord_utils.permissions import format_permission_names
from whosaid_bot.discord_utils.replies import REQUEST_ERRORS, get_guild_catalogue
from whosaid_bot.errors import log, log_failure
from whosaid_bot.features.incidents.rules import link_lists
from whosaid_bot.features.incidents.rules.automod_trigger import Trigger, build_trigger
from whosaid_bot.locales import Catalogue
from whosaid_bot.runtime.guilds import GuildContext

RULE_NAME = "whosaid: /whosaid-mod links"
MAX_KEYWORD_RULE_COUNT = 6
_MAX_EXEMPT_ROLE_COUNT = 20
_KEYWORD = discord.AutoModRuleTriggerType.keyword
_BLOCK = discord.AutoModRuleActionType.block_message


class AutoModMirror:
    """One guild's AutoMod rule, which exists while `Config.automod` is set and a link is blocked.

    The bot restores the rule's trigger, its block action and its enabled state. An admin's changes to its name,
    exemptions and other actions are kept.
    """

    def __init__(self, guild_context: GuildContext) -> None:
        self._guild_context = guild_context
        self._lock = asyncio.Lock()
        self._failure_key = ""
        self._skipped_count = 0

    @property
    def is_active(self) -> bool:
        """Whether the rule is enabled in the settings, or has yet to be deleted."""
        return self._guild_context.config.automod or bool(self._guild_context.config.automod_rule)

    async def sync(self, guild: discord.Guild) -> None:
        """Create, update or delete the rule. A failure is kept for `format_warnings`, and the next call retries."""
        async with self._lock:
            if not self.is_active:
                return
            entries = await link_lists.list_entries(self._guild_context) if self._guild_context.config.automod else []
            trigger = await self._guild_context.executors.run_background(build_trigger, entries)
            self._skipped_count = trigger.skipped_count
            if not guild.me.guild_permissions.manage_guild:
                self._failure_key = "automod-no-permission"
                return
            try:
                self._failure_key = await self._sync_rule(guild, trigger)
            except REQUEST_ERRORS as error:
                log_failure(f"Updating the AutoMod rule of server {guild.id}", error)
                self._failure_key = "automod-refused"

    def format_warnings(self, translate: Catalogue) -> list[str]:
        """Return a line on what the last `sync` failed to mirror, if anything."""
        if not self.is_active:
            return []
        if self._failure_key:
            return [translate(self._failure_key, permissions=format_permission_names(translate, ["manage_guild"]))]
        return [translate("automod-skipped", count=self._skipped_count)] if self._skipped_count else []

    async def _sync_rule(self, guild: discord.Guild, trigger: Trigger) -> str:
        """Make the rule match `trigger`. Return the catalogue key of the failure, or an empty string."""
        keyword_rules = [rule for rule in await guild.fetch_automod_rules() if rule.trigger.type is _KEYWORD]
        # The name identifies a rule whose id was lost in a crash or a restore. A host bot may own other rules.
        rule = next(
            (
                rule
                for rule in keyword_rules
                if rule.id == self._guild_context.config.automod_rule
                or (rule.creator_id == guild.me.id and rule.name == RULE_NAME)
            ),
            None,
        )
        if trigger.keywords:
            if rule is None and len(keyword_rules) >= MAX_KEYWORD_RULE_COUNT:
                return "automod-no-room"
            rule = await self._write_rule(guild, rule, trigger)
        elif rule:
            with suppress(discord.NotFound):
                await rule.delete(reason=get_guild_catalogue(self._guild_context, guild)("automod-reason"))
            log.info("Deleted the AutoMod rule %s of server %s.", rule.id, guild.id)
            rule = None
        if (rule_id := rule.id if rule else 0) != self._guild_context.config.automod_rule:
            await self._guild_context.update_config(automod_rule=rule_id)
        return ""

    async def _write_rule(
        self, guild: discord.Guild, rule: discord.AutoModRule | None, trigger: Trigger
    ) -> discord.AutoModRule:
        """Create the rule, or edit `rule` if it differs from what the bot maintains."""
        config, translate = self._guild_context.config, get_guild_catalogue(self._guild_context, guild)
        role_ids = [*(rule.exempt_role_ids if rule else ()), config.moderator_role, *config.exempt_roles]
        exempt_roles = list(filter(None, map(guild.get_role, dict.fromkeys(role_ids))))[:_MAX_EXEMPT_ROLE_COUNT]
        actions = rule.actions if rule else []
        has_block_action = any(action.type is _BLOCK for action in actions)
        if not has_block_action:
            actions.append(discord.AutoModRuleAction(custom_message=translate("automod-blocked")))
        discord_trigger = discord.AutoModTrigger(
            type=_KEYWORD,
            keyword_filter=trigger.keywords,
            regex_patterns=trigger.patterns,
            allow_list=trigger.allowed_keywords,
        )
        options: dict[str, Any] = {
            "trigger": discord_trigger,
            "actions": actions,
            "enabled": True,
            "exempt_roles": exempt_roles,
            "reason": translate("automod-reason"),
        }
        if rule is None:
            rule = await guild.create_automod_rule(
                name=RULE_NAME, event_type=discord.AutoModRuleEventType.message_send, **options
            )
            log.info("Created the AutoMod rule %s in server %s.", rule.id, guild.id)
        elif not (
            rule.enabled
            and has_block_action
            and rule.exempt_role_ids >= {role.id for role in exempt_roles}
            and rule.trigger.to_metadata_dict() == discord_trigger.to_metadata_dict()
        ):
            await rule.edit(**options)
        return rule
