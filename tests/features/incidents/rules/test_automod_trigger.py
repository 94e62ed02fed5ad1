import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whosaid_bot.features.incidents.rules.automod_trigger import build_trigger
from whosaid_bot.features.incidents.rules.link_lists import suggest_keys
from whosaid_bot.storage.link_lists import ListedLink
from whosaid_classifier.spam import LinkLists, parse_message

HOSTS = st.lists(st.sampled_from(["a", "ba", "ab", "a-b", "example"]), min_size=1, max_size=3).map(
    lambda labels: ".".join([*labels, "example"])
)
KEYS = st.builds(str.__add__, HOSTS, st.sampled_from(["", "", "/p", "/p/q", "/pq", "/p-q"]))


def build_entries(blocked, allowed=()):
    return [ListedLink(key, key not in allowed, "", 0) for key in [*blocked, *allowed]]


def is_matched(trigger, text):
    """Apply `trigger`, in which every site's and page's keyword has a wildcard at both ends."""
    return any(keyword[1:-1] in text for keyword in trigger.keywords) or any(
        re.search(pattern, text) for pattern in trigger.patterns
    )


@settings(max_examples=200)
@given(st.sets(KEYS, max_size=6), st.sets(KEYS, max_size=2), KEYS, st.sampled_from(["", "/", " ok", "?a=1"]))
def test_the_trigger_matches_only_blocked_links_and_all_of_them_if_none_is_skipped(blocked, allowed, page, ending):
    trigger, text = build_trigger(build_entries(blocked - allowed, allowed)), f"see https://{page}{ending}"
    [link] = parse_message(text).links
    is_blocked = LinkLists(frozenset(blocked - allowed), frozenset(allowed)).get_status(link) == "blocked"
    assert is_matched(trigger, text) == is_blocked or (is_blocked and trigger.skipped_count)


def test_full_lists_stay_within_discords_limits():
    keys = [key for index in range(660) for key in (f"s{index}.example", f"a.example/{index}", f"discord.gg/_{index}_")]
    trigger = build_trigger(build_entries(["x" * 60 + ".example", "a.example/*", *keys]))
    assert (len(trigger.keywords), len(trigger.patterns), len(trigger.allowed_keywords)) == (1000, 10, 100)
    assert max(map(len, trigger.keywords + trigger.allowed_keywords)) <= 60 and max(map(len, trigger.patterns)) <= 260
    assert trigger.skipped_count == len(keys) + 2 - 100 - 350


@pytest.mark.parametrize(
    ("text", "expected_keys"),
    [
        ("https://a.b.lure.example/x https://lure.example/y", ["lure.example"]),
        ("https://youtube.com https://discord.com/nitro https://bit.ly/_example", ["bit.ly/_example"]),
        ("discord.com/invite/_example", ["discord.gg/_example"]),
    ],
)
def test_an_incident_suggests_no_shared_host(text, expected_keys):
    assert suggest_keys([text]) == expected_keys
