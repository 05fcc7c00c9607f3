"""A claimed run's tie to Baton: its heartbeats, its saves and its ending.

It lives on the requests' loop, and its methods may be called from any thread. Its requests go one at a time, in order,
so a heartbeat never crosses the ending, and an older checkpoint never overtakes a newer.
"""

import asyncio
import contextlib
import math
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from ._http import Http, log, submit, trace
from ._model import dumps, present
from .errors import BatonError, Refusal
from .wire import Claim

LONGEST_BEAT = 5.0
"""The longest between heartbeats, and so before a handler hears that it is cancelled."""


class Lease:
    def __init__(self, http: Http, claim: Claim, wanted: Callable[[], list[str]]) -> None:
        self.http = http
        self.claim = claim
        self.over: Future[Lease | None] = Future()
        """Done when this worker no longer has the run, with any that came claimed in its place."""
        self.over.set_running_or_notify_cancel()
        self._wanted = wanted
        self._turn = asyncio.Lock()
        self._beating = asyncio.create_task(self._beat())

    def save(self, **body: Any) -> Future[None]:
        return submit(self._send("heartbeat", self._body(body), retry_seconds=math.inf))

    def end(self, verb: str, **body: Any) -> Future[None]:
        """If Baton refuses the ending, the lease still holds."""
        if verb in ("finish", "suspend"):
            body["claim_next"] = self._wanted()
        return submit(self._send(verb, self._body(body), retry_seconds=math.inf))

    def drop(self) -> None:
        """Lets the lease lapse."""

        async def drop() -> None:
            self._close(None)

        if not self.over.done():
            submit(drop())

    def _body(self, body: dict[str, Any]) -> bytes:
        return dumps(present(lease=self.claim.lease, **body))

    def _close(self, following: "Lease | None") -> None:
        if not self.over.done():
            self.over.set_result(following)
            self._beating.cancel()

    async def _pause(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
        if self.over.done():
            raise _Dropped

    async def _send(self, verb: str, body: bytes, **options: Any) -> None:
        trace.set(self.claim.traceparent)
        path = f"{self.http.project}/runs/{self.claim.id}/{verb}"
        async with self._turn:
            if self.over.done():
                return
            try:
                answer = await self.http.send("POST", path, body, pause=self._pause, **options)
            except _Dropped:
                return
            except Refusal as refusal:
                # A command's own refusal has an index. Without one, 410 means that the session was erased.
                is_gone = refusal.reason in ("lease_lost", "run_cancelled", "not_found") or refusal.status == 410
                if not is_gone or "index" in refusal.details:
                    raise
                log.info("Run %s is no longer this worker's: %s.", self.claim.id, refusal.reason)
                return self._close(None)
            if verb != "heartbeat":
                following = answer.get("next")
                self._close(following and Lease(self.http, Claim.model_validate(following), self._wanted))

    async def _beat(self) -> None:
        # Both times are Baton's, so this machine's clock may be wrong.
        length = (self.claim.lease_expires_at or self.claim.updated_at) - self.claim.updated_at
        every = min(max(length.total_seconds(), 1) / 3, LONGEST_BEAT)
        while True:
            await asyncio.sleep(every)
            # Only Baton can say that a lease is lost: one that has lapsed holds until another worker takes the run.
            with contextlib.suppress(BatonError):
                await self._send("heartbeat", self._body({}), retry_seconds=every, timeout=10)


class _Dropped(Exception):
    """Ends the retries for a run that the worker has given up."""
