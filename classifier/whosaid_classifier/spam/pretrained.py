"""The pretrained text model in `text_model.npz`, which every guild starts from."""

import json
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path
from typing import IO, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from whosaid_classifier.spam.features import COLUMN_BITS, build_matrix
from whosaid_classifier.spam.hashing import Floats
from whosaid_classifier.spam.parser import parse_message
from whosaid_classifier.spam.perceptron import SparseMatrix


@dataclass(frozen=True, eq=False)
class PretrainedModel:
    """A fitted text perceptron. `pretraining/refit.py` in the source tree produces the packaged one."""

    columns: NDArray[np.int32]
    """Sorted and distinct."""
    column_weights: Floats
    document_frequencies: NDArray[np.uint16]
    """For each of `columns`, the number of ham training messages that have it."""
    bias: float
    anchor_texts: list[str]
    """Invented ham whose scores a guild's training must keep low. Without them, English flags on a Japanese guild
    would teach that English is spam."""

    @cached_property
    def weights(self) -> Floats:
        """The dense weight vector."""
        weights = np.zeros(1 << COLUMN_BITS, dtype=np.float32)
        weights[self.columns] = self.column_weights
        return weights

    @cached_property
    def anchors(self) -> SparseMatrix:
        """The feature vectors of `anchor_texts`."""
        return build_matrix(map(parse_message, self.anchor_texts))

    @property
    def checksum(self) -> int:
        """Identifies this model. A guild's correction is valid only for the model that it was fitted on."""
        return crc32(self.column_weights[::64].tobytes())

    def save(self, path: Path) -> None:
        """Write the model in NumPy's format, with `columns` delta-encoded."""
        np.savez_compressed(
            path,
            column_deltas=np.diff(self.columns, prepend=np.int32(0)),
            column_weights=self.column_weights.astype(np.float16),
            document_frequencies=self.document_frequencies,
            bias=self.bias,
            anchor_texts=np.frombuffer(json.dumps(self.anchor_texts, ensure_ascii=False).encode(), dtype=np.uint8),
        )

    @classmethod
    def load(cls, file: IO[bytes]) -> Self:
        """Return the model that `save` wrote."""
        with np.load(file, allow_pickle=False) as arrays:
            return cls(
                arrays["column_deltas"].cumsum(dtype=np.int32),
                arrays["column_weights"].astype(np.float32),
                arrays["document_frequencies"],
                float(arrays["bias"]),
                json.loads(arrays["anchor_texts"].tobytes()),
            )


@cache
def load_pretrained_model() -> PretrainedModel:
    """Return the packaged model, which is loaded once and shared by all guilds."""
    with (files(__package__) / "text_model.npz").open("rb") as file:
        return PretrainedModel.load(file)
