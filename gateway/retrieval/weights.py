"""The fitted weights of the signals. `make weights` fits them again, after any change to the signals."""

from collections.abc import Mapping
from importlib.resources import files

import numpy as np
import orjson

from gateway.retrieval.bm25 import Scores

WEIGHTS: dict[str, dict[str, float]] = orjson.loads(files(__package__).joinpath("weights.json").read_bytes())


def chances(model: str, signals: Mapping[str, Scores], prior: Scores) -> Scores:
    """For each chunk, the probability that it is the one that holds the answer. `prior` is in log odds."""
    merits = prior + sum(weight * signals[name] for name, weight in WEIGHTS[model].items())
    odds = np.exp(merits - merits.max())
    return np.asarray(odds / odds.sum(), np.float32)


def probability(model: str, signals: Mapping[str, float]) -> float:
    merit = sum(weight * signals.get(name, 1) for name, weight in WEIGHTS[model].items())  # "constant" has no signal.
    return float(1 / (1 + np.exp(-merit)))
