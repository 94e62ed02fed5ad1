"""/whosaid-admin labels."""

import pytest

from tests.support.guild_fixture import get_replies, get_reply_text
from whosaid_bot.features.incidents.label_review import PAGE_SIZE


async def test_an_admin_learns_nothing_of_a_message_in_a_channel_that_they_cannot_read(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.secret)
    flagged_message = await guild_fixture.mod.send(guild_fixture.secret, "zanzibar bait")
    await guild_fixture.other_mod.react(flagged_message, "🚫")
    guild_fixture.backend.remove_member_role(
        guild_fixture.guild.id, guild_fixture.admin.id, guild_fixture.staff_role.id
    )
    listing = get_reply_text(await guild_fixture.run_admin_command("labels"))
    assert guild_fixture.other_mod.mention in listing
    assert not [
        identifier
        for identifier in ("zanzibar", flagged_message.id, guild_fixture.secret.id)
        if str(identifier) in listing
    ]
    assert "no flagged text" in get_reply_text(await guild_fixture.run_admin_command("labels", export=True))
    guild_fixture.backend.delete_channel(guild_fixture.secret.id)
    await guild_fixture.env.settle()
    assert guild_fixture.get_effective_labels() and "zanzibar" not in get_reply_text(
        await guild_fixture.run_admin_command("labels")
    )


async def test_only_an_admin_can_confirm_the_removal_of_a_moderators_labels(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await guild_fixture.mod.react(await guild_fixture.spammer.send(guild_fixture.general, "bait"), "🚫")
    prompt = await guild_fixture.run_admin_command("labels", moderator=guild_fixture.mod, remove_all=True)
    for role in list(guild_fixture.backend.get_member(guild_fixture.guild.id, guild_fixture.admin.id).role_ids):
        guild_fixture.backend.remove_member_role(guild_fixture.guild.id, guild_fixture.admin.id, role)
    assert "Manage Server" in get_reply_text(await guild_fixture.admin.click(get_replies(prompt)[-1], label="Erase"))
    assert guild_fixture.get_effective_labels() == [("bait", 1)]


async def test_a_full_page_of_the_longest_labels_fits_and_the_rest_is_on_the_next(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    for index in range(PAGE_SIZE + 1):
        await guild_fixture.mod.react(
            await guild_fixture.spammer.send(guild_fixture.general, f"{index} " + "*_" * 900), "🚫"
        )
    first, second = [
        get_replies(await guild_fixture.run_admin_command("labels", page=page))[0].embeds[0] for page in (1, 2)
    ]
    assert len(first.description) <= 4096 and second.description.count("\n") == 1


@pytest.mark.parametrize("language", ["en", "ja", "ko"])
async def test_the_notice_fits_in_one_message(guild_fixture, language):
    await guild_fixture.run_admin_command("settings", language=language)
    await guild_fixture.opt_in_channels(guild_fixture.general)
    max_link_length = 500
    assert len(guild_fixture.general.history(viewer=guild_fixture.maya)[-1].content) + max_link_length <= 2000


async def test_the_command_checks_the_permission_even_when_opened_to_all(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await guild_fixture.mod.react(await guild_fixture.spammer.send(guild_fixture.general, "bait"), "🚫")
    [admin_group] = [
        command for command in await guild_fixture.env.bot.tree.fetch_commands() if command.name == "whosaid-admin"
    ]
    guild_fixture.guild.set_command_permissions(admin_group, {guild_fixture.guild.default_role: True})
    assert "Manage Server" in get_reply_text(
        await guild_fixture.maya.slash(guild_fixture.general, "whosaid-admin labels", remove=1)
    )
    assert guild_fixture.get_effective_labels() == [("bait", 1)]
