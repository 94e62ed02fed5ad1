"""The authorship data sets, and guilds of other shapes sampled from their training files."""

import json
import random
from collections.abc import Mapping, Sequence
from pathlib import Path

from whosaid_classifier.authors import Post
from whosaid_classifier.authors.confidence import POOL_SIZE
from whosaid_classifier.own_words import own_words
from whosaid_classifier.words import split_words

type PostsByAuthor = Mapping[str, Sequence[Post]]
_MAX_FUTURE_POST_COUNT = 300


def read_posts(path: Path) -> list[Post]:
    """Return the posts in a file of `{"author", "text"}` lines."""
    with path.open(encoding="utf-8") as lines:
        return [Post(row["author"], row["text"]) for row in map(json.loads, lines)]


def find_training_files(data_directory: Path) -> dict[str, Path]:
    """Return the training file of each authorship set in `data_directory`, by set name."""
    paths = sorted((data_directory / "authors").glob("*.train.jsonl"))
    if not paths:
        raise SystemExit(f"No authors/*.train.jsonl in {data_directory}")
    return {path.name.removesuffix(".train.jsonl"): path for path in paths}


def read_training_sets(data_directory: Path) -> list[PostsByAuthor]:
    """Return each set's posts by author, reduced to `own_words`, tokenized and oldest first."""
    data_sets: list[PostsByAuthor] = []
    for name, path in find_training_files(data_directory).items():
        posts_by_author: dict[str, list[Post]] = {}
        for post in read_posts(path):
            author = f"{name}/{post.author}"
            if text := own_words(post.text):
                posts_by_author.setdefault(author, []).append(Post(author, text, words=split_words(text)))
        data_sets.append(posts_by_author)
    return data_sets


def merge_sets(data_sets: Sequence[PostsByAuthor]) -> PostsByAuthor:
    """Return one set with the authors of all `data_sets`."""
    return {author: posts for data_set in data_sets for author, posts in data_set.items()}


def sample_guild(
    data_set: PostsByAuthor, post_counts: Sequence[int], query_count: int, rng: random.Random
) -> tuple[list[Post], list[Post]]:
    """Return the history of a guild whose authors wrote `post_counts` posts, and about `query_count` later posts.

    Authors keep writing at the same rates. One who has too few posts contributes five sixths of them.
    """
    history: list[Post] = []
    future: list[Post] = []
    for author, post_count in zip(rng.sample(sorted(data_set), len(post_counts)), post_counts, strict=True):
        posts = data_set[author]
        length = min(post_count, len(posts) * 5 // 6)
        start = rng.randint(0, max(len(posts) - length - _MAX_FUTURE_POST_COUNT, 0))
        later_posts = posts[start + length : start + length + _MAX_FUTURE_POST_COUNT]
        history += posts[start : start + length]
        sample_size = int(query_count * post_count / sum(post_counts) + rng.random())
        future += rng.sample(later_posts, min(sample_size, len(later_posts)))
    return history, future


def sample_unknown_runs(
    history: Sequence[Post], data_set: PostsByAuthor, run_count: int, rng: random.Random
) -> list[list[Post]]:
    """Return `run_count` runs of consecutive posts, each by an author of `data_set` who has none in `history`."""
    unknown_authors = sorted(set(data_set) - {post.author for post in history})
    return [_sample_run(data_set[rng.choice(unknown_authors)], rng) for _ in range(run_count)]


def sample_known_runs(
    history: Sequence[Post], data_set: PostsByAuthor, run_count: int, rng: random.Random
) -> list[list[Post]]:
    """Return `run_count` runs of consecutive posts that authors wrote after `history`, at the same rates."""
    later_posts = {}
    for author, last_post in {post.author: post for post in history}.items():
        start = next(index for index, post in enumerate(data_set[author], 1) if post is last_post)
        later_posts[author] = data_set[author][start : start + _MAX_FUTURE_POST_COUNT]
    return [_sample_run(later_posts[rng.choice(history).author], rng) for _ in range(run_count)]


def _sample_run(posts: Sequence[Post], rng: random.Random) -> list[Post]:
    start = rng.randint(0, len(posts) - POOL_SIZE)
    return list(posts[start : start + POOL_SIZE])
