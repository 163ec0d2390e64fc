"""Scores extraction beside trafilatura. Each page is read by a model that has seen no page of its site."""

import argparse
import gc
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing import Pool
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import trafilatura

from bench.corpus import FOLDS, PAGE_TYPES, Sample, is_english, load
from bench.examples import examples_of
from bench.scoring import score
from gateway.common.wire import GatewayError
from gateway.extract.choose import Chooser
from gateway.extract.readers.html import decode, read_html
from gateway.extract.reading import read

MEASURES = ("F1", "code", "rows", "headings")


@dataclass(frozen=True)
class Result:
    rows: tuple[str, ...]
    """The rows of the report that the page counts in."""
    ours: dict[str, float]
    theirs: dict[str, float]


def fold_models(samples: list[Sample], folder: Path, processes: int | None) -> list[Path]:
    """For each fold, a model trained on the others. Those already in `folder` are used as they are."""
    paths = [folder / f"fold{fold}.npz" for fold in range(FOLDS)]
    if missing := [fold for fold in range(FOLDS) if not paths[fold].exists()]:
        from bench.training import train  # Only this needs PyTorch.

        folder.mkdir(parents=True, exist_ok=True)
        examples = examples_of(samples)
        with Pool(processes) as pool:
            jobs = [([each for each in examples if each.sample.fold != n], paths[n]) for n in missing]
            pool.starmap(train, jobs, 1)
    return paths


def ours(sample: Sample, body: bytes, chooser: Chooser) -> str:
    """As a worker does it."""
    gc.disable()
    try:
        return read(sample.job, body, partial(read_html, chooser=chooser)).content
    except GatewayError:
        return ""
    finally:
        gc.collect(0)
        gc.enable()


def theirs(sample: Sample, body: bytes) -> str:
    options = {"output_format": "markdown", "include_links": True, "include_tables": True}
    return trafilatura.extract(decode(sample.job, body), url=sample.job.url, **options) or ""


def compare(sample: Sample, model: Path) -> Result:
    body, chooser = sample.body(), _chooser(model)
    html = decode(sample.job, body)

    def measure(extract: Callable[[], str]) -> dict[str, float]:
        start = time.process_time()
        markdown = extract()
        return {"seconds": time.process_time() - start} | score(markdown, html, sample.truth)

    results = measure(lambda: ours(sample, body, chooser)), measure(lambda: theirs(sample, body))
    return Result((sample.kind, "all", *(() if is_english(html, sample.truth) else ("not in English",))), *results)


_chooser = cache(Chooser)


def report(results: list[Result]) -> None:
    print("Each cell gives webward, then trafilatura.\n")
    print(f"| page type | pages | {' | '.join(MEASURES)} | CPU ms a page |\n{'|---' * (len(MEASURES) + 3)}|")
    for kind in (*PAGE_TYPES, "all", "not in English"):
        if not (chosen := [result for result in results if kind in result.rows]):
            continue
        sides = [result.ours for result in chosen], [result.theirs for result in chosen]
        cells = [" / ".join(_mean(side, measure) for side in sides) for measure in MEASURES]
        cells.append(" / ".join(f"{fmean(each['seconds'] for each in side) * 1000:.1f}" for side in sides))
        print(f"| {kind} | {len(chosen)} | {' | '.join(cells)} |")
    share = sum(each.ours["seconds"] for each in results) / sum(each.theirs["seconds"] for each in results)
    print(f"\nCPU time is {share:.2f} of trafilatura's.")


def _mean(scores: list[dict[str, float]], measure: str) -> str:
    values = [each[measure] for each in scores if measure in each]
    return f"{fmean(values):.3f}" if values else "-"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a copy of WCXB")
    parser.add_argument("--models", type=Path, help="a folder that keeps the folds' models for the next run")
    parser.add_argument("--processes", type=int, help="one for each core, unless given")
    options = parser.parse_args()
    samples = load(options.data)
    with TemporaryDirectory() as scratch:
        models = fold_models(samples, options.models or Path(scratch), options.processes)
        with Pool(options.processes) as pool:
            report(pool.starmap(compare, [(sample, models[sample.fold]) for sample in samples], 8))


if __name__ == "__main__":
    main()
