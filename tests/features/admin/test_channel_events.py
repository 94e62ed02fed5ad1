"""Watched categories, categories hidden from the bot, and channel languages."""

import pytest

from tests.support.guild_fixture import get_replies, get_reply_text
from tests.support.panel import (
    PanelDriver,
    create_category,
    get_config,
    get_ids,
    get_learned_channel_ids,
    get_public_bot_messages,
)


async def get_watched_ids(guild_fixture):
    await guild_fixture.env.settle()
    return set(map(int, (await get_config(guild_fixture)).monitored_channels))


@pytest.mark.parametrize("command", ["channel add", "channel watch", "setup"])
async def test_a_channel_created_in_or_moved_into_a_category_is_watched_and_not_learned(guild_fixture, command):
    await guild_fixture.run_admin_command("settings", alert_channel=guild_fixture.secret)
    category, channels = create_category(guild_fixture, "chat", 1)
    if command == "setup":
        panel = await PanelDriver.open(guild_fixture)
        await panel.select_values("channels learned", category)
        await panel.click_button("apply")
    else:
        await guild_fixture.run_admin_command(command, channel=category)
    learned_ids = get_learned_channel_ids(guild_fixture)
    new_channel, private_channel = (
        guild_fixture.guild.create_text_channel("new", category=category),
        guild_fixture.create_private_channel("ticket"),
    )
    for channel in (guild_fixture.general, private_channel):
        guild_fixture.backend.edit_channel(channel.id, {"parent_id": category.id})
    assert await get_watched_ids(guild_fixture) == get_ids([*channels, new_channel, guild_fixture.general])
    [notice] = get_public_bot_messages(guild_fixture, new_channel)
    assert "for spam" in notice and get_learned_channel_ids(guild_fixture) == learned_ids
    status = get_reply_text(await guild_fixture.run_admin_command("status"))
    assert f"but not watched: {private_channel.mention}." in status


async def test_an_admins_removals_are_final_and_channels_created_in_an_outage_are_watched(guild_fixture):
    await guild_fixture.run_admin_command("settings", alert_channel=guild_fixture.secret)
    category, (removed, unwatched, kept) = create_category(guild_fixture, "chat", 3)
    await guild_fixture.opt_in_channels(category)
    await guild_fixture.confirm_erasure(await guild_fixture.run_admin_command("channel remove", channel=removed))
    await guild_fixture.run_admin_command("channel watch", channel=unwatched, watched=False)
    async with guild_fixture.simulate_downtime():
        new_channel = guild_fixture.guild.create_text_channel("new", category=category)
    config = await get_config(guild_fixture)
    assert [config.is_watched(str(channel.id)) for channel in (removed, unwatched, kept, new_channel)] == [
        False,
        False,
        True,
        True,
    ]
    await guild_fixture.confirm_erasure(await guild_fixture.run_admin_command("channel remove", channel=category))
    assert (await get_config(guild_fixture)).watched_categories
    await guild_fixture.run_admin_command("channel watch", channel=category, watched=False)
    guild_fixture.guild.create_text_channel("newer", category=category)
    assert await get_watched_ids(guild_fixture) == set()


async def test_a_new_private_channel_is_watched_if_the_named_role_can_read_it(guild_fixture):
    await guild_fixture.run_admin_command("settings", alert_channel=guild_fixture.secret)
    category, channels = create_category(guild_fixture, "chat", 1, guild_fixture.staff_role)
    await guild_fixture.run_admin_command("channel watch", channel=category, role=guild_fixture.staff_role)
    new_channel = guild_fixture.create_private_channel("new")
    guild_fixture.backend.edit_channel(new_channel.id, {"parent_id": category.id})
    assert await get_watched_ids(guild_fixture) == get_ids([*channels, new_channel])


@pytest.mark.parametrize("watched", [True, False])
async def test_an_empty_category_can_be_watched_and_unwatched(guild_fixture, watched):
    await guild_fixture.run_admin_command("settings", alert_channel=guild_fixture.secret)
    category, _ = create_category(guild_fixture, "empty", 0)
    await guild_fixture.run_admin_command("channel watch", channel=category)
    result = await guild_fixture.run_admin_command("channel watch", channel=category, watched=watched)
    assert ("will watch" if watched else "will not watch") in get_reply_text(result)
    channel = guild_fixture.guild.create_text_channel("new", category=category)
    await guild_fixture.env.settle()
    assert (await get_config(guild_fixture)).is_watched(str(channel.id)) == watched


async def test_a_category_hidden_from_the_bot_names_the_missing_permission(guild_fixture):
    category, channels = create_category(guild_fixture, "hidden", 2)
    for channel in (category, *channels):
        # The one overwrite with which Discord sends an obfuscated channel.
        guild_fixture.set_overwrite(channel, guild_fixture.guild.default_role, view_channel=False)
    guild_fixture.set_overwrite(category, guild_fixture.admin, view_channel=True)
    for command in ("channel add", "channel watch", "backfill"):
        assert "View Channel" in get_reply_text(await guild_fixture.run_admin_command(command, channel=category))
    panel = await PanelDriver.open(guild_fixture)
    await panel.select_values("channels learned", category)
    assert f"View Channel for channels in {category.mention}" in panel.text


async def test_a_channel_and_its_threads_use_their_own_language_until_it_is_cleared(guild_fixture):
    english = guild_fixture.guild.create_text_channel("english")
    await guild_fixture.run_admin_command("settings", language="ja")
    await guild_fixture.opt_in_channels(guild_fixture.general, english)
    await guild_fixture.run_admin_command("channel language", channel=english, language="en")
    assert ["learns from" in notice for notice in get_public_bot_messages(guild_fixture, english)] == [False, True]

    async def is_reply_english(channel):
        result = await guild_fixture.maya.slash(channel, "whosaid-game", leaderboard=True)
        return get_replies(result)[0].embeds[0].title.replace("🏆", "").isascii()

    thread = guild_fixture.create_thread(english)
    assert [await is_reply_english(channel) for channel in (english, thread, guild_fixture.general)] == [
        True,
        True,
        False,
    ]
    assert f"English: {english.mention}" in get_reply_text(await guild_fixture.run_admin_command("status"))
    await guild_fixture.run_admin_command("channel language", channel=english)
    assert not await is_reply_english(english)
