"""How often each grade of a guess occurs, and how often its first candidate is the author.

python -m benchmarks.guess_grades DATA

Trains on each set's training file and guesses a seeded sample of its test file, one message at a time.
"""

import argparse
import random
from collections import Counter
from pathlib import Path
from typing import get_args

from benchmarks.author_sets import find_training_files, read_posts
from whosaid_bot.features.guess.rules.summary import Grade, get_grade
from whosaid_classifier.authors import train

SAMPLE_SIZE = 3000
GRADES = get_args(Grade)


def measure_grades(training_path: Path, test_path: Path) -> list[str]:
    """Return one table cell per grade: its accuracy, then its share of the guesses that name a member."""
    model = train(read_posts(training_path))
    messages = read_posts(test_path)
    guess_counts: Counter[Grade] = Counter()
    correct_counts: Counter[Grade] = Counter()
    sample = random.Random(0).sample(messages, min(SAMPLE_SIZE, len(messages)))
    for message, guess in zip(sample, model.predict_many(message.text for message in sample), strict=True):
        if guess.ranking:
            grade = get_grade(guess)
            guess_counts[grade] += 1
            correct_counts[grade] += guess.ranking[0].author == message.author
    return [
        f"{correct_counts[grade] / count:.0%} ({count / guess_counts.total():.0%})"
        if (count := guess_counts[grade])
        else "-"
        for grade in GRADES
    ]


def main() -> None:
    """Print a Markdown table with one row per set."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    training_paths = find_training_files(parser.parse_args().data)
    print(
        "Accuracy (share of guesses)", "", f"| Set | {' | '.join(GRADES)} |", "|---" * (len(GRADES) + 1) + "|", sep="\n"
    )
    for name, training_path in training_paths.items():
        cells = measure_grades(training_path, training_path.with_name(f"{name}.test.jsonl"))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
