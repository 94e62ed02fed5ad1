"""A simcord guild with members, roles and channels, connected to the real bot."""

import asyncio
import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import wraps

import discord
import simcord
from simcord.backend.models import Overwrite
from simcord.builders import ChannelHandle
from simcord.enums import ChannelType, OverwriteType
from simcord.http import FakeHTTPClient, FakeWebhookAdapter

from tests.support.databases import query_database
from whosaid_bot import extension  # noqa: F401  (loaded before the extension, so that both share its classes)
from whosaid_bot.cli.demo import load_demo_data
from whosaid_bot.cli.run import Bot
from whosaid_bot.discord_utils import pacing
from whosaid_bot.settings import Settings
from whosaid_bot.storage.data_directory import DataDirectory

DEMO_DATA = load_demo_data()
SPAM_TEXTS = DEMO_DATA["flagged"]
UNSEEN_SPAM_TEXT = "@everyone FREE Nitro gift! Claim yours now https://nitro-free.example/claim"
NICKNAMES = {
    "sakura": "さくら",
    "takeru": "たける",
    "morita": "森田",
    "maya": "Maya",
    "oliver": "Oliver",
    "haneul": "하늘",
}


# simcord fires a timer only once every other task is idle, and a task that waits for a lock does not count as idle. So
# neither latency nor pacing may use timers here. The tests on the loopback server cover pacing.
pacing.REQUESTS_PER_SECOND = pacing.MEMBER_QUERIES_PER_MINUTE = 1_000_000
_latency_executor = ThreadPoolExecutor(64)


async def _sleep_in_thread(seconds):
    await asyncio.get_running_loop().run_in_executor(_latency_executor, time.sleep, seconds)


def _add_latency(request):
    """Wrap a simcord transport method so that it waits half of the backend's latency in each direction."""

    @wraps(request)
    async def delayed_request(transport, *args, **kwargs):
        if not (latency_seconds := getattr(transport.backend, "latency_seconds", 0)):
            return await request(transport, *args, **kwargs)
        await _sleep_in_thread(latency_seconds / 2)
        try:
            return await request(transport, *args, **kwargs)
        finally:
            await _sleep_in_thread(latency_seconds / 2)

    return delayed_request


FakeHTTPClient.request = _add_latency(FakeHTTPClient.request)
FakeHTTPClient.get_from_cdn = _add_latency(FakeHTTPClient.get_from_cdn)
FakeWebhookAdapter.request = _add_latency(FakeWebhookAdapter.request)


def get_reply_text(reply):
    """Return the content and embeds of a message, or of every reply in an `InteractionResult`, as one string."""
    if isinstance(reply, simcord.InteractionResult):
        return "\n".join(map(get_reply_text, get_replies(reply)))
    embeds = [json.dumps(embed.to_dict(), ensure_ascii=False) for embed in reply.embeds]
    return "\n".join([reply.content or "", *embeds]).replace("\\\\", "\\")


def get_replies(result):
    return list({reply.id: reply for reply in [result.response, *result.followups] if reply}.values())


def get_button_labels(reply):
    message = getattr(reply, "message", reply)
    return [item.label for row in message.components for item in row.children]


async def unload_extension(bot):
    """Unload the extension and restore its `sys.modules` entries, which discord.py removes but the tests still use."""
    modules = {name: module for name, module in sys.modules.items() if name.startswith("whosaid_bot")}
    if "whosaid_bot" in bot.extensions:
        await bot.unload_extension("whosaid_bot")
    sys.modules.update(modules)


class GuildFixture:
    def __init__(self, env):
        self.env, self.backend = env, env.backend
        self.data_directory = DataDirectory.from_settings(Settings.from_environment())
        self.guild = guild = env.create_guild()
        self.staff_role = guild.create_role("staff")
        admin_role = guild.create_role("admins", permissions=discord.Permissions(manage_guild=True))
        moderator_role = guild.create_role(
            "mods", permissions=discord.Permissions(manage_messages=True, moderate_members=True)
        )
        self.admin = self.add_member("admin", admin_role, self.staff_role)
        self.mod, self.other_mod = (
            self.add_member("mod", moderator_role, self.staff_role),
            self.add_member("mod2", moderator_role, self.staff_role),
        )
        self.spammer = self.add_member("spammer")
        for name, nick in NICKNAMES.items():
            setattr(self, name, self.add_member(name, nick=nick))
        self.general = guild.create_text_channel("general")
        self.secret = self.create_private_channel("secret")
        self._seed_game_rng()
        self.set_latency(float(os.environ.get("SIMCORD_LATENCY", "0")))

    def set_latency(self, seconds):
        """Make every later request take `seconds`, also after a restart. `settle` waits for it in real time."""
        self.backend.latency_seconds = seconds

    def _seed_game_rng(self):
        self.env.bot.cogs["whosaid game"]._rng.seed(0)

    def add_member(self, name, *roles, nick=None):
        return self.guild.add_member(self.env.create_user(name), roles=roles, nick=nick)

    def create_private_channel(self, name, role=None):
        channel = self.guild.create_text_channel(name)
        self.make_private(channel, role)
        return channel

    def make_private(self, channel, role=None):
        self.set_overwrite(channel, self.backend.bot_user, view_channel=True)
        self.set_overwrite(channel, role or self.staff_role, view_channel=True)
        self.set_overwrite(channel, self.guild.default_role, view_channel=False)

    def set_overwrite(self, channel, target, **permissions):
        allow, deny = discord.PermissionOverwrite(**permissions).pair()
        overwrite_type = OverwriteType.ROLE if isinstance(target, simcord.RoleHandle) else OverwriteType.MEMBER
        self.backend.set_overwrite(channel.id, Overwrite(target.id, overwrite_type, allow.value, deny.value))

    def create_thread(self, parent, *, private=False, starter_message=None):
        channel_type = ChannelType.PRIVATE_THREAD if private else ChannelType.PUBLIC_THREAD
        thread = self.backend.create_thread(
            parent.id, "thread", self.admin.id, type=channel_type, message_id=starter_message and starter_message.id
        )
        return ChannelHandle(self.env, self.guild, thread)

    async def run_admin_command(self, name, **options):
        return await self.admin.slash(self.general, f"whosaid-admin {name}", **options)

    async def opt_in_channels(self, *channels):
        for channel in channels:
            await self.run_admin_command("channel add", channel=channel)

    async def confirm_erasure(self, result):
        await self.admin.click(get_replies(result)[-1], label="Erase")
        return get_reply_text(get_replies(result)[-1])

    def create_message(self, channel, member, text, **fields):
        """Create a message in the backend, without waiting for the bot to process it."""
        return self.backend.create_message(channel.id, member.id, text, **fields)

    async def send_demo_chat(self, channel=None, names=NICKNAMES):
        for name in names:
            for text in DEMO_DATA["chat"][NICKNAMES[name]]:
                self.create_message(channel or self.general, getattr(self, name), text)
        await self.env.settle()

    async def train_spam_model(self):
        """Train the spam model on `SPAM_TEXTS` flags and on demo chat that is old enough to be presumed ham."""
        await self.opt_in_channels(self.general)
        await self.send_demo_chat()
        await self.env.advance_time(16 * 60)
        for text in SPAM_TEXTS:
            self.backend.add_reaction(
                self.general.id, self.create_message(self.general, self.spammer, text).id, "🚫", self.mod.id
            )
        await self.env.settle()

    async def run_spam_check(self, text, member=None):
        result = await (member or self.maya).slash(self.general, "spamcheck", message=text)
        return get_replies(result)[0].embeds[0].title

    @asynccontextmanager
    async def simulate_downtime(self):
        """Unload the bot for the duration of the context, so that it misses all events, then start a new one."""
        await self.env.settle()
        await unload_extension(self.env.bot)
        yield
        await self.env.restart_bot(Bot())
        self._seed_game_rng()
        await self.env.settle()

    async def restart_bot(self):
        async with self.simulate_downtime():
            pass

    def query_rows(self, sql, *parameters):
        return query_database(self.guild.id, sql, *parameters, data_directory=self.data_directory)

    def get_counted_texts(self):
        return sorted(text for (text,) in self.query_rows("SELECT text FROM messages WHERE counted"))

    def get_word_counts(self, member):
        return dict(
            self.query_rows("SELECT word, sum(count) FROM word_counts WHERE author = ? GROUP BY 1", str(member.id))
        )

    def get_effective_labels(self):
        return self.query_rows("SELECT text, spam FROM rulings ORDER BY id")
