"""Measures the win rate of strategies that ignore the quote, in a guild of 24 regulars and 60 low-activity members.

python -m benchmarks.game_fairness [--rounds 1500] [--seed 0]

Rounds are generated and opened by the real services on a real database. Exits 1 if any strategy wins more than 32%.
"""

import argparse
import asyncio
import random
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

from benchmarks.generated_chat import generate_chat
from benchmarks.temporary_database import create_temporary_data_directory
from tests.support.game import CHANNEL, FakeGuild, learn_chat, member_id
from whosaid_bot.clock import MINUTE, get_system_time
from whosaid_bot.features.game.rules import questions, rounds
from whosaid_bot.runtime.guilds import GuildRegistry
from whosaid_bot.storage.rounds import Round

REGULAR_COUNT, LOW_ACTIVITY_COUNT = 24, 60
MAX_WIN_RATE = 0.32


class RoundHistory:
    """Per-member statistics that a player could know without reading the quote."""

    def __init__(self, message_counts: dict[str, int]) -> None:
        self.message_counts = message_counts
        self.turn_counts: Counter[str] = Counter()
        self.last_turn: Counter[str] = Counter()
        self.offer_counts: Counter[str] = Counter()
        self.last_offered: Counter[str] = Counter()
        self.offers_since_turn: Counter[str] = Counter()

    def add_round(self, number: int, round_: Round) -> None:
        for member in round_.choices:
            self.offer_counts[member] += 1
            self.offers_since_turn[member] += 1
            self.last_offered[member] = number
        self.turn_counts[round_.author] += 1
        self.last_turn[round_.author] = number
        self.offers_since_turn[round_.author] = 0

    def build_strategies(self) -> dict[str, Callable[[Sequence[str]], str]]:
        """Return the strategies by name: for each sort key and rank, pick the choice at that rank."""
        sort_keys = {
            "activity": self.message_counts,
            "turns so far": self.turn_counts,
            "time of last turn": self.last_turn,
            "times offered": self.offer_counts,
            "time last offered": self.last_offered,
            "offers since last turn": self.offers_since_turn,
            "button position": Counter(),
        }
        return {
            f"{name}, {rank_name}": lambda choices, key=key, rank=rank: sorted(choices, key=key.__getitem__)[rank]
            for name, key in sort_keys.items()
            for rank, rank_name in enumerate(("lowest", "second", "third", "highest"))
        }


async def play_rounds(message_counts: dict[str, int], round_count: int, seed: int) -> list[Round]:
    now, played_rounds = get_system_time(), []
    chat = generate_chat(sum(message_counts.values()), seed=seed)
    with tempfile.TemporaryDirectory() as root:
        async with GuildRegistry(create_temporary_data_directory(Path(root)), clock=lambda: now) as guild_registry:
            guild_context, sources = await guild_registry.open("1"), FakeGuild().build_sources(seed)
            await learn_chat(guild_context, message_counts, text=lambda _: next(chat).text)
            for number in range(round_count):
                now += MINUTE
                question = await questions.generate_question(guild_context, sources)
                played_rounds.append(
                    await rounds.open_round(guild_context, rounds.RoundSpec(str(number), "1"), question, [CHANNEL])
                )
                await rounds.close_round(guild_context, played_rounds[-1])
    return played_rounds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=1500)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = random.Random(options.seed)
    regulars = {member_id(rank): round(2000 / rank**0.8) for rank in range(1, REGULAR_COUNT + 1)}
    message_counts = regulars | {member_id(100 + number): rng.randint(1, 6) for number in range(LOW_ACTIVITY_COUNT)}
    played_rounds = asyncio.run(play_rounds(message_counts, options.rounds, options.seed))

    history, win_counts = RoundHistory(message_counts), Counter()
    strategies = history.build_strategies()
    for number, round_ in enumerate(played_rounds, 1):
        win_counts.update(name for name, strategy in strategies.items() if strategy(round_.choices) == round_.author)
        history.add_round(number, round_)
    (best_strategy, best_win_count), *_ = win_counts.most_common()
    activity_ratios = [
        max(map(message_counts.get, played_round.choices)) / min(map(message_counts.get, played_round.choices))
        for played_round in played_rounds
    ]
    turn_counts = [history.turn_counts[member] for member in regulars]
    print(f"{len(played_rounds)} rounds; regulars wrote {min(regulars.values())} to {max(regulars.values())} messages")
    print(f"The chattiest name wins {win_counts['activity, highest'] / len(played_rounds):.1%}")
    print(f"The best of {len(strategies)} rules ({best_strategy}) wins {best_win_count / len(played_rounds):.1%}")
    print(
        f"Most active choice over least active: median {median(activity_ratios):.1f}x, at most "
        f"{max(activity_ratios):.1f}x"
    )
    print(
        f"Turns for each regular: {min(turn_counts)} to {max(turn_counts)}; for all others: "
        f"{len(played_rounds) - sum(turn_counts)}"
    )
    print(f"Repeated quotes: {len(played_rounds) - len({round_.quoted_message_id for round_ in played_rounds})}")
    raise SystemExit(best_win_count / len(played_rounds) > MAX_WIN_RATE)


if __name__ == "__main__":
    main()
