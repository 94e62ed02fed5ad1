"""A guild's spam model: updated immediately by each label, and retrained in the background on all labels."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from copy import replace
from dataclasses import dataclass, field

from cachetools import LRUCache

from whosaid_bot.clock import DAY, SECOND, Clock
from whosaid_bot.errors import StorageError, log
from whosaid_bot.runtime import ham_sampling
from whosaid_bot.runtime.executors import Executors
from whosaid_bot.runtime.model_cache import ModelCache
from whosaid_bot.runtime.spam_checker import SpamChecker
from whosaid_bot.runtime.tasks import TaskRegistry
from whosaid_bot.storage import config, labels, spam_model
from whosaid_bot.storage.database import Database, Transaction, to_json
from whosaid_bot.storage.ham_sample import SampledMessage, get_seq_range, list_by_ids
from whosaid_bot.storage.labels import Label
from whosaid_bot.storage.spam_model import TrainingMetadata
from whosaid_classifier.spam import Check, Detector, Example, SpamModel, Strength

_POLL_INTERVAL = 10 * SECOND
_SAMPLE_TTL = DAY
_MAX_VIEW_COUNT = 4
_SPAM_WITHOUT_REASONS = Check("spam", 1.0)


@dataclass(eq=False)
class _LoadedModel:
    """An in-memory spam model and its training provenance."""

    model: SpamModel
    provenance: TrainingMetadata
    channels: set[str]
    """Every channel that may have contributed training data."""
    is_saved: bool = False
    awaits_correction: bool = False
    """Whether a not-spam label or a removed flag is not yet reflected in the weights."""
    # Erasure: views are trained on a subset of `model`'s training data, and are discarded with it.
    views: LRUCache[object, SpamModel] = field(default_factory=lambda: LRUCache(_MAX_VIEW_COUNT))
    """Models trained without some channels, by `(hidden channels, label revision)`."""

    @property
    def nbytes(self) -> int:
        """The approximate memory size of the model and its views, in bytes."""
        return (self.model.nbytes + len(self.provenance.sampled_ids_json)) * (1 + len(self.views))


class SpamFilter:
    """Classifies texts for one guild. A check uses the current model and never waits for retraining."""

    def __init__(
        self, database: Database, model_cache: ModelCache, executors: Executors, tasks: TaskRegistry, clock: Clock
    ) -> None:
        self._database = database
        self._model_cache = model_cache
        self._executors = executors
        self._tasks = tasks
        self._clock = clock
        self._task_name = f"Training the spam model of {database.path}"
        self._swap_lock = asyncio.Lock()
        self._training_lock = asyncio.Lock()
        self._view_lock = asyncio.Lock()
        self._checker = SpamChecker(database, executors, clock)
        self._loaded_model: _LoadedModel | None = None
        self._polled_at = 0

    async def check_texts(self, texts: Sequence[str]) -> list[Check]:
        """Return a `Check` for each text. Its reasons may derive from any channel: see `check_for_reader`."""
        loaded_model = await self._get_model()
        checks = await self._checker.check_texts(loaded_model.model, texts)
        if loaded_model.awaits_correction:
            return [_downgrade_text_score(check) if check.detections else check for check in checks]
        return checks

    async def check_for_reader(self, text: str, can_read: Callable[[str], bool]) -> Check:
        """Check `text` using only the labels and chat of channels that pass `can_read`.

        A spam verdict of the full model is kept, without its reasons.
        """
        loaded_model = await self._get_model()
        async with self._database.begin_read(urgent=True) as tx:
            revision, channels = await labels.get_revision(tx), await spam_model.get_labelled_channels(tx)
        is_syncing = self._training_lock.locked() or self._tasks.is_pending(self._task_name)
        if revision != loaded_model.provenance.revision and not is_syncing:
            # Another process has changed the labels, possibly at this requester's command.
            await self.sync()
            return await self.check_for_reader(text, can_read)
        hidden_channels = frozenset(channel for channel in channels | loaded_model.channels if not can_read(channel))
        model = loaded_model.model
        if hidden_channels:
            model = await self._get_view(loaded_model, (hidden_channels, revision), can_read)
        [check] = await self._checker.check_texts(model, [text], can_read)
        if check.verdict == "spam":
            return check
        [full_check] = await self._checker.check_texts(loaded_model.model, [text])
        return _SPAM_WITHOUT_REASONS if full_check.verdict == "spam" else check

    async def apply_label_changes(self, retracted_texts: Sequence[str], new_examples: Sequence[Example]) -> None:
        """Apply label changes to exact text matches immediately, and schedule a retrain to update the weights."""
        async with self._swap_lock:
            if loaded_model := self._loaded_model:
                has_ham_label = not all(example.spam for example in new_examples)
                loaded_model.awaits_correction |= bool(retracted_texts) or has_ham_label
                await self._executors.run_background(loaded_model.model.relabel, retracted_texts, new_examples)
        self.schedule_retrain()

    def schedule_retrain(self) -> None:
        """Run `sync` in the background if the model is loaded or loading."""
        if self._loaded_model or self._swap_lock.locked():
            self._tasks.schedule(self._task_name, self.sync)

    async def sync(self) -> None:
        """Wait until the model reflects all labels and erasures, retraining only if it is out of date."""
        async with self._training_lock:
            loaded_model = self._loaded_model or await self._load_model()
            while not await self._is_up_to_date(loaded_model):
                if await self._retrain_model():
                    return

    async def purge_erased_data(self) -> None:
        """Wait until the in-memory model, if any, contains nothing derived from erased data."""
        if self._loaded_model or self._swap_lock.locked():
            await self.sync()

    def release(self) -> bool:
        """Evict the model unless it is being updated, and return whether it was evicted."""
        if not self._swap_lock.locked() and not self._training_lock.locked():
            self._loaded_model = None
        return self._loaded_model is None

    async def _get_model(self) -> _LoadedModel:
        loaded_model = self._loaded_model or await self._load_model()
        self._model_cache.touch(self, loaded_model.nbytes)
        # Poll, because the sample expires and another process may have changed the database.
        if abs(self._clock() - self._polled_at) >= _POLL_INTERVAL:
            self._polled_at = self._clock()
            self.schedule_retrain()
        return loaded_model

    async def _load_model(self) -> _LoadedModel:
        """Load the saved model. Labels changed since the save apply to exact text matches until the retrain."""
        async with self._swap_lock:
            if self._loaded_model:
                return self._loaded_model
            async with self._database.begin_read(urgent=True) as tx:
                saved_model, revision = await spam_model.load_model(tx), await labels.get_revision(tx)
                loaded_model = await self._executors.run_background(
                    _restore_model, saved_model, await _get_training_channels(tx)
                )
                effective_labels = (
                    await labels.list_effective_labels(tx) if loaded_model.provenance.revision != revision else None
                )
            if effective_labels:
                loaded_model.awaits_correction = not all(label.is_spam for label in effective_labels)
                await self._executors.run_background(loaded_model.model.relabel, (), _to_examples(effective_labels))
                self.schedule_retrain()
            elif effective_labels is not None:
                loaded_model.provenance = TrainingMetadata(revision)
            self._loaded_model, self._polled_at = loaded_model, self._polled_at or self._clock()
            return loaded_model

    async def _is_up_to_date(self, loaded_model: _LoadedModel) -> bool:
        provenance = loaded_model.provenance
        async with self._database.begin_read() as tx:
            if await labels.get_revision(tx) != provenance.revision:
                return False
            if not provenance.trained_at:
                return True
            _, last_seq = await get_seq_range(tx)
            is_sample_old = self._clock() - provenance.trained_at >= _SAMPLE_TTL or last_seq > 2 * provenance.last_seq
            return (
                not is_sample_old
                and loaded_model.is_saved
                and await spam_model.load_training_metadata(tx) == provenance
            )

    async def _retrain_model(self) -> bool:
        """Train, save and swap in a new model. Return False if a label or sampled message changed during training."""
        now = self._clock()
        async with self._database.begin_read() as tx:
            revision, effective_labels = await labels.get_revision(tx), await labels.list_effective_labels(tx)
            channels = await _get_training_channels(tx)
            candidates = await ham_sampling.fetch_candidates(tx, now) if effective_labels else []
            _, last_seq = await get_seq_range(tx)
        sample = await self._executors.run_background(ham_sampling.select_sample, candidates)
        model = await self._executors.run_training(_train_model, sample, effective_labels)
        provenance = TrainingMetadata(
            revision, now if effective_labels else 0, last_seq, to_json([message.id for message in sample])
        )
        is_saved = bool(effective_labels) and await self._save_model(model, provenance, sample)
        async with self._swap_lock, self._database.begin_read(urgent=True) as tx:
            if not await _is_training_data_unchanged(tx, provenance, sample):
                return False
            self._loaded_model = _LoadedModel(model, provenance, channels, is_saved)
        self._model_cache.touch(self, model.nbytes)
        return True

    async def _save_model(
        self, model: SpamModel, provenance: TrainingMetadata, sample: Sequence[SampledMessage]
    ) -> bool:
        serialized_model = await self._executors.run_background(model.dump)
        try:
            async with self._database.begin_write() as tx:
                if await _is_training_data_unchanged(tx, provenance, sample):
                    await spam_model.save_model(tx, serialized_model, provenance)
        except StorageError as error:
            log.warning("The spam model was not saved: %s", error)
            return False
        return True

    async def _get_view(self, loaded_model: _LoadedModel, key: object, can_read: Callable[[str], bool]) -> SpamModel:
        """Return the view cached under `key`. A guild trains one at a time, so concurrent requests share the run."""
        if view := loaded_model.views.get(key):
            return view
        async with self._view_lock:
            if key not in loaded_model.views:
                async with self._database.begin_read() as tx:
                    all_labels = await labels.list_effective_labels(tx)
                    sample = await list_by_ids(tx, loaded_model.provenance.sampled_ids_json)
                loaded_model.views[key] = await self._executors.run_training(
                    _train_model,
                    [message for message in sample if can_read(message.channel)],
                    [label for label in all_labels if not label.channel or can_read(label.channel)],
                )
            return loaded_model.views[key]


def _downgrade_text_score(check: Check) -> Check:
    """Return `check` with text score evidence that cannot delete, since moderators may just have overruled it."""
    evidence = [
        replace(each, strength=Strength.SUSPICIOUS) if each.detector == Detector.TEXT_SCORE else each
        for each in check.detections
    ]
    return replace(check, detections=()).add_evidence(*evidence)


def _restore_model(saved_model: tuple[bytes, TrainingMetadata] | None, channels: set[str]) -> _LoadedModel:
    """Deserialize `saved_model`, or return the pretrained model if it is None or incompatible with this release."""
    if saved_model:
        with suppress(ValueError):
            return _LoadedModel(SpamModel.load(saved_model[0]), saved_model[1], channels, is_saved=True)
    return _LoadedModel(SpamModel(), TrainingMetadata(), channels)


def _to_examples(effective_labels: Iterable[Label]) -> list[Example]:
    return [Example(label.text, label.is_spam, labelled_at=label.created_at) for label in effective_labels]


def _train_model(sample: Iterable[SampledMessage], effective_labels: Iterable[Label]) -> SpamModel:
    presumed_ham = [Example(text, spam=False, presumed=True) for text in sorted(message.text for message in sample)]
    return SpamModel.train(presumed_ham + _to_examples(effective_labels))


async def _get_training_channels(tx: Transaction) -> set[str]:
    return await spam_model.get_labelled_channels(tx) | set((await config.load_config(tx)).channels)


async def _is_training_data_unchanged(
    tx: Transaction, provenance: TrainingMetadata, sample: Sequence[SampledMessage]
) -> bool:
    """Return whether the label revision and the sampled messages still match `provenance` and `sample`."""
    if await labels.get_revision(tx) != provenance.revision:
        return False
    return set(await list_by_ids(tx, provenance.sampled_ids_json)) == set(sample)
