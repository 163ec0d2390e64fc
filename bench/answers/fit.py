"""Fits gateway/retrieval/weights.json to the questions in bench/questions.json.

Each question is put to its page and to its whole manual: alone, with its guess, and with another question's guess. Two
softmax regressions find the chunk with the evidence, one without the guess and one with it. Logistic regressions then
tell a right guess from a wrong one, and a question that has no answer from one that has.
"""

import argparse
import json
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import numpy as np

from bench.answers.corpus import Asked, Corpus
from bench.answers.scoring import holds, with_wrong_guesses
from gateway.retrieval import weights
from gateway.retrieval.candidate import Candidate
from gateway.retrieval.embedder import with_clauses
from gateway.retrieval.model import Model
from gateway.retrieval.query import Query
from gateway.retrieval.similarity import similarities, texts_to_embed

_STEPS = 12
_SHRINKAGE = 4
"""The L2 penalty, on signals that are scaled to a standard deviation of 1."""
_WRONG_GUESSES = 0.3
"""How much a wrong guess counts beside a right one."""
_OTHER_SUBJECTS = 0.3
"""How much a question about another manual counts beside one that was written for this one."""
_FALSE_ALARMS = 0.04
"""The share of the answerable questions that may be called weak."""


def evidence_in(candidates: list[Candidate], evidence: str) -> np.ndarray:
    """For each chunk, whether it holds the evidence, or its start if it runs on into the next chunk."""
    found = []
    for source, analysis in candidates:
        starts, ends = analysis.layout.starts, analysis.layout.ends
        own = [False] * analysis.chunks
        if holds(source.content, evidence):
            own = [holds(source.whole[start:end], evidence) for start, end in zip(starts, ends, strict=True)]
            if not any(own):
                own = [holds(source.whole[a:b], evidence) for a, b in zip(starts, ends[1:], strict=False)] + [False]
        found += own
    return np.array(found, bool)


def fit_softmax(cases: list[tuple[dict, np.ndarray, np.ndarray]]) -> dict[str, float]:
    """Each case has its chunks' signals, their prior log odds, and which of them are right. By Newton's method."""
    cases = [each for each in cases if each[2].any()]
    names = list(cases[0][0])
    tables = [np.stack([signals[name] for name in names], axis=1).astype(float) for signals, _, _ in cases]
    penalty = _SHRINKAGE * np.diag(np.mean([table.var(axis=0) for table in tables], axis=0) + 1e-4)
    found = np.zeros(len(names))
    for _ in range(_STEPS):
        gradient, curvature = -penalty @ found, penalty.copy()
        for table, (_, prior, is_right) in zip(tables, cases, strict=True):
            merits = table @ found + prior
            odds = np.exp(merits - merits.max()) + 1e-300
            chances = odds / odds.sum()
            centred = table - chances @ table
            gradient += odds[is_right] @ centred[is_right] / odds[is_right].sum()
            curvature += (centred.T * chances) @ centred
        step = np.linalg.solve(curvature, gradient)
        found += step / max(1, np.sqrt(step @ curvature @ step / len(cases)))  # A long first step would overshoot.
    return _rounded(names, found)


def fit_logistic(cases: list[tuple[dict, bool, float]]) -> dict[str, float]:
    """Each case has its signals, its label and its weight."""
    names = [*cases[0][0], "constant"]
    table = np.array([[*signals.values(), 1] for signals, _, _ in cases])
    labels, counts = (np.array([each[field] for each in cases], float) for field in (1, 2))
    penalty, found = _SHRINKAGE * np.diag(table.var(axis=0) + 1e-4), np.zeros(len(names))
    for _ in range(_STEPS):
        chances = 1 / (1 + np.exp(-table @ found))
        curvature = (table.T * counts * chances * (1 - chances)) @ table + penalty
        found += np.linalg.solve(curvature, (counts * (labels - chances)) @ table - penalty @ found)
    return _rounded(names, found)


def fit_doubt(cases: list[tuple[dict, bool, float]]) -> dict[str, float]:
    """The constant is then moved, so that the probability passes one half for few of the answerable questions."""
    found = fit_logistic(cases)
    answerable = [signals for signals, is_absent, count in cases if not is_absent and count == 1]
    merits = [sum(found[name] * value for name, value in signals.items()) for signals in answerable]
    return found | {"constant": round(-float(np.quantile(merits, 1 - _FALSE_ALARMS)), 3)}


def fit(corpus: Corpus, questions: list[dict]) -> None:
    """Changes `weights.WEIGHTS` one model at a time, since the later ones build on the earlier."""

    def asked(some: Iterable[dict], guess: str) -> Iterator[tuple[dict, Asked]]:
        for each in some:
            for ask in (corpus.ask_page, corpus.ask_manual)[: 1 + ("root" in each)]:
                if (found := ask(each, Query(each["question"], each.get(guess, ""))))[0]:
                    yield each, found

    answerable = [each for each in questions if each["kind"] != "absent"]
    for model, guess in (("question", ""), ("guess", "expect")):
        weights.WEIGHTS[model] = fit_softmax(
            [
                (ranking.signals, ranking.prior, evidence_in(candidates, each["evidence"]))
                for each, (candidates, ranking) in asked(answerable, guess)
            ]
        )
    counts = {"expect": 1, "wrong": _WRONG_GUESSES}
    weights.WEIGHTS["trust"] = fit_logistic(
        [
            (ranking.agreement, guess == "expect", count)
            for guess, count in counts.items()
            for _, (_, ranking) in asked(answerable, guess)
        ]
    )
    # A question about another manual has no answer either, and is the plainer case.
    with_roots = [each for each in questions if "root" in each]
    elsewhere = [
        each | {"kind": "absent", "path": other["path"], "root": other["root"]}
        for each, other in zip(with_roots, with_roots[::-1], strict=True)
        if each["root"] != other["root"]
    ]
    for model, guess in (("doubt", ""), ("doubt_with_guess", "expect")):
        sets = [(questions, guess, 1), (elsewhere, guess, _OTHER_SUBJECTS), (answerable, "wrong", 1)]
        weights.WEIGHTS[model] = fit_doubt(
            [
                (ranking.judge.evidence(ranking.chances, ranking.trust), each["kind"] == "absent", count)
                for some, own_guess, count in sets[: 3 if guess else 2]
                for each, (_, ranking) in asked(some, own_guess)
            ]
        )


def fit_model(corpus: Corpus, questions: list[dict], model: Model) -> None:
    """How much the model's cosines add to the chances that the words gave, on single English pages."""

    @cache
    def vectors(path: str) -> bytes:
        texts = texts_to_embed(corpus.page(path), None, is_multilingual=False)
        return model.embed(texts) if texts else b""

    cases = []
    for each in (each for each in questions if each["kind"] != "absent" and vectors(each["path"])):
        for guess in ("", each["expect"]):
            candidates, ranking = corpus.ask_page(each, Query(each["question"], guess))
            chunks, asked = range(candidates[0].analysis.content_chunks), model.embed(with_clauses(each["question"]))
            signals = ranking.model_signals(similarities([vectors(each["path"])], [chunks], asked, model.baseline))
            cases.append((signals, np.zeros_like(ranking.prior), evidence_in(candidates, each["evidence"])))
    weights.WEIGHTS["model"] = fit_softmax(cases)


def _rounded(names: list[str], values: np.ndarray) -> dict[str, float]:
    return {name: round(float(value), 3) for name, value in zip(names, values, strict=True)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="make weights")
    parser.add_argument("--root", type=Path, default=Path("/"), help="where the Debian packages are unpacked")
    parser.add_argument("model", type=Path, help="the folder of the default model")
    options = parser.parse_args()
    corpus, questions = Corpus(options.root), with_wrong_guesses(json.loads(Path("bench/questions.json").read_bytes()))
    fit(corpus, questions)
    fit_model(corpus, questions, Model(options.model))
    Path(weights.__file__).with_suffix(".json").write_text(json.dumps(weights.WEIGHTS, indent=2) + "\n")


if __name__ == "__main__":
    main()
