"""Keeps one guild's game messages in sync with its database and its permissions."""

import random
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import discord

from whosaid_bot.clock import MINUTE
from whosaid_bot.discord_utils import access, scope
from whosaid_bot.discord_utils.app import App
from whosaid_bot.discord_utils.replies import REQUEST_ERRORS
from whosaid_bot.discord_utils.retries import retry_server_errors
from whosaid_bot.errors import log
from whosaid_bot.features.game import requests
from whosaid_bot.features.game.publisher import GamePublisher
from whosaid_bot.features.game.rules import questions, results, rounds
from whosaid_bot.features.game.rules.questions import RoundSources
from whosaid_bot.features.game.rules.rounds import RoundSpec
from whosaid_bot.features.game.views import embeds
from whosaid_bot.message import Message
from whosaid_bot.runtime.guilds import GuildContext
from whosaid_bot.storage.erasure_rules import Erasure, ErasureCause
from whosaid_bot.storage.rounds import Round

_HINT_TTL = 10 * MINUTE
"""An ephemeral reply can be deleted for only 15 minutes."""
_QUOTE_ERASING_CAUSES = {ErasureCause.UNLEARNING, ErasureCause.OPT_OUT, ErasureCause.DEPARTURE, ErasureCause.RESET}

SendMessage = Callable[[dict[str, Any]], Awaitable[discord.Message]]


class _ShownHint(NamedTuple):
    round_id: str
    message_id: str
    expires_at: int
    interaction: discord.Interaction


class RoundPublisher(GamePublisher):
    """Sends rounds, and syncs their messages after an answer, a round's end, an erasure or a permission change."""

    def __init__(self, app: App, rng: random.Random, guild_context: GuildContext) -> None:
        super().__init__(app, guild_context)
        self._rng = rng
        self._hints: list[_ShownHint] = []
        self._sending_round_ids: set[str] = set()
        self._has_rounds = False
        self._shown_answer_counts: dict[str, int] = {}
        """The number of answers that each open round's message shows, by round id."""

    def build_sources(self, guild: discord.Guild, destination_channel: object) -> RoundSources:
        """Return the `RoundSources` for a round in `destination_channel`."""
        channels = scope.get_shared_channels(self._guild_context, guild, destination_channel)
        fetch = partial(requests.fetch_original, self._app.bot, guild)
        return RoundSources(channels, self._app.make_name_lookup(guild), fetch, self._rng)

    async def send_round(
        self,
        guild: discord.Guild,
        destination_channel: object,
        round_spec: RoundSpec,
        send: SendMessage,
        starter_id: int = 0,
    ) -> bool:
        """Generate a question and send it with `send`. The member with `starter_id`, if any, may end it early.

        Returns False if there is none, or the round can no longer be opened.
        """
        sources = self.build_sources(guild, destination_channel)
        question = await questions.generate_question(self._guild_context, sources)
        if question is None:
            return False
        self._sending_round_ids.add(round_spec.id)
        try:
            round_ = await rounds.open_round(self._guild_context, round_spec, question, sources.channels)
            if round_ is None:
                return False
            translate = self._get_catalogue(guild, round_.channel)
            message = await send(embeds.build_question_payload(translate, round_, question, starter_id))
            await rounds.record_round_message(self._guild_context, round_.id, str(message.id))
            return True
        finally:
            self._sending_round_ids.discard(round_spec.id)
            self.schedule_sync()

    def schedule_daily_round(self) -> None:
        """Send the daily round in the background, if its channel is configured and no daily round is open."""
        if self._guild_context.config.daily_quote_channel:
            self._guild_context.tasks.start(
                f"The daily quote in server {self._guild_context.name}", self._send_daily_round
            )

    def track_hint(self, round_id: str, hint: Message, interaction: discord.Interaction) -> None:
        """Track the ephemeral reply that shows `hint`, to delete it once the round ends or the hint is hidden."""
        self._hints.append(_ShownHint(round_id, hint.id, self._guild_context.clock() + _HINT_TTL, interaction))
        self.schedule_sync()

    def erase(self, erasure: Erasure) -> None:
        """Schedule a sync, which runs after the transaction of `erasure` commits."""
        self.schedule_sync_if_active()
        if erasure.cause in _QUOTE_ERASING_CAUSES:
            self._schedule_redaction()

    def schedule_sync_if_active(self) -> None:
        """Schedule a sync if any round is unrevealed."""
        if self._has_rounds:
            self.schedule_sync()

    def schedule_sync(self) -> None:
        """Sync the round messages in the background, after any sync in progress."""
        self._has_rounds = True
        super().schedule_sync()
        self._schedule_redaction()

    def _schedule_redaction(self) -> None:
        self._guild_context.tasks.schedule(
            f"Redacting quotes in server {self._guild_context.name}", self._redact_erased_quotes
        )

    async def sync_messages(self, guild: discord.Guild) -> None:
        """Update every unrevealed round's message, and delete the hints that may no longer be shown."""
        # Hints added after this copy are handled by the next sync.
        shown_hints = list(self._hints)
        unrevealed_rounds = await rounds.list_unrevealed_rounds(self._guild_context)
        self._has_rounds = bool(unrevealed_rounds) or self._guild_context.tasks.is_pending(self._task_name)
        self._shown_answer_counts = {
            round_.id: self._shown_answer_counts.get(round_.id, 0) for round_ in unrevealed_rounds
        }
        visible_hints = set()
        for round_ in unrevealed_rounds:
            try:
                if round_.id not in self._sending_round_ids and (hint := await self._sync_round(guild, round_)):
                    visible_hints.add((round_.id, hint))
            except REQUEST_ERRORS as error:
                log.warning("A round in server %s could not be updated (%s).", guild.id, type(error).__name__)
                self._schedule_retry()
        await self._delete_stale_hints(shown_hints, visible_hints)

    async def _sync_round(self, guild: discord.Guild, round_: Round) -> str:
        """Reveal `round_`, cancel it, or leave it open.

        Returns its hint's message id while that is visible, else "".
        """
        guild_context = self._guild_context
        if not round_.message_id:
            await rounds.close_round(guild_context, round_)
            return ""
        channels = await self._resolve_shared_channels(guild, round_.channel)
        quote = await rounds.find_visible_quote(guild_context, round_, channels)
        translate = self._get_catalogue(guild, round_.channel)
        message = requests.get_partial_message(self._app.bot, round_.channel, round_.message_id)
        if quote and guild_context.clock() < round_.ends_at:
            self._call_at(round_.ends_at, self.schedule_sync)
            if round_.is_daily:
                self._call_at(round_.ends_at, self.schedule_daily_round)
            answer_count = await rounds.count_answers(guild_context, round_.id)
            if answer_count != self._shown_answer_counts[round_.id]:
                embed = embeds.build_question_embed(translate, round_, quote.message, answer_count)
                await requests.edit_message(message, {"embed": embed})
                self._shown_answer_counts[round_.id] = answer_count
            hint = await rounds.find_visible_message(guild_context, round_.hint_message_id, channels)
            return round_.hint_message_id if hint else ""
        if quote and (
            round_result := await results.score_round(
                guild_context, round_, quote, channels, self._app.make_name_lookup(guild)
            )
        ):
            await requests.edit_message(message, embeds.build_result_payload(translate, guild.id, round_result))
            await rounds.close_round(guild_context, round_, shows_quote=True)
        else:
            await requests.redact_or_delete_message(message, embeds.build_cancelled_payload(translate, round_))
            await rounds.close_round(guild_context, round_)
        return ""

    async def _redact_erased_quotes(self) -> None:
        """Remove erased quotes from result messages.

        Runs as a separate task, so that a backlog does not delay open rounds.
        """
        guild_context = self._guild_context
        while (guild := self._app.bot.get_guild(int(guild_context.name))) and (
            outdated_reveal := await rounds.find_outdated_reveal(guild_context)
        ):
            message = requests.get_partial_message(self._app.bot, outdated_reveal.channel, outdated_reveal.message_id)
            try:
                await requests.redact_or_delete_message(
                    message, embeds.build_redacted_payload(self._get_catalogue(guild, outdated_reveal.channel))
                )
            except REQUEST_ERRORS as error:
                log.warning("A quote in server %s could not be redacted (%s).", guild.id, type(error).__name__)
                self._schedule_retry()
                return
            await rounds.delete_reveal(guild_context, outdated_reveal.message_id)

    async def _delete_stale_hints(self, shown_hints: list[_ShownHint], visible_hints: set[tuple[str, str]]) -> None:
        for hint in shown_hints:
            if (hint.round_id, hint.message_id) in visible_hints and self._guild_context.clock() < hint.expires_at:
                self._call_at(hint.expires_at, self.schedule_sync)
            else:
                self._hints.remove(hint)
                with suppress(*REQUEST_ERRORS):
                    await hint.interaction.delete_original_response()

    async def _send_daily_round(self) -> None:
        guild_context = self._guild_context
        guild = self._app.bot.get_guild(int(guild_context.name))
        channel = guild.get_channel(guild_context.config.daily_quote_channel) if guild else None
        if not isinstance(channel, discord.abc.Messageable) or access.get_missing_permissions(
            channel, access.SEND_PERMISSIONS
        ):
            return
        round_spec = RoundSpec(f"daily-{guild_context.clock()}", str(channel.id), is_daily=True)
        try:
            if not await rounds.has_open_round(guild_context, round_spec):
                await self.send_round(
                    channel.guild,
                    channel,
                    round_spec,
                    lambda content: retry_server_errors(partial(channel.send, **content)),
                )
        except REQUEST_ERRORS as error:
            log.warning(
                "The daily quote in server %s is postponed by an hour (%s).", guild_context.name, type(error).__name__
            )
