"""A seeded day in the life of some guilds, played against a real `whosaid run` on the loopback server.

The day covers set-up, a backfill, chat, a game, a raid, permission edits and a restart. Each step waits for its visible
result and never for a fixed time, so the outcome can't depend on the speed of the machine.
"""

import asyncio
import json
import random
import re
from collections import Counter
from datetime import timedelta
from itertools import cycle
from typing import NamedTuple

from discord.utils import utcnow

from tests.support.chat import generate_chat_lines
from tests.support.loopback import wait_until
from tests.support.loopback.state import BOT_USER
from tests.support.loopback.validation import iter_components
from tests.support.sandbox import open_sandbox
from whosaid_bot.discord_utils.channel_cache import SPOILER_CHANNEL_FLAG

RAID_TEXT = "@everyone free nitro for the first hundred https://dlscord-gift.example/claim"
SPOILER_TEXT = "the butler did it, steam gift inside https://steamcomrnunity.example/butler"
DOWNTIME_TEXT = "i accidentally reported you, appeal here https://discorcl-appeal.example/form"
STEP_TIMEOUT_SECONDS = 60


class DayPlan(NamedTuple):
    seed: int = 0
    guild_count: int = 1
    message_count: int = 60
    """The number of messages in each of the day's four periods of chat."""
    raider_count: int = 3


class Network(NamedTuple):
    latency: tuple[float, float]
    rate_limits: bool
    error_rate: float


IDEAL_NETWORK = Network(latency=(0, 0), rate_limits=False, error_rate=0)
UNRELIABLE_NETWORK = Network(latency=(0.1, 0.15), rate_limits=True, error_rate=0.1)


class DayResult(NamedTuple):
    outcomes: list[dict]
    """Each guild's final state, without ids or times."""
    status_counts: Counter[int]


async def run_day(root, plan, network):
    """Play `plan` in the new directory `root`, and return its `DayResult`."""
    root.mkdir()
    async with open_sandbox(root, seed=plan.seed, latency=network.latency, rate_limits=network.rate_limits) as sandbox:
        discord = sandbox.discord
        days = [GuildDay(sandbox, plan, f"{plan.seed} {index}") for index in range(plan.guild_count)]

        async def start_bot():
            # `whosaid run` exits if it can't log in, and leaves the retry to its supervisor.
            discord.error_rate = 0
            bot = await sandbox.start_bot()
            discord.error_rate = network.error_rate
            await bot.wait_for_output("Ready as")
            return bot

        try:
            bot = await start_bot()
            await asyncio.gather(*(day.play_until_restart() for day in days))
            await bot.stop()
            for day in days:
                day.play_downtime()
            if network.error_rate:
                discord.inject_error("GET /channels/*", 503)
            bot = await start_bot()
            await asyncio.gather(*(day.play_after_restart() for day in days))
            await bot.stop()
        except Exception as error:
            error.add_note(f"On {network}, the bot logged:\n{''.join(child.output for child in sandbox.children)}")
            raise
        return DayResult([day.get_outcome() for day in days], Counter(request.status for request in discord.requests))


class GuildDay:
    def __init__(self, sandbox, plan, seed):
        self._plan, self._rng = plan, random.Random(seed)
        self._discord = discord = sandbox.discord
        self._sandbox_guild = sandbox_guild = sandbox.add_sandbox_guild()
        self._guild = guild = sandbox_guild.guild
        discord.grant_bot_permissions(
            guild, manage_messages=True, moderate_members=True, ban_members=True, manage_guild=True
        )
        self._admin = sandbox_guild.admin
        self._moderator = discord.add_member(
            guild, "mod", manage_messages=True, moderate_members=True, ban_members=True
        )
        self._players = [discord.add_member(guild, f"player{index}") for index in range(4)]
        self._general = sandbox_guild.channel
        self._lounge, self._games, self._daily, self._alerts = (
            discord.add_channel(guild, name) for name in ("lounge", "games", "daily", "alerts")
        )
        self._finale = discord.add_channel(guild, "finale", flags=SPOILER_CHANNEL_FLAG)
        self._learned_channels = (self._general, self._lounge)
        # The day passes in seconds, so each member writes few live messages. Otherwise chat would be a flood.
        self._chatters = [discord.add_member(guild, f"chatter{index}") for index in range(plan.message_count // 2)]
        self._newcomers = []
        self._short_messages = []
        self._send_history()

    async def play_until_restart(self):
        await self._set_up()
        self._send_chat()
        self._short_messages += [
            self._discord.send_message(self._general, member, "brb") for member in self._sandbox_guild.members
        ]
        self._edit_and_delete_messages()
        await self._wait_until_learned()
        await self._run_admin_command("settings", daily_quote_channel=self._daily)
        await self._wait_for("the daily quote", lambda: self._get_bot_messages(self._daily))
        await self._play_game()
        await self._handle_raid()

    def play_downtime(self):
        self._send_chat()
        self._edit_and_delete_messages()
        self._discord.send_message(self._general, self._add_newcomer("latecomer"), DOWNTIME_TEXT)

    async def play_after_restart(self):
        await self._wait_for_containment()
        await self._wait_for_alert("accidentally reported")
        await self._wait_until_learned()
        self._discord.send_message(self._finale, self._add_newcomer("spoiler"), SPOILER_TEXT)
        await self._wait_for_containment()
        await self._wait_for("the spoiler channel's alert", lambda: self._count_unpublished_incidents() == 0)
        self._discord.set_overwrite(self._lounge, self._guild, add_reactions=False)
        self._send_chat()
        await self._wait_until_learned()

    def get_outcome(self):
        query, members = self._sandbox_guild.query, self._discord.members[self._guild["id"]].values()
        alerts_text = json.dumps(self._get_bot_messages(self._alerts))
        return {
            "learned_texts": sorted(query("SELECT text FROM messages WHERE counted")),
            "word_counts": query("SELECT word, sum(count) FROM word_counts GROUP BY 1 ORDER BY 1"),
            "labels": sorted(query("SELECT text, spam FROM rulings")),
            "scores": query("SELECT won, played FROM scores WHERE player GLOB '[1-9]*' ORDER BY 1"),
            "open_rounds": query("SELECT is_daily FROM rounds"),
            "daily_buttons": [_list_button_actions(message) for message in self._get_bot_messages(self._daily)],
            "remaining_texts": sorted(message["content"] for message in self._get_member_messages()),
            "timed_out_names": sorted(
                member["user"]["username"] for member in members if member.get("communication_disabled_until")
            ),
            "banned_names": [newcomer["user"]["username"] for newcomer in self._newcomers if self._is_banned(newcomer)],
            "alert_count": sum(bool(message["embeds"]) for message in self._get_bot_messages(self._alerts)),
            "alert_phrases": sorted(set(re.findall("first hundred|accidentally reported|butler", alerts_text))),
        }

    async def _set_up(self):
        for channel in self._learned_channels:
            await self._run_admin_command("channel add", channel=channel)
        await self._run_admin_command("channel watch", channel=self._finale)
        await self._run_admin_command("settings", alert_channel=self._alerts, auto_delete=True, auto_timeout=60)
        for channel in self._learned_channels:
            await self._run_admin_command("backfill", channel=channel)
        await self._wait_until_learned()

    async def _play_game(self):
        """Play one round, in which each choice gets one answer and the quote's channel is edited."""
        discord = self._discord
        question = await discord.invoke_command(self._games, self._admin, "whosaid-game").wait_for_reply()
        answer_ids = _find_custom_ids(question, "answer")
        assert len(answer_ids) == len(self._players), question
        for channel in self._learned_channels:
            discord.set_overwrite(channel, self._moderator, attach_files=True)
        await asyncio.gather(
            *(
                discord.click_button(question, player, answer_id).wait_for_reply()
                for player, answer_id in zip(self._players, answer_ids, strict=True)
            )
        )
        discord.click_button(question, self._admin, *_find_custom_ids(question, "reveal"))
        await self._wait_for("the game's result", lambda: _find_custom_ids(question, "next"))

    async def _handle_raid(self):
        """Raid both channels while a moderator locks them, and then ban the raiders from the alert."""
        discord = self._discord
        raiders = [self._add_newcomer(f"raider{index}") for index in range(self._plan.raider_count)]
        for channel in self._learned_channels:
            for raider in raiders:
                discord.send_message(channel, raider, RAID_TEXT)
            discord.set_overwrite(channel, discord.get_bot_member(channel), send_messages=True)
            discord.set_overwrite(channel, self._guild, send_messages=False)
        await self._wait_for_containment()
        alert = await self._wait_for_alert("first hundred")
        for channel in self._learned_channels:
            discord.set_overwrite(channel, self._guild)
        ban_click = discord.click_button(alert, self._moderator, *_find_custom_ids(alert, "alert-ban"))
        prompt = await ban_click.wait_for_reply()
        discord.click_button(prompt, self._moderator, *_find_custom_ids(prompt, "alert-ban-confirmed"))
        await self._wait_for("the bans", lambda: all(map(self._is_banned, raiders)))
        await self._wait_for("the label", lambda: self._sandbox_guild.query("SELECT 1 FROM rulings"))

    def _send_history(self):
        start = utcnow() - timedelta(hours=12)
        lines = generate_chat_lines(self._plan.message_count, self._rng.random())
        for index, (member_index, text) in enumerate(lines):
            channel, member = self._rng.choice(self._learned_channels), self._sandbox_guild.members[member_index]
            self._discord.send_message(channel, member, text, at=start + timedelta(seconds=10 * index))

    def _send_chat(self):
        lines = generate_chat_lines(self._plan.message_count, self._rng.random())
        for member, (_, text) in zip(cycle(self._chatters), lines):
            self._discord.send_message(self._rng.choice(self._learned_channels), member, text)

    def _edit_and_delete_messages(self):
        """Edit one short message and delete another. Changing a quotable one could rightly cancel the daily quote."""
        self._discord.edit_message(self._short_messages.pop(), content="back")
        self._discord.delete_message(self._short_messages.pop())

    def _add_newcomer(self, name):
        self._newcomers.append(self._discord.add_member(self._guild, name, created_at=utcnow(), joined_at=utcnow()))
        return self._newcomers[-1]

    async def _run_admin_command(self, name, **options):
        await self._discord.invoke_command(
            self._alerts, self._admin, f"whosaid-admin {name}", **options
        ).wait_for_reply()

    async def _wait_until_learned(self):
        def is_learned():
            expected_rows = {(message["id"], message["content"]) for message in self._get_member_messages()}
            return expected_rows == set(self._sandbox_guild.query("SELECT id, text FROM messages"))

        await self._wait_for("the chat to be learned", is_learned)

    async def _wait_for_containment(self):
        def is_contained():
            author_ids = {message["author"]["id"] for message in self._get_member_messages()}
            return all(
                newcomer["user"]["id"] not in author_ids and newcomer.get("communication_disabled_until")
                for newcomer in self._newcomers
            )

        await self._wait_for("the newcomers' spam to be contained", is_contained)

    async def _wait_for_alert(self, phrase):
        def find_alert():
            return next((alert for alert in self._get_bot_messages(self._alerts) if phrase in str(alert)), None)

        return await self._wait_for(f"an alert with {phrase!r}", find_alert)

    async def _wait_for(self, description, condition):
        try:
            return await wait_until(condition, STEP_TIMEOUT_SECONDS)
        except TimeoutError:
            raise AssertionError(f"Guild {self._guild['id']} timed out waiting for {description}.") from None

    def _count_unpublished_incidents(self):
        return len(self._sandbox_guild.query("SELECT 1 FROM incidents WHERE shown_revision < revision"))

    def _is_banned(self, member):
        return member["user"]["id"] in self._discord.bans[self._guild["id"]]

    def _get_messages(self, channel):
        return [self._discord.messages[str(id_)] for id_ in self._discord.history[channel["id"]]]

    def _get_bot_messages(self, channel):
        return [message for message in self._get_messages(channel) if message["author"] == BOT_USER]

    def _get_member_messages(self):
        channel_messages = map(self._get_messages, self._guild["channels"])
        return [message for messages in channel_messages for message in messages if message["author"] != BOT_USER]


def _find_custom_ids(message, action):
    custom_ids = (component.get("custom_id", "") for component in iter_components(message.get("components", [])))
    return [custom_id for custom_id in custom_ids if custom_id.startswith(f"whosaid:{action}:")]


def _list_button_actions(message):
    components = iter_components(message.get("components", []))
    return [component["custom_id"].split(":")[1] for component in components if "custom_id" in component]
