"""Measures false alerts and wrong deletions on ordinary chat, and the resource cost of a large raid.

python -m benchmarks.incidents chat DATA_DIRECTORY [--split train] [--seconds 1] [--history 300] [--newcomers]

python -m benchmarks.incidents raid [--posts 1000] [--accounts 200] [--seconds 60]
"""

import argparse
import asyncio
import heapq
import json
import random
import tempfile
import time
from collections import Counter, defaultdict
from datetime import UTC, datetime
from itertools import batched
from pathlib import Path

import discord

from benchmarks.large_guild import BenchmarkGuild, wait_for_replies
from tests.support.loopback import wait_until
from tests.support.sandbox import open_sandbox
from whosaid_bot.cli.demo import load_demo_data
from whosaid_bot.clock import DAY, SECOND, get_system_time
from whosaid_bot.core import labels, messages
from whosaid_bot.features.admin.rules import overview
from whosaid_bot.features.incidents.rules.assessment import assess_messages, check_texts
from whosaid_bot.features.incidents.rules.own_style import find_own_style_ids
from whosaid_bot.features.incidents.rules.policy import Action
from whosaid_bot.features.incidents.rules.scan import Scanner
from whosaid_bot.features.incidents.rules.watched_messages import IncomingMessage
from whosaid_bot.message import Message
from whosaid_bot.runtime.guilds import GuildContext, GuildRegistry
from whosaid_bot.settings import Settings
from whosaid_bot.storage.data_directory import DataDirectory

CHAT_SETS = ("ja-pairs", "ja-group", "en-gitter", "ko-reviews")
CHANNEL = "1"
LINK_PLACEHOLDER = "https://example.com/"
"""The chat sets have this in place of every link. It is numbered, since different links would look like repeats."""
BATCH_SIZE = 200
RAID_TEXT = "The quarterly turnip auction has moved to the old lighthouse, bring your own chair"
"""The filter does not classify this as spam, so only the behavioural rules can detect the raid."""


def read_rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text("utf-8").split("\n") if line]


def load_chat(name: str, options: argparse.Namespace) -> tuple[list[dict], list[dict]]:
    """Return the history to learn, which is each author's newest `--history` rows, and the later rows to replay."""
    history = read_rows(options.data / "authors" / f"{name}.train.jsonl")
    if options.split == "train":
        history, rows = history[: len(history) // 2], history[len(history) // 2 :]
    else:
        rows = read_rows(options.data / "authors" / f"{name}.test.jsonl")
    rows_by_author = defaultdict(list)
    for row in history:
        rows_by_author[row["author"]].append(row)
    return [row for author_rows in rows_by_author.values() for row in author_rows[-options.history :]], rows


def build_messages(rows: list[dict], start: int, options: argparse.Namespace) -> list[IncomingMessage]:
    """Return `rows` as messages in one channel, `--seconds` apart. Rows of the links set have no author."""
    return [
        IncomingMessage(
            Message(
                f"{start}-{number}",
                row.get("author", f"u{number}"),
                row["text"].replace(LINK_PLACEHOLDER, f"{LINK_PLACEHOLDER}{number}/"),
                CHANNEL,
                sent_at=start + round(number * options.seconds * SECOND),
            ),
            joined_at=start if options.newcomers else start - 30 * DAY,
        )
        for number, row in enumerate(rows)
    ]


async def count_vouched(guild_context: GuildContext, batch: list[IncomingMessage]) -> tuple[int, int]:
    """Return how many messages of `batch` have content evidence, and for how many the author model vouches."""
    assessed = [
        item
        for chunk in batched(batch, BATCH_SIZE, strict=False)
        for item in await assess_messages(guild_context, chunk)
    ]
    return sum(bool(item.message.evidence) for item in assessed), sum(item.is_own_style for item in assessed)


async def replay_rows(guild_context: GuildContext, rows: list[dict], options: argparse.Namespace) -> Counter:
    """Return the counts of messages that would alert, be deleted or be vouched for. Nothing is learned meanwhile."""
    scanner, findings = Scanner(guild_context), []
    batch = build_messages(rows[: options.limit], guild_context.clock(), options)
    for chunk in batched(batch, BATCH_SIZE, strict=False):
        findings += await scanner.scan_batch(chunk)
    findings += await scanner.finish()
    counts = Counter(messages=len(batch), vouched=(await count_vouched(guild_context, batch))[1])
    # Real false alerts are too few to measure vouching, so the highest text scores stand in for them.
    replayed = [incoming.message for incoming in batch]
    scores = dict(
        zip(replayed, [check.text_score for check in await check_texts(guild_context, replayed)], strict=True)
    )
    counts["top_vouched"] = len(await find_own_style_ids(guild_context, heapq.nlargest(100, scores, key=scores.get)))
    for incoming, action, evidence in findings:
        counts["behaviour" if evidence[0].detector == "behaviour" else "filter"] += 1
        counts["deleted"] += action >= Action.DELETE
        if options.show:
            reasons = [(item.reason.kind, round(item.reason.weight, 1)) for item in evidence]
            print("  ", action.name, reasons, repr(incoming.message.text[:100]))
    return counts


async def measure_chat(options: argparse.Namespace) -> None:
    """Replay each chat set in a guild that has learned its history and has flagged the demo's spam."""
    labelled_rows = read_rows(options.data / "spam" / f"discord.{options.split}.jsonl")
    scams = [row["text"] for row in labelled_rows if row["label"] == "spam"]
    counts_by_set, scam_counts = {}, Counter()
    for name in CHAT_SETS:
        history, rows = load_chat(name, options)
        with tempfile.TemporaryDirectory() as root:
            settings = Settings(Path(root), Path(root) / "key", "key")
            async with GuildRegistry(DataDirectory.from_settings(settings)) as guild_registry:
                guild_context = await guild_registry.open("1")
                start = get_system_time() - 20 * DAY
                await overview.add_channel(guild_context, CHANNEL, start)
                if not options.newcomers:
                    learned = [incoming.message for incoming in build_messages(history, start, options)]
                    await messages.ingest_messages(guild_context, learned)
                await labels.import_labels(guild_context, [(text, True) for text in load_demo_data()["flagged"]])
                await guild_context.spam_filter.sync()
                await guild_context.author_sync.sync(refit=True)
                counts_by_set[name] = await replay_rows(guild_context, rows, options)
                if name == "en-gitter":
                    link_rows = read_rows(options.data / f"links.{options.split}.jsonl")
                    counts_by_set["links"] = await replay_rows(guild_context, link_rows, options)
                    authors = sorted({row["author"] for row in history})
                    stolen_rows = [{"author": author, "text": text} for author in authors for text in scams]
                    stolen = build_messages(stolen_rows, guild_context.clock(), options)
                    scam_counts["caught"], scam_counts["lost"] = await count_vouched(guild_context, stolen)
    columns = ("messages", "behaviour", "filter", "vouched", "deleted", "top_vouched")
    print(
        "| Set | Messages | Alerts for behaviour | Alerts by the filter | Vouched for | Deleted |"
        " Own style among the 100 highest scores |",
        "|---" * 7 + "|",
        sep="\n",
    )
    for name, counts in counts_by_set.items():
        print(f"| {name} |", *(f"{counts[column]:,} |" for column in columns))
    chat = sum((counts_by_set[name] for name in CHAT_SETS), Counter())
    alert_rate = 1e4 * (chat["behaviour"] + chat["filter"]) / chat["messages"]
    print(f"Messages that alert in 10,000 chat messages: {alert_rate:.2f}")
    print(f"Scams from each en-gitter account: {scam_counts['caught']:,} caught, {scam_counts['lost']:,} vouched for")


async def measure_raid(options: argparse.Namespace) -> None:
    """Simulate a raid on `whosaid run` through the loopback Discord, while members of two guilds use commands."""
    with tempfile.TemporaryDirectory() as root:
        async with open_sandbox(Path(root)) as sandbox:
            raided_guild, other_guild = BenchmarkGuild(sandbox, options.accounts, 10), BenchmarkGuild(sandbox, 200, 1)
            requesters = [
                sandbox.discord.add_member(raided_guild.sandbox_guild.guild, f"asker{number}") for number in range(200)
            ]
            for raider in raided_guild.members:
                raider["joined_at"] = datetime.now(UTC).isoformat()
            everyone = raided_guild.sandbox_guild.guild["roles"][0]
            bot_role = {**everyone, "id": sandbox.discord.generate_id(), "name": "whosaid", "managed": True}
            bot_role["permissions"] = str(discord.Permissions(manage_messages=True).value)
            raided_guild.sandbox_guild.guild["roles"].append(bot_role)
            sandbox.discord.get_bot_member(raided_guild.alert_channel)["roles"].append(bot_role["id"])
            await other_guild.sandbox_guild.opt_in(*other_guild.channels)
            await raided_guild.start_bot()
            await wait_for_replies(other_guild.invoke_as_member("spamcheck", message="warm up"))
            idle_megabytes = raided_guild.get_peak_megabytes()

            commands = []

            async def use_commands() -> None:
                while True:
                    requester = requesters[len(commands) // 2 % len(requesters)]
                    commands.append(
                        sandbox.discord.invoke_command(
                            raided_guild.channels[0], requester, "spamcheck", message="hello there"
                        )
                    )
                    commands.append(other_guild.invoke_as_member("whosaid", text="anyone up for curry tonight?"))
                    await asyncio.sleep(0.5)

            command_task = asyncio.create_task(use_commands())
            await send_raid(raided_guild, options)
            await raided_guild.time_until_row("SELECT 1 FROM incidents WHERE shown_posts > 0")
            backlog_seconds = await raided_guild.time_until_row(
                "SELECT 1 FROM incident_posts GROUP BY incident HAVING count(*) >= ?",
                options.posts,
            )
            await measure_clean_up(raided_guild, options)
            command_task.cancel()
            await wait_until(lambda: all(command.replies for command in commands))
            max_latency = max(command.replies[0].elapsed_seconds for command in commands)
            print(f"Every post was in the incident {backlog_seconds:.1f} s after the last one.")
            print(f"Slowest acknowledgement of {len(commands)} commands on two servers: {max_latency:.2f} s")
            print(
                f"Peak memory: {idle_megabytes:.0f} MB before the raid, {raided_guild.get_peak_megabytes():.0f} "
                "MB after"
            )


async def send_raid(raided_guild: BenchmarkGuild, options: argparse.Namespace) -> None:
    rng, started_at = random.Random(0), time.monotonic()
    for number in range(options.posts):
        text = f"{RAID_TEXT} {rng.getrandbits(40):x}"
        raided_guild.discord.send_message(
            rng.choice(raided_guild.channels), raided_guild.members[number % options.accounts], text
        )
        await asyncio.sleep(max(0, started_at + options.seconds * number / options.posts - time.monotonic()))


async def measure_clean_up(raided_guild: BenchmarkGuild, options: argparse.Namespace) -> None:
    loopback, alerts_path = raided_guild.discord, f"/channels/{raided_guild.alert_channel['id']}/messages"
    alerts, edits = loopback.find_requests(f"POST {alerts_path}"), loopback.find_requests(f"PATCH {alerts_path}/*")
    print(f"{options.posts:,} posts by {options.accounts:,} accounts: {len(alerts)} alert, edited {len(edits)} times")
    calls_before, queries_before = len(loopback.requests), len(loopback.gateway.member_requests)
    alert = loopback.messages[str(loopback.history[raided_guild.alert_channel["id"]][0])]
    interaction = await wait_for_replies(loopback.click_button(alert, raided_guild.sandbox_guild.admin, "Clean up"))
    requests = [call for call in loopback.requests[calls_before:] if call.path.startswith(("/channels", "/guilds"))]
    query_count = len(loopback.gateway.member_requests) - queries_before
    remaining_count = sum(RAID_TEXT in message["content"] for message in loopback.messages.values())
    print(
        f"Clean up in {len(raided_guild.channels)} channels: {len(requests)} requests, {query_count} gateway queries, "
        f"{interaction.replies[-1].elapsed_seconds:.1f} s, {remaining_count} posts left"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    subcommands = parser.add_subparsers(required=True)
    chat = subcommands.add_parser("chat")
    chat.set_defaults(measure=measure_chat)
    chat.add_argument("data", type=Path)
    chat.add_argument("--split", choices=["train", "test"], default="test")
    chat.add_argument("--seconds", type=float, default=1, help="between messages")
    chat.add_argument("--limit", type=int, default=10**9, help="the most messages of each set")
    chat.add_argument("--history", type=int, default=300, help="learned messages of each author")
    chat.add_argument("--newcomers", action="store_true", help="everyone has just joined")
    chat.add_argument("--show", action="store_true", help="print each message that alerts")
    raid = subcommands.add_parser("raid")
    raid.set_defaults(measure=measure_raid)
    raid.add_argument("--posts", type=int, default=1000)
    raid.add_argument("--accounts", type=int, default=200)
    raid.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    asyncio.run(options.measure(options))


if __name__ == "__main__":
    main()
