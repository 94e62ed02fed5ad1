"""Tests for `/whosaid-me profile` and `/whosaid-stats`."""

import pytest

from tests.support.game import assert_within_embed_limits
from tests.support.guild_fixture import get_button_labels, get_replies, get_reply_text
from tests.support.panel import get_guild_context
from whosaid_bot.discord_utils.app import App
from whosaid_bot.features.guess.rules.profile import MemberAccuracy, MemberProfile
from whosaid_bot.features.guess.views.profile import build_profile_embed
from whosaid_bot.locales import LANGUAGES, get_catalogue
from whosaid_classifier.authors import Clue

SEND_BUTTON_LABEL = "Post to this channel"


@pytest.fixture
async def trained_guild(guild_fixture):
    """A trained guild in which Takeru also has messages in a private channel."""
    await guild_fixture.opt_in_channels(guild_fixture.general, guild_fixture.secret)
    await guild_fixture.send_demo_chat()
    guild_fixture.backend.add_member_role(guild_fixture.guild.id, guild_fixture.takeru.id, guild_fixture.staff_role.id)
    for verb in ("launches", "slips", "returns", "rests"):
        await guild_fixture.takeru.send(guild_fixture.secret, f"our zanzibar {verb} today")
    return guild_fixture


async def request_profile(guild_fixture, member):
    return get_replies(await member.slash(guild_fixture.general, "whosaid-me profile"))[0]


async def test_stats_show_held_out_accuracy_beside_the_baseline(trained_guild):
    public = await trained_guild.maya.slash(trained_guild.general, "whosaid-stats")
    assert not public.ephemeral
    assert "Messages learned: 120 · Members: 6 · Channels: 1" in get_reply_text(public)
    assert "most active member" in get_reply_text(public)
    private = await trained_guild.admin.slash(trained_guild.general, "whosaid-stats")
    assert private.ephemeral and "Messages learned: 124" in get_reply_text(private)
    assert get_reply_text(await trained_guild.oliver.slash(trained_guild.general, "whosaid-stats")) == get_reply_text(
        public
    )


async def test_the_profile_is_private_and_leaves_out_channels_no_longer_readable(trained_guild):
    guild_fixture = trained_guild
    profile = await request_profile(guild_fixture, guild_fixture.takeru)
    assert (
        profile.ephemeral
        and "zanzibar" in get_reply_text(profile)
        and "Messages learned: 24" in get_reply_text(profile)
    )
    guild_fixture.backend.remove_member_role(
        guild_fixture.guild.id, guild_fixture.takeru.id, guild_fixture.staff_role.id
    )
    updated_text = get_reply_text(await request_profile(guild_fixture, guild_fixture.takeru))
    assert "zanzibar" not in updated_text and "ｗｗ" in updated_text and "Messages learned: 20" in updated_text


async def test_a_public_profile_uses_only_shared_channels(trained_guild):
    guild_fixture = trained_guild
    profile = await request_profile(guild_fixture, guild_fixture.takeru)
    await guild_fixture.takeru.click(profile, label=SEND_BUTTON_LABEL)
    public_text = get_reply_text(guild_fixture.general.history(viewer=guild_fixture.maya)[-1])
    assert (
        "What gives たける away" in public_text
        and "Messages learned: 20" in public_text
        and "zanzibar" not in public_text
    )
    assert get_button_labels(profile) == []


@pytest.mark.parametrize("change", ["muted", "opted out"])
async def test_a_muted_or_opted_out_member_cannot_publish_a_profile(trained_guild, change):
    guild_fixture = trained_guild
    profile = await request_profile(guild_fixture, guild_fixture.maya)
    if change == "muted":
        guild_fixture.set_overwrite(guild_fixture.general, guild_fixture.maya, send_messages=False)
    else:
        await guild_fixture.maya.slash(guild_fixture.general, "whosaid-me optout")
    await guild_fixture.maya.click(profile, label=SEND_BUTTON_LABEL)
    assert "What gives" not in get_reply_text(guild_fixture.general.history(viewer=guild_fixture.oliver)[-1])


async def test_before_setup_each_command_points_to_the_setup_command(guild_fixture):
    for command in ("whosaid", "whosaid-stats", "whosaid-game", "whosaid-me profile"):
        result = await guild_fixture.maya.slash(guild_fixture.general, command)
        assert result.ephemeral and "/whosaid-admin setup" in get_reply_text(result)


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_longest_profile_fits(language):
    clues = [Clue("full_width", "*" * 6000, 123456.7, 1.0)] * 20
    assert_within_embed_limits(
        build_profile_embed(
            get_catalogue(language), "title", MemberProfile(10**6, clues, clues, MemberAccuracy(10**5, 10**6))
        )
    )


async def test_a_profile_shows_nothing_from_inside_a_spoiler(trained_guild):
    for index in range(8):
        trained_guild.create_message(
            trained_guild.general, trained_guild.maya, f"quokka number {index} ||the Butler {index} did it||"
        )
    await trained_guild.env.settle()
    profile = get_reply_text(await request_profile(trained_guild, trained_guild.maya))
    assert "quokka" in profile and "butler" not in profile.lower() and "|" not in profile


async def test_accuracy_requires_enough_messages_in_the_scope(trained_guild):
    guild_fixture = trained_guild
    for index in range(40):
        channel = guild_fixture.general if index < 4 else guild_fixture.secret
        guild_fixture.create_message(channel, guild_fixture.mod, f"zanzibar update number {index}")
    await guild_fixture.env.settle()
    await (await get_guild_context(guild_fixture)).author_sync.sync()
    profile = await request_profile(guild_fixture, guild_fixture.mod)
    assert "I recognised" in get_reply_text(profile) and get_button_labels(profile) == [SEND_BUTTON_LABEL]
    await guild_fixture.mod.click(profile, label=SEND_BUTTON_LABEL)
    assert "too few to test" in get_reply_text(guild_fixture.general.history(viewer=guild_fixture.maya)[-1])


@pytest.mark.parametrize(("command", "consent"), [("optout", "out"), ("optin", "in")])
async def test_a_consent_command_is_deferred_before_the_database_is_opened(
    guild_fixture, monkeypatch, command, consent
):
    """Opening a database can exceed Discord's three-second interaction timeout."""
    original_method, acknowledged = App.resolve_caller, []

    async def record_response_state(app, interaction):
        acknowledged.append(interaction.response.is_done())
        return await original_method(app, interaction)

    monkeypatch.setattr(App, "resolve_caller", record_response_state)
    await guild_fixture.maya.slash(guild_fixture.general, f"whosaid-me {command}")
    assert acknowledged == [True] and guild_fixture.query_rows("SELECT consent FROM members") == [(consent,)]
