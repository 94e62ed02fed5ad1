"""What the spam model catches, and what it wrongly suspects.

python -m benchmarks.spam_accuracy DATA folds|hosts|evasions|false-alarms

Only `folds` reads no test file, so choose constants with that one.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import mean
from unittest.mock import patch
from zlib import crc32

from benchmarks.spam_sets import create_chat_examples, create_parser, read_examples, read_texts
from pretraining.samples import Sample, read_corpus, read_public_sets
from pretraining.text_model import fit_text_model
from tests.support.disguises import DISGUISES, SEPARATIONS, make_padding
from whosaid_classifier.spam import SPAM_THRESHOLD, Example, SpamModel, Strength, text_score

FOLD_COUNT = 3
FLAG_COUNT = 20
CHAT_SETS = ("ja-group", "ja-pairs", "en-gitter", "ko-reviews")
ADDED_WORDS = ("{} Do not click any other links", "{} ||this is a scam||", "> {}\nis this real?", "{} 詐欺に注意")


def compute_spam_rate(model: SpamModel, texts: Iterable[str]) -> float:
    """Return the share of `texts` that have evidence."""
    return mean(check.verdict == "spam" for check in model.predict_many(texts))


def get_fold(sample: Sample) -> int:
    """Return the fold of `sample`. Corpus files with one name share a fold, so whole types of spam are held out."""
    return crc32((Path(sample.source).name if sample.is_invented else sample.text).encode()) % FOLD_COUNT


def cross_validate(data_directory: Path) -> None:
    """Print the held-out catch and false alarm rates at three thresholds, with no flags and with 20."""
    samples = read_corpus() + read_public_sets(data_directory)
    chat = create_chat_examples(read_texts(data_directory / "authors/ja-group.train.jsonl", max_count=1000))
    results = defaultdict(lambda: defaultdict(list))
    for fold in range(FOLD_COUNT):
        training_set = [sample for sample in samples if get_fold(sample) != fold]
        held_out = [sample for sample in samples if get_fold(sample) == fold]
        pretrained = fit_text_model(training_set)
        flags = [Example(each.text, True) for each in training_set if each.is_spam and each.source == "discord"]
        for flag_count in (0, FLAG_COUNT):
            model = SpamModel.train(chat + flags[:flag_count], pretrained)
            for threshold in (SPAM_THRESHOLD - 0.2, SPAM_THRESHOLD, SPAM_THRESHOLD + 0.2):
                with patch.object(text_score, "SPAM_THRESHOLD", threshold):
                    checks = model.predict_many(sample.text for sample in held_out)
                for sample, check in zip(held_out, checks, strict=True):
                    title = f"{flag_count} flags, threshold {threshold:.2f}, {'spam' if sample.is_spam else 'ham'}"
                    results[title][sample.source.partition("/")[0]].append(check.verdict == "spam")
    for title, verdicts_by_source in sorted(results.items()):
        print(f"{title}:", ", ".join(f"{name} {mean(each):.2%}" for name, each in sorted(verdicts_by_source.items())))


def measure_hosts(data_directory: Path) -> None:
    """Print the share of each test list's hosts that have evidence, and of those that have strong evidence."""
    for name in ("scam", "benign", "topical"):
        hosts = (data_directory / f"hosts/{name}.test.txt").read_text("utf-8").split()
        strengths = [check.strength or 0 for check in SpamModel().predict_many(f"https://{host}/" for host in hosts)]
        suspicious_rate, strong_rate = (mean(each >= limit for each in strengths) for limit in list(Strength)[:2])
        print(f"{name} ({len(hosts):,}): {suspicious_rate:.2%}; strong {strong_rate:.2%}")


def measure_evasions(data_directory: Path) -> None:
    """Print how much of the caught Discord spam is still caught under each evasion, before and after it is flagged."""
    spam = read_texts(data_directory / "spam/discord.test.jsonl", is_spam=True)
    caught = [text for text in spam if SpamModel().predict_one(text).verdict == "spam"]
    models = SpamModel(), SpamModel.train([Example(text, True) for text in caught])
    evasions = DISGUISES | SEPARATIONS
    evasions["padding"] = make_padding(read_texts(data_directory / "authors/en-gitter.test.jsonl"))
    evasions |= {repr(template): lambda text, _, template=template: template.format(text) for template in ADDED_WORDS}
    for name, evade in evasions.items():
        rng = random.Random(0)
        texts = [evade(text, rng) for text in caught]
        print(f"{name:36}", *(f"{compute_spam_rate(model, texts):7.1%}" for model in models))


def count_false_alarms(data_directory: Path) -> None:
    """Count the ordinary test messages by their strongest evidence, on guilds with no flags and with 20."""
    spam = read_texts(data_directory / "spam/discord.train.jsonl", is_spam=True, max_count=FLAG_COUNT)
    for flags in ([], [Example(text, True) for text in spam]):
        for name in (*(f"authors/{name}" for name in CHAT_SETS), "links"):
            chat = create_chat_examples(read_texts(data_directory / f"{name}.train.jsonl", max_count=1000))
            texts = [example.text for example in read_examples(data_directory / f"{name}.test.jsonl")]
            checks = SpamModel.train(chat + flags).predict_many(texts)
            counts = Counter(check.strength.name.lower() for check in checks if check.strength)
            print(f"{len(flags)} flags, {name} ({len(texts):,}): {dict(counts) or 'none'}")


def main() -> None:
    parts = {
        "folds": cross_validate,
        "hosts": measure_hosts,
        "evasions": measure_evasions,
        "false-alarms": count_false_alarms,
    }
    parser = create_parser(__doc__)
    parser.add_argument("part", choices=parts)
    arguments = parser.parse_args()
    parts[arguments.part](arguments.data_directory)


if __name__ == "__main__":
    main()
