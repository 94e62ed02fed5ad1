"""The authorship model."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import batched
from os import PathLike
from pathlib import Path
from typing import Self

from threadpoolctl import threadpool_limits

from whosaid_classifier.authors import profile
from whosaid_classifier.authors.calibration import MIN_CALIBRATED_AUTHOR_COUNT, calibrate_confidence
from whosaid_classifier.authors.counts import Counts, trace_posts
from whosaid_classifier.authors.features import hash_words
from whosaid_classifier.authors.fitting import MIN_TUNING_POST_COUNT, fit_network
from whosaid_classifier.authors.held_out import select_calibration_runs, select_test_posts, select_tuning_posts
from whosaid_classifier.authors.parameters import Parameters, load_shipped_parameters
from whosaid_classifier.authors.prediction import Predictor
from whosaid_classifier.authors.records import Clue, Guess, Post, Report, Totals
from whosaid_classifier.authors.report import build_report
from whosaid_classifier.authors.saving import dump_counts, load_counts, read_model_file, write_model_file

MAX_POOLED_TEXTS = 50
_LEARNING_BATCH_SIZE = 5000


class AuthorModel:
    """Naive Bayes over additive counts, which learns and forgets one message at a time.

    >>> model = AuthorModel()
    >>> model.learn_many([Post("aoi", "それなｗｗ"), Post("ben", "Good morning, all.")])
    >>> model.predict_one("わかるｗｗ").ranking[0].author
    'aoi'

    Wherever `channels` is given, the result is that of a model that learned only those channels. A model belongs to
    one thread at a time: give another thread a `snapshot`.
    """

    def __init__(self) -> None:
        self._counts = Counts()
        self._parameters = load_shipped_parameters()

    def learn_one(self, post: Post) -> None:
        """Count `post` as it is given, without applying `own_words`."""
        self.learn_many([post])

    def learn_many(self, posts: Iterable[Post]) -> None:
        """Count `posts`, much faster than one by one."""
        for batch in batched(posts, _LEARNING_BATCH_SIZE, strict=False):
            self._counts.add(trace_posts(batch))

    def forget_one(self, post: Post) -> None:
        """Exactly undo learning `post`."""
        self.forget_many([post])

    def forget_many(self, posts: Sequence[Post]) -> None:
        """Exactly undo learning `posts`. Raises ValueError, and forgets none, if the totals show that one was not."""
        self.forget_traces(trace_posts(posts))

    def forget_traces(self, items: Sequence[tuple[str, str, bytes]]) -> None:
        """Do as `forget_many` does, given each post's author, channel and trace."""
        self._counts.subtract(items)

    def predict_one(
        self,
        text: str,
        *,
        channels: Collection[str] | None = None,
        exclude: Collection[str] = (),
        among: Collection[str] | None = None,
        without: Post | Sequence[Post] | None = None,
        top: int = 3,
        with_evidence: bool = False,
    ) -> Guess:
        """Rank the authors who are in `among` and not in `exclude`, with the learned posts `without` uncounted.

        `with_evidence` computes `Guess.evidence` now. Otherwise its first use repeats the prediction, on a snapshot
        that the guess keeps until then.
        """
        predictor = self._create_predictor(channels, exclude, among, without, top, with_evidence)
        return predictor.predict_each([text])[0] if predictor else Guess()

    def predict_many(
        self,
        texts: Iterable[str],
        *,
        channels: Collection[str] | None = None,
        exclude: Collection[str] = (),
        among: Collection[str] | None = None,
        without: Post | Sequence[Post] | None = None,
        top: int = 3,
        with_evidence: bool = False,
    ) -> list[Guess]:
        """Return `predict_one` of each of `texts`, much faster than one by one."""
        predictor = self._create_predictor(channels, exclude, among, without, top, with_evidence)
        return predictor.predict_each(texts) if predictor else [Guess() for _ in texts]

    def predict_pooled(
        self,
        texts: Sequence[str],
        *,
        channels: Collection[str] | None = None,
        exclude: Collection[str] = (),
        among: Collection[str] | None = None,
        without: Post | Sequence[Post] | None = None,
        top: int = 3,
        with_evidence: bool = False,
    ) -> Guess:
        """Guess the one author of all `texts`, whose scores are added. A repeated text counts once.

        Raises ValueError for more than `MAX_POOLED_TEXTS`.
        """
        if isinstance(texts, str):
            raise TypeError("`texts` must be a list of texts, not a str. For one text, call predict_one.")
        if len(texts) > MAX_POOLED_TEXTS:
            raise ValueError(f"At most {MAX_POOLED_TEXTS} texts can be guessed together, not {len(texts)}.")
        predictor = self._create_predictor(channels, exclude, among, without, top, with_evidence)
        return predictor.predict_pooled(texts) if predictor and texts else Guess()

    def predict_author_probabilities(
        self,
        posts: Sequence[Post],
        *,
        channels: Collection[str] | None = None,
        exclude: Collection[str] = (),
        leave_one_out: bool = False,
    ) -> list[float]:
        """Return the probability that `predict_one` gives each post's own author, or 0 if it does not rank them.

        With `leave_one_out`, the posts must have been learned, and each is scored with only itself uncounted. No two
        then share their counts, so each costs as much as `predict_one`.
        """
        probabilities: list[float] = []
        top = len(self._counts.registry.authors.keys)
        for batch in batched(posts, 1 if leave_one_out else _LEARNING_BATCH_SIZE, strict=False):
            predictor = self._create_predictor(channels, exclude, None, batch if leave_one_out else (), top)
            guesses = predictor.predict_each(batch) if predictor else [Guess()] * len(batch)
            probabilities += [
                next((candidate.probability for candidate in guess.ranking if candidate.author == post.author), 0.0)
                for post, guess in zip(batch, guesses, strict=True)
            ]
        return probabilities

    def _create_predictor(
        self,
        channels: Collection[str] | None,
        exclude: Collection[str],
        among: Collection[str] | None,
        without: Post | Sequence[Post] | None,
        top: int,
        with_evidence: bool = False,
    ) -> Predictor | None:
        """Return a predictor for these arguments of `predict_one`, or None if it would rank no author."""
        # Deferred evidence must see the arguments and the model as they are now.
        omitted_posts = (without,) if isinstance(without, Post) else tuple(without or ())
        excluded, included = frozenset(exclude), None if among is None else frozenset(among)
        view = self._counts.get_view(channels, omitted_posts)
        eligible, scope = view.get_eligible_mask(excluded, included), view.channels
        if top < 1 or not eligible.any():
            return None
        if with_evidence:
            return Predictor(view, eligible, self._parameters, top, None)
        snapshot = self.snapshot()

        def compute_evidence(texts: Sequence[str]) -> tuple[Clue, ...]:
            return snapshot.predict_pooled(
                texts, channels=scope, exclude=excluded, among=included, without=omitted_posts, with_evidence=True
            ).evidence

        return Predictor(view, eligible, self._parameters, top, compute_evidence)

    def fit(self, held_out: Sequence[Post]) -> None:
        """Refit the weights and the confidence threshold on the learned posts `held_out`, scored as if unlearned.

        Give each author's posts oldest first. The counts do not change.
        """
        self._counts.index.optimize()
        view = self._counts.get_view(without=held_out)
        posts = select_tuning_posts(held_out, view)
        network, confidence = load_shipped_parameters().network, load_shipped_parameters().confidence
        if view.author_count > 1 and len(posts) >= MIN_TUNING_POST_COUNT:
            # The matrices are small: BLAS threads only wait for each other, the more so when the cores are busy.
            with threadpool_limits(1, "blas"):
                network = fit_network(view, posts, network)
                if view.author_count >= MIN_CALIBRATED_AUTHOR_COUNT:
                    confidence = calibrate_confidence(
                        view, select_calibration_runs(held_out, view), network, confidence
                    )
        self._parameters = Parameters(network, confidence)

    def assess(
        self, held_out: Sequence[Post], *, channels: Collection[str] | None = None, exclude: Collection[str] = ()
    ) -> Report:
        """Measure on the learned posts `held_out` as if unlearned, using only those that `fit` never tunes on."""
        predictor = self._create_predictor(channels, exclude, None, held_out, top=3)
        if predictor is None:
            return build_report([], [], None)
        view, excluded = predictor.view, frozenset(exclude)
        posts_in_view = [post for post in held_out if view.channels is None or post.channel in view.channels]
        posts = select_test_posts([post for post in posts_in_view if post.author not in excluded], view)
        message_counts = view.message_counts * predictor.eligible
        most_active = min(view.get_names((message_counts == message_counts.max()).nonzero()[0]))
        return build_report([post.author for post in posts], predictor.predict_each(posts), most_active)

    def message_counts(self, channels: Collection[str] | None = None) -> dict[str, int]:
        """Return the number of messages of every author who has any, in order of name."""
        view = self._counts.get_view(channels)
        author_ids = view.is_present.nonzero()[0]
        return dict(sorted(zip(view.get_names(author_ids), view.message_counts[author_ids].tolist(), strict=True)))

    def message_count(self, author: str, channels: Collection[str] | None = None) -> int:
        """Return the number of messages of `author`."""
        view = self._counts.get_view(channels)
        author_id = view.find_author_id(author)
        return 0 if author_id is None else view.message_counts.item(author_id)

    def totals(self, channels: Collection[str] | None = None, exclude: Collection[str] = ()) -> Totals:
        """Return the number of authors who are not in `exclude`, and of their messages."""
        view = self._counts.get_view(channels)
        message_counts = view.message_counts[view.get_eligible_mask(exclude)]
        return Totals(len(message_counts), int(message_counts.sum()))

    def word_counts(self, author: str, words: Iterable[str], channels: Collection[str] | None = None) -> dict[str, int]:
        """Return, for each of `words`, how many messages of `author` had it."""
        view, words = self._counts.get_view(channels), list(words)
        author_id = view.find_author_id(author)
        if author_id is None:
            return dict.fromkeys(words, 0)
        author_counts, _ = view.count_uses(hash_words(words), author_id)
        return dict(zip(words, author_counts.tolist(), strict=True))

    def telling_words(
        self, author: str, words: Iterable[str], *, channels: Collection[str] | None = None, top: int = 8
    ) -> list[Clue]:
        """Return those of `words` that best distinguish `author`. The model keeps hashes, so it cannot list words."""
        return profile.find_distinctive_words(self._counts.get_view(channels), author, words, top)

    def habits(
        self, author: str, texts: Sequence[str | Post], *, channels: Collection[str] | None = None, top: int = 5
    ) -> list[Clue]:
        """Return the habits in `texts` that best distinguish `author`. Posts with `words` need no tokenizing."""
        posts = [Post(author, text) if isinstance(text, str) else text for text in texts]
        return profile.find_distinctive_habits(self._counts.get_view(channels), author, posts, top)

    def snapshot(self) -> Self:
        """Return a copy that learns, forgets and fits independently of this model, in another thread if need be.

        It shares the index's immutable segments, so it costs almost no time or memory.
        """
        clone = object.__new__(type(self))  # `__init__` would build an empty index, on every deferred prediction
        clone._counts, clone._parameters = self._counts.copy(), self._parameters
        return clone

    def compact_step(self, step: int) -> bool:
        """Merge about 10 MB of the counts, and return whether steps remain. It changes no result.

        After steps 0, 1, 2… with no learning or forgetting between them, no hash of a forgotten post is in memory.
        Taking each step on a new snapshot, and dropping the previous one, avoids holding a large model twice.
        """
        return self._counts.index.compact_shard(step)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the counts and the weights to the file `path`, for `load`."""
        write_model_file(Path(path), self.dump_weights(), self._counts)

    @classmethod
    def load(cls, chunks: Iterable[bytes] | str | PathLike[str]) -> Self:
        """Return the model saved at a path, or one with the counts in the `chunks` of `dump` and the shipped weights.

        Raises ValueError if the file or the chunks are invalid.
        """
        model = cls()
        if isinstance(chunks, str | PathLike):
            weights, model._counts = read_model_file(Path(chunks))
            model.load_weights(weights)
        else:
            model._counts = load_counts(chunks)
        return model

    def dump(self) -> Iterator[bytes]:
        """Yield the counts in chunks of about a megabyte. Do not learn or forget until the iterator is exhausted."""
        return dump_counts(self._counts)

    def dump_weights(self) -> str:
        """Return everything that `fit` changes, as JSON."""
        return self._parameters.to_json()

    def load_weights(self, saved: str) -> None:
        """Use the weights that `dump_weights` returned as `saved`. Raises ValueError if they are invalid."""
        self._parameters = Parameters.from_json(saved)

    @property
    def nbytes(self) -> int:
        """The memory that the counts take, in bytes."""
        return self._counts.index.nbytes + self._counts.totals.nbytes
