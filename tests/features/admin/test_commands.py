"""Permission checks that apply to every /whosaid-admin command and button."""

from discord import app_commands

from tests.support.guild_fixture import get_replies, get_reply_text
from tests.support.panel import get_config, get_learned_channel_ids


async def test_every_command_checks_manage_guild_even_when_opened_to_all(guild_fixture):
    [group] = [
        command for command in await guild_fixture.env.bot.tree.fetch_commands() if command.name == "whosaid-admin"
    ]
    guild_fixture.guild.set_command_permissions(group, {guild_fixture.guild.default_role: True})
    commands = list(guild_fixture.env.bot.tree.get_command("whosaid-admin").walk_commands())
    assert len(commands) > 8
    for command in commands:
        if isinstance(command, app_commands.Command):
            options = {option.name: guild_fixture.general for option in command.parameters if option.required}
            result = await guild_fixture.mod.slash(guild_fixture.general, command.qualified_name, **options)
            assert "Manage Server" in get_reply_text(result), command.qualified_name


async def test_every_button_checks_manage_guild_when_it_is_pressed(guild_fixture):
    guild_fixture.create_message(guild_fixture.general, guild_fixture.maya, "from before")
    await guild_fixture.env.advance_time(60)
    offer = await guild_fixture.run_admin_command("channel add", channel=guild_fixture.general)
    await guild_fixture.maya.send(guild_fixture.general, "stays")
    prompts = [
        await guild_fixture.run_admin_command("channel remove", channel=guild_fixture.general),
        await guild_fixture.run_admin_command("settings", consent="join-first"),
        await guild_fixture.run_admin_command("settings", retention_days=1),
        await guild_fixture.run_admin_command("reset"),
    ]
    guild_fixture.backend.remove_member_role(
        guild_fixture.guild.id, guild_fixture.admin.id, guild_fixture.guild.roles["admins"].id
    )
    results = [await guild_fixture.admin.click(get_replies(prompt)[-1], label="Erase") for prompt in prompts]
    results.append(await guild_fixture.admin.click(get_replies(offer)[-1], label="Learn its history"))
    assert all("Manage Server" in get_reply_text(result) for result in results)
    assert (
        guild_fixture.get_counted_texts() == ["stays"]
        and get_learned_channel_ids(guild_fixture)
        and not (await get_config(guild_fixture)).retention_days
    )
