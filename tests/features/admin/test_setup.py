import asyncio

import discord
import pytest

from tests.support.guild_fixture import get_replies, get_reply_text
from tests.support.panel import (
    PanelDriver,
    create_category,
    get_config,
    get_ids,
    get_learned_channel_ids,
    get_public_bot_messages,
    set_client_locale,
)
from whosaid_bot.errors import StorageError
from whosaid_bot.features.admin.rules import channels as channel_rules

LEARN_MENU, WATCH_MENU = "channels learned", "channels watched"


def has_notice(guild_fixture, channel):
    return (
        sum(
            "whosaid learns from this channel" in message for message in get_public_bot_messages(guild_fixture, channel)
        )
        == 1
    )


@pytest.mark.parametrize("is_gated", [False, True])
async def test_eighteen_channels_with_alerts_and_history_take_at_most_six_interactions(guild_fixture, is_gated):
    member_role = guild_fixture.guild.create_role("Member")
    guild_fixture.backend.add_member_role(guild_fixture.guild.id, guild_fixture.admin.id, member_role.id)
    guild_fixture.backend.add_member_role(guild_fixture.guild.id, guild_fixture.maya.id, member_role.id)
    categories = [
        create_category(guild_fixture, name, 6, member_role if is_gated else None) for name in ("chat", "games", "art")
    ]
    channels = [channel for _, children in categories for channel in children]
    staff_only = guild_fixture.guild.create_text_channel("staff-only", category=categories[0][0])
    guild_fixture.make_private(staff_only)
    for channel in [*channels, staff_only]:
        guild_fixture.create_message(channel, guild_fixture.maya, f"old words in {channel.name}")
    await guild_fixture.env.advance_time(60)

    panel = await PanelDriver.open(guild_fixture)
    assert panel.message.ephemeral and panel.get_selected_values(LEARN_MENU) == []
    await panel.select_values(LEARN_MENU, *(each_category for each_category, _ in categories))
    if is_gated:
        assert panel.get_selected_values(LEARN_MENU) == [] and "Private, so left out" in panel.text
        await panel.select_values("role", member_role)
    await panel.select_values("alerts", guild_fixture.secret)
    await panel.select_values("history", "yes")
    assert set(panel.get_selected_values(LEARN_MENU)) == get_ids(channels)
    assert get_learned_channel_ids(guild_fixture) == set() and not any(
        get_public_bot_messages(guild_fixture, channel) for channel in channels
    )
    await panel.click_button("apply")

    assert panel.interaction_count == (6 if is_gated else 5) and "Set-up is done." in panel.text
    assert get_learned_channel_ids(guild_fixture) == get_ids(channels) and all(
        has_notice(guild_fixture, channel) for channel in channels
    )
    assert guild_fixture.get_counted_texts() == sorted(f"old words in {channel.name}" for channel in channels)
    assert (await get_config(guild_fixture)).alert_channel == guild_fixture.secret.id
    assert len(get_public_bot_messages(guild_fixture, guild_fixture.general)) == (0 if is_gated else 1)


async def test_a_private_channel_is_included_only_when_selected_directly(guild_fixture):
    panel = await PanelDriver.open(guild_fixture)
    await panel.click_button("all")
    assert (
        panel.get_selected_values(LEARN_MENU) == [guild_fixture.general.id]
        and f"left out: {guild_fixture.secret.mention}" in panel.text
    )
    await panel.select_values(LEARN_MENU, guild_fixture.general, guild_fixture.secret)
    assert f"private: {guild_fixture.secret.mention}" in panel.text and "left out" not in panel.text
    await panel.click_button("apply")
    assert get_learned_channel_ids(guild_fixture) == get_ids([guild_fixture.general, guild_fixture.secret])


async def test_a_channel_without_public_history_counts_as_private(guild_fixture):
    guild_fixture.set_overwrite(guild_fixture.general, guild_fixture.guild.default_role, read_message_history=False)
    panel = await PanelDriver.open(guild_fixture)
    await panel.click_button("all")
    assert panel.get_selected_values(LEARN_MENU) == []


async def test_channels_that_the_admin_cannot_see_are_neither_named_nor_dropped(guild_fixture):
    await guild_fixture.opt_in_channels(guild_fixture.secret)
    await guild_fixture.run_admin_command("settings", alert_channel=guild_fixture.secret)
    new_category, [child_channel] = create_category(guild_fixture, "board", 1, guild_fixture.guild.create_role("board"))
    guild_fixture.set_overwrite(new_category, guild_fixture.admin, view_channel=True)
    guild_fixture.set_overwrite(guild_fixture.secret, guild_fixture.admin, view_channel=False)
    panel = await PanelDriver.open(guild_fixture)
    await panel.select_values(LEARN_MENU, guild_fixture.general, new_category)
    await panel.click_button("all")
    assert "stay as they are (1)" in panel.text
    assert not any(str(channel.id) in str(panel.components) for channel in (guild_fixture.secret, child_channel))
    await panel.click_button("apply")
    assert get_learned_channel_ids(guild_fixture) == get_ids([guild_fixture.general, guild_fixture.secret])


async def test_language_consent_and_watching_are_applied_before_the_notices(guild_fixture):
    panel = await PanelDriver.open(guild_fixture)
    await panel.select_values(LEARN_MENU, guild_fixture.general)
    await panel.select_values(WATCH_MENU, guild_fixture.secret)
    await panel.select_values("language", "ja")
    await panel.select_values("consent", "join-first")
    await panel.click_button("apply")
    [notice], [watch_notice] = (
        get_public_bot_messages(guild_fixture, guild_fixture.general),
        guild_fixture.secret.history(viewer=guild_fixture.mod),
    )
    assert "参加した人の発言だけ" in notice and "スパム判定" in watch_notice.content
    config = await get_config(guild_fixture)
    assert config.is_watched(str(guild_fixture.secret.id)) and get_learned_channel_ids(guild_fixture) == {
        guild_fixture.general.id
    }

    reopened_panel = await PanelDriver.open(guild_fixture)
    selected_values = [
        reopened_panel.get_selected_values(name) for name in (LEARN_MENU, WATCH_MENU, "language", "consent")
    ]
    assert selected_values == [[guild_fixture.general.id], [guild_fixture.secret.id], ["ja"], ["join-first"]]
    assert "Apply" not in reopened_panel.button_labels


async def test_the_history_is_offered_afterwards_for_the_new_channels_only(guild_fixture):
    guild_fixture.create_message(guild_fixture.secret, guild_fixture.mod, "never asked for")
    await guild_fixture.env.advance_time(60)
    await guild_fixture.opt_in_channels(guild_fixture.secret)
    guild_fixture.create_message(guild_fixture.general, guild_fixture.maya, "from before")
    await guild_fixture.env.advance_time(60)
    panel = await PanelDriver.open(guild_fixture)
    await panel.click_button("all")
    await panel.click_button("apply")
    assert guild_fixture.get_counted_texts() == []
    await guild_fixture.admin.click(panel.message, label="Learn its history")
    assert guild_fixture.get_counted_texts() == ["from before"]


async def test_missing_permissions_are_shown_before_applying_and_skip_only_their_channel(guild_fixture):
    new_category, (unwritable_channel, valid_channel, no_history) = create_category(guild_fixture, "chat", 3)
    guild_fixture.set_overwrite(unwritable_channel, guild_fixture.backend.bot_user, send_messages=False)
    guild_fixture.set_overwrite(no_history, guild_fixture.backend.bot_user, read_message_history=False)
    guild_fixture.set_overwrite(
        guild_fixture.secret, guild_fixture.backend.bot_user, view_channel=True, embed_links=False
    )
    panel = await PanelDriver.open(guild_fixture)
    await panel.select_values(LEARN_MENU, new_category)
    await panel.select_values("alerts", guild_fixture.secret)
    expected_warnings = [
        f"Send Messages in {unwritable_channel.mention}",
        f"Embed Links in {guild_fixture.secret.mention}",
    ]
    assert all(
        warning in panel.text for warning in [*expected_warnings, f"Read Message History in {no_history.mention}"]
    )
    guild_fixture.set_overwrite(no_history, guild_fixture.backend.bot_user, read_message_history=True)
    await panel.click_button("show")
    await panel.click_button("apply")
    assert "except where marked" in panel.text and all(warning in panel.text for warning in expected_warnings)
    assert (
        get_learned_channel_ids(guild_fixture) == get_ids([valid_channel, no_history])
        and not (await get_config(guild_fixture)).alert_channel
    )


async def test_a_notice_that_discord_refuses_is_reported_and_its_channel_is_not_read(guild_fixture):
    new_category, (failing_channel, valid_channel) = create_category(guild_fixture, "chat", 2)
    guild_fixture.create_message(failing_channel, guild_fixture.maya, "from before")
    guild_fixture.env.inject_error("POST", f"/channels/{failing_channel.id}/messages", status=403, code=50013)
    panel = await PanelDriver.open(guild_fixture)
    await panel.select_values(LEARN_MENU, new_category)
    await panel.select_values("history", "yes")
    await panel.click_button("apply")
    assert f"refused the notice in {failing_channel.mention}" in panel.text
    assert get_learned_channel_ids(guild_fixture) == {valid_channel.id} and guild_fixture.get_counted_texts() == []


async def test_a_storage_error_while_applying_is_reported_as_a_partial_setup(guild_fixture, monkeypatch):
    async def raise_storage_error(*_):
        raise StorageError("full", "The disk is full.")

    monkeypatch.setattr(channel_rules.overview, "add_channel", raise_storage_error)
    panel = await PanelDriver.open(guild_fixture)
    await panel.click_button("all")
    result = await panel.click_button("apply")
    assert "stopped part of the way" in panel.text and "disk is full" in get_reply_text(result)


@pytest.mark.parametrize("change", [(LEARN_MENU,), ("consent", "join-first")])
async def test_the_panel_prompts_before_erasing(guild_fixture, change):
    await guild_fixture.opt_in_channels(guild_fixture.general)
    await guild_fixture.maya.send(guild_fixture.general, "kept until confirmed")
    panel = await PanelDriver.open(guild_fixture)
    await panel.select_values(*change)
    await panel.click_button("apply")
    assert "can't be undone" in panel.text and guild_fixture.get_counted_texts() == ["kept until confirmed"]
    await panel.click_button("show")
    await panel.click_button("apply")
    await panel.click_button("erase")
    assert guild_fixture.get_counted_texts() == []


async def test_cancelling_changes_nothing(guild_fixture):
    panel = await PanelDriver.open(guild_fixture)
    await panel.click_button("all")
    await panel.click_button("cancel")
    assert panel.text == "Nothing was changed." and get_learned_channel_ids(guild_fixture) == set()


async def test_a_channel_made_private_since_the_plan_was_shown_needs_a_new_confirmation(guild_fixture):
    panel = await PanelDriver.open(guild_fixture)
    await panel.click_button("all")
    guild_fixture.make_private(guild_fixture.general)
    await panel.click_button("apply")
    assert (
        "Something changed" in panel.text
        and "private: " in panel.text
        and get_learned_channel_ids(guild_fixture) == set()
    )


async def test_clicking_apply_twice_sends_one_notice(guild_fixture, monkeypatch):
    panel = await PanelDriver.open(guild_fixture)
    await panel.click_button("all")
    bot, is_deferred, defer = guild_fixture.env.bot, asyncio.Event(), discord.InteractionResponse.defer

    async def defer_and_notify(response):
        await defer(response)
        is_deferred.set()

    monkeypatch.setattr(discord.InteractionResponse, "defer", defer_and_notify)

    @bot.listen("on_interaction")
    async def repeat_click(interaction):
        await is_deferred.wait()
        await bot.get_cog("whosaid admin").on_interaction(_AcknowledgedInteraction(interaction))

    await panel.click_button("apply")
    assert has_notice(guild_fixture, guild_fixture.general) and "Set-up is done." in panel.text


class _AcknowledgedInteraction:
    """An interaction that is already deferred. It simulates concurrent clicks, since simcord delivers one at a time."""

    def __init__(self, interaction):
        self._interaction = interaction
        self.response = self

    async def defer(self):
        pass

    def __getattr__(self, name):
        return getattr(self._interaction, name)


async def test_after_a_restart_the_panel_starts_again_and_applies_nothing(guild_fixture):
    panel = await PanelDriver.open(guild_fixture)
    await panel.click_button("all")
    await guild_fixture.restart_bot()
    await panel.click_button("apply")
    assert (
        "had expired" in panel.text
        and panel.get_selected_values(LEARN_MENU) == []
        and get_learned_channel_ids(guild_fixture) == set()
    )


async def test_every_panel_component_checks_manage_guild(guild_fixture):
    _, channels = create_category(guild_fixture, "chat", 26)
    await guild_fixture.opt_in_channels(guild_fixture.general)
    panel, erasure_prompt = await PanelDriver.open(guild_fixture), await PanelDriver.open(guild_fixture)
    await panel.click_button("all")
    await erasure_prompt.select_values(LEARN_MENU)
    await erasure_prompt.click_button("apply")
    guild_fixture.backend.remove_member_role(
        guild_fixture.guild.id, guild_fixture.admin.id, guild_fixture.guild.roles["admins"].id
    )
    components_before = panel.components
    menus = {
        LEARN_MENU: channels[0],
        WATCH_MENU: channels[0],
        "role": guild_fixture.staff_role,
        "alerts": guild_fixture.secret,
    }
    menus |= {"language": "ko", "consent": "join-first", "history": "yes", "protection": "protect"}
    results = [await panel.select_values(name, value) for name, value in menus.items()]
    results += [await panel.click_button(name) for name in ("page", "all", "show", "list", "apply", "cancel")]
    results.append(await erasure_prompt.click_button("erase"))
    assert all("Manage Server" in get_reply_text(result) for result in results)
    assert panel.components == components_before and get_learned_channel_ids(guild_fixture) == {
        guild_fixture.general.id
    }


async def test_more_channels_than_a_menu_holds_are_paged_and_none_is_lost(guild_fixture):
    new_category, channels = create_category(guild_fixture, "chat", 50)
    await guild_fixture.opt_in_channels(new_category)
    panel = await PanelDriver.open(guild_fixture)
    assert "50 chosen · page 1 of 3" in panel.text and panel.get_selected_values(LEARN_MENU) == [
        channel.id for channel in channels[:25]
    ]
    await panel.click_button("page")
    await panel.select_values(LEARN_MENU, *channels[25:49])
    await panel.select_values(LEARN_MENU, *channels[25:49], guild_fixture.general)
    await panel.click_button("apply")
    assert channels[49].mention in panel.text and channels[0].mention not in panel.text
    await panel.click_button("erase")
    assert get_learned_channel_ids(guild_fixture) == get_ids([*channels[:49], guild_fixture.general])


async def test_a_public_alert_channel_shows_a_warning_and_clearing_it_disables_automatic_deletion(guild_fixture):
    await guild_fixture.run_admin_command("settings", alert_channel=guild_fixture.general, auto_delete=True)
    panel = await PanelDriver.open(guild_fixture)
    assert panel.get_selected_values("alerts") == [guild_fixture.general.id] and "Everyone can read" in panel.text
    await panel.select_values("alerts")
    await panel.click_button("apply")
    config = await get_config(guild_fixture)
    assert (config.alert_channel, config.auto_delete) == (0, False)


async def test_replies_fit_with_five_hundred_channels_in_every_language(guild_fixture, monkeypatch):
    """simcord rejects a message that exceeds Discord's limits, and the logged error fails the test."""
    categories = [
        create_category(guild_fixture, f"part{index}", 49, guild_fixture.staff_role if index > 7 else None)
        for index in range(10)
    ]
    denials = ["view_channel", "send_messages", "read_message_history"]
    for index, channel in enumerate(categories[2][1] + categories[3][1]):
        denied = [name for bit, name in enumerate(denials) if (index % 7 + 1) >> bit & 1]
        guild_fixture.set_overwrite(channel, guild_fixture.backend.bot_user, **dict.fromkeys(denied, False))
    await guild_fixture.opt_in_channels(categories[0][0])
    await guild_fixture.run_admin_command("channel watch", channel=categories[1][0])
    for locale in ("ja", "ko", "en-US"):
        set_client_locale(monkeypatch, locale)
        panel = await PanelDriver.open(guild_fixture)
        await panel.select_values(LEARN_MENU, *(each_category for each_category, _ in categories[2:9]))
        await panel.select_values("role", guild_fixture.staff_role)
        await panel.select_values(WATCH_MENU, categories[7][0], categories[9][0])
        await panel.select_values("alerts", categories[2][1][0])
        await panel.select_values("consent", "join-first")
        await panel.select_values("protection", "protect")
        await panel.select_values("history", "yes")
        assert len(panel.text) <= 4000 and len(panel.components) <= 40
        full_list = await panel.click_button("list")
        assert all(
            channel.mention in get_reply_text(full_list) for _, children in categories[2:] for channel in children
        )
    await panel.select_values("history", "no")
    await panel.click_button("apply")
    result = await panel.click_button("erase")
    assert len(get_learned_channel_ids(guild_fixture)) == 24 + 5 * 49
    assert all(
        channel.mention in panel.text + get_reply_text(result) for channel in categories[2][1] + categories[8][1]
    )
    assert len(get_replies(await guild_fixture.run_admin_command("status"))) == 1
    listing = get_reply_text(await guild_fixture.run_admin_command("channel list"))
    assert all(f"<#{channel}>" in listing for channel in get_learned_channel_ids(guild_fixture))
