"""/whosaid-game and its buttons: players and the bot guess which of four members wrote a stored message."""

import random
from contextlib import suppress

import discord
from discord import app_commands

from whosaid_bot.discord_utils import scope
from whosaid_bot.discord_utils.app import App
from whosaid_bot.discord_utils.base import WhosaidCog, handle_errors, listener, on_button
from whosaid_bot.discord_utils.replies import (
    REQUEST_ERRORS,
    UserFacingError,
    defer_reply,
    edit_reply,
    get_channel_catalogue,
    get_user_catalogue,
    send_reply,
)
from whosaid_bot.features.game.checks import require_playable_channel, require_starter
from whosaid_bot.features.game.round_messages import RoundPublisher
from whosaid_bot.features.game.rules import results, turns
from whosaid_bot.features.game.rules import rounds as game_rounds
from whosaid_bot.features.game.rules.rounds import MAX_MATCH_LENGTH, RoundSpec
from whosaid_bot.features.game.views import embeds
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.translator import make_locale_str

_START_RATE_LIMIT = (4, 60)
_HINT_RATE_LIMIT = (6, 60)


class GameCog(WhosaidCog, name="whosaid game"):
    """Starts rounds and matches, takes answers, gives hints and shows the scores."""

    def __init__(self, app: App) -> None:
        super().__init__(app)
        self._rng = random.Random()
        self._starting_channel_ids: set[int] = set()

    @app_commands.command(name="whosaid-game", description=make_locale_str("command-game"))
    @app_commands.describe(
        leaderboard=make_locale_str("option-game-leaderboard"), rounds=make_locale_str("option-game-rounds")
    )
    @app_commands.guild_only()
    @handle_errors(cooldown=_START_RATE_LIMIT)
    async def play_game(
        self,
        interaction: discord.Interaction,
        rounds: app_commands.Range[int, 1, MAX_MATCH_LENGTH] = 1,
        leaderboard: bool = False,
    ) -> None:
        """Start a round or a match, or show the scores."""
        if not leaderboard:
            await self._start_round(interaction, match_length=rounds)
            return
        guild_context, member = await self.app.resolve_caller(interaction)
        await defer_reply(interaction, public=True)
        board = await results.load_leaderboard(guild_context, self.app.make_name_lookup(member.guild))
        embed = embeds.build_leaderboard_embed(
            get_channel_catalogue(guild_context, member.guild, interaction.channel), board
        )
        await send_reply(interaction, embed=embed, public=True)

    @on_button("next")
    async def play_next_round(
        self, interaction: discord.Interaction, match_length: str, number: str, match_id: str
    ) -> None:
        """Start the next round of a match, or a new round or match like the last."""
        scope.require_send_permission(interaction)
        self.check_cooldown(interaction, "next", _START_RATE_LIMIT)
        has_started = await self._start_round(interaction, int(match_length), int(number), match_id)
        if has_started and interaction.message:
            with suppress(*REQUEST_ERRORS):
                await interaction.message.edit(view=None)

    @on_button("answer")
    async def submit_answer(self, interaction: discord.Interaction, round_id: str, choice: str) -> None:
        """Record `choice` as the member's answer in `round_id`."""
        await defer_reply(interaction)
        guild_context, member = await self.app.resolve_caller(interaction)
        answer_status = await game_rounds.submit_answer(guild_context, round_id, str(member.id), int(choice))
        self._get_publisher(guild_context).schedule_sync_if_active()
        await send_reply(interaction, get_user_catalogue(interaction)(f"game-answer-{answer_status}"))

    @on_button("reveal")
    async def reveal_early(self, interaction: discord.Interaction, round_id: str, starter_id: str) -> None:
        """End `round_id` now, for the member who started it or a moderator."""
        require_starter(interaction, starter_id)
        await interaction.response.defer()
        guild_context, _ = await self.app.resolve_caller(interaction)
        await game_rounds.end_round(guild_context, round_id)
        self._get_publisher(guild_context).schedule_sync()

    @on_button("hint")
    async def give_hint(self, interaction: discord.Interaction, round_id: str) -> None:
        """Reply ephemerally with a second message by the quote's author."""
        self.check_cooldown(interaction, "hint", _HINT_RATE_LIMIT)
        await defer_reply(interaction)
        guild_context, member = await self.app.resolve_caller(interaction)
        publisher, translate = self._get_publisher(guild_context), get_user_catalogue(interaction)
        sources = publisher.build_sources(member.guild, interaction.channel)
        hint = await game_rounds.take_hint(guild_context, round_id, str(member.id), sources)
        if isinstance(hint, str):
            await send_reply(interaction, translate(f"game-answer-{hint}"))
        else:
            await send_reply(interaction, embeds.format_hint(translate, hint))
            publisher.track_hint(round_id, hint, interaction)

    async def resume_tasks(self, guild_context: GuildContext, guild: discord.Guild) -> None:
        """Bring the messages of open rounds up to date, and send the daily quote if it is due."""
        self._get_publisher(guild_context).schedule_sync()
        self._get_publisher(guild_context).schedule_daily_round()

    @listener
    async def on_guild_channel_update(self, _: object, channel: discord.abc.GuildChannel) -> None:
        """Check that each quote's audience can still read it."""
        await self._schedule_sync(channel.guild)

    @listener
    async def on_guild_role_update(self, _: object, role: discord.Role) -> None:
        """Check that each quote's audience can still read it."""
        await self._schedule_sync(role.guild)

    async def _schedule_sync(self, guild: discord.Guild) -> None:
        if guild_context := await self.app.find_guild(guild.id):
            self._get_publisher(guild_context).schedule_sync_if_active()

    async def _start_round(
        self, interaction: discord.Interaction, match_length: int, number: int = 1, match_id: str = ""
    ) -> bool:
        """Send a round as the reply to `interaction`. Returns False if no round could be opened."""
        guild_context, member = await self.app.resolve_caller(interaction)
        guild, destination_channel = member.guild, require_playable_channel(interaction, guild_context, member.guild)
        round_id = str(interaction.id)
        round_spec = RoundSpec(
            round_id,
            str(destination_channel.id),
            (match_id or round_id) if match_length > 1 else "",
            number,
            match_length,
        )
        # Players often click Next simultaneously, and the others can be rejected ephemerally only before the deferral.
        if destination_channel.id in self._starting_channel_ids:
            raise UserFacingError("game-already-open")
        self._starting_channel_ids.add(destination_channel.id)
        try:
            return await self._send_round_as_reply(interaction, guild_context, guild, round_spec)
        finally:
            self._starting_channel_ids.discard(destination_channel.id)

    async def _send_round_as_reply(
        self, interaction: discord.Interaction, guild_context: GuildContext, guild: discord.Guild, round_spec: RoundSpec
    ) -> bool:
        if await game_rounds.has_open_round(guild_context, round_spec):
            raise UserFacingError("game-already-open")
        await defer_reply(interaction, public=True)
        is_sent = await self._get_publisher(guild_context).send_round(
            guild,
            interaction.channel,
            round_spec,
            lambda content: edit_reply(interaction, **content),
            interaction.user.id,
        )
        if not is_sent:
            translate = get_channel_catalogue(guild_context, guild, interaction.channel)
            reason = translate("game-too-little", members=turns.CHOICE_COUNT, messages=turns.MIN_MESSAGE_COUNT)
            await send_reply(interaction, reason, public=True)
        return is_sent

    def _get_publisher(self, guild_context: GuildContext) -> RoundPublisher:
        return guild_context.get_state(self._create_publisher)

    def _create_publisher(self, guild_context: GuildContext) -> RoundPublisher:
        return RoundPublisher(self.app, self._rng, guild_context)
