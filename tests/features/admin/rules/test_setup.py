import random
from dataclasses import replace

import pytest

from whosaid_bot.core import consent
from whosaid_bot.errors import StorageError
from whosaid_bot.features.admin.rules import channels, setup
from whosaid_bot.features.admin.rules.setup import SetupChoices, SetupPlan, build_plan
from whosaid_bot.storage.config import Config

CHANNEL_IDS = "123456"


class FakeNoticeSender:
    """Records each notice, and returns None, meaning failure, for the channels in `failing_ids`."""

    def __init__(self, failing_ids=()):
        self.sent_notices, self.failing_ids = [], failing_ids

    async def __call__(self, channel, notice_type):
        if channel in self.failing_ids:
            return None
        self.sent_notices.append((channel, notice_type))
        return 1000


async def test_any_sequence_of_choices_is_applied_with_a_notice_for_each_added_channel(guild_registry):
    guild_context, rng = await guild_registry.open("1"), random.Random(14)
    for _ in range(40):
        config_before = guild_context.config
        learned, watched = (tuple(rng.sample(CHANNEL_IDS, rng.randrange(5))) for _ in range(2))
        choices = SetupChoices(learned, watched, rng.choice([0, 7]), "ja", config_before.join_first)
        plan, notice_sender = (
            build_plan(config_before, SetupChoices.from_config(config_before), choices, has_messages=True),
            FakeNoticeSender(),
        )
        await setup.apply_plan(guild_context, plan, notice_sender)
        config_after = guild_context.config
        assert set(config_after.channels) == set(learned) and config_after.alert_channel == choices.alert_channel
        assert set(SetupChoices.from_config(config_after).watched) == set(watched) - set(learned)
        assert all(map(config_after.is_watched, watched))
        assert plan.erases_data == bool(config_before.channels.keys() - set(learned))
        expected_notices = [(channel, "learning") for channel in set(learned) - config_before.channels.keys()]
        expected_notices += [
            (channel, "watching")
            for channel in set(SetupChoices.from_config(config_after).watched)
            - set(SetupChoices.from_config(config_before).watched)
        ]
        assert sorted(notice_sender.sent_notices) == sorted(expected_notices)


async def test_a_channel_that_moves_from_the_watched_to_the_learned_is_still_watched(guild_registry):
    guild_context = await guild_registry.open("1")
    for choices in (
        SetupChoices(watched=("1",)),
        SetupChoices(),
        SetupChoices(watched=("1",)),
        SetupChoices(learned=("1",)),
    ):
        plan = build_plan(
            guild_context.config, SetupChoices.from_config(guild_context.config), choices, has_messages=False
        )
        await setup.apply_plan(guild_context, plan, FakeNoticeSender())
    assert guild_context.config.is_watched("1")


async def test_a_channel_that_was_once_only_watched_is_watched_when_it_is_learned_later(guild_registry):
    guild_context = await guild_registry.open("1")
    for choices in (SetupChoices(watched=("1",)), SetupChoices(), SetupChoices(learned=("1",))):
        plan = build_plan(
            guild_context.config, SetupChoices.from_config(guild_context.config), choices, has_messages=False
        )
        await setup.apply_plan(guild_context, plan, FakeNoticeSender())
    assert guild_context.config.is_watched("1")


def test_another_admins_concurrent_change_is_not_reverted():
    initial_choices = SetupChoices(learned=("1", "2"), alert_channel=7)
    current_config = Config(channels={"1": 0, "3": 0}, alert_channel=8, join_first=True)
    choices = replace(initial_choices, learned=("1", "2", "4"))
    assert build_plan(current_config, initial_choices, choices, has_messages=True) == SetupPlan(learn=("4",))


@pytest.mark.parametrize("has_messages", [False, True])
def test_requiring_members_to_join_erases_only_where_there_are_messages(has_messages):
    assert (
        build_plan(Config(), SetupChoices(), SetupChoices(join_first=True), has_messages=has_messages).erases_data
        == has_messages
    )


async def test_a_channel_without_its_notice_is_not_learned_watched_or_backfilled(guild_registry):
    guild_context = await guild_registry.open("1")
    plan = SetupPlan(learn=("1", "2"), watch=("3",), backfill=("1", "2"))
    result = await setup.apply_plan(guild_context, plan, FakeNoticeSender(failing_ids="23"))
    assert result.applied_plan == SetupPlan(learn=("1",), backfill=("1",)) and result.not_started_ids == ("2", "3")
    assert (guild_context.config.channels, guild_context.config.watch) == ({"1": 1000}, {})


async def test_the_notices_are_renewed_even_if_the_erasing_fails(guild_registry, monkeypatch):
    async def raise_storage_error(guild_context):
        await guild_context.update_config(join_first=True)
        raise StorageError("locked", "Another program is reading.")

    guild_context, notice_sender = await guild_registry.open("1"), FakeNoticeSender()
    await channels.opt_in_channels(guild_context, ["1"], FakeNoticeSender())
    monkeypatch.setattr(consent, "enable_join_first", raise_storage_error)
    with pytest.raises(StorageError):
        await channels.set_consent_mode(guild_context, notice_sender, join_first=True)
    assert notice_sender.sent_notices == [("1", "learning")]
