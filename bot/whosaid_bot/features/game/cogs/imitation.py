"""/whosaid-imitate and its buttons: players write a line in the voice of the member who volunteered."""

import discord
from discord import app_commands

from whosaid_bot.discord_utils import scope
from whosaid_bot.discord_utils.base import WhosaidCog, handle_errors, on_button
from whosaid_bot.discord_utils.modals import get_modal_text
from whosaid_bot.discord_utils.replies import (
    UserFacingError,
    defer_reply,
    edit_reply,
    get_channel_catalogue,
    get_user_catalogue,
    send_reply,
)
from whosaid_bot.features.game.checks import require_playable_channel, require_starter
from whosaid_bot.features.game.imitation_messages import ImitationPublisher
from whosaid_bot.features.game.rules import imitation
from whosaid_bot.features.game.views import imitation as views
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import imitations
from whosaid_bot.storage.imitations import ImitationRound
from whosaid_bot.translator import make_locale_str

_START_RATE_LIMIT = (3, 60)
_LINE_RATE_LIMIT = (6, 60)


class ImitationCog(WhosaidCog, name="whosaid imitation"):
    """Starts imitation rounds and takes the players' lines."""

    @app_commands.command(name="whosaid-imitate", description=make_locale_str("command-imitate"))
    @app_commands.guild_only()
    @handle_errors()
    async def start_round(self, interaction: discord.Interaction) -> None:
        """Start a round whose target is the caller, so that nobody is imitated without consent."""
        await self._start_round(interaction)

    @on_button("imitate-me")
    async def start_next_round(self, interaction: discord.Interaction) -> None:
        """Start a round whose target is the member who clicked."""
        scope.require_send_permission(interaction)
        await self._start_round(interaction)

    @on_button("imitate")
    async def open_form(self, interaction: discord.Interaction, round_id: str) -> None:
        """Open the form for a line in `round_id`."""
        scope.require_send_permission(interaction)
        guild_context, member = await self.app.resolve_caller(interaction)
        round_ = await imitation.get_playable_round(guild_context, round_id, str(member.id))
        if isinstance(round_, str):
            raise UserFacingError(f"imitation-line-{round_}")
        await interaction.response.send_modal(views.build_line_modal(get_user_catalogue(interaction), round_id))

    @on_button("imitation-line")
    async def submit_line(self, interaction: discord.Interaction, round_id: str) -> None:
        """Check the submitted line, and enter it in `round_id`."""
        scope.require_send_permission(interaction)
        self.check_cooldown(interaction, "line", _LINE_RATE_LIMIT)
        await defer_reply(interaction)
        guild_context, member = await self.app.resolve_caller(interaction)
        channels = scope.get_shared_channels(guild_context, member.guild, interaction.channel)
        text = get_modal_text(interaction)
        status = await imitation.submit_line(guild_context, round_id, str(member.id), text, channels)
        if status == "taken":
            self._get_publisher(guild_context).schedule_sync()
        await send_reply(interaction, get_user_catalogue(interaction)(f"imitation-line-{status}"))

    @on_button("imitation-reveal")
    async def reveal_early(self, interaction: discord.Interaction, round_id: str, target_id: str) -> None:
        """End `round_id` now, for its target or a moderator."""
        require_starter(interaction, target_id)
        await interaction.response.defer()
        guild_context, _ = await self.app.resolve_caller(interaction)
        async with guild_context.database.begin_write() as tx:
            await imitations.end_round(tx, round_id, guild_context.clock())
        self._get_publisher(guild_context).schedule_sync()

    async def resume_tasks(self, guild_context: GuildContext, guild: discord.Guild) -> None:
        """Reveal or redact the rounds that ended or were erased while the bot was down."""
        self._get_publisher(guild_context).schedule_sync()

    async def _start_round(self, interaction: discord.Interaction) -> None:
        self.check_cooldown(interaction, "start", _START_RATE_LIMIT)
        guild_context, member = await self.app.resolve_caller(interaction)
        channel = require_playable_channel(interaction, guild_context, member.guild)
        await defer_reply(interaction, public=True)
        channels = scope.get_shared_channels(guild_context, member.guild, channel)
        if denial_reason := await imitation.find_start_denial(guild_context, str(member.id), channels):
            raise UserFacingError(f"imitation-{denial_reason}", messages=imitation.MIN_TARGET_MESSAGE_COUNT)
        ends_at = guild_context.clock() + imitation.ROUND_DURATION
        round_ = ImitationRound(str(interaction.id), str(channel.id), "", str(member.id), ends_at)
        translate = get_channel_catalogue(guild_context, member.guild, channel)
        message = await edit_reply(
            interaction, **views.build_invitation_payload(translate, round_, member.display_name)
        )
        async with guild_context.database.begin_write() as tx:
            await imitations.insert_round(tx, round_._replace(message_id=str(message.id)))
        self._get_publisher(guild_context).schedule_sync()

    def _get_publisher(self, guild_context: GuildContext) -> ImitationPublisher:
        return guild_context.get_state(self._create_publisher)

    def _create_publisher(self, guild_context: GuildContext) -> ImitationPublisher:
        return ImitationPublisher(self.app, guild_context)
