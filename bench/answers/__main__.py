import argparse
import json
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from bench.answers import library
from bench.answers.pages import Pages, plain_bm25
from bench.answers.scoring import SIZES, print_table
from rig.daemon import Gateway
from rig.dns import Dns
from rig.web import Origin

MEASURES = ("pages", "library", "manuals", "scale")


def measure(options: argparse.Namespace, questions: list[dict], origin: Origin, start: Callable[[], Gateway]) -> None:
    pages = Pages(gateway := start(), origin, options.root, questions)
    rows, notes = {}, []

    def ask_library(name: str, asked: Gateway) -> None:
        rows[f"{name}, lexical, {SIZES[0]:,}"] = library.replies(asked, questions)
        if options.model:
            asked.admin("model_add", folder=str(options.model.absolute()))
            rows[f"{name}, with the model, {SIZES[0]:,}"] = library.replies(asked, questions)
            asked.admin("model_remove")

    if "library" in options.only:
        ask_library(f"library of {len(pages.urls)} pages", gateway)
    if "pages" in options.only:
        rows["first slice, 12,000"] = [pages.first_slices[each["path"]]["text"] for each in questions]
        for size in SIZES:
            plain = [plain_bm25(pages.contents[each["path"]], each["question"], size) for each in questions]
            rows[f"plain BM25, {size:,}"] = plain
        rows |= {f"lexical, {size:,}": pages.replies(size) for size in SIZES}
        notes.append(f"A second lexical question costs {pages.second_question_ms():.1f} ms of CPU.")
        if options.model:
            gateway.admin("model_add", folder=str(options.model.absolute()))
            notes.append(f"The model embeds {pages.embed():,.0f} characters a second.")
            rows |= {f"with the model, {size:,}": pages.replies(size) for size in SIZES}
    gateway.stop()
    if "manuals" in options.only:
        notes.append(library.add_manuals(gateway := start(), origin, options.root, questions))
        ask_library("whole manuals", gateway)
        gateway.stop()
    if "scale" in options.only:
        notes += library.scale(start(), start(), list(pages.contents.values()), questions)
    print_table(questions, rows)
    print("", *notes, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench-answers")
    parser.add_argument("questions", type=Path, help="a JSON list of package, path, question, kind and evidence")
    parser.add_argument("--root", type=Path, default=Path("/"), help="where the Debian packages are unpacked")
    parser.add_argument("--model", type=Path, help="a model's folder, to measure with it too")
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=MEASURES)
    options = parser.parse_args()
    questions = json.loads(options.questions.read_bytes())
    if missing := sorted({each["package"] for each in questions if not (options.root / each["path"]).exists()}):
        sys.exit(
            f"Pages are missing under {options.root}. Unpack them, and add ROOT=FOLDER:\n"
            f"  apt-get download {' '.join(missing)} && for deb in *.deb; do dpkg-deb -x $deb FOLDER; done"
        )
    with ExitStack() as stack:
        dns, origin = stack.enter_context(closing(Dns())), stack.enter_context(closing(Origin()))

        def start() -> Gateway:
            gateway = stack.enter_context(closing(Gateway(dns, origin.url(""))))
            gateway.configure(budget={"perRun": None, "perHour": None})
            return gateway.start()

        measure(options, questions, origin, start)


if __name__ == "__main__":
    main()
