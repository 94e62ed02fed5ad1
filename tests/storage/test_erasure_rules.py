"""Every table and cache must declare how it is erased."""

import ast
from pathlib import Path

import pytest

import whosaid_bot
import whosaid_classifier
from whosaid_bot.storage import erasure_rules, personal_data
from whosaid_bot.storage.erasure_rules import Erasure, ErasureCause

SOURCE_PATHS = [
    path for package in (whosaid_bot, whosaid_classifier) for path in Path(package.__path__[0]).rglob("*.py")
]
CACHE_DECORATORS = {"cache", "lru_cache", "cached", "cachedmethod", "ttl_cache"}
CACHE_CLASSES = {"Cache", "LRUCache", "LFUCache", "FIFOCache", "TTLCache", "TLRUCache", "RRCache"}


@pytest.fixture
async def guild_context(guild_registry):
    return await guild_registry.open("1")


async def test_erasure_rules_match_the_schema_tables(guild_context):
    async with guild_context.database.begin_read() as tx:
        rows = await tx.fetch_rows("SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'")
    assert sorted(rules.table for rules in erasure_rules.collect_rules()) == sorted(name for (name,) in rows)


@pytest.mark.parametrize("cause", ErasureCause)
async def test_every_rule_runs_and_leaves_no_dangling_row(guild_context, cause):
    async with guild_context.database.begin_write() as tx:
        await erasure_rules.apply_erasure(tx, Erasure(cause, ["1"], now=2, retention_cutoff=1))
        assert await tx.fetch_rows("PRAGMA foreign_key_check") == []


async def test_export_of_an_unknown_member_is_empty(guild_context):
    assert [page async for page in personal_data.export_json_lines(guild_context.database, "1")] == []


def get_callee_name(node):
    node = node.func if isinstance(node, ast.Call) else node
    return getattr(node, "attr", None) or getattr(node, "id", None)


def find_undeclared_caches(source):
    """Return the line numbers in `source` that create a cache without an `# Erasure:` comment directly above.

    Cached functions without parameters are exempt, since they have no key that could contain text.
    """
    cache_lines = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.FunctionDef) and node.args.args:
            cache_lines += [
                decorator.lineno for decorator in node.decorator_list if get_callee_name(decorator) in CACHE_DECORATORS
            ]
        elif isinstance(node, ast.Call) and get_callee_name(node) in CACHE_CLASSES:
            cache_lines.append(node.lineno)
    lines = source.splitlines()
    return [
        line_number
        for line_number in cache_lines
        if "# Erasure:" not in "".join(lines[max(0, line_number - 4) : line_number])
    ]


def test_cache_scan_detects_an_undeclared_cache():
    assert find_undeclared_caches("@lru_cache(8)\ndef f(text): ...\nx = cachetools.LRUCache(8)") == [1, 3]
    assert find_undeclared_caches("# Erasure: single letters.\n@cache\ndef f(letter): ...") == []


def test_every_unmanaged_cache_has_an_erasure_comment():
    lines_by_path = {
        path: find_undeclared_caches(path.read_text()) for path in SOURCE_PATHS if path.name != "caches.py"
    }
    assert [f"{path}:{line}" for path, lines in lines_by_path.items() for line in lines] == []
