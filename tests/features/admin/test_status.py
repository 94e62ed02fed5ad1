import discord
import pytest

from tests.support.guild_fixture import UNSEEN_SPAM_TEXT, get_reply_text
from tests.support.panel import create_category, get_guild_context
from whosaid_bot.core import messages
from whosaid_bot.core.ingestion import IngestionMode
from whosaid_bot.features.admin.views import status
from whosaid_bot.features.history.rules import backfill
from whosaid_bot.message import Message
from whosaid_bot.storage.backfills import BackfillJob, BackfillRun


async def test_a_new_guild_is_told_to_run_the_setup(guild_fixture):
    assert "/whosaid-admin setup" in get_reply_text(await guild_fixture.run_admin_command("status"))


@pytest.mark.parametrize("command", ["status", "channel list"])
@pytest.mark.parametrize("denied", ["view_channel", "read_message_history"])
async def test_activity_in_a_channel_does_not_change_the_status_for_an_admin_who_cannot_read_it(
    guild_fixture, command, denied, monkeypatch
):
    monkeypatch.setattr(status, "_BACKFILL_HINT_THRESHOLD", 1)
    await guild_fixture.opt_in_channels(guild_fixture.general, guild_fixture.secret)
    guild_fixture.set_overwrite(guild_fixture.secret, guild_fixture.admin, **{denied: False})
    before = get_reply_text(await guild_fixture.run_admin_command(command))
    await guild_fixture.mod.send(guild_fixture.secret, "private words")
    job = BackfillJob(str(guild_fixture.secret.id), "1", since=0, max_message_count=0, read_count=77)
    await backfill.start_backfills(
        await get_guild_context(guild_fixture), [job], BackfillRun("started by another admin")
    )
    assert get_reply_text(await guild_fixture.run_admin_command(command)) == before
    assert (guild_fixture.secret.mention in before) == (denied != "view_channel")


async def test_a_channel_with_missing_permissions_is_never_truncated(guild_fixture):
    new_category, channels = create_category(guild_fixture, "chat", 30)
    await guild_fixture.opt_in_channels(new_category)
    guild_fixture.set_overwrite(channels[-1], guild_fixture.backend.bot_user, view_channel=False)
    status = get_reply_text(await guild_fixture.run_admin_command("status"))
    assert f"{channels[-1].mention}: opted in · ⚠️ I am missing View Channel" in status and "and 10 more" in status


async def test_an_unwritable_alert_channel_shows_a_warning(guild_fixture):
    await guild_fixture.run_admin_command("settings", alert_channel=guild_fixture.general)
    assert "Embed Links" not in get_reply_text(await guild_fixture.run_admin_command("status"))
    guild_fixture.set_overwrite(guild_fixture.general, guild_fixture.backend.bot_user, embed_links=False)
    assert "Embed Links" in get_reply_text(await guild_fixture.run_admin_command("status"))


async def test_the_totals_exclude_channels_that_the_admin_cannot_read(guild_fixture):
    alerts = guild_fixture.create_private_channel("alerts")
    await guild_fixture.opt_in_channels(guild_fixture.general, guild_fixture.secret)
    await guild_fixture.run_admin_command("settings", alert_channel=alerts)
    guild_fixture.backend.add_member_role(guild_fixture.guild.id, guild_fixture.spammer.id, guild_fixture.staff_role.id)
    restricted_admin = guild_fixture.add_member(
        "outsider", guild_fixture.guild.create_role("a", permissions=discord.Permissions(manage_guild=True))
    )

    async def get_statuses():
        admins = (restricted_admin, guild_fixture.admin)
        return [get_reply_text(await admin.slash(guild_fixture.general, "whosaid-admin status")) for admin in admins]

    before = await get_statuses()
    await guild_fixture.mod.react(await guild_fixture.spammer.send(guild_fixture.secret, UNSEEN_SPAM_TEXT), "🚫")
    unlearned_channel = guild_fixture.create_private_channel("imported")
    row = Message("1", "ann", "from a file", str(unlearned_channel.id), source="csv")
    await messages.ingest_messages(await get_guild_context(guild_fixture), [row], IngestionMode(is_history=True))
    after = await get_statuses()
    assert after[0] == before[0]
    assert "1 spam" in after[1] and "--channel" in after[1] and alerts.history()


async def test_the_settings_warn_of_an_alert_channel_that_everyone_can_read(guild_fixture):
    assert "⚠️" in get_reply_text(await guild_fixture.run_admin_command("settings", alert_channel=guild_fixture.general))
    assert "⚠️" not in get_reply_text(
        await guild_fixture.run_admin_command("settings", alert_channel=guild_fixture.secret)
    )
