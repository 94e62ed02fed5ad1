"""Samples presumed-ham messages: stratified by time, channel and author, deduplicated, and stable as history grows."""

from collections import Counter
from collections.abc import Iterable
from zlib import crc32

from whosaid_bot.clock import MINUTE
from whosaid_bot.storage import config, ham_sample
from whosaid_bot.storage.database import Transaction
from whosaid_bot.storage.ham_sample import SampledMessage
from whosaid_classifier.spam import MAX_PRESUMED_LENGTH

MIN_MESSAGE_AGE = 15 * MINUTE
"""How long a message must have gone unflagged before it is presumed not to be spam."""
MAX_SAMPLE_SIZE = 1000
MAX_CHARACTER_COUNT = 60_000
MAX_MESSAGES_PER_AUTHOR = 50

_MAX_CANDIDATE_COUNT = 5000
_DELETE_DIGITS_TABLE = str.maketrans("", "", "0123456789")


async def fetch_candidates(tx: Transaction, now: int) -> list[SampledMessage]:
    """Return a bounded number of unflagged messages from the whole history."""
    first_seq, last_seq = await ham_sample.get_seq_range(tx)
    messages = await ham_sample.list_unlabelled_messages(
        tx,
        select_stratified_seqs(first_seq, last_seq),
        sent_before=now - MIN_MESSAGE_AGE,
        max_length=MAX_PRESUMED_LENGTH,
    )
    guild_config = await config.load_config(tx)
    return [message for message in messages if is_opted_in(guild_config, message.channel)]


def is_opted_in(guild_config: config.Config, channel: str) -> bool:
    """Return whether messages from `channel` may be used. In Discord, imported text needs its channel opted in."""
    return not guild_config.application or channel in guild_config.channels


def select_stratified_seqs(first_seq: int, last_seq: int) -> list[int]:
    """Return one sequence number from each equal-sized stratum of the range. New messages keep earlier picks stable."""
    stride = 1 << ((last_seq - first_seq) // _MAX_CANDIDATE_COUNT).bit_length()
    return [
        start + _stable_hash(str(start)) % stride
        for start in range(first_seq - first_seq % stride, last_seq + 1, stride)
    ]


def select_sample(candidate_messages: Iterable[SampledMessage]) -> list[SampledMessage]:
    """Sample `candidate_messages` round-robin across channels. Texts that differ only in digits or case count once."""
    unique_messages = {
        (message.channel, message.text.translate(_DELETE_DIGITS_TABLE).casefold()): message
        for message in candidate_messages
    }
    count_by_author: Counter[str] = Counter()
    count_by_channel: Counter[str] = Counter()
    rank_in_channel: dict[SampledMessage, int] = {}
    for message in sorted(unique_messages.values(), key=lambda message: _stable_hash(message.id)):
        count_by_author[message.author] += 1
        if count_by_author[message.author] <= MAX_MESSAGES_PER_AUTHOR:
            count_by_channel[message.channel] += 1
            rank_in_channel[message] = count_by_channel[message.channel]
    sample, character_count = [], 0
    for message in sorted(rank_in_channel, key=rank_in_channel.__getitem__)[:MAX_SAMPLE_SIZE]:
        character_count += len(message.text)
        if character_count <= MAX_CHARACTER_COUNT:
            sample.append(message)
    return sample


def _stable_hash(key: str) -> int:
    return crc32(key.encode())
