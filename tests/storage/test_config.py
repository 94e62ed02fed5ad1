import json

from whosaid_bot.storage import config, meta


async def test_unknown_settings_key_is_ignored_and_preserved(guild_registry):
    guild_context = await guild_registry.open("1")
    async with guild_context.begin_config_write() as tx:
        await meta.set_value(tx, "settings", json.dumps({"language": "ko", "from_a_later_release": [1, None]}))
    assert guild_context.config.language == "ko"
    await guild_context.update_config(language="ja")
    async with guild_context.database.begin_read() as tx:
        stored_settings = json.loads(await tx.fetch_value("SELECT value FROM meta WHERE key = 'settings'"))
        assert (await config.load_config(tx)).language == "ja"
    assert stored_settings["from_a_later_release"] == [1, None]
