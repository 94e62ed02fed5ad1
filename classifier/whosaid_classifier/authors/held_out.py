"""Which posts are held out of the counts, and which of those tune the model or test it."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import batched
from zlib import crc32

from whosaid_classifier.authors.confidence import POOL_SIZE
from whosaid_classifier.authors.records import Post
from whosaid_classifier.authors.view import CountView

_HELD_OUT_SHARE = 0.25
_MAX_HELD_OUT_COUNT = 6500
_TEST_ONE_IN = 5
_MAX_TUNING_POST_COUNT, _MAX_TEST_POST_COUNT, _MAX_CALIBRATION_RUN_COUNT = 5200, 1300, 300
_SHORTLIST_SAMPLE_DIVISOR = 4
"""A query with a shortlist costs several times more, so the samples are this many times smaller."""


def held_out_count(own_messages: int, all_messages: int, members: int) -> int:
    """Return how many of an author's `own_messages`, the newest, to pass to `fit` and `assess`.

    It is the same share for every author, so that the sample keeps the guild's class imbalance. On a large guild the
    share shrinks, and the total stays near 6,500, or `members` if that is more.
    """
    share = min(_HELD_OUT_SHARE, max(_MAX_HELD_OUT_COUNT, members) / max(all_messages, 1))
    return round(own_messages * share)


def select_tuning_posts(held_out: Sequence[Post], view: CountView) -> list[Post]:
    """Return the posts that the weight network is fitted on."""
    posts = [post for post in _filter_known_authors(held_out, view) if not _is_test_post(post)]
    return sorted(posts, key=_get_sample_order)[: _scale_limit(_MAX_TUNING_POST_COUNT, view)]


def select_test_posts(held_out: Sequence[Post], view: CountView) -> list[Post]:
    """Return the posts that nothing is fitted on."""
    posts = [post for post in _filter_known_authors(held_out, view) if _is_test_post(post)]
    return sorted(posts, key=_get_sample_order)[: _scale_limit(_MAX_TEST_POST_COUNT, view)]


def select_calibration_runs(held_out: Sequence[Post], view: CountView) -> list[tuple[Post, ...]]:
    """Return runs of up to `POOL_SIZE` consecutive tuning posts by one author, like the texts of a pooled query."""
    posts_by_author: defaultdict[str, list[Post]] = defaultdict(list)
    for post in _filter_known_authors(held_out, view):
        if not _is_test_post(post):
            posts_by_author[post.author].append(post)
    runs = [run for posts in posts_by_author.values() for run in batched(posts, POOL_SIZE, strict=False)]
    runs.sort(key=lambda run: _get_sample_order(run[0]))
    return runs[: _scale_limit(_MAX_CALIBRATION_RUN_COUNT, view)]


def _filter_known_authors(posts: Sequence[Post], view: CountView) -> list[Post]:
    """Return the posts whose authors still have messages in `view`."""
    known_authors = {name for name in {post.author for post in posts} if view.find_author_id(name) is not None}
    return [post for post in posts if post.author in known_authors]


def _hash_post(post: Post) -> int:
    """Return a stable hash, so that a tuning post never becomes a test post."""
    return crc32(f"{post.text}\n{post.author}".encode(errors="replace"))


def _is_test_post(post: Post) -> bool:
    return _hash_post(post) % _TEST_ONE_IN == 0


def _get_sample_order(post: Post) -> tuple[int, str]:
    return _hash_post(post), post.text


def _scale_limit(limit: int, view: CountView) -> int:
    return limit // _SHORTLIST_SAMPLE_DIVISOR if view.needs_shortlist else limit
