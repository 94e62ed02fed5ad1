import socket

import pytest

from whosaid_classifier.spam import sites
from whosaid_classifier.spam.links import parse_link
from whosaid_classifier.spam.parser import parse_message


@pytest.mark.parametrize(
    ("text", "hosts"),
    [
        ("[docs](<https://Evil.example/x>)", ["evil.example"]),
        ("[https://a.example](https://b.example)", ["a.example", "b.example"]),
        ("https://a.example<@1> https://a.example。今日", ["a.example", "a.example"]),
        ("https://good.example@evil.example:8080/", ["evil.example"]),
        ("https://evil.example\\@good.example/", ["evil.example"]),
        ("https://%65vil.example/ and http://0xC0.0.2.1/", ["evil.example", "192.0.2.1"]),
        ("見てhttps://a.example/xすごい www.b.example", ["a.example", "b.example"]),
        ("https://a.exampleを見て", ["a.example"]),
        (
            "**https://a.example** ||https://b.example/x||, <https://c.example>.",
            ["a.example", "b.example", "c.example"],
        ),
        ("ｈｔｔｐｓ：／／ａ．ｅｘａｍｐｌｅ／ｘ", ["a.example"]),
        ("done.thanks for notes.txt, v1.2 and http://[broken", []),
    ],
)
def test_links_are_known_by_the_host_that_a_browser_would_go_to(text, hosts):
    assert [link.host for link in parse_message(text).links] == hosts


@pytest.mark.parametrize(
    "spellings",
    [
        [
            *("discord.gg/_example_", "https://%64%69scord%2Egg/%5F%65xample_", "%64iscord.g%67/_ex%61mple_"),
            *("<ht\ntp\ns:/\\dis\ncord.g\ng/_example_>", "> <https:\n> //discord.gg/_exam\n> ple_>"),
            *("discord . gg / _example_", "join .gg/_example_"),
            *("https://discord。gg/_example_", "discord://-/invite/_example_", "discord:/#@discord.gg/_example_"),
            *("https://discord.com//invite\\_example_", "https://discord.com/x/../invite/_example_"),
        ],
        [
            "https://cdn.discordapp.com/attachments/1/2/a.png?ex=1&is=2&hm=ab&",
            "https://media.discordapp.net/attachments/1/2/a.png?ex=3&is=4&hm=cd&width=400",
        ],
        ["https://shop.example/a?x=1&y=2", "https://shop.example/a?y=2&ref=77&x=1"],
        ["discord.gg/AbC", "https://discord.com/invite/AbC?event=1", "https://discordapp.com/invite/AbC/"],
        ["https://youtu.be/x_1?si=9", "https://www.youtube.com/watch?v=x_1&t=4", "https://m.youtube.com/shorts/x_1"],
        ["HTTP://Gift.example/a/", "https://www.gift.example./b/../a?utm_source=x#top"],
    ],
)
def test_every_spelling_of_an_address_is_one_page(spellings):
    assert len({parse_message(text).links[-1].page for text in spellings}) == 1


@pytest.mark.parametrize(
    ("host", "site"),
    [
        ("dlscord.example", "discord.com"),
        ("discorcl.example", "discord.com"),
        ("disc0rd-app.example", "discord.com"),
        ("dіscord.example", "discord.com"),
        ("dicsord.example", "discord.com"),
        ("discord-nitro.example", "discord.com"),
        ("discord.com.login.example", "discord.com"),
        ("discord.com@evil.example", "discord.com"),
        ("stearncommunity.example", "steamcommunity.com"),
        ("steamcomunity.example", "steamcommunity.com"),
        ("amazon.co.jp.kxqd.example", "amazon.com"),
        ("support.discord.example", "discord.com"),
        ("paypay.login.example", "paypay.ne.jp"),
        ("login.paypay-verify.example", "paypay.ne.jp"),
    ],
)
def test_an_imitation_names_the_site_that_it_poses_as(host, site):
    assert parse_message(f"see https://{host}/a").links[0].imitated_site == site


@pytest.mark.parametrize(
    "host",
    [
        *("discord.com", "cdn.discordapp.com", "discord.gift", "discord.js.org", "discordpy.readthedocs.io"),
        *("amazon.co.jp", "google.com.au", "s3.amazonaws.com", "steamdb.info", "accounts.google.com"),
        *("switch.example", "discard.example", "pineapple-shop.example", "gamesteam.example", "goggle.example"),
        *("login.microsoftonline.com", "login.account.rakuten.com", "event.nexon.net", "google.ru"),
        *("login.paypay-bank.example", "event.coupangeats.example", "example-events.s3.amazonaws.com"),
    ],
)
def test_real_sites_and_real_words_imitate_nothing(host):
    assert parse_link(host).imitated_site == ""


@pytest.mark.parametrize(
    ("text", "is_false"),
    [
        ("[https://shop.example/gift](https://evil.example)", True),
        ("[steamcommunity.com/gift](<https://bit.ly/_example_>)", True),
        ("[**steam\u200bcommunity.com**](https://evil.example)", True),
        ("[https://shop.example](https://notshop.example)", True),
        ("[https://shop.example](https://help.shop.example/a)", False),
        ("[youtube.com/watch?v=1](https://youtu.be/1)", False),
        ("[the shop](https://shop.example)", False),
        ("[bank.example/login](https://evil.example)", True),
        ("[Get it at Discord.com](https://evil.example)", True),
        ("[Socket.io](https://docs.example)", False),
        ("[Node.js/Express guide](https://blog.example)", False),
        ("[why I left hotel.example](https://blog.example)", False),
        ("[line.me/ti/_example_](https://lin.ee/_example_)", False),
    ],
)
def test_a_mask_is_false_when_it_names_another_site(text, is_false):
    assert [link.is_false_mask for link in parse_message(text).links][-1:] == [is_false]


@pytest.mark.parametrize("address", ["forum.example/view?t={}", "files.example/#F!{}", "app.example/#/drawing/{}"])
def test_pages_that_differ_only_in_a_short_parameter_or_a_route_are_two(address):
    assert parse_link(address.format(1)).page != parse_link(address.format(2)).page


def test_a_cheap_tld_makes_no_imitation_of_a_fan_site():
    hosts = ["example-discord-bot.xyz", "example-nintendo-fan.site", "example-discord.xyz"]
    assert [sites.find_imitated_site(host) for host in hosts] == ["", "", "discord.com"]


def test_the_suffix_list_is_neither_fetched_nor_cached(tmp_path, monkeypatch):
    attempts = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: attempts.append(address) or [])
    monkeypatch.setenv("TLDEXTRACT_CACHE", str(tmp_path / "cache"))
    sites._load_suffix_list.cache_clear()
    assert sites.get_registrable_domain("a.b.co.kr") == "b.co.kr"
    assert attempts == []
    assert not (tmp_path / "cache").exists()
