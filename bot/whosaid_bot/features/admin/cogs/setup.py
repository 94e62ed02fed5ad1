"""/whosaid-admin setup: an ephemeral panel that configures a whole guild."""

from collections.abc import Awaitable, Callable
from copy import replace
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any, cast

import discord
from discord import app_commands

from whosaid_bot.clock import MINUTE
from whosaid_bot.discord_utils import access
from whosaid_bot.discord_utils.app import App
from whosaid_bot.discord_utils.base import handle_errors, on_button
from whosaid_bot.discord_utils.channel_lists import ChannelListFormatter
from whosaid_bot.discord_utils.long_replies import paginate_lines, reply_with_lines
from whosaid_bot.discord_utils.permissions import require_admin
from whosaid_bot.discord_utils.replies import defer_reply, edit_reply, get_user_catalogue, send_reply
from whosaid_bot.features.admin.cogs.base import AdminBaseCog
from whosaid_bot.features.admin.rules import overview as overview_rules
from whosaid_bot.features.admin.rules.setup import SetupChoices
from whosaid_bot.features.admin.setup_draft import Menu, SetupDraft, SetupReview
from whosaid_bot.features.admin.views import notices, setup_panel, setup_summary
from whosaid_bot.features.history.backfill_runner import BackfillRunner, build_backfill_button
from whosaid_bot.runtime.caches import ExpiringCache
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.translator import make_locale_str

_DRAFT_TTL = 60 * MINUTE


@dataclass(frozen=True)
class PanelInteraction:
    """An admin's interaction with a setup panel, with the panel's draft."""

    interaction: discord.Interaction
    guild_context: GuildContext
    admin: discord.Member
    draft: SetupDraft

    @property
    def selected_values(self) -> list[str]:
        """The values selected in the select menu that sent the interaction."""
        return cast(list[str], dict(self.interaction.data or {}).get("values", []))

    def update_choices(self, **changes: Any) -> None:
        """Replace the fields named in `changes` in the draft's choices."""
        self.draft.choices = replace(self.draft.choices, **changes)

    async def build_review(self) -> SetupReview:
        """Return the draft's `SetupReview`.

        Runs in an executor, since hundreds of channels would block the event loop.
        """
        has_messages = await overview_rules.has_messages(self.guild_context)
        review = partial(self.draft.build_review, self.guild_context.config, self.admin, has_messages=has_messages)
        return await self.guild_context.executors.run_background(review)

    async def show_view(self, view: discord.ui.LayoutView) -> None:
        """Replace the panel's content."""
        await edit_reply(self.interaction, view=view, allowed_mentions=discord.AllowedMentions.none())

    async def show_panel(self, note: str = "") -> None:
        """Render the panel from the current draft, with `note` under the title."""
        translate, review = get_user_catalogue(self.interaction), await self.build_review()
        await self.show_view(
            setup_panel.build_panel(translate, self.draft, review, self.guild_context.config, self.admin, note)
        )


def on_panel(action: str) -> Callable[[Callable[..., Awaitable[None]]], Callable[..., Awaitable[None]]]:
    """Register a handler for the panel component `action`.

    It receives a `PanelInteraction`, and runs only for admins.
    """

    def decorate(handler: Callable[..., Awaitable[None]]) -> Callable[..., Awaitable[None]]:
        @on_button(action)
        @wraps(handler)
        async def handle_interaction(
            cog: SetupCommands, interaction: discord.Interaction, token: str, *arguments: str
        ) -> None:
            if panel_interaction := await cog.resolve_panel_interaction(interaction, token):
                await handler(cog, panel_interaction, *arguments)

        return handle_interaction

    return decorate


class SetupCommands(AdminBaseCog):
    """The setup panel's handlers. Drafts are kept in memory until they are applied, are cancelled or expire."""

    def __init__(self, app: App) -> None:
        super().__init__(app)
        self._drafts: ExpiringCache[str, SetupDraft] = ExpiringCache(app.guild_registry.clock, _DRAFT_TTL)
        self._applying_tokens: set[str] = set()

    @app_commands.command(name="setup", description=make_locale_str("command-setup"))
    @handle_errors()
    async def open_panel(self, interaction: discord.Interaction) -> None:
        """Show a new panel, initialized from the guild's current settings."""
        require_admin(interaction)
        await defer_reply(interaction)
        await self._create_draft(interaction, *await self.app.resolve_caller(interaction)).show_panel()

    async def resolve_panel_interaction(self, interaction: discord.Interaction, token: str) -> PanelInteraction | None:
        """Defer `interaction` and return it with the draft for `token`.

        Return None if the draft is being applied, or if it has expired, in which case a new panel is shown.
        """
        require_admin(interaction)
        await interaction.response.defer()
        guild_context, admin = await self.app.resolve_caller(interaction)
        if token in self._applying_tokens:
            return None
        if draft := self._drafts.get(token):
            self._drafts.put(token, draft)
            return PanelInteraction(interaction, guild_context, admin, draft)
        await self._create_draft(interaction, guild_context, admin).show_panel(
            get_user_catalogue(interaction)("setup-expired")
        )
        return None

    @on_panel("setup-channels")
    async def select_channels(self, panel_interaction: PanelInteraction, menu: Menu) -> None:
        """Update the draft with the channels and categories selected in `menu`."""
        selected_channels = filter(
            None,
            (
                access.get_channel_by_id(panel_interaction.admin.guild, value)
                for value in panel_interaction.selected_values
            ),
        )
        panel_interaction.draft.select_channels(menu, list(selected_channels), panel_interaction.admin)
        await panel_interaction.show_panel()

    @on_panel("setup-page")
    async def show_next_page(self, panel_interaction: PanelInteraction, menu: Menu) -> None:
        """Show a menu's next page."""
        panel_interaction.draft.advance_page(menu, panel_interaction.admin)
        await panel_interaction.show_panel()

    @on_panel("setup-all")
    async def select_all_public(self, panel_interaction: PanelInteraction) -> None:
        """Select every public channel for learning."""
        panel_interaction.draft.select_all_public(panel_interaction.admin)
        await panel_interaction.show_panel()

    @on_panel("setup-role")
    async def select_role(self, panel_interaction: PanelInteraction) -> None:
        """Add the excluded private channels that the selected role can read."""
        if role := panel_interaction.admin.guild.get_role(int(panel_interaction.selected_values[0])):
            panel_interaction.draft.add_readable_by_role(role)
        await panel_interaction.show_panel()

    @on_panel("setup-alerts")
    async def select_alert_channel(self, panel_interaction: PanelInteraction) -> None:
        """Set the draft's alert channel, or clear it if none is selected."""
        panel_interaction.update_choices(
            alert_channel=int(panel_interaction.selected_values[0]) if panel_interaction.selected_values else 0
        )
        await panel_interaction.show_panel()

    @on_panel("setup-protection")
    async def select_protection(self, panel_interaction: PanelInteraction) -> None:
        """Set the draft's protection mode."""
        panel_interaction.update_choices(protection=panel_interaction.selected_values[0])
        await panel_interaction.show_panel()

    @on_panel("setup-language")
    async def select_language(self, panel_interaction: PanelInteraction) -> None:
        """Set the draft's language for public messages."""
        panel_interaction.update_choices(language=panel_interaction.selected_values[0])
        await panel_interaction.show_panel()

    @on_panel("setup-consent")
    async def select_consent(self, panel_interaction: PanelInteraction) -> None:
        """Set the draft's consent mode: opt-out or join-first."""
        panel_interaction.update_choices(join_first=panel_interaction.selected_values == ["join-first"])
        await panel_interaction.show_panel()

    @on_panel("setup-history")
    async def select_history(self, panel_interaction: PanelInteraction) -> None:
        """Set whether applying the draft starts a backfill."""
        panel_interaction.update_choices(history=panel_interaction.selected_values == ["yes"])
        await panel_interaction.show_panel()

    @on_panel("setup-show")
    async def refresh_panel(self, panel_interaction: PanelInteraction) -> None:
        """Render the panel again with the current permissions."""
        await panel_interaction.show_panel()

    @on_panel("setup-list")
    async def show_full_plan(self, panel_interaction: PanelInteraction) -> None:
        """Reply with the plan, without truncating its channel lists."""
        formatter, review = (
            ChannelListFormatter(get_user_catalogue(panel_interaction.interaction)),
            await panel_interaction.build_review(),
        )
        lines = setup_summary.format_review(
            formatter, panel_interaction.draft, review, panel_interaction.guild_context.config, panel_interaction.admin
        )
        await reply_with_lines(
            panel_interaction.interaction,
            lines + setup_summary.format_excluded_channels(formatter, panel_interaction.draft),
        )

    @on_panel("setup-cancel")
    async def cancel_panel(self, panel_interaction: PanelInteraction) -> None:
        """Discard the draft."""
        self._drafts.pop(panel_interaction.draft.token)
        await panel_interaction.show_view(
            setup_panel.build_text_view(get_user_catalogue(panel_interaction.interaction)("confirm-called-off"))
        )

    @on_panel("setup-apply")
    async def apply_or_prompt(self, panel_interaction: PanelInteraction, checksum: str) -> None:
        """Apply the plan, or prompt for confirmation if it erases data."""
        if review := await self._get_review_if_unchanged(panel_interaction, checksum):
            if review.plan.erases_data:
                await panel_interaction.show_view(
                    setup_panel.build_erasure_prompt(
                        get_user_catalogue(panel_interaction.interaction), panel_interaction.draft, review
                    )
                )
            else:
                await self._apply_once(panel_interaction, review)

    @on_panel("setup-erase")
    async def confirm_apply(self, panel_interaction: PanelInteraction, checksum: str) -> None:
        """Apply a plan that erases data, after the admin's confirmation."""
        if review := await self._get_review_if_unchanged(panel_interaction, checksum):
            await self._apply_once(panel_interaction, review)

    def _create_draft(
        self, interaction: discord.Interaction, guild_context: GuildContext, admin: discord.Member
    ) -> PanelInteraction:
        current_choices = SetupChoices.from_config(guild_context.config)
        language = current_choices.language or notices.get_default_language(interaction, admin.guild)
        draft = SetupDraft(
            str(interaction.id),
            current_choices,
            replace(current_choices, language=language),
            self.app.settings.features,
        )
        self._drafts.put(draft.token, draft)
        return PanelInteraction(interaction, guild_context, admin, draft)

    async def _get_review_if_unchanged(self, panel_interaction: PanelInteraction, checksum: str) -> SetupReview | None:
        """Return the current review if it matches `checksum`. Otherwise show the updated panel and return None."""
        review = await panel_interaction.build_review()
        if self._drafts.get(panel_interaction.draft.token) is None:
            return None  # A concurrent interaction applied or cancelled the draft.
        if review.checksum == checksum:
            return review
        await panel_interaction.show_panel(get_user_catalogue(panel_interaction.interaction)("setup-changed"))
        return None

    async def _apply_once(self, panel_interaction: PanelInteraction, review: SetupReview) -> None:
        """Discard the draft, so that it can't be applied twice, then apply it. On an error, report a partial setup."""
        token, translate = panel_interaction.draft.token, get_user_catalogue(panel_interaction.interaction)
        self._drafts.pop(token)
        self._applying_tokens.add(token)
        try:
            await panel_interaction.show_view(setup_panel.build_text_view(translate("setup-applying")))
            await self._apply_plan(panel_interaction, review)
        except Exception:
            await panel_interaction.show_view(setup_panel.build_text_view(translate("setup-interrupted")))
            raise
        finally:
            self._applying_tokens.discard(token)

    async def _apply_plan(self, panel_interaction: PanelInteraction, review: SetupReview) -> None:
        guild_context, translate = panel_interaction.guild_context, get_user_catalogue(panel_interaction.interaction)
        result = await self.apply_plan(guild_context, panel_interaction.admin.guild, review.plan)
        formatter = ChannelListFormatter(translate)
        is_partial = (
            review.permission_issues
            or review.is_protection_skipped
            or result.not_started_ids
            or result.notice_not_renewed_ids
        )
        lines = [translate("setup-done-partly" if is_partial else "setup-done")]
        lines += setup_summary.format_setup_result(formatter, result, review.permission_issues)
        if review.is_protection_skipped:
            lines.append(translate("plan-protect-skipped"))
        buttons = []
        if result.applied_plan.backfill:
            start_result = await guild_context.get_state(BackfillRunner).start_backfills(
                panel_interaction.interaction, result.applied_plan.backfill
            )
            lines += start_result.format_lines(formatter)
            buttons = start_result.build_buttons(formatter)
        elif result.applied_plan.learn:
            lines.append(translate("channels-history-hint"))
            buttons = [build_backfill_button(translate, guild_context.config, result.applied_plan.learn)]
        first_page, *other_pages = paginate_lines([*lines, translate("setup-next")])
        await panel_interaction.show_view(setup_panel.build_text_view(first_page, buttons))
        for page in other_pages:
            await send_reply(panel_interaction.interaction, page)
