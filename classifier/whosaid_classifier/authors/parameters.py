"""Everything that is fitted rather than counted, and its JSON form. None of it identifies a word or an author."""

import json
from dataclasses import astuple, dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Self

import numpy as np

from whosaid_classifier.authors.confidence import Calibration, ConfidenceModel
from whosaid_classifier.authors.likelihood import ESTIMATE_COUNT, META_FEATURE_COUNT
from whosaid_classifier.authors.ngrams import VERSION
from whosaid_classifier.authors.ranking import MATCH_FEATURE_COUNT
from whosaid_classifier.authors.records import CONFIDENCE_THRESHOLD
from whosaid_classifier.authors.weights import WeightNetwork

_MAX_MAGNITUDE = 1e3
_CALIBRATION_JSON_KEYS = "sharpness", "midpoint", "slope", "bar"
"""The stored name of each field of `Calibration`, in order."""


@dataclass(frozen=True, slots=True)
class Parameters:
    """The weight network and the confidence model."""

    network: WeightNetwork
    confidence: ConfidenceModel

    def to_json(self) -> str:
        """Return the parameters as a JSON object."""
        network, confidence = self.network, self.confidence
        fields = {
            "version": VERSION,
            "hidden": network.hidden.tolist(),
            "output": network.output.tolist(),
            "prior": network.prior.tolist(),
            "caution": network.shrinkage,
            "confidence": {
                "coefficients": confidence.coefficients.tolist(),
                "single": dict(zip(_CALIBRATION_JSON_KEYS, astuple(confidence.single), strict=True)),
                "pooled": dict(zip(_CALIBRATION_JSON_KEYS, astuple(confidence.pooled), strict=True)),
            },
        }
        return json.dumps(fields)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Invert `to_json`. Raises ValueError if `text` is invalid. Without "confidence", the shipped one is used."""
        try:
            fields = json.loads(text)
            if fields["version"] != VERSION:
                raise ValueError(f"the version is {fields['version']!r}; expected {VERSION}")
            if "confidence" in fields:
                confidence = _parse_confidence(fields["confidence"])
            else:
                confidence = load_shipped_parameters().confidence
            parameters = cls(_parse_network(fields), confidence)
            if not parameters._is_in_range():
                raise ValueError("a value is out of range")
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise ValueError(f"The saved weights are damaged or were made by another version: {error}.") from error
        return parameters

    def _is_in_range(self) -> bool:
        calibrations = self.confidence.single, self.confidence.pooled
        values = np.concatenate([*self.network.arrays, self.confidence.coefficients, *map(astuple, calibrations)], None)
        return (
            bool((np.abs(values) < _MAX_MAGNITUDE).all())
            and 0 < self.network.shrinkage <= 1
            and all(
                each.inverse_temperature > 0 and CONFIDENCE_THRESHOLD <= each.threshold < 1 for each in calibrations
            )
        )


def _parse_network(fields: dict[str, Any]) -> WeightNetwork:
    hidden = np.array(fields["hidden"], np.float32).reshape(-1, META_FEATURE_COUNT)
    output = np.array(fields["output"], np.float32).reshape(ESTIMATE_COUNT, META_FEATURE_COUNT + len(hidden))
    return WeightNetwork(hidden, output, np.array(fields["prior"], np.float32).reshape(1, 1), float(fields["caution"]))


def _parse_confidence(fields: dict[str, Any]) -> ConfidenceModel:
    coefficients = np.array(fields["coefficients"], np.float64).reshape(2, MATCH_FEATURE_COUNT)
    calibrations = (
        Calibration(*[fields[name][key] for key in _CALIBRATION_JSON_KEYS]) for name in ("single", "pooled")
    )
    return ConfidenceModel(coefficients, *calibrations)


@cache
def load_shipped_parameters() -> Parameters:
    """Return the parameters of a model that has not been fitted. `benchmarks/fit_shipped_weights.py` produces them."""
    return Parameters.from_json(files(__package__).joinpath("shipped_weights.json").read_text())
