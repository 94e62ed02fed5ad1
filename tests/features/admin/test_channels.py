import discord
import pytest

from tests.support.guild_fixture import get_replies, get_reply_text
from tests.support.panel import create_category, get_config, get_ids, get_learned_channel_ids, get_public_bot_messages


@pytest.fixture
async def guild_with_category(guild_fixture):
    """A category with two public channels, one for a Member role and one for the staff."""
    guild_fixture.members = guild_fixture.guild.create_role("Member")
    guild_fixture.backend.add_member_role(guild_fixture.guild.id, guild_fixture.admin.id, guild_fixture.members.id)
    guild_fixture.category, (*guild_fixture.public, guild_fixture.gated, guild_fixture.staff_only) = create_category(
        guild_fixture, "chat", 4
    )
    guild_fixture.make_private(guild_fixture.gated, guild_fixture.members)
    guild_fixture.make_private(guild_fixture.staff_only)
    return guild_fixture


async def test_a_category_adds_its_public_channels_and_those_of_a_named_role(guild_with_category):
    result = await guild_with_category.run_admin_command("channel add", channel=guild_with_category.category)
    assert get_learned_channel_ids(guild_with_category) == get_ids(guild_with_category.public) and all(
        len(get_public_bot_messages(guild_with_category, channel)) == 1 for channel in guild_with_category.public
    )
    assert f"left out: {guild_with_category.gated.mention} {guild_with_category.staff_only.mention}" in get_reply_text(
        result
    )
    await guild_with_category.run_admin_command(
        "channel add", channel=guild_with_category.category, role=guild_with_category.members
    )
    assert (
        get_learned_channel_ids(guild_with_category)
        == get_ids([*guild_with_category.public, guild_with_category.gated])
        and len(get_public_bot_messages(guild_with_category, guild_with_category.public[0])) == 1
    )


async def test_a_category_is_watched_without_its_private_channels_and_unwatched_whole(guild_with_category):
    async def get_watched_ids():
        config = await get_config(guild_with_category)
        return {
            channel.id for channel in guild_with_category.guild.channels.values() if config.is_watched(str(channel.id))
        }

    await guild_with_category.opt_in_channels(guild_with_category.gated)
    await guild_with_category.run_admin_command("channel watch", channel=guild_with_category.gated, watched=False)
    assert "alert channel" in get_reply_text(
        await guild_with_category.run_admin_command("channel watch", channel=guild_with_category.category)
    )
    assert await get_watched_ids() == get_ids([*guild_with_category.public, guild_with_category.gated])
    assert "for spam" in get_public_bot_messages(guild_with_category, guild_with_category.public[0])[0]
    await guild_with_category.run_admin_command("channel watch", channel=guild_with_category.category, watched=False)
    assert await get_watched_ids() == set()


async def test_a_channel_is_not_watched_if_its_notice_fails(guild_fixture):
    guild_fixture.env.inject_error("POST", "/channels/*/messages", status=403, code=50013)
    assert "nothing was started" in get_reply_text(
        await guild_fixture.run_admin_command("channel watch", channel=guild_fixture.general)
    )
    assert not (await get_config(guild_fixture)).watch


async def test_removing_a_category_asks_and_then_erases_only_its_channels(guild_with_category):
    await guild_with_category.opt_in_channels(
        guild_with_category.category, guild_with_category.gated, guild_with_category.general
    )
    for channel in (guild_with_category.public[0], guild_with_category.gated, guild_with_category.general):
        await guild_with_category.admin.send(channel, channel.name)
    prompt = await guild_with_category.run_admin_command("channel remove", channel=guild_with_category.category)
    assert len(guild_with_category.get_counted_texts()) == 3 and guild_with_category.gated.mention in get_reply_text(
        prompt
    )
    await guild_with_category.confirm_erasure(prompt)
    assert guild_with_category.get_counted_texts() == ["general"] and get_learned_channel_ids(guild_with_category) == {
        guild_with_category.general.id
    }


async def test_a_channel_added_to_the_category_after_the_prompt_causes_a_new_prompt(guild_with_category):
    await guild_with_category.opt_in_channels(guild_with_category.category)
    prompt = await guild_with_category.run_admin_command("channel remove", channel=guild_with_category.category)
    await guild_with_category.opt_in_channels(guild_with_category.gated)
    second_prompt = await guild_with_category.admin.click(get_replies(prompt)[0], label="Erase")
    assert (
        guild_with_category.gated.mention in get_reply_text(second_prompt)
        and len(get_learned_channel_ids(guild_with_category)) == 3
    )


async def test_an_empty_category_and_one_with_nothing_learned_say_so(guild_with_category):
    empty_category, _ = create_category(guild_with_category, "empty", 0)
    assert "has no text" in get_reply_text(
        await guild_with_category.run_admin_command("channel add", channel=empty_category)
    )
    assert "not learning" in get_reply_text(
        await guild_with_category.run_admin_command("channel remove", channel=guild_with_category.category)
    )


@pytest.mark.parametrize("command", ["channel add", "channel watch"])
async def test_an_admin_cannot_add_a_channel_that_they_cannot_read(guild_fixture, command):
    guild_fixture.set_overwrite(guild_fixture.secret, guild_fixture.admin, read_message_history=False)
    assert "You can't read" in get_reply_text(
        await guild_fixture.run_admin_command(command, channel=guild_fixture.secret)
    )
    assert not (await get_config(guild_fixture)).is_monitored(str(guild_fixture.secret.id))


@pytest.mark.parametrize("moderated", [(True, False), (True, True)])
async def test_a_forum_that_requires_a_tag_gets_its_notice_with_one_that_is_not_moderated(
    guild_fixture, moderated, monkeypatch
):
    forum = guild_fixture.guild.create_forum_channel("forum")
    tags = [
        {"id": str(900 + index), "name": f"tag{index}", "moderated": is_moderated}
        for index, is_moderated in enumerate(moderated)
    ]
    guild_fixture.backend.edit_channel(
        forum.id, {"available_tags": [tag | {"emoji_id": None, "emoji_name": None} for tag in tags]}
    )
    guild_fixture.set_overwrite(forum, guild_fixture.backend.bot_user, manage_threads=False)
    # simcord has no channel flags.
    monkeypatch.setattr(discord.ForumChannel, "flags", discord.ChannelFlags(require_tag=True))
    result = await guild_fixture.run_admin_command("channel add", channel=forum)
    if all(moderated):
        assert "Manage Threads" in get_reply_text(result) and get_learned_channel_ids(guild_fixture) == set()
    else:
        [notice_thread] = forum.threads
        assert guild_fixture.backend.get_channel(notice_thread.id).applied_tags == [901] and get_learned_channel_ids(
            guild_fixture
        ) == {forum.id}


async def test_a_voice_channel_that_requires_a_role_to_join_is_private(guild_fixture):
    new_category, _ = create_category(guild_fixture, "voice", 0)
    lounge, meeting = (
        guild_fixture.guild.create_voice_channel(name, category=new_category) for name in ("lounge", "meeting")
    )
    for target in (guild_fixture.staff_role, guild_fixture.backend.bot_user):
        guild_fixture.set_overwrite(meeting, target, connect=True)
    guild_fixture.set_overwrite(meeting, guild_fixture.guild.default_role, connect=False)
    await guild_fixture.opt_in_channels(new_category)
    assert get_learned_channel_ids(guild_fixture) == {lounge.id}
