"""Readers for the public sets that the spam benchmarks share."""

import argparse
import json
import random
from collections.abc import Sequence
from pathlib import Path

from whosaid_classifier.spam import Example


def create_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser with the `data_directory` argument."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data_directory", type=Path, help="contains spam/, authors/, hosts/ and links.*.jsonl")
    return parser


def read_examples(path: Path) -> list[Example]:
    """Return the rows of a JSON Lines file. A row without a label is ham."""
    with path.open(encoding="utf-8") as lines:
        return [Example(row["text"], row.get("label") == "spam") for row in map(json.loads, lines)]


def read_texts(path: Path, *, is_spam: bool = False, max_count: int | None = None) -> list[str]:
    """Return the distinct texts of one class, in a fixed random order."""
    texts = sorted({example.text for example in read_examples(path) if example.spam == is_spam})
    random.Random(0).shuffle(texts)
    return texts[:max_count]


def create_chat_examples(texts: Sequence[str]) -> list[Example]:
    """Return `texts` as unlabelled chat."""
    return [Example(text, spam=False, presumed=True) for text in texts]
