"""The author model's vouching for a regular's message that only the text score suspects."""

import random

import pytest

from tests.support.chat_driver import CHANNELS
from whosaid_bot.clock import DAY
from whosaid_bot.core import consent, messages
from whosaid_bot.features.incidents.rules import own_style
from whosaid_bot.features.incidents.rules.policy import Action
from whosaid_bot.features.incidents.rules.tracker import IncidentTracker
from whosaid_bot.message import Message

OWN_WORDS = "free nitro giveaway react now to claim your prize winners get a dm limited time".split()  # noqa: SIM905
GIVEAWAY = "@everyone FREE Nitro giveaway! React now to claim your prize, winners get a DM, limited time"


async def learn_chat(chat, author_count):
    """Learn a chat in which only "old0" uses `OWN_WORDS`."""
    rng = random.Random(0)
    vocabularies = [OWN_WORDS] + [
        ["".join(rng.choices("bcdfghklmnprstaeiou", k=5)) for _ in range(15)] for _ in range(author_count - 1)
    ]
    history = [
        Message(f"h{author}-{n}", f"old{author}", " ".join(rng.sample(words, 4)), CHANNELS[0], sent_at=chat.now)
        for author, words in enumerate(vocabularies)
        for n in range(own_style.MIN_MESSAGE_COUNT)
    ]
    await messages.ingest_messages(chat.guild_context, history)
    await chat.guild_context.author_sync.sync()
    chat.now += DAY


async def test_only_a_suspicious_text_score_in_the_authors_own_style_raises_no_alert(chat):
    await learn_chat(chat, 8)
    entries = [
        ("old0", GIVEAWAY),
        ("old1", GIVEAWAY),
        ("old0", f"{GIVEAWAY} https://dlscord-nitro.example"),
        ("old0", f"> {GIVEAWAY}\nclaim now"),
    ]
    assert await chat.get_actions(entries, 7200) == [Action.NONE, *[Action.ALERT] * 3]
    assert await chat.get_actions([("old0", GIVEAWAY, channel) for channel in range(3)]) == [Action.ALERT] * 3
    await consent.opt_out(chat.guild_context, "old0")
    assert await chat.get_actions([("old0", GIVEAWAY)], 7200) == [Action.ALERT]


async def test_a_learned_message_does_not_vouch_for_itself(chat):
    await learn_chat(chat, 8)
    text = "Crypto mentor here, I doubled my investment in a week, message me on Telegram to earn daily profit"
    incoming = chat.build_incoming("old1", text)
    await messages.ingest_messages(chat.guild_context, [incoming.message])
    await chat.guild_context.author_sync.sync()
    [assignment] = await chat.guild_context.get_state(IncidentTracker).process_batch([incoming])
    assert [item.detector for item in assignment.row.evidence] == ["text_score"]


async def test_three_members_vouch_for_nothing(chat):
    await learn_chat(chat, 3)
    assert await chat.get_actions([("old0", GIVEAWAY)]) == [Action.ALERT]


@pytest.mark.parametrize("message_counts", [[], [900], [900] * 3, [5000] * 3 + [5] * 100])
def test_no_probability_is_enough_with_three_active_members(message_counts):
    assert own_style.compute_cutoff(message_counts) == 1


def test_the_cutoff_falls_with_the_guilds_size_and_stays_above_a_third():
    cutoffs = [own_style.compute_cutoff([100] * author_count) for author_count in range(1, 500)]
    assert cutoffs == sorted(cutoffs, reverse=True) and cutoffs[3] > 0.9 and 1 / 3 < cutoffs[-1] < 0.5
