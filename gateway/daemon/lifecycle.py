"""The daemon's life: take the profile's lock, open the stores, listen, keep house, and drain."""

import asyncio
import fcntl
import io
import logging
import os
import resource
import signal
import sys
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import AsyncExitStack, closing, suppress
from functools import partial
from pathlib import Path

import uvloop

from config_schema import Settings
from gateway import __version__
from gateway.common.wire import GatewayError, SetupError
from gateway.daemon import upgrade
from gateway.daemon.admin.context import AdminContext
from gateway.daemon.admin.table import answer_admin
from gateway.daemon.dispatch import Dispatcher
from gateway.daemon.listeners import MAIN_CONNECTIONS, Door, Listeners
from gateway.daemon.rules import LiveRules
from gateway.daemon.settings_file import SettingsFile
from gateway.daemon.systemd import Manager, start_logging
from gateway.extract.pool import Pool
from gateway.net.outbound import Outbound
from gateway.search.searcher import Searcher
from gateway.state.audit import Audit
from gateway.state.cache import Cache
from gateway.state.ledger import Ledger
from gateway.state.seen import Seen
from gateway.system import heap
from gateway.system.paths import Paths, open_private, trim_log
from gateway.tools.call import Services, key_prefix

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.5
_SWEEP_SECONDS = 60
_FAREWELL_SECONDS = 3
_DESCRIPTORS = 8192


class Daemon:
    def __init__(self, paths: Paths, mock_endpoints: Mapping[str, str] | None = None) -> None:
        self._paths = paths
        self._mock_endpoints = mock_endpoints
        self._rules = LiveRules(SettingsFile(paths.settings), self._apply)
        self._manager = Manager(upgrade.inherited_sockets())
        self._listeners = Listeners(self._manager)
        self._sockets: dict[Path, Door] = {}
        self._connections = self._listeners.connections
        self._chores: set[asyncio.Task[None]] = set()
        self._stopping = asyncio.Event()
        self._key_prefix = self._last_fault = ""
        self._is_upgrading = False
        self._handed_over: list[int] = []
        self._was_busy, self._answered = False, 0

    def serve(self, on_ready: Callable[[], None] = lambda: None) -> None:
        """Take over this process until the daemon is told to stop."""
        start_logging()
        os.umask(0o077)
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(_DESCRIPTORS, hard)), hard))
        with closing(_take_lock(self._paths.lock)) as lock:
            self._lock = lock.fileno()
            uvloop.run(self._run(on_ready))
            if self._is_upgrading and self._manager.is_in_charge:
                sys.exit(upgrade.RESTART_STATUS)
            if self._is_upgrading:
                upgrade.start_afresh(self._lock, self._handed_over)

    def stop(self) -> None:
        """Drain. If that has begun already, cancel the calls that it is waiting for."""
        if self._stopping.is_set() and not self._is_upgrading:
            for connection in self._connections:
                connection.cancel_all()
        self._wind_down()

    def _wind_down(self) -> None:
        self._is_upgrading = False
        self._stopping.set()

    async def _run(self, on_ready: Callable[[], None]) -> None:
        loop = asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, self.stop)
        loop.add_signal_handler(signal.SIGHUP, self._reload)
        async with AsyncExitStack() as stack:
            self._open(stack)
            self._reload()
            if not self._rules.last_valid:
                # The folders of the last run stand in for the settings, so that those agents hear what is wrong.
                self._listen_for(folder.name for folder in self._paths.agents.glob("*/"))
            self._show_status()
            self._manager.tell("READY=1")
            self._manager.feed_watchdog()
            on_ready()
            keeper, watcher = asyncio.create_task(self._keep_house()), asyncio.create_task(self._yield_to_upgrade())
            await self._stopping.wait()
            watcher.cancel()
            await self._drain()
            await asyncio.gather(keeper, *self._chores)
            await self._flush()

    def _open(self, stack: AsyncExitStack) -> None:
        paths = self._paths
        outbound = Outbound()
        stack.push_async_callback(outbound.close)
        self._audit = stack.enter_context(closing(Audit(paths.state / "audit.db")))
        self._services = Services(
            cache=stack.enter_context(closing(Cache(paths.cache / "cache.db"))),
            ledger=stack.enter_context(closing(Ledger(paths.state / "ledger.db"))),
            seen=stack.enter_context(closing(Seen(paths.state / "seen.db"))),
            outbound=outbound,
            providers=Searcher(outbound, self._mock_endpoints),
            workers=stack.enter_context(closing(Pool())),
        )
        self._dispatcher = Dispatcher(self._rules, self._services, self._audit)
        context = AdminContext(
            *(paths, self._rules, self._services, self._audit, self._dispatcher, self._listeners, self._wind_down),
            is_service=self._manager.is_in_charge,
        )
        self._own_sockets = {
            paths.admin_socket: Door(partial(answer_admin, context)),
            paths.socket: Door(self._dispatcher.answer, MAIN_CONNECTIONS, for_others=paths.system),
        }
        self._sockets = self._own_sockets
        stack.callback(self._listeners.close)
        for path, door in self._own_sockets.items():
            self._listeners.open(path, door)
        if not (paths.profile or paths.system):
            with suppress(OSError):
                paths.signpost.unlink(missing_ok=True)
                paths.signpost.symlink_to(paths.admin_socket.parent)

    def _reload(self) -> None:
        with suppress(GatewayError):  # Logged already, and every call will say so.
            self._rules.current()

    def _apply(self, settings: Settings) -> None:
        self._services.outbound.network = settings.network
        if (prefix := key_prefix(settings.network)) != self._key_prefix:
            self._key_prefix = prefix
            chore = asyncio.create_task(self._attempt(self._services.cache.retain(prefix)))
            self._chores.add(chore)
            chore.add_done_callback(self._chores.discard)
        self._listen_for(name for name, agent in settings.agents.items() if agent.socket)

    def _listen_for(self, agents: Iterable[str]) -> None:
        paths, answer = self._paths, self._dispatcher.answer
        self._sockets = self._own_sockets | {
            paths.agent_socket(name): Door(partial(answer, own_socket=name), agent=name, for_others=paths.system)
            for name in agents
        }
        if not self._stopping.is_set():
            self._listeners.match(self._sockets)

    def _show_status(self) -> None:
        dispatcher = self._dispatcher
        calls = f"Calls: {dispatcher.in_flight.total()} under way, {dispatcher.answered} answered."
        self._manager.show(self._rules.fault or f"Version {__version__}. {calls}")

    async def _yield_to_upgrade(self) -> None:
        await upgrade.wait_for_upgrade()
        log.info("The package has been upgraded, and the new version will take over.")
        self._is_upgrading = True
        self._stopping.set()

    async def _keep_house(self) -> None:
        next_sweep = 0.0
        while not self._stopping.is_set():
            if not os.fstat(self._lock).st_nlink:
                log.warning("%s was deleted, so another daemon could start. Stopping.", self._paths.lock)
                self._stopping.set()
                return
            await self._attempt(self._look_round())
            await self._flush()
            if time.monotonic() >= next_sweep and (rules := self._rules.last_valid):
                next_sweep = time.monotonic() + _SWEEP_SECONDS
                await self._attempt(self._services.cache.sweep(rules.settings.cache))
                await self._attempt(self._services.ledger.sweep())
                await self._attempt(self._services.seen.sweep())
                await self._attempt(self._audit.sweep())
                trim_log(self._paths)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), _TICK_SECONDS)

    async def _look_round(self) -> None:
        self._reload()
        self._listeners.match(self._sockets)
        self._show_status()
        answered = self._dispatcher.answered
        if self._was_busy and answered == self._answered:
            heap.trim()
        self._was_busy, self._answered = answered != self._answered, answered

    async def _flush(self) -> None:
        await self._attempt(self._audit.flush())
        await self._attempt(self._services.cache.flush())

    async def _attempt(self, chore: Awaitable[None]) -> None:
        try:
            await chore
        except Exception as error:  # One chore's fault may not end the others for good.
            if str(error) != self._last_fault:
                self._last_fault = str(error)
                log.warning("%s", error, exc_info=not isinstance(error, GatewayError))

    async def _drain(self) -> None:
        """Every call has a deadline, so this ends."""
        self._dispatcher.draining = True
        if self._is_upgrading and not self._manager.is_in_charge:
            self._handed_over = self._listeners.hand_over()
        self._listeners.close()
        log.info(status := f"Stopping. Calls to finish first: {self._dispatcher.in_flight.total()}")
        self._manager.show(status)
        if not self._is_upgrading:
            self._manager.tell("STOPPING=1")
        await _wait_until(lambda: not any(connection.is_waiting for connection in self._connections))
        if calls := [task for connection in self._connections for task in connection.calls.values()]:
            await asyncio.wait(calls)
        await asyncio.sleep(0)  # Their replies are written by callbacks.
        for connection in list(self._connections):
            connection.close()
        await _wait_until(lambda: not self._connections)
        for connection in list(self._connections):
            connection.abort()


async def _wait_until(is_done: Callable[[], bool]) -> None:
    """But not for long: a client may flood, or never read."""
    give_up = time.monotonic() + _FAREWELL_SECONDS
    while not is_done() and time.monotonic() < give_up:  # noqa: ASYNC110
        await asyncio.sleep(0.01)


def _take_lock(path: Path) -> io.FileIO:
    if (inherited := upgrade.inherited_lock()) is not None:
        return io.FileIO(inherited, "r+")
    try:
        lock = io.FileIO(open_private(path), "r+")
    except OSError as error:
        raise SetupError(f"Cannot create {path}: {error.strerror}. Choose another place with --profile.") from error
    for _ in range(10):  # A client may hold it for an instant, to see whether a daemon runs.
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            try:
                lock.truncate(0)
                lock.write(b"%d\n" % os.getpid())
            except OSError as error:
                raise SetupError(f"Cannot write {path}: {error.strerror}. Check the disk's free space.") from error
            return lock
        time.sleep(0.02)
    with lock:
        holder = lock.read().decode().strip()
    raise SetupError(f"A daemon is already running for this profile (process {holder}). End it with: webward stop")
