"""Whether a reply holds a question's evidence, and the table of how often it does."""

import random
import re
import statistics
from collections import defaultdict

SIZES = (4000, 3000)
_ADDRESS = re.compile(r"\]\((?:[^()\s]|\([^()\s]*\))*\)")


def words(text: str) -> list[str]:
    return re.findall(r"\w+", _ADDRESS.sub("]", text).lower())


def holds(text: str, evidence: str) -> bool:
    return "".join(words(evidence)) in "".join(words(text))


def print_table(questions: list[dict], rows: dict[str, list[str]]) -> None:
    groups = defaultdict(list)
    for key in ("all", "kind", "language"):
        for at, each in enumerate(questions):
            groups[each.get(key, "all" if key == "all" else None)].append(at)
    groups.pop(None, None)
    print(f"| reply | {' | '.join(f'{name} ({len(members)})' for name, members in groups.items())} | mean chars |")
    print("|---" * (len(groups) + 2) + "|")
    for name, texts in rows.items():
        answered = [holds(text, each["evidence"]) for text, each in zip(texts, questions, strict=True)]
        shares = (f"{statistics.mean(answered[at] for at in members):.2f}" for members in groups.values())
        print(f"| {name} | {' | '.join(shares)} | {statistics.mean(map(len, texts)):,.0f} |")


def with_wrong_guesses(questions: list[dict]) -> list[dict]:
    """Each question gets, as `wrong`, the guess of another one about the same manual."""
    draw = random.Random(0)
    guesses = defaultdict(list)
    for each in questions:
        guesses[each["package"]].append(each.get("expect", ""))
    return [
        each
        | {"wrong": draw.choice([other for other in guesses[each["package"]] if other != each.get("expect")] or [""])}
        for each in questions
    ]
