import argparse
import json
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from bench.answers import library, searches, sites
from bench.answers.manuals import serve_file, with_roots
from bench.answers.pages import Pages
from bench.answers.scoring import guesses_for, print_table, with_wrong_guesses
from rig.daemon import Gateway
from rig.dns import Dns
from rig.web import Origin

MEASURES = ("pages", "manuals", "sites", "searches", "scale")


def measure(options: argparse.Namespace, questions: list[dict], origin: Origin, start: Callable[[], Gateway]) -> None:
    pages = Pages(gateway := start(), origin, options.root, questions)
    guesses, rows, notes = guesses_for(questions), {}, []
    if "pages" in options.only:
        rows["a page, plain BM25"] = pages.plain_replies()
        rows |= {f"a page, {name}": pages.replies(guess) for name, guess in guesses.items()}
        notes.append(f"A second lexical question costs {pages.second_question_ms():.1f} ms of CPU.")
        if options.model:
            gateway.admin("model_add", folder=str(options.model.absolute()))
            notes.append(f"The model embeds {pages.embed():,.0f} characters a second.")
            rows |= {f"a page, model, {name}": pages.replies(guess) for name, guess in guesses.items()}
    gateway.stop()
    origin.routes = {"*": partial(serve_file, options.root)}
    if "manuals" in options.only:
        notes.append(library.add_manuals(gateway := start(), origin, questions))
        ask = partial(library.replies, gateway, origin, questions)
        rows |= {f"a manual, {name}": ask(guess) for name, guess in guesses.items()}
        if options.model:
            gateway.admin("model_add", folder=str(options.model.absolute()))
            rows |= {f"a manual, model, {name}": ask(guess) for name, guess in guesses.items()}
        gateway.stop()
    if "searches" in options.only:
        notes += searches.compare(start(), origin, options.root, questions)
    if "sites" in options.only:
        replies, cost = sites.ask_sites(gateway := start(), origin, questions, "expect")
        rows["a site, with expect"] = replies
        notes.append(f"A question to a site {cost}.")
        gateway.stop()
    if "scale" in options.only:
        notes += library.scale(start(), start(), list(pages.contents.values()), questions)
    if rows:
        print_table(questions, rows)
    print("", *notes, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench-answers")
    parser.add_argument("questions", type=Path, help="a JSON list like bench/questions.json")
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
            gateway.configure(**library.SETTINGS)
            return gateway.start()

        measure(options, with_wrong_guesses(with_roots(options.root, questions)), origin, start)


if __name__ == "__main__":
    main()
