"""The effect of moderators' labels on the pretrained model."""

import io
import json
import random

import numpy as np
import pytest

from pretraining.samples import read_corpus
from tests.support.disguises import SEPARATIONS, make_padding
from tests.support.spam_posts import CHAT, LOOK_LIKE_SPAM, SALES, SCAMS, UNLIKE_ANY_SCAM
from whosaid_classifier.spam import Example, SpamModel, is_quote_or_warning, serialization

ADVERT = UNLIKE_ANY_SCAM[0]
ATTACHMENTS = "https://cdn.discordapp.com/attachments/1"


def make_flags(*texts):
    return [Example(text, True) for text in texts]


def make_ham_labels(*texts):
    return [Example(text, False) for text in texts]


def make_chat(texts):
    return [Example(text, False, presumed=True) for text in texts]


def get_verdicts(model, texts):
    return {check.verdict for check in model.predict_many(texts)}


def get_outcome(model, text):
    check = model.predict_one(text)
    return check.verdict, check.grounds


@pytest.fixture(params=["at once", "retrained"])
def build_model(request):
    """Return a maker of models. Labels must mean the same before the retrain as after it."""

    def build(labels):
        if request.param == "retrained":
            return SpamModel.train(make_chat(CHAT) + labels)
        model = SpamModel()
        model.relabel(learned=labels)
        return model

    return build


@pytest.mark.parametrize("text", UNLIKE_ANY_SCAM)
def test_the_first_flag_decides_its_text_and_near_copies(build_model, text):
    assert SpamModel().predict_one(text).verdict != "spam"
    model = build_model([Example(text, True, labelled_at=77)])
    copies = [text, f"{text} x7k2", *(separate(text, random.Random(0)) for separate in SEPARATIONS.values())]
    assert {get_outcome(model, copy) for copy in copies} == {("spam", "flagged_text")}
    reason = model.predict_one(text).evidence[0]
    assert (reason.kind, reason.text, reason.labelled_at) == ("labelled", "", 77)
    assert get_verdicts(model, CHAT) == {"ham"}


@pytest.mark.parametrize("text", UNLIKE_ANY_SCAM)
def test_flagged_text_in_padding_is_a_copy(build_model, text):
    model = build_model(make_flags(text))
    assert get_outcome(model, make_padding(CHAT)(text, random.Random(0))) == ("spam", "flagged_text")


@pytest.mark.parametrize(
    "template",
    [
        *("> {}\nthis is a scam", "> {}\n詐欺っぽい", "{} ← これ詐欺です", "이거 사기임 {}", "Beware of scammers! {}"),
        *("I got this DM, is it real?\n> {}", "「{}」ってDM来たんだけどこれ本物？", '"{}" 이런 DM 왔는데 진짜인가요?'),
        *("{} Do not click any other links", "he said {}", "Never {}"),
    ],
)
def test_a_warning_or_question_keeps_the_evidence_and_is_recognised_for_the_policy(build_model, template):
    texts = [*SCAMS, ADVERT]
    model = build_model(make_flags(*texts))
    assert {get_outcome(model, template.format(text)) for text in texts} == {("spam", "flagged_text")}
    assert all(is_quote_or_warning(template.format(text)) and not is_quote_or_warning(text) for text in texts)


def test_a_long_text_with_the_flagged_words_far_apart_is_no_copy(build_model):
    pieces = [ADVERT[start : start + 14] for start in range(0, len(ADVERT), 8)]
    model = build_model(make_flags(ADVERT))
    assert model.predict_one(" ".join(pieces)).grounds == "flagged_text"
    scattered = model.predict_one(f" {' '.join(CHAT[:5])} ".join(pieces))
    assert "labelled" not in {evidence.reason.kind for evidence in scattered.detections}


def test_a_not_spam_label_clears_one_text_and_never_the_imitation_site(build_model):
    scam = "Steam is giving away $50, take it at https://steamcomrnunity-gift.example/{}"
    model = build_model(make_ham_labels(scam.format("a")))
    assert get_outcome(model, scam.format("a")) == ("ham", "cleared")
    for text in (scam.format("b"), f"{scam.format('a')} x7k2", "https://steamcomrnunity-gift.example/a"):
        assert model.predict_one(text).evidence[0].kind == "imitation"


def test_the_newest_label_rules_however_sure_the_pretrained_model_was(build_model):
    model = build_model(make_flags(SCAMS[1]) + make_ham_labels(SCAMS[1], ADVERT) + make_flags(ADVERT.upper()))
    assert get_outcome(model, SCAMS[1]) == get_outcome(model, SCAMS[1].upper()) == ("ham", "cleared")
    assert get_outcome(model, ADVERT) == ("spam", "flagged_text")


def test_a_cleared_notice_does_not_clear_its_copy_with_another_link_or_a_scam_added(build_model):
    notice = "@everyone our anniversary giveaway is here, free Nitro for three members, claim your ticket at {}"
    model = build_model(make_ham_labels(notice.format("https://our-club.example/draw")))
    assert model.predict_one(notice.format("https://our-club.example/draw/")).grounds == "cleared"
    assert model.predict_one(notice.format("https://dlscord.example/draw")).verdict == "spam"
    assert model.predict_one(f"{notice.format('https://our-club.example/draw')} {SCAMS[1]}").grounds != "cleared"


def test_a_trading_guild_stops_hearing_about_sales_and_still_hears_of_scams():
    assert get_verdicts(SpamModel(), SALES[5:]) == {"spam"}
    model = SpamModel.train(make_ham_labels(*SALES[:5]))
    assert "spam" not in get_verdicts(model, SALES[5:])
    assert get_verdicts(model, [SCAMS[0], *SCAMS[2:]]) == {"spam"}


def test_flags_teach_a_kind_that_the_pretrained_model_does_not_know():
    model = SpamModel.train(
        make_chat(CHAT)
        + make_flags(
            ADVERT, "racing pigeons for everybody, visit the loft", "the best pigeon loft in town has racing birds"
        )
    )
    check = model.predict_one("come and see racing pigeons at a famous loft")
    assert check.verdict == "spam"
    assert "learned" in {reason.kind for reason in check.evidence}


def test_english_flags_on_a_japanese_guild_leave_other_ordinary_messages_alone():
    prizes = ["nitro", "skins", "crypto", "gems", "robux"]
    adverts = [f"@everyone get {prize} here now https://{prize}.example/go" for prize in prizes]
    pleas = [f"hey can you look at my new {prize} thing and tell me what you think" for prize in prizes]
    model = SpamModel.train(
        make_chat(text for text in CHAT if not text.isascii()) + make_flags(*adverts, *pleas, *SALES)
    )
    assert "spam" not in get_verdicts(model, CHAT + LOOK_LIKE_SPAM)


@pytest.mark.parametrize(
    "greeting",
    [
        "hello",
        "Good morning everyone!",
        "hi, I'm new here",
        "heyyy",
        "ok",
        "はじめまして、よろしくお願いします",
        "안녕하세요 여러분",
    ],
)
def test_flagging_a_greeting_teaches_nothing(build_model, greeting):
    model = build_model(make_flags(greeting))
    assert get_outcome(model, greeting) == ("unsure", "none")
    assert model.predict_one(f"{greeting} lol") == SpamModel().predict_one(f"{greeting} lol")


@pytest.mark.parametrize("text", ["buy gold", "hi, free nitro", "副業しませんか", "고수익 부업 문의"])
def test_a_flag_on_short_spam_takes_effect(build_model, text):
    assert build_model(make_flags(text)).predict_one(text).verdict == "spam"


def test_a_flag_on_a_phrase_that_the_chat_uses_too_is_about_its_author():
    flag = make_flags("I think that boss is hard!")
    assert SpamModel.train(flag).predict_one(flag[0].text).verdict == "spam"
    assert SpamModel.train(make_chat(CHAT) + flag).predict_one(flag[0].text).verdict == "unsure"


@pytest.mark.parametrize("label", [make_flags, make_ham_labels])
def test_a_stock_file_name_is_no_evidence_either_way(build_model, label):
    model = build_model(label("image.png"))
    assert get_outcome(model, "image.png") == ("empty", "none")
    assert model.predict_one(f"{SCAMS[1]}\nimage.png") == SpamModel().predict_one(SCAMS[1])


@pytest.mark.parametrize(
    ("flagged", "same", "other"),
    [
        ("discord.gg/_example_a", "https://discord.com/invite/_example_a", "discord.gg/_example_b"),
        ("https://youtu.be/_example_a", "https://youtube.com/watch?v=_example_a", "https://youtu.be/_example_b"),
        ("discord.gg/_example_a", "https://%64iscord%2egg/%5FEXAMPLE_%61", "discord.gg/_example_b"),
        ("https://kazerun.example/a1", "https://kazerun.example/a1?ref=77&n=3", "https://kazerun.example/a2"),
        ("https://forum.example/view?t=1", "https://forum.example/view?x=2&t=1", "https://forum.example/view?t=2"),
        (f"{ATTACHMENTS}/2/a.png?ex=1&hm=ab", f"{ATTACHMENTS}/2/a.png?ex=2&hm=cd", f"{ATTACHMENTS}/3/a.png"),
        ("https://videos.example/1", "http://www.videos.example/1/", "https://videos.example/2"),
        ("https://dlscord.example/1", "https://go.dlscord.example/2", "https://discord.com/1"),
    ],
)
@pytest.mark.parametrize("message", ["{}", "everybody must watch this right away {}"])
def test_a_flag_covers_its_link_and_not_the_site(build_model, message, flagged, same, other):
    model = build_model(make_flags(message.format(flagged)))
    assert get_outcome(model, f"今日のおすすめはこれだよ {same}") == ("spam", "flagged_link")
    assert "spam" not in get_verdicts(model, [other, f"今日のおすすめはこれだよ {other}"])


def test_the_reason_names_a_flagged_invite(build_model):
    [reason] = (
        build_model(make_flags("discord.gg/_example_a")).predict_one("discord.com/invite/_example_a").evidence[:1]
    )
    assert (reason.kind, reason.text) == ("flagged_link", "discord.gg/_example_a")


def test_links_that_spam_cites_to_look_real_are_not_flagged(build_model):
    cited = ["https://discord.com/nitro", "https://youtube.com", "https://github.com/example/tool"]
    model = build_model(make_flags(f"{SCAMS[0]} {cited[2]}", f"{SCAMS[1]} {cited[0]} {cited[1]}"))
    assert get_verdicts(model, [f"it is explained at {link}" for link in cited]) == {"ham"}


def test_a_flagged_link_that_the_chat_keeps_sending_is_never_deleted():
    invite = "discord.gg/_example_ours"
    model = SpamModel.train(make_chat(f"{text} {invite}" for text in CHAT[:3]) + make_flags(f"{SCAMS[1]} {invite}"))
    assert model.predict_one(f"今日は雨が降りそう {invite}").grounds in ("score", "none")


@pytest.mark.parametrize(
    "templates", [["my cat ate it {}"], ["{} はフィッシングです", "avoid {}", "{} 들어가지 마세요"]]
)
def test_warnings_or_one_unflagged_message_do_not_weaken_a_flag_on_a_link(templates):
    url = "https://mizutama-lane.example/p/9"
    model = SpamModel.train(make_chat(template.format(url) for template in templates) + make_flags(f"my page {url}"))
    assert model.predict_one(url).grounds == "flagged_link"


def test_a_site_that_the_chat_keeps_linking_to_counts_as_well_known():
    message = "sign up for the next round here https://club.example/new"
    chat = make_chat(f"{text} https://club.example/{number}" for number, text in enumerate(CHAT[:3]))
    scores = [SpamModel.train(sample + make_flags(ADVERT)).predict_one(message).score for sample in (chat, [])]
    assert scores[0] < scores[1] - 0.3


def test_unflagged_spam_counting_and_long_noise_in_the_sample_change_no_verdict():
    variants = [f"{text} {tail}" for text in [*SCAMS, ADVERT] for tail in ("aa", "bb", "cc")]
    noise = "".join(chr(0xAC00 + number * 7) for number in range(1001))
    labels = make_flags(ADVERT, *SCAMS[:2])
    assert SpamModel.train(make_chat([*variants, noise]) + labels).dump() == SpamModel.train(labels).dump()
    counting = SpamModel.train(make_chat(map(str, range(500))) + labels)
    assert get_verdicts(counting, CHAT) == {"ham"} and get_verdicts(counting, SCAMS) == {"spam"}


def test_a_label_that_is_retracted_or_replaced_leaves_no_trace():
    model = SpamModel()
    model.relabel(learned=make_flags(ADVERT))
    model.relabel(retracted=[ADVERT.upper()])
    assert model.dump() == SpamModel().dump()
    assert (
        SpamModel.train(make_ham_labels(ADVERT) + make_flags(ADVERT)).dump()
        == SpamModel.train(make_flags(ADVERT)).dump()
    )


def test_a_saved_model_answers_alike_and_holds_no_text():
    model = SpamModel.train(make_chat(CHAT) + make_flags(ADVERT, *SCAMS) + make_ham_labels(*SALES))
    saved, texts = model.dump(), [ADVERT + "!?x", "https://toto-day.example", *SCAMS, *SALES, *CHAT[:3]]
    assert SpamModel.load(saved).predict_many(texts) == model.predict_many(texts)
    assert b"pigeon" not in saved and b"dlscord" not in saved
    assert model.nbytes < 100_000


def test_damaged_data_and_other_versions_are_refused(monkeypatch):
    saved = SpamModel.train(make_flags(ADVERT)).dump()
    for damaged in (b"", b"WSSP\3\0\0\0" * 20, saved[:-30], saved[:300] + bytes([saved[300] ^ 1]) + saved[301:]):
        with pytest.raises(ValueError, match="damaged"):
            SpamModel.load(damaged)
    monkeypatch.setattr(serialization, "VERSION", serialization.VERSION + 1)
    with pytest.raises(ValueError, match="version"):
        SpamModel.load(saved)


@pytest.mark.parametrize(
    "template",
    [
        *("is {} legit?", "{} って大丈夫ですか", "someone sent me this: {}", "mods, someone is posting {} in DMs"),
        *("heads up, {} steals your login", "careful everyone, avoid {}", "{} 이거 해킹 링크임"),
        *("I clicked {} what do I do", "{} 踏んでしまった", "{} 눌렀는데 어떡하죠"),
    ],
)
def test_asking_about_a_flagged_link_keeps_the_evidence_and_is_recognised_for_the_policy(build_model, template):
    text = template.format("https://dlscord.example/n")
    assert get_outcome(build_model(make_flags(SCAMS[0])), text) == ("spam", "flagged_link")
    assert is_quote_or_warning(text)


def test_a_flag_on_a_well_known_front_page_is_about_its_author(build_model):
    model = build_model(make_flags("https://github.com"))
    assert [check.verdict for check in model.predict_many(["https://github.com", "just use github.com"])] == [
        "unsure",
        "ham",
    ]


def test_a_short_flagged_phrase_only_alerts_because_innocent_messages_contain_it(build_model):
    model = build_model(make_flags("buy cheap gold"))
    assert {get_outcome(model, text) for text in ("buy cheap gold", "never buy cheap gold")} == {("spam", "score")}


@pytest.mark.parametrize("language", ["ja", "en", "ko"])
def test_ordinary_chat_stays_below_zero_after_twenty_flags(language):
    spam = [sample.text for sample in read_corpus() if sample.is_spam and sample.source.startswith(language)]
    model = SpamModel.train(make_chat(CHAT[::2]) + make_flags(*spam[::20][:20]))
    assert max(check.score for check in model.predict_many(CHAT)) < 0


def test_flags_of_one_kind_do_not_weaken_the_pretrained_model_on_others():
    spam = [sample.text for sample in read_corpus() if sample.is_spam and sample.source.startswith("ko/")]
    flagged = SpamModel.train(
        make_flags(*(f"{text} {end}" for text in SALES for end in ("today", "all week long", "!")))
    )
    caught = [sum(check.verdict == "spam" for check in model.predict_many(spam)) for model in (SpamModel(), flagged)]
    assert caught[1] >= 0.98 * caught[0]


def test_a_first_flag_lifts_its_peculiar_words_more_than_its_everyday_ones():
    model = SpamModel.train(make_flags("I think that you should just look at this: zyxqua vorplin krudgemaw"))

    def get_score_increase(text):
        return model.predict_one(text).score - SpamModel().predict_one(text).score

    assert 0 < get_score_increase("you should just think that I look") < get_score_increase("krudgemaw zyxqua") / 2


def test_a_model_saved_by_the_previous_release_is_refused_rather_than_misread():
    file = io.BytesIO()
    description = json.dumps({"version": [6, 1], "caution": 0, "familiar": [], "entries": []}).encode()
    np.savez(file, description=np.frombuffer(description, np.uint8), hashes=np.zeros(1, np.uint32))
    with pytest.raises(ValueError, match=r"Unsupported spam model version \[6"):
        SpamModel.load(file.getvalue())
