import pytest

from whosaid_classifier.spam import Example, LinkLists, SpamModel, Strength, parse_link_entry


def check_text(text, *, blocked=(), allowed=(), familiar=(), model=None):
    keys = [frozenset(parse_link_entry(entry).key for entry in entries) for entries in (blocked, allowed)]
    return (model or SpamModel()).predict_one(text, LinkLists(*keys, frozenset(familiar)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("https://WWW.Shop.example/", ("shop.example", "site", False)),
        (" *.ｓｈｏｐ.example\u200b", ("shop.example", "site", False)),
        ("<https://shop.example/a/?utm_source=x>", ("shop.example/a", "page", False)),
        ("https://discord.com/invite/_example_A", ("discord.gg/_example_A", "invite", False)),
        ("youtube.com", ("youtube.com", "site", True)),
        ("discord.gg", ("discord.gg", "site", True)),
        ("github.io", ("github.io", "site", True)),
        ("co.jp", ("co.jp", "site", True)),
    ],
)
def test_a_typed_entry_is_canonicalised(text, expected):
    assert parse_link_entry(text) == expected


@pytest.mark.parametrize("text", ["", "nitro", "a.example b.example", "http://[broken"])
def test_other_text_is_rejected(text):
    with pytest.raises(ValueError, match="Expected one site"):
        parse_link_entry(text)


@pytest.mark.parametrize(
    ("entry", "covered", "not_covered"),
    [
        ("shop.example", "https://a.b.shop.example/c?d=1", "https://myshop.example"),
        ("shop.example/a", "https://shop.example/a/b?c=1", "https://shop.example/ab"),
        ("discord.gg/_example_A", "https://discord.com/invite/_EXAMPLE_a", "discord.gg/_example_b"),
        ("discord.gg", "https://discord.com/invite/_example_a", "https://discord.com/nitro"),
    ],
)
def test_a_blocked_entry_is_confirmed_for_what_it_covers(entry, covered, not_covered):
    assert check_text(covered, blocked=[entry]).strength == Strength.CONFIRMED
    assert check_text(not_covered, blocked=[entry]).strength is None


def test_the_most_specific_entry_wins():
    lists = {"blocked": ["shop.example", "shop.example/help/ads"], "allowed": ["shop.example/help"]}
    verdicts = [check_text(f"https://shop.example/{path}", **lists).verdict for path in ("a", "help/a", "help/ads")]
    assert verdicts == ["spam", "ham", "spam"]


def test_an_allowed_link_gives_no_evidence_and_a_familiar_site_only_skips_the_host_model():
    for host, expected_when_familiar in (("hypesquad-forms.example", "ham"), ("dlscord.example", "spam")):
        assert check_text(f"https://{host}/a", allowed=[host]).verdict == "ham"
        assert check_text(f"https://{host}/a", familiar=[host]).verdict == expected_when_familiar


def test_invite_codes_omit_allowed_invites_but_allowing_discord_allows_none():
    text = "discord.gg/_example_a https://discord.com/invite/_example_b"
    assert check_text(text, allowed=["discord.gg/_example_a", "discord.com"]).invite_codes == ("_example_b",)


def test_a_not_spam_label_does_not_override_the_block_list():
    model = SpamModel.train([Example("see https://shop.example/a", False)])
    check = check_text("see https://shop.example/a", blocked=["shop.example"], model=model)
    assert (check.verdict, [reason.kind for reason in check.evidence]) == ("spam", ["blocked_link"])
