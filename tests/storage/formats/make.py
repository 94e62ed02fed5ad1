"""Generates the fixtures for the installed release's format: the data directory `N-data/`, and `N-backup/`.

Run `python -m tests.storage.formats.make` from the checkout once, when a new format is released. An optional argument
names another output directory. It never overwrites a fixture.
"""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import discord
import simcord
from discord.ext import commands

from whosaid_bot.storage.migrations import MIGRATIONS

KEY = "format fixture"
TEXTS_BY_AUTHOR = {
    "さくら": ["公園でお花見したいな〜", "桜餅おいしかった〜", "お散歩日和ですね〜", "今日も桜がきれい〜"],
    "たける": ["ラーメン食いに行くわw", "それなwww", "マジで寝坊したわw", "ゲームやろうぜw"],
    "Maya": ["omg i lost my keys again lol", "gonna grab ramen later lol", "omg same", "lol cant even"],
    "하늘": ["진짜 배고프다ㅠㅠ", "치킨 먹고 싶다ㅋㅋㅋ", "오늘 날씨 대박ㅋㅋ", "너무 졸려요ㅠㅠ"],
    "森田": ["承知いたしました。", "資料を確認いたします。", "会議は十時からです。", "よろしくお願いいたします。"],
    "Oliver": ["Indeed, I should rather not be learned."],
}
SPAM_TEXTS = [
    "@everyone FREE Nitro for 3 months! Claim now: https://nitro-gift.example/claim",
    "Free Discord Nitro giveaway, click here to claim https://gift-nitro.example/free",
    "@everyone free Steam gift cards, claim yours now https://steam-gift.example/claim",
]
ALERTED_TEXT = "@everyone FREE Nitro gift! Claim yours now https://nitro-free.example/claim"


class HostBot(commands.Bot):
    async def setup_hook(self):
        await self.load_extension("whosaid_bot")
        await self.tree.sync()


async def populate_database(env):
    """Create messages, an edit, a deletion, consent, settings, labels, an alert and scores in one guild's database."""
    guild = env.create_guild()
    general, alerts, watched = (guild.create_text_channel(name) for name in ("general", "alerts", "watched"))
    staff_role = guild.create_role("staff", permissions=discord.Permissions(administrator=True))
    admin = guild.add_member(env.create_user("admin"), roles=[staff_role])
    members = {name: guild.add_member(env.create_user(name)) for name in (*TEXTS_BY_AUTHOR, "spammer", "raider")}
    await admin.slash(general, "whosaid-admin channel add", channel=general)
    await admin.slash(general, "whosaid-admin channel watch", channel=watched)
    for number in range(3):
        for name, texts in TEXTS_BY_AUTHOR.items():
            for text in texts:
                await members[name].send(general, f"{text} {number}")
    await members["Maya"].edit(await members["Maya"].send(general, "a tpyo"), "a typo, mended")
    await members["Maya"].delete(await members["Maya"].send(general, "regretted"))
    await members["Oliver"].slash(general, "whosaid-me optout")
    await members["さくら"].slash(general, "whosaid-me optin")
    await env.advance_time(16 * 60)

    for text in SPAM_TEXTS:
        await admin.react(await members["spammer"].send(general, text), "🚫")
    await admin.react(await members["Maya"].send(watched, "free pizza at mine tonight lol"), "🕊️")
    await admin.slash(general, "whosaid-admin settings", language="ja", alert_channel=alerts)
    await admin.slash(general, "whosaid-mod block", link="blocked.example")
    await members["raider"].send(watched, ALERTED_TEXT)

    game_interaction = await admin.slash(general, "whosaid-game")
    question = (game_interaction.followups or [game_interaction.response])[-1]
    await admin.click(question, label=question.message.components[0].children[0].label)
    imitation = await members["さくら"].slash(general, "whosaid-imitate")
    form = await members["Maya"].click((imitation.followups or [imitation.response])[-1], label="✍️ ものまねする")
    await members["Maya"].submit_modal(form, {"line": "お花見日和ですね〜"})
    # The round ends, and hourly maintenance saves the models.
    await env.advance_time(3600)
    await admin.slash(general, "spamcheck", message=ALERTED_TEXT)
    await admin.slash(general, "whosaid", text="お花見")


async def run_bot():
    intents = discord.Intents.default() | discord.Intents(message_content=True)
    async with simcord.run(HostBot("!", intents=intents), settle_timeout=25) as env:
        await populate_database(env)
        await env.bot.unload_extension("whosaid_bot")


def main():
    output_directory = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent).resolve()
    data_fixture, backup_fixture = (output_directory / f"{len(MIGRATIONS)}-{suffix}" for suffix in ("data", "backup"))
    if data_fixture.exists() or backup_fixture.exists():
        sys.exit(f"{data_fixture} or {backup_fixture} exists. Delete both only if their format is not released.")
    os.environ.update(WHOSAID_DATA_DIR=str(data_fixture), WHOSAID_KEY=KEY)
    asyncio.run(run_bot())
    with TemporaryDirectory() as working_directory:
        # An import of this size also saves the index.
        rows = [json.dumps({"author": "pen pal", "text": f"Dear all, letter {number}"}) for number in range(600)]
        Path(working_directory, "chat.jsonl").write_text("\n".join(rows))
        [database_path] = data_fixture.glob("*.db")
        for arguments in (["import", "chat.jsonl", "--guild", database_path.stem], ["backup", backup_fixture]):
            subprocess.run([sys.executable, "-m", "whosaid_bot.cli", *arguments], cwd=working_directory, check=True)
    for lock_path in data_fixture.glob("*.lock"):
        lock_path.unlink()


if __name__ == "__main__":
    main()
