"""The pretrained models' behaviour before any label."""

import math
import random
from importlib.resources import files
from statistics import mean

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pretraining.host_model import HostSample, fit_host_model
from pretraining.samples import Sample, read_corpus
from pretraining.text_model import fit_text_model
from tests.support.disguises import DISGUISES, SEPARATIONS, make_padding
from tests.support.spam_posts import CHAT, LOOK_LIKE_SPAM, SCAMS
from whosaid_classifier.spam import Detector, SpamModel, Strength, parse_message
from whosaid_classifier.spam.features import build_matrix
from whosaid_classifier.spam.host_model import HostModel
from whosaid_classifier.spam.links import parse_link
from whosaid_classifier.spam.pretrained import PretrainedModel

EVASIONS = DISGUISES | SEPARATIONS | {"padding": make_padding(CHAT), "padding by lines": make_padding(CHAT, "\n")}


def check_text(text):
    return SpamModel().predict_one(text)


@pytest.mark.parametrize("text", SCAMS)
def test_scams_are_caught_with_no_flags(text):
    assert check_text(text).verdict == "spam"


def test_no_surface_trait_makes_an_ordinary_message_spam():
    traits = ["{}", "@everyone {}", "{} https://unheard-of.example/a", "{} discord.gg/_example_", "<@1> {} notes.pdf"]
    messages = LOOK_LIKE_SPAM + [trait.format(text) for trait in traits for text in CHAT]
    assert [text for text in messages if check_text(text).verdict == "spam"] == []
    assert {check_text(text).verdict for text in [*CHAT, "\n".join(CHAT)]} == {"ham"}


@pytest.mark.parametrize("hide", EVASIONS.values(), ids=EVASIONS)
def test_no_disguise_or_padding_hides_a_scam(hide):
    hidden = [hide(text, random.Random(0)) for text in SCAMS]
    assert [text for text in hidden if check_text(text).verdict != "spam"] == []


@pytest.mark.parametrize(
    "template",
    [
        *(
            "> {}\nthis is a scam",
            "> {}\nこれ詐欺なので気をつけて",
            "이런 사기 조심하세요\n>>> {}",
            "do not click this!! {}",
        ),
        *("{} Do not click any other links", "{} ||this is a scam||", "> {}\nis this real?", "「{}」ってスパムだよね"),
        *("> {}", ">>> {}", "> {}\nwow it works", "> {}\nnot a scam", "```{}```", "「{}」"),
    ],
)
def test_a_warning_or_quotation_does_not_hide_a_scam(template):
    assert {check_text(template.format(text)).verdict for text in SCAMS} == {"spam"}


@pytest.mark.parametrize(
    "text",
    [
        "VALORANTコンペ @2 ゴールド帯 VCあり 参加したい人DMください",
        "need two more for ranked tonight, plat or above, DM me if you want to join",
        "오늘 밤 랭크 같이 하실 분 2명 구해요 디엠 주세요",
        "careful, there are fake nitro DMs going around again, don't log in anywhere",
        "I got a second copy of Celeste, giving it away to whoever hasn't played it",
        "The swap reverted because the token takes a fee on transfer, so the wallet receives less than the router "
        "expects. Raise the slippage or call the variant that supports it https://docs.swap.example/errors",
    ],
)
def test_looking_for_players_warnings_giveaways_and_technical_talk_are_not_spam(text):
    assert check_text(text).verdict != "spam"


def test_long_messages_score_no_higher_for_being_long():
    rng, model = random.Random(0), SpamModel()
    ham = [sample.text for sample in read_corpus() if not sample.is_spam and "/" not in sample.text]
    mean_scores = [
        mean(check.score for check in model.predict_many(" ".join(rng.sample(ham, count)) for _ in range(30)))
        for count in (1, 10, 60)
    ]
    assert mean_scores == sorted(mean_scores, reverse=True)


@pytest.mark.parametrize("template", ["https://{}/", "i found this yesterday https://{}/ what do you think?"])
def test_the_host_model_alone_is_only_suspicious_and_an_imitation_is_strong(template):
    hosts = ["hypesquad-forms.example", "dlscord-gift.example", "bakery-hanako.example"]
    checks = SpamModel().predict_many(map(template.format, hosts))
    assert [
        [(each.detector, each.strength, each.reason.kind) for each in check.detections[:1]] for check in checks
    ] == [
        [(Detector.LINK, Strength.SUSPICIOUS, "suspicious_host")],
        [(Detector.LINK, Strength.STRONG, "imitation")],
        [],
    ]


def test_a_bare_link_to_an_unknown_site_is_unsure_and_says_why():
    check = check_text("https://bakery-hanako.example/menu")
    assert (check.verdict, check.evidence[0].kind) == ("unsure", "unknown_site")
    assert check_text("https://github.com/example/tool").verdict == "ham"


@pytest.mark.parametrize(
    ("text", "kind", "named"),
    [
        (SCAMS[0], "imitation", "discord.com"),
        ("free gift [steamcommunity.com/gift](https://evil.example)", "masked_link", "evil.example"),
        ("hot girls and free nudes, join discord.gg/_example_a", "invite", "discord.gg/_example_a"),
        (SCAMS[1], "word", "Message me on Telegram to get started"),
        (SCAMS[2], "word", "興味ある方はLINE追加してください"),
        (SCAMS[1].replace("phone", "ph\u200bone"), "disguise", ""),
    ],
)
def test_reasons_name_what_weighs(text, kind, named):
    assert (kind, named) in {(reason.kind, reason.text) for reason in check_text(text).evidence}


def test_ordinary_chat_gets_no_reasons_and_padding_is_not_blamed():
    assert check_text(CHAT[0]).evidence == ()
    padded = check_text("\n".join([*CHAT[:5], f"{SCAMS[2]}。", *CHAT[5:10]]))
    assert padded.evidence and all(reason.text in SCAMS[2] for reason in padded.evidence)


@pytest.mark.parametrize("text", ["", " \n", "\u200b\u3164\u2800", "\x00", "\ud800", "image.png", "IMG_0042.JPG"])
def test_nothing_to_see_is_empty(text):
    assert check_text(text).verdict == "empty"


@pytest.mark.parametrize(
    "piece", ["a.", "[", "[a](http://", "*", "\u0301", "а", "あ ", "a\u200b", "<@1", "www.", "ﷺ", "㌖\n"]
)
def test_a_long_run_of_anything_gets_an_answer_without_growing(piece):
    text = (piece * 6000)[:6000]
    assert math.isfinite(check_text(text).score)
    assert len(parse_message(text).text) <= len(text)


@settings(max_examples=200)
@given(
    st.lists(st.text(st.characters()) | st.sampled_from([*SCAMS, "<@1>", "\n", "ß", "http://", ".", "> "])).map("".join)
)
@example("ß İ https://gift.example/claim giveaway")
@example("https://xn--a.example \ue002 ＜＠１＞")
def test_any_text_gets_a_consistent_answer(text):
    answer = check_text(text)
    assert math.isfinite(answer.score)
    assert answer.verdict != ("ham" if answer.score > 0 else "spam")
    assert (answer.verdict == "spam") == (answer.grounds != "none")


def test_the_spelling_of_a_link_is_not_a_text_feature():
    def get_columns(text):
        return build_matrix([parse_message(text)]).columns.tolist()

    assert get_columns("see https://abc.example/x") == get_columns("see https://qwz.net/y")
    assert get_columns("see discord.gg/_example_x") == get_columns("see discord.gg/Zq81")
    assert not [sample for sample in read_corpus() if sample.is_spam and "example" in parse_message(sample.text).text]


def test_the_packaged_weights_match_the_current_features_and_are_small():
    corpus = read_corpus()[::10]
    checks = SpamModel().predict_many(sample.text for sample in corpus)
    correct_count = sum(
        (check.text_score > 0.5) == sample.is_spam for check, sample in zip(checks, corpus, strict=True)
    )
    assert correct_count / len(corpus) > 0.97
    package = files("whosaid_classifier.spam")
    assert sum(len((package / name).read_bytes()) for name in ("text_model.npz", "host_model.npz")) < 5_000_000


def test_a_refitted_text_model_survives_saving(tmp_path):
    fitted = fit_text_model([Sample(text, text in SCAMS, "test/messages") for text in (SCAMS + CHAT) * 2])
    fitted.save(tmp_path / "model.npz")
    with (tmp_path / "model.npz").open("rb") as file:
        checks = SpamModel(PretrainedModel.load(file)).predict_many([SCAMS[1], CHAT[0]])
    assert checks == SpamModel(fitted).predict_many([SCAMS[1], CHAT[0]])
    assert [check.verdict for check in checks] == ["spam", "ham"]


def test_a_refitted_host_model_generalises_and_survives_saving(tmp_path):
    templates = {"scam": "zap-{}-now.example", "benign": "garden{}.example", "topical": "arcade{}.example"}
    samples = [
        HostSample(parse_link(template.format(number)), source)
        for source, template in templates.items()
        for number in range(20)
    ]
    fitted, rates = fit_host_model(samples)
    fitted.save(tmp_path / "model.npz")
    with (tmp_path / "model.npz").open("rb") as file:
        scam_score, benign_score = HostModel.load(file).score(["zap-x-now.example", "garden1.example"])
    assert rates["scam"] == 1
    assert scam_score > 0 > benign_score
