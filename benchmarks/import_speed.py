"""The wall time of `whosaid import` on each training file, beside fitting the LinearSVC pipeline.

python -m benchmarks.import_speed DATA [--only SET ...]

The import is timed as a whole command, with each tokenizer. The peer is timed from texts in memory to a fitted
pipeline, in a new process so that it also loads the tokenizer.
"""

import argparse
import multiprocessing
import os
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

from benchmarks.author_peers import fit_linear_svc, get_max_ngram_length
from benchmarks.author_sets import find_training_files, read_posts
from benchmarks.measuring import run_whosaid
from whosaid_classifier.tokenizers import TokenizerName, list_installed_tokenizers, use_tokenizer


def time_peer(path: Path, tokenizer: TokenizerName) -> float:
    """Return the seconds that the peer takes to fit on the posts in `path`."""
    posts = read_posts(path)
    start = time.perf_counter()
    with use_tokenizer(tokenizer):
        fit_linear_svc([post.text for post in posts], [post.author for post in posts], get_max_ngram_length(path.name))
    return time.perf_counter() - start


@contextmanager
def select_child_tokenizer(tokenizer: TokenizerName) -> Iterator[None]:
    """Make child processes use `tokenizer`, by hiding the `fast` extra from them if it is janome."""
    with TemporaryDirectory() as directory:
        if tokenizer == "janome":
            Path(directory, "sitecustomize.py").write_text("import sys\nsys.modules['fugashi'] = None\n")
        search_path = os.pathsep.join(filter(None, [directory, os.environ.get("PYTHONPATH")]))
        with mock.patch.dict(os.environ, PYTHONPATH=search_path):
            yield


def compare_import(name: str, path: Path) -> None:
    """Print the figures of the set `name`, whose training file is `path`."""
    # Only Japanese reaches a tokenizer.
    for tokenizer in list_installed_tokenizers()[: None if name.startswith("ja") else 1]:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
            peer_seconds = executor.submit(time_peer, path, tokenizer).result()
        with TemporaryDirectory() as data_directory, select_child_tokenizer(tokenizer):
            result = run_whosaid("import", path, data=Path(data_directory))
        print(
            f"{name}, {tokenizer}: import {result.seconds:.1f} s ({result.megabytes:.0f} MB), "
            f"peer {peer_seconds:.1f} s, {peer_seconds / result.seconds:.1f}×",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", metavar="SET")
    arguments = parser.parse_args()
    for name, path in find_training_files(arguments.data).items():
        if not arguments.only or name in arguments.only:
            compare_import(name, path)


if __name__ == "__main__":
    main()
