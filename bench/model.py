"""Trains the model that ships, on every page of the corpus."""

import argparse
from pathlib import Path

from bench.corpus import load
from bench.examples import examples_of
from bench.training import train
from gateway.extract.choose.scorer import MODEL


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a copy of WCXB")
    parser.add_argument("--output", type=Path, default=MODEL)
    options = parser.parse_args()
    examples = examples_of(load(options.data))
    train(examples, options.output)
    print(f"Trained on {len(examples)} pages. {options.output} has {options.output.stat().st_size:,} bytes.")


if __name__ == "__main__":
    main()
