"""Trains the networks with PyTorch, on one thread and from a fixed seed, so that a run can be repeated."""

import random
from collections import Counter, defaultdict
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from bench.lessons import Course, Lesson
from gateway.extract.choose.features import Bags
from gateway.extract.choose.network import ROUNDS, forward, wire

NETWORKS = 3
TOKEN_WIDTH, MESSAGE_WIDTH, STATE_WIDTH = 16, 16, 48
EPOCHS = 10
RATE, DECAY, DROPOUT = 2e-3, 0.1, 0.1
F1_WEIGHT = 1.0
AVERAGING = 0.999
NAME_SITES, WORD_SITES = 10, 30  # A token that fewer sites use could only teach rules for those sites.
TOKEN_LOSS, NO_WORDS, NO_NAMES, BARE = 0.2, 0.25, 0.15, 0.06
SEED = 0


class Torch:
    def take(self, rows, indexes):
        return rows.index_select(1, indexes)

    def join(self, parts):
        return torch.cat(tuple(parts), 2)

    def running_total(self, rows):
        return functional.pad(rows.cumsum(1), (0, 0, 1, 0))

    def layer(self, rows, weights, bias):
        # Whole channels are dropped for the page. Noise on single blocks would be averaged away by their neighbours.
        kept = functional.dropout(torch.ones_like(bias), DROPOUT)
        return torch.baddbmm(bias * kept, rows, weights * kept).relu()


def train(courses: list[Course], path: Path) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(SEED)
    chance = random.Random(SEED)
    vocabulary = _vocabulary(courses)
    rows = {token: row for row, token in enumerate(vocabulary)}
    kinds = torch.tensor([".'".find(token[:1] or "?") + 1 for token in vocabulary])  # Markup, names, words.
    pages = [(_Page(course.whole, rows), _Page(course.bare, rows)) for course in courses]
    weights = _initial_weights(len(vocabulary), courses[0].whole)
    average = [weight.detach().clone() for weight in weights.values()]
    optimiser = torch.optim.AdamW(weights.values(), RATE, weight_decay=DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, RATE, EPOCHS * len(pages), pct_start=0.1, final_div_factor=0.3, cycle_momentum=False
    )
    for _ in range(EPOCHS):
        for whole, bare in chance.sample(pages, len(pages)):
            page = bare if chance.random() < BARE else whole
            optimiser.zero_grad()
            page.loss(weights, _tokens_shown(kinds)).backward()
            torch.nn.utils.clip_grad_norm_(weights.values(), 1.0, foreach=True)
            optimiser.step()
            schedule.step()
            with torch.no_grad():
                torch._foreach_lerp_(average, list(weights.values()), 1 - AVERAGING)
    arrays = {name: weight.numpy().astype(np.float16) for name, weight in zip(weights, average, strict=True)}
    arrays["tokens"] = arrays["tokens"].transpose(1, 0, 2).reshape(len(vocabulary), -1)
    np.savez_compressed(path, vocabulary=np.frombuffer("\n".join(vocabulary).encode(), np.uint8), **arrays)


class _Page:
    def __init__(self, lesson: Lesson, rows: dict[str, int]) -> None:
        page = lesson.page
        self.wiring = _as_tensors(wire(page))
        self.bags = [_indexed(bags, rows) for bags in (page.names, page.inline, page.words)]
        self.numbers = [torch.tensor(each).expand(NETWORKS, -1, -1) for each in (page.block_numbers, page.box_numbers)]
        self.shares, self.counts = torch.tensor(lesson.shares), torch.tensor(lesson.counts)

    def loss(self, weights, shown):
        count = len(self.shares)
        names, inline, words = (_embed(weights["tokens"], shown, *bags) for bags in self.bags)
        blocks = torch.cat((self.numbers[0], names[:, :count], inline, words), 2)
        odds = forward(Torch(), weights, self.wiring, blocks, torch.cat((self.numbers[1], names[:, count:]), 2))
        wanted = self.shares @ self.counts
        # Short blocks, headings among them, matter more to a reader than their share of the words.
        stakes = self.counts + 2
        errors = functional.binary_cross_entropy_with_logits(odds, self.shares.expand_as(odds), reduction="none")
        chances = odds.sigmoid()
        f1 = 2 * (chances * self.shares) @ self.counts / (chances @ self.counts + wanted + 1)
        return (errors @ stakes / (stakes.sum() * (wanted + 20)).sqrt() + F1_WEIGHT * (1 - f1)).mean()


def _vocabulary(courses: list[Course]) -> list[str]:
    by_site = defaultdict(set)
    for course in courses:
        page = course.whole.page
        by_site[course.site].update(page.names.tokens, page.inline.tokens, page.words.tokens)
    sites = Counter(token for tokens in by_site.values() for token in tokens)
    return ["", *sorted(token for token, n in sites.items() if n >= (WORD_SITES if token[0] == "'" else NAME_SITES))]


def _initial_weights(tokens: int, lesson: Lesson) -> dict[str, torch.Tensor]:
    message, state = MESSAGE_WIDTH, STATE_WIDTH
    shapes = {
        "boxes": (lesson.page.box_numbers.shape[1] + TOKEN_WIDTH, message),
        "blocks": (lesson.page.block_numbers.shape[1] + 3 * TOKEN_WIDTH + 3 * message, state),
        "score": (state, 1),
    }
    for n in range(ROUNDS):
        shapes |= {
            f"say{n}": (state, message),
            f"box{n}": (4 * message, message),
            f"hear{n}": (state + 9 * message, state),
        }
    weights = {"tokens": torch.randn(NETWORKS, tokens, TOKEN_WIDTH) * 0.05}
    for name, (inputs, outputs) in shapes.items():
        weights[name] = (
            torch.randn(NETWORKS, inputs, outputs) * (0.4 if name[:4] in ("hear", "scor") else 1) / inputs**0.5
        )
        weights[f"{name}.bias"] = torch.full((NETWORKS, 1, outputs), 0.05)
    return {name: weight.requires_grad_() for name, weight in weights.items()}


def _tokens_shown(kinds: torch.Tensor) -> torch.Tensor:
    """Which tokens each network sees of this page. Pages in other languages, or with no class names, have few."""
    kind_shown = torch.rand(NETWORKS, 3) >= torch.tensor([0, NO_NAMES, NO_WORDS])
    chances = torch.where(kinds > 0, TOKEN_LOSS, TOKEN_LOSS / 4)
    return (kind_shown[:, kinds] & (torch.rand(NETWORKS, len(kinds)) >= chances)).float()


def _indexed(bags: Bags, rows: dict[str, int]):
    tokens = torch.tensor([rows.get(token, 0) for token in bags.tokens])
    owners = torch.repeat_interleave(torch.tensor(bags.lengths))
    return tokens[tokens > 0], owners[tokens > 0], len(bags.lengths), torch.tensor(bags.which)


def _embed(table, shown, tokens, owners, bags, which):
    shown = shown.index_select(1, tokens)
    sums = torch.zeros(NETWORKS, bags, TOKEN_WIDTH).index_add(
        1, owners, table.index_select(1, tokens) * shown[..., None]
    )
    counts = torch.zeros(NETWORKS, bags).index_add(1, owners, shown).clamp(min=1)
    return (sums / counts.sqrt()[..., None]).index_select(1, which)


def _as_tensors(value):
    if is_dataclass(value):
        return replace(value, **{field.name: _as_tensors(getattr(value, field.name)) for field in fields(value)})
    return torch.tensor(value)
