from whosaid_bot.runtime.model_cache import ModelCache

MEGABYTE = 2**20


class FakeModelHolder:
    def __init__(self, is_busy=False):
        self.is_busy, self.is_loaded = is_busy, True

    def release(self):
        self.is_loaded = self.is_busy
        return not self.is_loaded


class OtherFakeModelHolder(FakeModelHolder):
    pass


def test_lru_eviction_skips_busy_models_and_other_holder_classes():
    cache, holders = (
        ModelCache(25 * MEGABYTE),
        [
            OtherFakeModelHolder(),
            FakeModelHolder(is_busy=True),
            FakeModelHolder(),
            FakeModelHolder(),
            FakeModelHolder(),
        ],
    )
    for holder in holders:
        cache.touch(holder, 10 * MEGABYTE)
    assert [holder.is_loaded for holder in holders] == [True, True, False, True, True]
