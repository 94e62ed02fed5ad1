"""The moderation history's merging, visibility, erasure and export."""

import json

import pytest

from whosaid_bot.clock import DAY
from whosaid_bot.core import consent
from whosaid_bot.storage import erasure_rules, members, moderation_history, personal_data
from whosaid_bot.storage.erasure_rules import Erasure, ErasureCause
from whosaid_bot.storage.moderation_history import HistoryEntry

BAN = HistoryEntry(DAY, "ban", "button", "11", "22", 1, "33", ("spam",))


@pytest.fixture
async def guild_context(guild_registry):
    return await guild_registry.open("1")


async def add_and_list_entries(guild_context, *entries, erasure=None, channels=("33",)):
    async with guild_context.database.begin_write() as tx:
        await moderation_history.add_entries(tx, entries)
        if erasure:
            await erasure_rules.apply_erasure(tx, erasure)
        return await moderation_history.list_entries(tx, channels)


async def test_automatic_deletions_of_one_account_are_one_entry(guild_context):
    deletion = BAN._replace(action="delete", source="automatic", moderator="", amount=2)
    entries = await add_and_list_entries(guild_context, deletion, deletion._replace(causes=("spread",)), BAN, BAN)
    assert entries == [BAN, BAN, deletion._replace(amount=4, causes=("spam", "spread"))]
    assert await add_and_list_entries(guild_context, channels=["44"]) == []


@pytest.mark.parametrize(
    ("erasure", "expected_entries"),
    [
        (Erasure(ErasureCause.OPT_OUT, ["22"]), [BAN._replace(member="")]),
        (Erasure(ErasureCause.DEPARTURE, ["11"]), [BAN._replace(moderator="")]),
        (Erasure(ErasureCause.RETENTION, now=91 * DAY), [BAN]),
        (Erasure(ErasureCause.RETENTION, now=91 * DAY + 1), []),
        (Erasure(ErasureCause.RETENTION, now=9 * DAY, retention_cutoff=2 * DAY), []),
        (Erasure(ErasureCause.CHANNEL_REMOVAL, ["33"]), []),
        (Erasure(ErasureCause.RESET), []),
    ],
)
async def test_erasure(guild_context, erasure, expected_entries):
    assert await add_and_list_entries(guild_context, BAN, erasure=erasure) == expected_entries


async def test_opted_out_members_are_not_recorded(guild_context):
    for member_id in ("11", "22"):
        await consent.opt_out(guild_context, member_id)
    assert await add_and_list_entries(guild_context, BAN) == [BAN._replace(moderator="", member="")]


@pytest.mark.parametrize(("member_id", "other_id"), [("11", "22"), ("22", "11")])
async def test_export_omits_the_other_party(guild_context, member_id, other_id):
    await add_and_list_entries(guild_context, BAN)
    pages = [page async for page in personal_data.export_json_lines(guild_context.database, member_id)]
    [page] = [page for page in pages if "moderation_action" in page]
    assert json.loads(page)["action"] == "ban" and other_id not in json.loads(page).values()


async def test_both_parties_are_checked_for_departure(guild_context):
    moderator_id, member_id = "1" * 18, "2" * 18
    await add_and_list_entries(guild_context, BAN._replace(moderator=moderator_id, member=member_id))
    async with guild_context.database.begin_read() as tx:
        due_members = await members.list_least_recently_checked(tx, DAY, 2 * DAY, 10)
    assert {member.id for member in due_members} == {moderator_id, member_id}
