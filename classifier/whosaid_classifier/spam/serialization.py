"""A guild's model as bytes: digests and numbers in NumPy's format, never pickled."""

import json
from dataclasses import fields
from io import BytesIO
from zipfile import BadZipFile

import numpy as np

from whosaid_classifier.spam.labels import FlaggedLink, LabelEntry, LinkKeys
from whosaid_classifier.spam.pretrained import PretrainedModel
from whosaid_classifier.spam.text_score import Correction, TextScorer
from whosaid_classifier.spam.verdicts import Detectors

VERSION = 7

_JSON_FIELDS = [field.name for field in fields(LabelEntry) if field.name != "shingles"]


def serialize(detectors: Detectors) -> bytes:
    """Return `detectors` as bytes, without the pretrained model."""
    entries, correction = list(detectors.entries.values()), detectors.scorer.correction
    description = {
        "version": [VERSION, detectors.scorer.pretrained.checksum],
        "discount": correction.discount,
        "familiar_keys": sorted(detectors.familiar_keys),
        "entries": [{name: getattr(entry, name) for name in _JSON_FIELDS} for entry in entries],
    }
    file = BytesIO()
    np.savez(
        file,
        description=np.frombuffer(json.dumps(description).encode(), dtype=np.uint8),
        columns=correction.columns.astype(np.int32),
        weights=correction.weights,
        shingles=np.concatenate([np.zeros(0, np.uint32), *(entry.shingles for entry in entries)]),
        shingle_ends=np.cumsum([len(entry.shingles) for entry in entries], dtype=np.int64),
    )
    return file.getvalue()


def deserialize(data: bytes, pretrained: PretrainedModel) -> Detectors:
    """Return what `serialize` wrote. Raises ValueError if `data` is damaged or was not made for `pretrained`."""
    try:
        with np.load(BytesIO(data), allow_pickle=False) as file:
            arrays = dict(file)
        description = json.loads(arrays["description"].tobytes())
    except (BadZipFile, EOFError, KeyError, ValueError) as error:
        raise ValueError("The saved spam model is damaged or has an unknown format. Train it again.") from error
    version, expected_version = description["version"], [VERSION, pretrained.checksum]
    if version != expected_version:
        raise ValueError(f"Unsupported spam model version {version}; expected {expected_version}. Train it again.")
    entries = []
    shingle_arrays = np.split(arrays["shingles"], arrays["shingle_ends"])[:-1]
    for entry, shingles in zip(description["entries"], shingle_arrays, strict=True):
        entry["links"] = [FlaggedLink(LinkKeys(*keys), *flags) for keys, *flags in entry["links"]]
        entries.append(LabelEntry(**entry, shingles=shingles))
    correction = Correction(arrays["columns"].astype(np.intp), arrays["weights"], description["discount"])
    return Detectors(TextScorer(pretrained, correction), entries, frozenset(description["familiar_keys"]))
