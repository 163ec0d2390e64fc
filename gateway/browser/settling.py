"""Decides when a page is done: its text has stopped changing, and it waits for no request or timer."""

from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict

_QUIET_SECONDS = 0.1
_OPEN_REQUEST_SECONDS = 5  # A page that shows its text and keeps a request open for this long is polling.
_RESTLESS_SECONDS = 10


class Verdict(BaseModel):
    """What watch.js says. The page could forge it, which would only change how long it is waited for."""

    model_config = ConfigDict(defer_build=True)

    digest: int = 0
    isBare: bool = True  # noqa: N815
    isLoaded: bool = False  # noqa: N815
    wait: float = 0


@dataclass(slots=True)
class Settling:
    started_at: float
    open_requests: int = 0
    _digest: int | None = None
    _changed_at: float = 0
    _loaded_at: float = 0

    def request_ended(self, now: float) -> None:
        self.open_requests -= 1
        self._loaded_at = now

    def is_done(self, verdict: Verdict, now: float) -> bool:
        if verdict.digest != self._digest:
            self._digest, self._changed_at = verdict.digest, now
        if not verdict.isBare and (
            now - self._changed_at > _OPEN_REQUEST_SECONDS or now - self.started_at > _RESTLESS_SECONDS
        ):
            return True
        quiet = now - max(self._changed_at, self._loaded_at)
        return verdict.isLoaded and not self.open_requests and quiet >= max(_QUIET_SECONDS, verdict.wait / 1000)
