"""Training on a chat history, and evaluating on its newest posts."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from whosaid_classifier.authors.held_out import held_out_count
from whosaid_classifier.authors.model import AuthorModel
from whosaid_classifier.authors.records import Post, Report
from whosaid_classifier.authors.report import build_report
from whosaid_classifier.own_words import own_words
from whosaid_classifier.words import tokenize_texts

_TEST_ONE_IN = 6
_MAX_TEST_POST_COUNT = 12_000


def split_by_recency(posts: Sequence[Post], get_newest_count: Callable[[int], int]) -> tuple[list[Post], list[Post]]:
    """Return `(older, newest)`, where `newest` has the last `get_newest_count(n)` posts of each author who has n."""
    post_counts = Counter(post.author for post in posts)
    remaining_counts = {author: count - get_newest_count(count) for author, count in post_counts.items()}
    older: list[Post] = []
    newest: list[Post] = []
    for post in posts:
        (older if remaining_counts[post.author] > 0 else newest).append(post)
        remaining_counts[post.author] -= 1
    return older, newest


def train(posts: Sequence[Post]) -> AuthorModel:
    """Return a model that has learned `posts`, given oldest first, and is fitted on each author's newest."""
    author_count = len({post.author for post in posts})
    older, newest = split_by_recency(posts, lambda count: held_out_count(count, len(posts), author_count))
    held_out = _add_words(newest)
    model = AuthorModel()
    model.learn_many(older + held_out)
    model.fit(held_out)
    return model


def evaluate(posts: Sequence[Post]) -> Report:
    """Return how well the newest sixth of each author's own words are guessed, after training on the rest.

    `posts` are given oldest first. Raises ValueError if they are too few.
    """
    train_posts, test_posts = split_by_recency(list(_iter_own_posts(posts)), lambda count: count // _TEST_ONE_IN)
    if len({post.author for post in test_posts}) < 2:
        raise ValueError(f"Too little to evaluate: it takes two authors with at least {_TEST_ONE_IN} messages each.")
    test_posts = test_posts[:: 1 + len(test_posts) // _MAX_TEST_POST_COUNT]
    model = train(train_posts)
    message_counts = model.message_counts()
    guesses = model.predict_many(post.text for post in test_posts)
    most_active = max(message_counts, key=message_counts.__getitem__)
    return build_report([post.author for post in test_posts], guesses, most_active)


def _add_words(posts: Sequence[Post]) -> list[Post]:
    """Return `posts`, each with its `words`, so that fitting does not tokenize them again."""
    word_lists = iter(tokenize_texts(post.text for post in posts if post.words is None))
    return [
        Post(post.author, post.text, post.channel, next(word_lists)) if post.words is None else post for post in posts
    ]


def _iter_own_posts(posts: Sequence[Post]) -> Iterator[Post]:
    """Yield `posts` reduced to `own_words`, skipping those that have none."""
    for post in posts:
        if text := own_words(post.text):
            yield post if text == post.text else Post(post.author, text, post.channel)
