"""The budget.

An operation is checked against every limit and written down in one transaction, before its DNS query. Transactions
are serial, so racing calls cannot overspend, and a kill can only leave paid for an operation that never happened.
"""

import math
import sqlite3
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from config_schema import Settings
from gateway.common.text import duration
from gateway.common.wire import Code, GatewayError
from gateway.policy.agents import Agent
from gateway.state.database import Database

HOUR = 3600
DAY = 86_400
RUN_IDLE_SECONDS = DAY

_MIGRATIONS = [
    """
    CREATE TABLE operations (at REAL NOT NULL, account TEXT NOT NULL, search INTEGER NOT NULL);
    CREATE INDEX operations_by_time ON operations (at, account, search);
    CREATE INDEX searches_by_time ON operations (at, account) WHERE search;
    CREATE TABLE runs (agent TEXT, run TEXT, used INTEGER NOT NULL, at REAL NOT NULL, PRIMARY KEY (agent, run));
    CREATE INDEX runs_by_time ON runs (at)
    """
]


@dataclass(frozen=True, slots=True)
class Window:
    """A rolling limit on the whole box, or on one account."""

    account: str | None
    searches_only: bool
    limit: int | None

    @property
    def name(self) -> str:
        return "searchesPerDay" if self.searches_only else "perHour"

    @property
    def seconds(self) -> int:
        return DAY if self.searches_only else HOUR

    def select(self, db: sqlite3.Connection, now: float, what: str, tail: str = "") -> sqlite3.Row | None:
        query = f"SELECT {what} FROM operations WHERE at > :start AND (:account IS NULL OR account = :account)"
        query += " AND search " if self.searches_only else " "
        rows = db.execute(query + tail, {"start": now - self.seconds, "account": self.account}).fetchall()
        return rows[0] if rows else None


def windows(settings: Settings, agent: Agent | None) -> list[Window]:
    """The limits that are the agent's own, or with None the box's."""
    account, budget = (agent.account, agent.own.budget) if agent else (None, settings.budget)
    return [Window(account, False, budget.per_hour), Window(account, True, budget.searches_per_day)]


class Ledger:
    def __init__(self, path: Path) -> None:
        self._db = Database(path, _MIGRATIONS, expendable=False)

    async def reserve(
        self, settings: Settings, agent: Agent, run: str | None, *, search: bool, is_trial: bool = False
    ) -> None:
        """Spend one operation, or raise. A trial raises likewise, and spends nothing."""
        limits = [w for w in windows(settings, None) + windows(settings, agent) if search or not w.searches_only]

        def work(db: sqlite3.Connection) -> GatewayError | None:
            now = _tidy(db)
            wait, window = max(((_wait(db, window, now), window) for window in limits), key=lambda pair: pair[0])
            if wait:
                return _window_spent(window, wait)
            if run is not None:
                where = (agent.name, run)
                [used] = db.execute("SELECT used FROM runs WHERE agent = ? AND run = ?", where).fetchone() or [0]
                spent = agent.per_run is not None and used >= agent.per_run
                # A refusal is activity too: a model that keeps looping does not get its run back by waiting.
                db.execute("REPLACE INTO runs VALUES (?, ?, ?, ?)", (*where, used + (not (spent or is_trial)), now))
                if spent:
                    return _run_spent(agent)
            if not is_trial:
                db.execute("INSERT INTO operations VALUES (?, ?, ?)", (now, agent.account, search))
            return None

        if refusal := await self._db.transact(work):
            raise refusal

    async def start_run(self, agent: str, run: str) -> None:
        query = "DELETE FROM runs WHERE agent = ? AND run = ?"
        await self._db.transact(lambda db: db.execute(query, (agent, run)).rowcount)

    async def usage(self, limits: Sequence[Window]) -> list[int]:
        def work(db: sqlite3.Connection) -> list[int]:
            now = _tidy(db)
            return [(window.select(db, now, "count(*)") or [0])[0] for window in limits]

        return await self._db.transact(work)

    async def reset(self, name: str | None) -> int:
        """Forget what one agent has spent, or with None what all have."""

        def work(db: sqlite3.Connection) -> int:
            db.execute("DELETE FROM runs WHERE :name IS NULL OR agent = :name", {"name": name})
            return db.execute("DELETE FROM operations WHERE :name IS NULL OR account = :name", {"name": name}).rowcount

        return await self._db.transact(work)

    async def sweep(self) -> None:
        await self._db.transact(_tidy)
        await self._db.compact()

    def close(self) -> None:
        self._db.close()


def _tidy(db: sqlite3.Connection) -> float:
    """Drop what has left every window, and return the time."""
    now = time.time()
    db.execute("DELETE FROM operations WHERE at <= ?", (now - DAY,))
    db.execute("DELETE FROM runs WHERE at <= ?", (now - RUN_IDLE_SECONDS,))
    # After the clock is set back, rows from the future move back together, so that each leaves its window on time.
    for table in ("operations", "runs"):
        [newest] = db.execute(f"SELECT max(at) FROM {table}").fetchone()
        if newest is not None and newest > now:
            db.execute(f"UPDATE {table} SET at = at - ? WHERE at > ?", (newest - now, now))
    return now


def _wait(db: sqlite3.Connection, window: Window, now: float) -> float:
    """Seconds until the window has room for one more."""
    if window.limit is None:
        return 0
    if window.limit == 0:
        return math.inf
    oldest = window.select(db, now, "at", f"ORDER BY at DESC LIMIT 1 OFFSET {window.limit - 1}")
    return 0 if oldest is None else float(oldest["at"] + window.seconds - now)


def _window_spent(window: Window, wait: float) -> GatewayError:
    rule = f"agents.{window.account}.budget.{window.name}" if window.account else f"budget.{window.name}"
    whose = f"The agent {window.account}'s" if window.account else "The box's"
    many = window.limit != 1
    unit = f"search{'es' * many} a day" if window.searches_only else f"web operation{'s' * many} an hour"
    seconds = math.ceil(wait) if window.limit else None
    when = "It frees up only if the operator raises it" if seconds is None else f"It frees up in {duration(seconds)}"
    return GatewayError(
        Code.BUDGET_EXHAUSTED,
        f"{whose} budget of {window.limit} {unit} is spent ({rule}). {when}. "
        "Cached results and stored responses can still be read.",
        rule=rule,
        retryAfter=seconds,
    )


def _run_spent(agent: Agent) -> GatewayError:
    own = "per_run" in agent.own.budget.model_fields_set
    rule = f"agents.{agent.account}.budget.perRun" if own else "budget.perRun"
    return GatewayError(
        Code.BUDGET_EXHAUSTED,
        f"This run's budget of {agent.per_run} web operation{'s' * (agent.per_run != 1)} is spent ({rule}). "
        "It frees up when the next run starts (agent_start). "
        "Answer with what you have; cached results and stored responses can still be read.",
        rule=rule,
    )
