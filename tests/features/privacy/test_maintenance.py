"""A guild's database is erased only if this application was removed from the guild and Discord confirms it."""

import pytest

from whosaid_bot.features.privacy.cogs.maintenance import MaintenanceCog

HOUR = 3600
REMOVED_GUILD_ID = "123456789012345678"


async def mark_removed_long_ago(guild_fixture, name, application_id):
    guild_context = await guild_fixture.env.bot.get_cog(MaintenanceCog.__cog_name__).app.guild_registry.open(name)
    await guild_context.update_config(application=application_id, removed_at=1)


@pytest.mark.parametrize("is_own_application", [True, False])
async def test_another_applications_database_is_not_erased(guild_fixture, is_own_application):
    await mark_removed_long_ago(
        guild_fixture, REMOVED_GUILD_ID, guild_fixture.env.bot.application_id if is_own_application else 1
    )
    await guild_fixture.env.advance_time(HOUR)
    assert (REMOVED_GUILD_ID in guild_fixture.data_directory.list_database_names()) != is_own_application


async def test_a_guild_that_is_only_missing_from_the_cache_keeps_its_database(guild_fixture):
    await mark_removed_long_ago(guild_fixture, str(guild_fixture.guild.id), guild_fixture.env.bot.application_id)
    guild_fixture.env.bot._connection._guilds.clear()
    await guild_fixture.env.advance_time(HOUR)
    assert guild_fixture.data_directory.list_database_names() == [str(guild_fixture.guild.id)]
