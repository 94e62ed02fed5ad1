"""Per-table erasure rules: one rule for each `ErasureCause`, declared beside the table's queries.

A storage module lists its tables' rules in `ERASURE_RULES`, where `collect_rules` finds them. A test fails for any
table that has none.
"""

import importlib
import pkgutil
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from whosaid_bot import storage
from whosaid_bot.storage.database import Transaction, to_json

NOW_SQL = "(SELECT now FROM times)"
RETENTION_CUTOFF_SQL = "(SELECT kept_from FROM times)"
"""The timestamp at which the guild's retention period begins, or 0 if it has none."""

_WITH_CLAUSE = "WITH erased (id) AS (SELECT value FROM json_each(?1)), times (now, kept_from) AS (SELECT ?2, ?3) "


class ErasureCause(StrEnum):
    """The cause of an erasure. Each value names a field of `TableRules`, and is stored in `erasure_log`."""

    EDIT = "edit"
    DELETION = "deletion"
    UNLEARNING = "unlearning"
    OPT_OUT = "opt_out"
    DEPARTURE = "departure"
    RETENTION = "retention"
    THREAD_REMOVAL = "thread_removal"
    CHANNEL_REMOVAL = "channel_removal"
    CHANNEL_DELETION = "channel_deletion"
    RESET = "reset"


class Erasure(NamedTuple):
    """An erasure's `cause`, and the `ids` of the messages, members, threads or channels that it applies to."""

    cause: ErasureCause
    ids: Collection[str] = ()
    now: int = 0
    retention_cutoff: int = 0


@dataclass(frozen=True)
class NoOp:
    """Declares that a cause erases nothing in a table, or that the table exports nothing, with the `reason`."""

    reason: str


@dataclass(frozen=True)
class ExportQuery:
    """The query for one record type in a member's export. `from_clause` follows FROM, with the member's id as `?1`."""

    record_type: str
    from_clause: str
    columns: str
    """Column names, separated by spaces."""


ErasureStep = str | Callable[[Transaction, Erasure], Awaitable[None]]
"""A SQL statement, which may use `IN erased`, `NOW_SQL` and `RETENTION_CUTOFF_SQL`, or an async function."""
ErasureRule = ErasureStep | tuple[ErasureStep, ...] | NoOp


@dataclass(frozen=True, kw_only=True)
class TableRules:
    """One table's rule for each `ErasureCause`. Rules must be idempotent, since a restore replays erasures."""

    table: str
    edit: ErasureRule
    """Message ids. Use `build_superseded_condition`, since a row may already contain the new version."""
    deletion: ErasureRule
    """Message ids, learned or not, whoever deleted them."""
    opt_out: ErasureRule
    """Member ids."""
    departure: ErasureRule
    """Ids of members who left and whose grace period has ended, or of authors whom the operator erases."""
    retention: ErasureRule
    """No ids. Runs hourly for every guild, so a table's own TTL is also enforced here."""
    thread_removal: ErasureRule
    """Thread ids."""
    channel_removal: ErasureRule
    """Ids of channels that an admin removed. Also applies to deleted channels if `channel_deletion` is None."""
    reset: ErasureRule
    """No ids."""
    export: ExportQuery | tuple[ExportQuery, ...] | NoOp
    channel_deletion: ErasureRule | None = None
    unlearning: ErasureRule = NoOp("Its rows do not reference learned messages.")
    """Ids of messages that are unlearned for any cause, including a spam label. For rows that quote such a message."""

    def get_steps(self, cause: ErasureCause) -> tuple[ErasureStep, ...]:
        """Return the steps to execute for `cause`, in order."""
        rule: ErasureRule = getattr(self, cause) or self.channel_removal
        if isinstance(rule, NoOp):
            return ()
        return rule if isinstance(rule, tuple) else (rule,)

    def get_export_queries(self) -> tuple[ExportQuery, ...]:
        """Return the queries for this table's records in a member's export."""
        if isinstance(self.export, NoOp):
            return ()
        return self.export if isinstance(self.export, tuple) else (self.export,)


def build_sparse_rules(
    table: str, reason: str, **overrides: ErasureRule | ExportQuery | tuple[ExportQuery, ...]
) -> TableRules:
    """Return `TableRules` in which every rule is `NoOp(reason)` except for `overrides`.

    For a table that has no member data, or whose rows are deleted by a cascade.
    """
    defaults = dict.fromkeys([*ErasureCause, "export"], NoOp(reason))
    del defaults[ErasureCause.CHANNEL_DELETION]
    return TableRules(table=table, **(defaults | overrides))  # type: ignore[arg-type]


def build_superseded_condition(message_column: str, edited_at_column: str) -> str:
    """Return a SQL condition that is true for a row that contains an outdated version of an edited message."""
    latest_edit_sql = f"(SELECT latest_at FROM edits WHERE edited_id = {message_column})"
    return f"{message_column} IN erased AND {edited_at_column} < {latest_edit_sql}"


@cache
def collect_rules() -> tuple[TableRules, ...]:
    """Import every module under `storage`, including subpackages, and return all their `ERASURE_RULES`."""
    module_names = sorted(module.name for module in pkgutil.walk_packages(storage.__path__, f"{storage.__name__}."))
    modules = [importlib.import_module(name) for name in module_names]
    return tuple(rules for module in modules for rules in getattr(module, "ERASURE_RULES", ()))


async def apply_erasure(tx: Transaction, erasure: Erasure) -> None:
    """Execute every table's steps for `erasure`."""
    ids_json = to_json(list(erasure.ids))
    for rules in collect_rules():
        for step in rules.get_steps(erasure.cause):
            if isinstance(step, str):
                await tx.execute(_WITH_CLAUSE + step, ids_json, erasure.now, erasure.retention_cutoff)
            else:
                await step(tx, erasure)
