"""The three verdicts, unknown authors, and several messages by one author."""

import json
import random
from statistics import mean

import pytest

from whosaid_classifier.authors import MAX_POOLED_TEXTS, AuthorModel, Candidate, Guess, Post, train

WORDS = ["".join(random.Random(number).choices("abcdefghijklmnop", k=4)) for number in range(300)]
KNOWN_AUTHORS, UNKNOWN_AUTHORS = range(12), range(12, 32)


def generate_texts(author, count, seed):
    """Each author has favourite words, drawn from those that everyone uses."""
    favourites = random.Random(author).sample(WORDS, 30)
    rng = random.Random(f"{author} {seed}")
    return [" ".join(rng.choice(rng.choice([favourites, WORDS])) for _ in range(6)) for _ in range(count)]


def generate_history(post_count):
    return [Post(str(author), text) for author in KNOWN_AUTHORS for text in generate_texts(author, post_count, "past")]


def predict_authors(model, authors, size):
    return [
        (str(author), model.predict_pooled(generate_texts(author, size, seed)))
        for author in authors
        for seed in range(8)
    ]


@pytest.fixture(scope="module")
def fitted_model():
    return train(generate_history(200))


@pytest.mark.parametrize("size", [1, 5])
def test_authors_are_named_and_unknown_authors_seldom_are(fitted_model, size):
    is_correct = [
        guess.ranking[0].author == author
        for author, guess in predict_authors(fitted_model, KNOWN_AUTHORS, size)
        if guess.confident
    ]
    assert len(is_correct) > 10 and mean(is_correct) > 0.85
    assert mean(guess.confident for _, guess in predict_authors(fitted_model, UNKNOWN_AUTHORS, size)) <= 0.08


@pytest.mark.parametrize("post_count", [2, 20])
@pytest.mark.parametrize("size", [1, 5])
def test_a_guild_too_small_to_fit_seldom_names_an_unknown_author(post_count, size):
    assert (
        mean(
            guess.confident for _, guess in predict_authors(train(generate_history(post_count)), UNKNOWN_AUTHORS, size)
        )
        <= 0.08
    )


def test_five_messages_tell_authors_from_unknown_authors(fitted_model):
    known_verdicts, unknown_verdicts = (
        [guess.verdict for _, guess in predict_authors(fitted_model, authors, 5)]
        for authors in (KNOWN_AUTHORS, UNKNOWN_AUTHORS)
    )
    assert known_verdicts.count("confident") / len(known_verdicts) > 0.8
    assert (
        known_verdicts.count("stranger") / len(known_verdicts)
        < 0.1
        < unknown_verdicts.count("stranger") / len(unknown_verdicts)
    )


def test_an_excluded_authors_messages_are_not_attributed_to_another(fitted_model):
    assert (
        mean(
            fitted_model.predict_pooled(generate_texts(author, 5, 0), exclude=[str(author)]).confident
            for author in KNOWN_AUTHORS
        )
        < 0.2
    )


@pytest.mark.parametrize("size", [1, 2, 5, 12])
def test_the_words_agree_with_the_percentages(fitted_model, size):
    for _, guess in predict_authors(fitted_model, range(10, 14), size):
        first = guess.chances[0].probability
        assert guess.confident == (first >= 0.6)
        assert (guess.verdict == "stranger") == (guess.stranger_probability >= 0.5)
        assert sum(each.probability for each in guess.chances) + guess.stranger_probability <= 1 + 1e-9


def test_a_lead_under_the_guilds_threshold_is_shown_as_a_toss_up_with_an_unknown_author(fitted_model):
    texts, strict = generate_texts(0, 5, 0), fitted_model.snapshot()
    saved = json.loads(fitted_model.dump_weights())
    saved["confidence"]["pooled"]["bar"] = 1 - 1e-12
    strict.load_weights(json.dumps(saved))
    assert fitted_model.predict_pooled(texts).confident
    guess = strict.predict_pooled(texts)
    assert guess.verdict == "toss-up" and guess.ranking[0].probability > 0.9
    assert [(each.author, 0.5 < each.probability < 0.6) for each in guess.contenders] == [("0", True)]


@pytest.mark.parametrize(
    ("probabilities", "unknown_probability", "confident", "verdict", "contenders"),
    [
        ([0.9, 0.1], 0.1, True, "confident", "a"),
        ([0.5, 0.4, 0.1], 0.1, False, "toss-up", "ab"),
        ([0.4, 0.3, 0.3], 0.1, False, "toss-up", "abc"),
        ([0.55, 0.15, 0.1], 0.05, False, "toss-up", "ab"),
        ([0.95, 0.05], 0.4, False, "toss-up", "a"),
        ([0.95, 0.05], 0.5, False, "stranger", ""),
        ([], 0, False, "stranger", ""),
    ],
)
def test_whom_a_verdict_names(probabilities, unknown_probability, confident, verdict, contenders):
    guess = Guess(tuple(map(Candidate, "abc", probabilities, strict=False)), confident, (), unknown_probability)
    assert (guess.verdict, "".join(each.author for each in guess.contenders)) == (verdict, contenders)


def test_order_repeats_blanks_and_commands_add_nothing(fitted_model):
    first, second = generate_texts(0, 2, 0)
    assert fitted_model.predict_pooled([first, first, "", "!play x", f" {first} "]) == fitted_model.predict_one(first)
    assert fitted_model.predict_pooled([first, second]) == fitted_model.predict_pooled([second, first])
    assert fitted_model.predict_pooled([]) == Guess()


def test_too_many_texts_or_a_thresholde_string_are_rejected():
    with pytest.raises(ValueError, match=f"At most {MAX_POOLED_TEXTS}"):
        AuthorModel().predict_pooled(["hi"] * (MAX_POOLED_TEXTS + 1))
    with pytest.raises(TypeError, match="list of texts"):
        AuthorModel().predict_pooled("hi")


def test_thresholde_quotes_are_ranked_but_name_nobody(fitted_model):
    texts = generate_texts(0, 5, 0)
    own, quoted = fitted_model.predict_pooled(texts), fitted_model.predict_pooled([f"> {text}" for text in texts])
    assert (own.confident, quoted.confident) == (True, False)
    assert quoted.ranking[0].author == own.ranking[0].author
    assert quoted.chances[0].probability < 0.6
