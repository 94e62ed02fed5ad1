"""The CPU time of a spam check beside scikit-learn's LinearSVC pipeline, and its worst cases.

python -m benchmarks.spam_speed DATA
"""

import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks.spam_sets import create_parser, read_examples, read_texts
from whosaid_classifier.spam import Example, SpamModel

type Predictor = Callable[[list[str]], object]

CHAT_SETS = ("ja-pairs", "ja-group", "en-gitter", "ko-reviews")
BATCH_SIZE = 5000
SINGLE_TEXT_COUNT = 200
ROUND_COUNT = 5
MAX_TEXT_LENGTH = 6000
REPEATED_PIECES = {
    "㌖ lines": "㌖\n",
    "combining marks": "\u0301\u0323",
    "marked letters": "a\u0301\u0323\u0336",
    "brackets": "[a](http://",
    "angle brackets": "<h\n",
    "dots": "a.",
    "Cyrillic in Latin": "frее nіtrо ",
    "keywords": "free dm me 無料 ",
}


def measure_seconds(predict: Predictor, batches: Sequence[list[str]]) -> float:
    """Return the CPU time of one call of `predict` for each batch."""
    start = time.process_time()
    for batch in batches:
        predict(batch)
    return time.process_time() - start


def compare_with_peer(data_directory: Path, model: SpamModel, examples: Sequence[Example]) -> None:
    """Time both in alternating rounds, so that a change in the machine's load affects both."""
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(1, 5), sublinear_tf=True)
    peer = make_pipeline(vectorizer, LinearSVC(class_weight="balanced", random_state=0))
    peer.fit([example.text for example in examples], [example.spam for example in examples])
    for name in CHAT_SETS:
        texts = read_texts(data_directory / f"authors/{name}.train.jsonl", max_count=BATCH_SIZE)
        for title, batches in {"batch": [texts], "single": [[text] for text in texts[:SINGLE_TEXT_COUNT]]}.items():
            rounds = [
                [measure_seconds(predict, batches) for predict in (model.predict_many, peer.predict)]
                for _ in range(ROUND_COUNT)
            ]
            own, other = (1e6 * median(times) / sum(map(len, batches)) for times in zip(*rounds, strict=True))
            print(f"{name}, {title}: {own:.0f} µs a text, peer {other:.0f} µs, {other / own:.1f}x")


def time_worst_cases(data_directory: Path, model: SpamModel) -> None:
    """Time the longest texts, and texts ten times as long."""
    measure = partial(measure_seconds, model.predict_many)
    texts = {name: piece * 10 * MAX_TEXT_LENGTH for name, piece in REPEATED_PIECES.items()}
    texts["links"] = " ".join(f"site{number}.com" for number in range(MAX_TEXT_LENGTH))
    texts["Japanese chat"] = " ".join(read_texts(data_directory / "authors/ja-pairs.train.jsonl"))
    for name, text in texts.items():
        usual, tenfold = (1000 * measure([[text[: factor * MAX_TEXT_LENGTH]]] * 3) / 3 for factor in (1, 10))
        print(f"{MAX_TEXT_LENGTH:,} characters of {name}: {usual:.1f} ms; ten times as many: {tenfold:.0f} ms")


def main() -> None:
    data_directory = create_parser(__doc__).parse_args().data_directory
    examples = read_examples(data_directory / "spam/discord-few.train.jsonl")
    model = SpamModel.train(examples)
    model.predict_one("https://warm-up.example ω")
    compare_with_peer(data_directory, model, examples)
    time_worst_cases(data_directory, model)


if __name__ == "__main__":
    main()
