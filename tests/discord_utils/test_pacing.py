from unittest.mock import Mock

import pytest
from discord import AutoShardedClient, Intents

from whosaid_bot.discord_utils import pacing


@pytest.mark.parametrize(
    ("shard_ids", "shard_count", "expected_rate"), [(None, None, 20), (None, 8, 20), ([0, 1], 8, 5), ([3], 40, 0.5)]
)
def test_the_processes_of_a_sharded_bot_share_the_request_rate(monkeypatch, shard_ids, shard_count, expected_rate):
    monkeypatch.setattr(pacing, "REQUESTS_PER_SECOND", 20)
    monkeypatch.setattr(pacing, "AsyncLimiter", limiter_class := Mock())
    pacing.Pacer(AutoShardedClient(intents=Intents.none(), shard_ids=shard_ids, shard_count=shard_count))
    burst_size, period_seconds = limiter_class.call_args_list[0].args
    assert burst_size >= 1
    assert burst_size / period_seconds == expected_rate
