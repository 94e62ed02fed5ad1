"""Innocent messages that come close to grounds for deletion. All are invented and model-written."""

import pytest

from whosaid_classifier.spam import Example, SpamModel, Strength, is_quote_or_warning

DELETABLE = ("flagged_text", "flagged_link", "very_high_score")
LURE = "https://dlscord.example/n"


def train_on_flags(*texts):
    """Return the model as it is after a restart, so that what a flag records must survive serialization."""
    return SpamModel.load(SpamModel.train([Example(text, True) for text in texts]).dump())


@pytest.mark.parametrize(
    "text",
    [
        "**GIVEAWAY** I'm giving away 3 Steam gift cards ($20 each)! Winners picked in 24 hours. Good luck @everyone",
        "Selling my old RTX 3060, $180 shipped, PayPal only, DM me for pics",
        "Charity stream tonight! Donate $5 and win free prizes, join now https://charity.example/live",
        "Nitro1ヶ月分を先着2名様に無料でプレゼントします。欲しい方はDMください",
        "大会参加者募集。参加無料、優勝賞金1万円、初心者でも歓迎。応募はこちら https://taikai.example/entry",
        "당첨 축하드립니다! 문상 1만원 수령을 위해 24시간 이내에 디엠 주세요",
    ],
)
def test_a_very_high_score_deletes_only_with_a_link_that_can_harm(text):
    model = SpamModel()
    assert model.predict_one(text).grounds == "score"
    assert model.predict_one(f"{text} {LURE}").grounds == "very_high_score"


@pytest.mark.parametrize(
    "link",
    [
        "https://discord.gg/_example_",
        "https://bit.ly/_example_",
        "https://raffle-box.example/a1",
        "https://summer-event.example/entry",
        "https://mikan.example/game.zip",
        "https://mikan-example.xyz/a",
        "https://apple-farm-example.shop/a",
    ],
)
@pytest.mark.parametrize(
    "text",
    [
        "Free Steam gift card giveaway, $25 for 2 winners! Sign up here before Sunday and claim your entry",
        "@everyone 500人記念！アマギフ1000円分を抽選で3名様にプレゼント！応募はこちらから、本日23時まで",
        "@everyone 서버 1주년 이벤트! 추첨으로 5분께 문상 1만원 증정합니다. 지금 바로 신청하세요",
        "自作ゲームを無料配布中です！テストプレイしてくれる方募集、ダウンロードはこちら",
        "Please verify your account before the tournament: log in here and confirm your team today",
    ],
)
def test_a_real_giveaway_game_or_notice_is_not_deleted_for_an_everyday_link(text, link):
    assert SpamModel().predict_one(f"{text} {link}").grounds not in DELETABLE


def test_a_site_named_with_several_lures_can_harm():
    text = "@everyone 無料でNitro配布中！今すぐ受け取り https://free-gift.example/claim"
    assert SpamModel().predict_one(text).grounds == "very_high_score"


def test_a_very_high_score_with_an_ordinary_link_only_alerts():
    text = "Earn $900 a day with crypto, guaranteed profit, no experience needed! Sign up now https://mikan.example"
    assert SpamModel().predict_one(text).grounds == "score"


@pytest.mark.parametrize("mention", ["@everyone", "<@1> <@2> <@3>"])
@pytest.mark.parametrize(
    ("text", "verdict"), [("hello", "unsure"), ("おはようございます", "unsure"), ("look at my cat", "spam")]
)
def test_a_flag_on_a_mass_mention_does_not_delete_its_words_alone(mention, text, verdict):
    check = train_on_flags(f"{mention} {text}").predict_one(text)
    assert check.verdict == verdict
    assert check.grounds not in DELETABLE


@pytest.mark.parametrize(
    ("flagged", "innocent"),
    [
        (
            "hey can you help me with something real quick? check your dms",
            "hey can you help me with something real quick?",
        ),
        (
            "最近このサーバーに参加しました。よろしくお願いします。副業紹介できます",
            "最近このサーバーに参加しました。よろしくお願いします。",
        ),
        (
            "오늘 처음 들어왔습니다 앞으로 잘 부탁드립니다 부업 문의 디엠",
            "오늘 처음 들어왔습니다 앞으로 잘 부탁드립니다",
        ),
        (
            f"Maintenance is tonight at 9pm, please read the details before logging in {LURE}",
            "Maintenance is tonight at 9pm, please read the details before logging in",
        ),
        ("I am selling my account, DM me if you are interested", "I am selling my bike, DM me if you are interested"),
        ("계정 판매합니다 관심 있으신 분은 디엠 주세요", "키보드 판매합니다 관심 있으신 분은 디엠 주세요"),
        (
            "Send me your password and get free nitro for a year",
            "Never send me your password and get free nitro for a year",
        ),
        (
            "Send me your password and get free nitro for a year",
            "he said send me your password and get free nitro for a year",
        ),
        ("アカウント販売しています。興味のある方はDMください", "アカウント販売は禁止です。興味のある方はDMください"),
    ],
)
def test_a_near_copy_that_drops_the_spam_or_disowns_it_does_not_delete_a_regulars_message(flagged, innocent):
    model = train_on_flags(flagged)
    assert model.predict_one(innocent).grounds not in DELETABLE or is_quote_or_warning(innocent)
    assert model.predict_one(f"{flagged} x7k2").grounds == "flagged_text"


def test_a_reworded_scam_with_a_new_link_is_still_a_copy():
    scam = "Don't miss it, free Nitro for {} months, claim yours before midnight https://{}.example/a"
    model = train_on_flags(scam.format("three", "kxqd"))
    assert model.predict_one(scam.format("twelve", "wzpf")).grounds == "flagged_text"


@pytest.mark.parametrize("spam", ["I made $9000 with this, DM me {}", "read {} and join https://t.me/_example_"])
@pytest.mark.parametrize("page", ["https://news.example/record", "https://news.example"])
def test_a_page_that_spam_may_only_cite_alerts_until_it_is_flagged_by_itself(spam, page):
    message = f"I read that this morning {page}"
    assert train_on_flags(spam.format(page)).predict_one(message).grounds == "score"
    assert train_on_flags(page, spam.format(page)).predict_one(message).grounds == "flagged_link"


def test_a_lure_is_flagged_even_beside_another_way_in():
    model = train_on_flags("DM me or go to https://free-gift.example/a")
    assert model.predict_one("I read that this morning https://free-gift.example/a").grounds == "flagged_link"


@pytest.mark.parametrize("link", ["https://dlscord.hosting.example/a", "[discord.com/gift](https://hosting.example/a)"])
def test_a_flag_on_one_tenant_leaves_the_rest_of_its_host_alone(link):
    model = train_on_flags(f"free nitro {link}")
    assert model.predict_one("my portfolio https://mika.hosting.example").verdict == "ham"
    assert model.predict_one(link.replace("/a", "/b")).strength == Strength.STRONG


def test_a_flag_on_an_invite_without_its_code_covers_no_link():
    assert train_on_flags("free nitro https://discord.gg/").predict_one("they start with discord.gg").verdict == "ham"
