"""The game's scores: for all time, and for periods such as a week or a match."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from whosaid_bot.storage.database import Transaction, to_json
from whosaid_bot.storage.erasure_rules import NOW_SQL, ExportQuery, build_sparse_rules

BOT_PLAYER_ID = "bot"
"""The player id under which the bot's own score is stored."""

_IN_GUILD_CONDITION = "player NOT IN (SELECT id FROM members WHERE left_at)"


class PlayerScore(NamedTuple):
    """A player's points, number of correct answers and number of rounds played."""

    player: str
    points: int
    win_count: int
    round_count: int


class Streak(NamedTuple):
    """A player's current and longest runs of consecutive correct answers."""

    player: str
    current_length: int
    max_length: int


async def add_all_time_points(tx: Transaction, points_by_player: Mapping[str, int]) -> None:
    """Add one round's `points_by_player` to the all-time scores. 0 points is a wrong answer, which ends a streak."""
    await tx.execute(
        """INSERT INTO scores (player, points, won, played, streak, best_streak)
        SELECT key, value, sign(value), 1, sign(value), sign(value) FROM json_each(?) WHERE true
        ON CONFLICT DO UPDATE SET points = points + excluded.points, won = won + excluded.won, played = played + 1,
            streak = iif(excluded.won, streak + 1, 0),
            best_streak = max(best_streak, iif(excluded.won, streak + 1, 0))""",
        to_json(points_by_player),
    )


async def add_period_points(tx: Transaction, period: str, points_by_player: Mapping[str, int], expires_at: int) -> None:
    """Add one round's `points_by_player` to `period`, and set all of that period's rows to expire at `expires_at`."""
    await tx.execute(
        """INSERT INTO period_scores SELECT ?, key, value, sign(value), 1, 0 FROM json_each(?) WHERE true
        ON CONFLICT DO UPDATE SET points = points + excluded.points, won = won + excluded.won, played = played + 1""",
        period,
        to_json(points_by_player),
    )
    await tx.execute(
        "UPDATE period_scores SET kept_until = ?2 WHERE period = ?1 AND kept_until != ?2", period, expires_at
    )


async def add_bonus_points(tx: Transaction, points_by_player: Mapping[str, int], period: str, expires_at: int) -> None:
    """Add `points_by_player` to the all-time scores and to `period`, without counting a round."""
    upsert = "FROM json_each(?1) WHERE true ON CONFLICT DO UPDATE SET points = points + excluded.points"
    points_json = to_json(points_by_player)
    await tx.execute(f"INSERT INTO scores (player, points, won, played) SELECT key, value, 0, 0 {upsert}", points_json)
    await tx.execute(
        f"INSERT INTO period_scores SELECT ?2, key, value, 0, 0, ?3 {upsert}", points_json, period, expires_at
    )


async def list_top_scores(tx: Transaction, period: str | None, limit: int) -> list[PlayerScore]:
    """Return the top `limit` scores of `period`, or of all time if it is None. The bot is ranked like any player."""
    table = "scores WHERE ?1 ISNULL" if period is None else "period_scores WHERE period = ?1"
    from_clause = f"FROM {table} AND {_IN_GUILD_CONDITION} ORDER BY points DESC, played, player LIMIT ?2"
    return [
        PlayerScore(*row) for row in await tx.select_rows("player, points, won, played", from_clause, period, limit)
    ]


async def get_human_and_bot_totals(tx: Transaction) -> tuple[PlayerScore, PlayerScore]:
    """Return the sum of all human players' all-time scores, and the bot's score."""
    columns = "total(points), total(won), total(played)"
    [human_totals] = await tx.fetch_rows(f"SELECT {columns} FROM scores WHERE player != ?", BOT_PLAYER_ID)
    [bot_totals] = await tx.fetch_rows(f"SELECT {columns} FROM scores WHERE player = ?", BOT_PLAYER_ID)
    return PlayerScore("", *map(int, human_totals)), PlayerScore(BOT_PLAYER_ID, *map(int, bot_totals))


async def list_top_streaks(tx: Transaction, limit: int) -> list[Streak]:
    """Return the longest streaks of two or more, for up to `limit` human players."""
    from_clause = f"""FROM scores WHERE player != ? AND best_streak > 1 AND {_IN_GUILD_CONDITION}
        ORDER BY best_streak DESC, streak DESC, player LIMIT ?"""
    return [
        Streak(*row) for row in await tx.select_rows("player, streak, best_streak", from_clause, BOT_PLAYER_ID, limit)
    ]


async def get_current_streaks(tx: Transaction, players: Collection[str]) -> dict[str, int]:
    """Return the current streak length of each of `players` who has a score."""
    from_clause = "FROM scores WHERE player IN (SELECT value FROM json_each(?))"
    return dict(await tx.select_rows("player, streak", from_clause, to_json(list(players))))


ERASURE_RULES = (
    build_sparse_rules(
        "scores",
        "A score is not derived from messages.",
        opt_out="DELETE FROM scores WHERE player IN erased",
        departure="DELETE FROM scores WHERE player IN erased",
        reset="DELETE FROM scores",
        export=ExportQuery("game_score", "scores WHERE player = ?1", "points won played streak best_streak"),
    ),
    build_sparse_rules(
        "period_scores",
        "A score is not derived from messages.",
        opt_out="DELETE FROM period_scores WHERE player IN erased",
        departure="DELETE FROM period_scores WHERE player IN erased",
        retention=f"DELETE FROM period_scores WHERE kept_until < {NOW_SQL}",
        reset="DELETE FROM period_scores",
        export=ExportQuery("game_period_score", "period_scores WHERE player = ?1", "period points won played"),
    ),
)
