"""/whosaid-mod, and the AutoMod rule that mirrors its block list."""

import pytest

from tests.support.guild_fixture import UNSEEN_SPAM_TEXT, get_button_labels, get_replies, get_reply_text
from tests.support.images import encode_image, generate_photo
from tests.support.panel import get_guild_context, set_bot_permissions
from whosaid_bot.features.incidents.cogs.mod import scan
from whosaid_bot.features.incidents.rules import link_lists
from whosaid_bot.storage import moderation_history
from whosaid_bot.storage.moderation_history import HistoryEntry


@pytest.fixture
async def guild(guild_fixture):
    """A guild that watches `general` and sends alerts to `secret`."""
    await guild_fixture.run_admin_command("settings", alert_channel=guild_fixture.secret)
    await guild_fixture.run_admin_command("channel watch", channel=guild_fixture.general)
    return guild_fixture


async def run_command(guild, name, caller=None, **options):
    return get_replies(await (caller or guild.mod).slash(guild.general, f"whosaid-mod {name}", **options))[0]


def get_alerts(guild):
    return guild.secret.history(viewer=guild.mod)


def get_entries(guild):
    return dict(guild.query_rows("SELECT key, is_blocked FROM link_entries"))


def get_rules(guild):
    return list(guild.backend.get_guild(guild.guild.id).auto_mod_rules.values())


def create_admin_rule(guild):
    body = {"name": "words", "event_type": 1, "trigger_type": 1, "trigger_metadata": {"keyword_filter": ["zanzibar"]}}
    return guild.backend.create_auto_mod_rule(guild.guild.id, guild.admin.id, body)


async def test_every_command_refuses_a_moderator_of_only_one_channel(guild):
    guild.set_overwrite(guild.general, guild.maya, manage_messages=True)
    values = {"link": "lure.example", "channel": guild.general}
    for command in guild.env.bot.tree.get_command("whosaid-mod").commands:
        options = {option.name: values[option.name] for option in command.parameters if option.required}
        assert "whole server" in (await run_command(guild, command.name, guild.maya, **options)).content
    assert get_entries(guild) == {}


async def test_a_blocked_site_alerts_until_it_is_removed_and_is_listed_inert(guild):
    reply = await run_command(guild, "block", link="https://WWW.Kazerun.example/")
    assert reply.ephemeral and get_entries(guild) == {"kazerun.example": 1}
    await guild.spammer.send(guild.general, "lunch menu https://shop.kazerun.example/a1")
    assert len(get_alerts(guild)) == 1
    await run_command(guild, "block", link="discord.gg/_Example_")
    await run_command(guild, "allow", link="https://discord.com/invite/_example_")
    assert get_entries(guild) == {"kazerun.example": 1, "discord.gg/_example_": 0}
    listing = await run_command(guild, "links")
    assert r"discord.gg\/\_example" in listing.content and guild.mod.mention in listing.content
    await guild.mod.select(listing, [link_lists.hash_key("kazerun.example")], custom_id="whosaid:links-remove:0")
    assert "No link is" in (await run_command(guild, "links", remove="discord.gg/_example_")).content
    assert "not one site" in (await run_command(guild, "block", link="two words")).content


@pytest.mark.parametrize(("command", "is_blocked"), [("block", 1), ("allow", 0)])
async def test_a_shared_host_needs_confirmation_by_a_moderator(guild, command, is_blocked):
    prompt = await run_command(guild, command, link="youtube.com")
    role_id, label = guild.guild.roles["mods"].id, get_button_labels(prompt)[0]
    guild.backend.remove_member_role(guild.guild.id, guild.mod.id, role_id)
    await guild.mod.click(prompt, label=label)
    assert get_entries(guild) == {}
    guild.backend.add_member_role(guild.guild.id, guild.mod.id, role_id)
    await guild.mod.click(prompt, label=label)
    assert get_entries(guild) == {"youtube.com": is_blocked}


async def test_the_longest_entries_are_paged_and_full_lists_refuse_more(guild, monkeypatch):
    monkeypatch.setattr(link_lists, "MAX_ENTRY_COUNT", 9)
    replies = [await run_command(guild, "block", link=f"a{index}.example/" + "_" * 480) for index in range(10)]
    assert "full" in replies[-1].content and len(get_entries(guild)) == 9
    listing = await run_command(guild, "links")
    await guild.mod.click(listing, label="Next page")
    assert "page 2 of 2" in listing.content and "a0.example" in listing.content


async def test_an_alerts_button_blocks_its_site_only_for_a_reader_of_the_channel(guild):
    await guild.spammer.send(guild.general, UNSEEN_SPAM_TEXT)
    [alert] = get_alerts(guild)
    [custom_id] = [
        item.custom_id for row in alert.components for item in row.children if "block-site" in item.custom_id
    ]
    guild.set_overwrite(guild.general, guild.other_mod, view_channel=False)
    assert "no link" in get_reply_text(await guild.other_mod.click(alert, custom_id=custom_id))
    [offer] = get_replies(await guild.mod.click(alert, custom_id=custom_id))
    await guild.mod.click(offer, label="nitro-free.example")
    assert get_entries(guild) == {"nitro-free.example": 1}


async def test_automod_restores_its_own_rule_and_removes_only_that(guild):
    admin_rule = create_admin_rule(guild)
    await run_command(guild, "block", link="lure.example")
    assert get_rules(guild) == [admin_rule]
    await guild.run_admin_command("settings", automod=True)
    _, rule = get_rules(guild)
    for text in ("https://lure.example/a", "https://www.lure.example/", "https://allure.example/a"):
        await guild.spammer.send(guild.general, text)
    assert [message.content for message in guild.general.history(viewer=guild.maya) if not message.author.bot] == [
        "https://allure.example/a"
    ]
    expected_trigger = rule.trigger_metadata
    changes = {"name": "renamed", "enabled": False, "trigger_metadata": {}, "exempt_channels": [guild.secret.id]}
    guild.backend.edit_auto_mod_rule(guild.guild.id, rule.id, changes)
    await guild.restart_bot()
    assert (rule.enabled, rule.trigger_metadata, rule.exempt_channels) == (True, expected_trigger, [guild.secret.id])
    guild.backend.delete_auto_mod_rule(guild.guild.id, rule.id)
    await run_command(guild, "block", link="bait.example")
    assert len(get_rules(guild)[1].trigger_metadata["keyword_filter"]) == 4
    await guild.run_admin_command("settings", automod=False)
    assert get_rules(guild) == [admin_rule] and admin_rule.trigger_metadata == {"keyword_filter": ["zanzibar"]}


async def test_automod_reports_a_missing_permission_a_full_guild_and_retries_a_failed_removal(guild):
    set_bot_permissions(guild, manage_guild=False)
    assert "Manage Server" in get_reply_text(await guild.run_admin_command("settings", automod=True))
    set_bot_permissions(guild, manage_guild=True)
    admin_rules = [create_admin_rule(guild) for _ in range(6)]
    await guild.run_admin_command("settings", automod=True)
    assert "make room" in (await run_command(guild, "block", link="lure.example")).content
    guild.backend.delete_auto_mod_rule(guild.guild.id, admin_rules.pop().id)
    assert "make room" not in get_reply_text(await guild.run_admin_command("status")) and len(get_rules(guild)) == 6
    guild.env.inject_error("DELETE", "/guilds/*/auto-moderation/rules/*", status=403, code=50013)
    assert "try again every hour" in get_reply_text(await guild.run_admin_command("settings", automod=False))
    await guild.restart_bot()
    assert get_rules(guild) == admin_rules


async def test_history_and_incidents_name_who_acted_only_for_readers_of_the_channel(guild):
    await guild.spammer.send(guild.general, UNSEEN_SPAM_TEXT)
    await guild.mod.click(get_alerts(guild)[0], label="Clean up")
    for name, options in (("history", {"member": guild.spammer}), ("incidents", {})):
        text = (await run_command(guild, name, guild.other_mod, **options)).content
        assert guild.mod.mention in text and "eleted" in text and "nitro" not in text.lower()
    assert "Nothing is recorded" in (await run_command(guild, "history", member=guild.maya)).content
    guild.set_overwrite(guild.general, guild.other_mod, read_message_history=False)
    for name in ("history", "incidents"):
        assert "Nothing is recorded" in (await run_command(guild, name, guild.other_mod)).content


@pytest.mark.parametrize("name", ["history", "incidents"])
async def test_paging_shows_every_incident_once(guild, name):
    guild_context, member_id = await get_guild_context(guild), str(guild.spammer.id)
    entry = HistoryEntry(guild_context.clock(), "ban", "button", str(guild.mod.id), member_id, causes=("spread",))
    async with guild_context.database.begin_write() as tx:
        await moderation_history.add_entries(tx, [entry._replace(incident=index) for index in range(100, 140)])
    reply = await run_command(guild, name)
    text = reply.content
    while "Next page" in get_button_labels(reply):
        await guild.mod.click(reply, label="Next page")
        text += reply.content
    assert [text.count(f"#{index}") for index in range(100, 140)] == [1] * 40


async def test_a_moderator_removes_labels_only_in_channels_that_they_moderate(guild):
    await guild.mod.react(await guild.spammer.send(guild.general, "zanzibar bait"), "🚫")
    assert "zanzibar" in get_reply_text(await run_command(guild, "labels", guild.other_mod))
    guild.set_overwrite(guild.secret, guild.other_mod, view_channel=True)
    guild.set_overwrite(guild.general, guild.other_mod, view_channel=False)
    assert "zanzibar" not in get_reply_text(await guild.other_mod.slash(guild.secret, "whosaid-mod labels"))
    await guild.other_mod.slash(guild.secret, "whosaid-mod labels", remove=1)
    assert guild.get_effective_labels()
    await run_command(guild, "labels", remove=1)
    assert guild.get_effective_labels() == []


async def test_a_label_shows_its_images_while_the_message_exists(guild):
    message = await guild.spammer.send(guild.general, "bro", attachments=[("a.png", encode_image(generate_photo(1)))])
    await guild.mod.react(message, "🚫")
    listing = await run_command(guild, "labels")
    assert "images: 1" in get_reply_text(listing)
    [reply] = get_replies(await guild.mod.click(listing, label="Images of 1"))
    assert reply.ephemeral and [attachment.is_spoiler() for attachment in reply.message.attachments] == [True]
    guild.backend.delete_message(guild.general.id, message.id)
    assert "deleted" in get_reply_text(await guild.mod.click(listing, label="Images of 1"))


async def test_a_scan_that_times_out_says_so(guild, monkeypatch):
    monkeypatch.setattr(scan, "TIMEOUT_SECONDS", 0)
    guild.set_latency(0.01)
    assert "timed out" in (await run_command(guild, "scan", channel=guild.general)).content


async def test_a_scan_changes_nothing_until_its_findings_are_raised_once(guild):
    await guild.run_admin_command("settings", auto_delete=True)
    archive = guild.guild.create_text_channel("archive")
    guild.create_message(archive, guild.spammer, UNSEEN_SPAM_TEXT)
    guild.create_message(guild.create_thread(archive), guild.maya, "see you at lunch")  # Also a system message.
    await guild.env.advance_time(3 * 3600)
    assert "no spam" in (await run_command(guild, "scan", channel=archive, limit=1)).content
    report = await run_command(guild, "scan", channel=archive)
    assert "days: 3)" in report.content and guild.spammer.mention in report.content
    assert "https://nitro" not in report.content and not get_alerts(guild)
    assert guild.query_rows("SELECT count(*) FROM incident_posts") == [(0,)]
    await guild.mod.click(report, label="Raise alerts (1)")
    assert "already" in get_reply_text(await guild.mod.click(report, label="Raise alerts (1)"))
    assert len(get_alerts(guild)) == 1 and UNSEEN_SPAM_TEXT in [m.content for m in archive.history(viewer=guild.maya)]
    guild.set_overwrite(archive, guild.mod, read_message_history=False)
    assert "can't read" in (await run_command(guild, "scan", channel=archive)).content
