"""Keeps one guild's imitation rounds and their Discord messages in sync."""

import discord

from whosaid_bot.core import eligible_authors
from whosaid_bot.discord_utils.app import App
from whosaid_bot.discord_utils.replies import REQUEST_ERRORS, build_payload
from whosaid_bot.errors import log_failure
from whosaid_bot.features.game import requests
from whosaid_bot.features.game.publisher import GamePublisher
from whosaid_bot.features.game.rules import imitation
from whosaid_bot.features.game.views import imitation as views
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage import imitations
from whosaid_bot.storage.erasure_rules import Erasure, ErasureCause
from whosaid_bot.storage.imitations import ImitationRound

_UNRELATED_CAUSES = {ErasureCause.EDIT, ErasureCause.DELETION, ErasureCause.UNLEARNING}


class ImitationPublisher(GamePublisher):
    """Shows the number of lines, reveals a round when it ends, and redacts it after an erasure."""

    def __init__(self, app: App, guild_context: GuildContext) -> None:
        super().__init__(app, guild_context)
        self._shown_line_counts: dict[str, int] = {}

    def erase(self, erasure: Erasure) -> None:
        """Schedule a sync, which runs after the transaction of `erasure` commits."""
        if erasure.cause not in _UNRELATED_CAUSES:
            self.schedule_sync()

    async def sync_messages(self, guild: discord.Guild) -> None:
        """Update the message of every round that is open, has ended or was erased."""
        async with self._guild_context.database.begin_read() as tx:
            rounds = await imitations.list_rounds_to_sync(tx)
        self._shown_line_counts = {round_.id: self._shown_line_counts.get(round_.id, 0) for round_ in rounds}
        for round_ in rounds:
            try:
                await self._sync_round(guild, round_)
            except REQUEST_ERRORS as error:
                log_failure(f"Updating an imitation round in server {guild.id}", error)
                self._schedule_retry()

    async def _sync_round(self, guild: discord.Guild, round_: ImitationRound) -> None:
        guild_context, translate = self._guild_context, self._get_catalogue(guild, round_.channel)
        message = requests.get_partial_message(self._app.bot, round_.channel, round_.message_id)
        # Before reading the lines, so that the reveal has every line that was accepted.
        is_open = imitation.is_open(round_, guild_context.clock())
        async with guild_context.database.begin_read() as tx:
            lines = await imitations.get_lines(tx, round_.id)
        names = await eligible_authors.fetch_author_names(
            guild_context, [round_.target], self._app.make_name_lookup(guild)
        )
        if round_.target not in names:
            await requests.redact_or_delete_message(message, build_payload(translate("imitation-withdrawn")))
            async with guild_context.database.begin_write() as tx:
                await imitations.delete_round(tx, round_.id)
        elif not is_open:
            await self._reveal_round(guild, round_, lines, names[round_.target])
        else:
            self._call_at(round_.ends_at, self.schedule_sync)
            if len(lines) != self._shown_line_counts[round_.id]:
                embed = views.build_invitation_embed(translate, round_, names[round_.target], len(lines))
                await requests.edit_message(message, {"embed": embed})
                self._shown_line_counts[round_.id] = len(lines)

    async def _reveal_round(
        self, guild: discord.Guild, round_: ImitationRound, lines: dict[str, str], target_name: str
    ) -> None:
        guild_context = self._guild_context
        names = await eligible_authors.fetch_member_names(guild_context, lines, self._app.make_name_lookup(guild))
        channels = await self._resolve_shared_channels(guild, round_.channel)
        current_lines = {player: text for player, text in lines.items() if player in names}
        ranked_lines = await imitation.score_round(guild_context, round_, current_lines, channels)
        if ranked_lines is None:
            return
        payload = views.build_result_payload(
            self._get_catalogue(guild, round_.channel),
            round_.target,
            ranked_lines,
            names | {round_.target: target_name},
        )
        await requests.edit_message(
            requests.get_partial_message(self._app.bot, round_.channel, round_.message_id), payload
        )
        async with guild_context.database.begin_write() as tx:
            await imitations.advance_state(tx, round_.id, "scored", "revealed")
            await imitations.clear_line_texts(tx, round_.id)
