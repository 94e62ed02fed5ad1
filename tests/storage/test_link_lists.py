from whosaid_bot.storage import link_lists, personal_data
from whosaid_bot.storage.erasure_rules import ErasureCause
from whosaid_bot.storage.link_lists import ListedLink


async def test_an_entry_is_exported_to_its_moderator_and_outlives_their_erasure_and_a_reset(guild_registry):
    guild_context = await guild_registry.open("1")
    async with guild_context.database.begin_write() as tx:
        await link_lists.save_entry(tx, ListedLink("lure.example", True, "7", 1))
        await link_lists.save_entry(tx, ListedLink("shop.example", False, "8", 2))
    [page] = [page async for page in personal_data.export_json_lines(guild_context.database, "7")]
    assert "lure.example" in page and "shop.example" not in page
    async with guild_context.database.begin_write() as tx:
        await guild_context.erase(tx, ErasureCause.DEPARTURE, ["7"])
        await guild_context.erase(tx, ErasureCause.RESET)
        assert await link_lists.list_entries(tx) == [("shop.example", False, "8", 2), ("lure.example", True, "", 1)]
