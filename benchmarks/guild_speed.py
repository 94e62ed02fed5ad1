"""Every command and event on a server of a given size, through the terminal and through Discord's path.

python -m benchmarks.guild_speed 1000000 --members 2000 --channels 20

Discord is a loopback server, so its times leave out the network and Discord's rate limits.
"""

import argparse
import asyncio
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

from benchmarks.large_guild import BenchmarkGuild, open_benchmark_sandbox, wait_for_replies
from benchmarks.measuring import get_disk_megabytes, run_whosaid
from tests.support.loopback import wait_until
from whosaid_bot.cli.demo import load_demo_data

MESSAGES_PER_SECOND, REQUESTER_COUNT, LOAD_SECONDS = 200, 20, 30
SPAM_TEXT = load_demo_data()["to_check"][0]


def print_row(label: str, seconds: float, details: str = "") -> None:
    print(f"{label:42} {seconds:9.3f} s  {details}", flush=True)


def get_reply_latency(interaction) -> float:
    """Return the seconds until the first reply with a message."""
    return next(reply.elapsed_seconds for reply in interaction.replies if reply.message)


def time_cli(benchmark_guild: BenchmarkGuild, message_count: int) -> None:
    root, data, guild = (
        benchmark_guild.sandbox.root,
        benchmark_guild.sandbox.data_directory.path,
        ("--guild", benchmark_guild.sandbox_guild.id),
    )
    benchmark_guild.write_history(root / "chat.jsonl", message_count)
    benchmark_guild.write_spam_labels(root / "flags.jsonl")
    for arguments in (
        ("--help",),
        ("demo",),
        ("import", root / "chat.jsonl", *guild),
        ("guess", benchmark_guild.generate_text()),
        ("stats",),
        ("profile", benchmark_guild.members[0]["user"]["id"]),
        ("stats", "--card", root / "recap.png"),
        ("spam", "learn", root / "flags.jsonl", *guild),
        ("spam", "check", SPAM_TEXT),
        ("backup", root / "backup"),
    ):
        measured = run_whosaid(*arguments, data=data)
        disk = f", {get_disk_megabytes(data):.0f} MB on disk" if arguments[0] == "import" else ""
        name = " ".join(arguments[: 1 + (arguments[0] == "spam" or "--card" in arguments)])
        print_row(f"whosaid {name}", measured.seconds, f"{measured.megabytes:.0f} MB{disk}")


async def time_commands(benchmark_guild: BenchmarkGuild) -> None:
    async def measure(label: str, invoke, times: int = 3) -> None:
        interactions = [await invoke() for _ in range(times)]
        slowest_first_response = max(interaction.replies[0].elapsed_seconds for interaction in interactions)
        print_row(
            label, median(map(get_reply_latency, interactions)), f"acknowledged in {slowest_first_response:.3f} s"
        )

    def make_invoker(command: str, **options):
        return lambda: wait_for_replies(
            benchmark_guild.invoke_as_member(command, **{key: value() for key, value in options.items()})
        )

    await measure("/whosaid, first after a start", make_invoker("whosaid", text=benchmark_guild.generate_text), 1)
    await measure("/whosaid", make_invoker("whosaid", text=benchmark_guild.generate_text), 9)
    longest_text = "".join(benchmark_guild.generate_text() for _ in range(1000))[:6000]
    await measure("/whosaid, 6,000 characters", make_invoker("whosaid", text=lambda: longest_text))
    await measure("/spamcheck, first after a start", make_invoker("spamcheck", message=lambda: SPAM_TEXT), 1)
    await measure("/spamcheck", make_invoker("spamcheck", message=benchmark_guild.generate_text), 9)
    await measure("/whosaid-stats, first after a start", make_invoker("whosaid-stats"), 1)
    for command in ("stats", "help", "imitate", "me profile", "me export", "me optin"):
        await measure(f"/whosaid-{command}", make_invoker(f"whosaid-{command}"), 1)
    for command in ("links", "incidents"):
        await measure(
            f"/whosaid-mod {command}",
            lambda command=command: wait_for_replies(
                benchmark_guild.sandbox_guild.invoke_admin_command(f"whosaid-mod {command}")
            ),
        )
    for command in ("setup", "status", "channel list", "settings", "labels"):
        await measure(f"/whosaid-admin {command}", lambda command=command: benchmark_guild.invoke_as_admin(command))


async def time_events(benchmark_guild: BenchmarkGuild) -> None:
    discord, admin = benchmark_guild.discord, benchmark_guild.sandbox_guild.admin
    times: dict[str, list[float]] = {}

    async def measure(label: str, sql: str, message: dict) -> None:
        times.setdefault(label, []).append(await benchmark_guild.time_until_row(sql, message["id"]))

    for _ in range(9):
        message = benchmark_guild.send_next_message()
        await measure("A message is learned", "SELECT 1 FROM messages WHERE id = ?", message)
        discord.edit_message(message, content=benchmark_guild.generate_text())
        await measure("An edit", "SELECT 1 FROM messages WHERE id = ? AND edited_at", message)
        discord.delete_message(message)
        await measure("A deletion", "SELECT 1 FROM deleted WHERE id = ?", message)
    alerts = discord.history[benchmark_guild.alert_channel["id"]]
    alert_count, started_at = len(alerts), time.perf_counter()
    spam = discord.send_message(benchmark_guild.channels[0], benchmark_guild.members[-1], SPAM_TEXT)
    await wait_until(lambda: len(alerts) > alert_count)
    times["An alert"] = [time.perf_counter() - started_at]
    discord.add_reaction(spam, admin, "🚫")
    await measure("A flag by reaction", "SELECT 1 FROM labels WHERE target = ?", spam)
    for label, seconds in times.items():
        print_row(label, median(seconds))


async def time_load(benchmark_guild: BenchmarkGuild) -> None:
    """Measure latency under load. Each requester starts a new guess one second after their previous reply."""
    started_at, interactions, sent_messages = time.time(), [], []

    async def request_guesses() -> None:
        while time.time() - started_at < LOAD_SECONDS:
            interactions.append(
                await wait_for_replies(
                    benchmark_guild.invoke_as_member("whosaid", text=benchmark_guild.generate_text())
                )
            )
            await asyncio.sleep(1)

    async def send_messages() -> None:
        while (elapsed_seconds := time.time() - started_at) < LOAD_SECONDS:
            sent_messages.extend(
                benchmark_guild.send_next_message()
                for _ in range(int(elapsed_seconds * MESSAGES_PER_SECOND) - len(sent_messages))
            )
            await asyncio.sleep(0.005)

    await asyncio.gather(send_messages(), *(request_guesses() for _ in range(REQUESTER_COUNT)))
    drain_seconds = await benchmark_guild.time_until_row("SELECT 1 FROM messages WHERE id = ?", sent_messages[-1]["id"])
    stored_ids = {
        id_
        for (id_,) in benchmark_guild.sandbox_guild.query(
            "SELECT id FROM messages WHERE id >= ?", sent_messages[0]["id"]
        )
    }
    dropped_count = sum(message["id"] not in stored_ids for message in sent_messages)
    print_row(f"Load: last of {len(sent_messages):,} messages stored after", drain_seconds, f"{dropped_count} dropped")
    print_latencies(benchmark_guild, interactions, started_at)


def print_latencies(benchmark_guild: BenchmarkGuild, interactions: list, started_at: float) -> None:
    for label, seconds in (
        (
            f"{len(interactions)} commands acknowledged",
            [interaction.replies[0].elapsed_seconds for interaction in interactions],
        ),
        (
            f"{len(interactions)} commands answered",
            [interaction.replies[-1].elapsed_seconds for interaction in interactions],
        ),
        ("event-loop lag", benchmark_guild.read_lags_since(started_at)),
    ):
        p99 = quantiles(seconds, n=100, method="inclusive")[98]
        print_row(f"  {label}, p99", p99, f"median {median(seconds):.3f} s, longest {max(seconds):.3f} s")


async def time_game_and_erasures(benchmark_guild: BenchmarkGuild) -> None:
    """Time the game, an opt-out and a channel removal.

    Runs last: the game needs live messages, and the others erase data.
    """
    print_row(
        "/whosaid-game",
        (await wait_for_replies(benchmark_guild.invoke_as_member("whosaid-game"))).replies[-1].elapsed_seconds,
    )
    typical_member = benchmark_guild.members[len(benchmark_guild.members) // 20]
    opt_out_interaction = await wait_for_replies(
        benchmark_guild.discord.invoke_command(benchmark_guild.channels[0], typical_member, "whosaid-me optout")
    )
    print_row("/whosaid-me optout", opt_out_interaction.replies[-1].elapsed_seconds)
    print_row("The bot's peak memory", 0, f"{benchmark_guild.get_peak_megabytes():.0f} MB")
    prompt = await benchmark_guild.invoke_as_admin("channel remove", channel=benchmark_guild.channels[-1])
    confirmation = benchmark_guild.discord.click_button(
        prompt.replies[-1].message, benchmark_guild.sandbox_guild.admin, "Erase"
    )
    print_row(
        "/whosaid-admin channel remove",
        (await wait_for_replies(confirmation, message_count=2)).replies[-1].elapsed_seconds,
    )


async def run_benchmark(messages: int, members: int, channels: int) -> None:
    with tempfile.TemporaryDirectory() as root:
        async with open_benchmark_sandbox(Path(root)) as sandbox:
            benchmark_guild = BenchmarkGuild(sandbox, members, channels)
            await asyncio.to_thread(time_cli, benchmark_guild, messages)
            await benchmark_guild.start_bot()
            await time_commands(benchmark_guild)
            await time_events(benchmark_guild)
            if members >= 10 * REQUESTER_COUNT:  # Fewer would run into the cooldown.
                await time_load(benchmark_guild)
            else:
                last = [benchmark_guild.send_next_message() for _ in range(50)][-1]
                await benchmark_guild.time_until_row("SELECT 1 FROM messages WHERE id = ?", last["id"])
            await time_game_and_erasures(benchmark_guild)
            print(await benchmark_guild.bot.stop())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("messages", type=int)
    parser.add_argument("--members", type=int, default=2000)
    parser.add_argument("--channels", type=int, default=20)
    asyncio.run(run_benchmark(**vars(parser.parse_args())))
