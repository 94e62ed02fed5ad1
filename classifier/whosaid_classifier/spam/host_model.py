"""A perceptron over character n-grams of host names, fitted by `pretraining/refit.py`.

Training data: nikolaischunk/discord-phishing-links (MIT), DevSpen/scam-links and Dogino/Discord-Phishing-URLs
(Unlicense), and Google's Chrome UX Report (CC BY 4.0).
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import IO, Self
from zlib import crc32

import numpy as np

from whosaid_classifier.spam.hashing import Floats, encode_code_points, hash_ngrams, sort_unique
from whosaid_classifier.spam.perceptron import SparseMatrix
from whosaid_classifier.spam.sites import get_public_suffix, is_on_shared_hosting

COLUMN_BITS = 20

_MAX_NGRAM_LENGTH = 5
_PADDING = "$" * (_MAX_NGRAM_LENGTH - 1)
_MAX_NAME_LENGTH = 40
_TOPICAL_WORD = re.compile(
    "game|coin|skin|bot|steam|discord|roblox|csgo|twitch|craft|crypto|nft|gift|nitro|token|wallet"
)


def is_topical(host: str) -> bool:
    """Return whether `host` has a gaming or cryptocurrency name, or is on free hosting, as many real sites are too."""
    return bool(_TOPICAL_WORD.search(host)) or is_on_shared_hosting(host)


def _list_named_features(name: str, suffix: str) -> list[str]:
    hyphen_count, dot_count = min(name.count("-"), 3), min(name.count("."), 3)
    return [f"suffix {suffix}", f"hyphens {hyphen_count}", f"dots {dot_count}", f"length {min(len(name) // 4, 8)}"]


def build_host_matrix(hosts: Sequence[str]) -> SparseMatrix:
    """Return a unit vector for each host: the 2- to 5-grams of its name, its public suffix and its layout."""
    suffixes = list(map(get_public_suffix, hosts))
    # Only the end of a long name counts, so that extra subdomains cannot dilute the score.
    names = [host[: -len(suffix) - 1][-_MAX_NAME_LENGTH:] for host, suffix in zip(hosts, suffixes, strict=True)]
    codes = encode_code_points("".join([f"^{name}{_PADDING}" for name in names]))
    rows = np.arange(len(hosts)).repeat([len(name) + 1 + len(_PADDING) for name in names])
    ngram_keys = (rows << COLUMN_BITS | hash_ngrams(codes, _MAX_NGRAM_LENGTH)[1:] >> 32 - COLUMN_BITS)[
        :, codes != ord(_PADDING[0])
    ]
    named_keys = [
        row << COLUMN_BITS | crc32(feature.encode()) >> 32 - COLUMN_BITS
        for row, pair in enumerate(zip(names, suffixes, strict=True))
        for feature in _list_named_features(*pair)
    ]
    rows, columns = np.divmod(sort_unique(np.concatenate([ngram_keys.ravel(), named_keys])), 1 << COLUMN_BITS)
    values = (np.bincount(rows) ** -0.5).astype(np.float32)[rows]
    return SparseMatrix(rows.astype(np.int32), columns.astype(np.int32), values, len(hosts))


@dataclass(frozen=True, slots=True, eq=False)
class HostModel:
    """Hashed weights, from which no host can be listed."""

    weights: Floats
    thresholds: tuple[float, float]
    """For other hosts and for those that satisfy `is_topical`."""

    def score(self, hosts: Sequence[str]) -> list[float]:
        """Return the score of each of one or more hosts. Above 0 is suspicious."""
        scores = build_host_matrix(hosts).multiply(self.weights).tolist()
        return [score - self.thresholds[is_topical(host)] for host, score in zip(hosts, scores, strict=True)]

    def save(self, path: Path) -> None:
        """Write the model in NumPy's format."""
        np.savez_compressed(path, weights=self.weights.astype(np.float16), thresholds=self.thresholds)

    @classmethod
    def load(cls, file: IO[bytes]) -> Self:
        """Return the model that `save` wrote."""
        with np.load(file, allow_pickle=False) as arrays:
            return cls(arrays["weights"].astype(np.float32), tuple(arrays["thresholds"].tolist()))


@cache
def load_host_model() -> HostModel:
    """Return the packaged model, which is loaded once."""
    with (files(__package__) / "host_model.npz").open("rb") as file:
        return HostModel.load(file)
