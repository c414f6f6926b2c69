"""Spreads the parts of a call over servers and connections, and retries those that are refused."""

import collections
import itertools
import time
from collections.abc import Callable, Hashable
from typing import Generic, TypeAlias, TypeVar

from sortwire._arrays.job import Job
from sortwire._errors import BusyError, DeviceFaultError, SortwireError, TooLargeError, UnavailableError
from sortwire._transport.call_context import CallContext
from sortwire._transport.channel_factory import ChannelFactory
from sortwire._transport.connection import Route
from sortwire._transport.endpoint import Endpoint
from sortwire._transport.parts import halves_of, kind_of
from sortwire._transport.retries import Retries

# A server that has failed is left out for this many seconds, unless all have.
_REST = 2.0

_Result = TypeVar("_Result")
_Part = TypeVar("_Part", Job, None)
_Task: TypeAlias = Callable[[_Part, Endpoint, Route, CallContext], None]


class Balancer:
    def __init__(
        self, addresses: list[str], channels: ChannelFactory, connections: int, max_attempts: int
    ) -> None:
        self.endpoints = [Endpoint(address, channels, connections) for address in addresses]
        self._channels = channels
        self._connections = connections
        self._max_attempts = max_attempts
        self._has_replicas = len(addresses) > 1 or addresses[0].startswith("dns:")
        self._proven_kinds: set[Hashable] = {None}
        self._turns = itertools.count()

    @property
    def connection_count(self) -> int:
        return self._connections * len(self.endpoints)

    def in_turn(self) -> list[Endpoint]:
        """Returns them all, starting one further each time."""
        return self._starting_at(next(self._turns) % len(self.endpoints))

    def run_one(
        self,
        task: Callable[[Endpoint, Route, CallContext], _Result],
        context: CallContext,
        preferred: Endpoint | None = None,
    ) -> _Result:
        """It is for work that has no parts."""
        results: list[_Result] = []
        self.run([None], lambda _, *where: results.append(task(*where)), context, preferred)
        return results[0]

    def run(
        self,
        parts: list[_Part],
        task: _Task[_Part],
        context: CallContext,
        preferred: Endpoint | None = None,
        fault: DeviceFaultError | None = None,
    ) -> None:
        """Does the task for each part. One that is too large for its server is halved.

        Until a kind of batch has succeeded, one part goes first, lest each part break a device. `fault` is
        one
        that the call has met already.
        """

        def with_token(part: _Part, endpoint: Endpoint, route: Route, context: CallContext) -> None:
            self._channels.with_fresh_token(task, part, endpoint, route, context)

        kind = kind_of(parts[0]) if parts[0] and parts[1:] else None
        backlog = _Backlog(parts, with_token, needs_probe=kind not in self._proven_kinds)
        backlog.fault = fault
        try:
            self._work_off(backlog, context, preferred)
        except SortwireError as error:
            error.request_id = context.request_id
            raise
        if len(self._proven_kinds) > 1000:
            self._proven_kinds = {None}
        self._proven_kinds.add(kind)

    def _work_off(self, backlog: "_Backlog[_Part]", context: CallContext, preferred: Endpoint | None) -> None:
        retries = Retries(context, self._max_attempts, has_replicas=self._has_replicas)
        failed_attempts, most_workers = 0, self.connection_count
        while left := len(backlog.parts):
            chosen = self.choose_endpoints(preferred)
            # This call may be what broke a device. So it gets one more chance, on one server at a time.
            goes_alone = backlog.fault or backlog.needs_probe
            workers = 1 if goes_alone else min(left, len(chosen) * self._connections, most_workers)
            # Spreading a part over connections that other calls keep busy would only add round trips.
            width = max(self._connections // (-(-workers // len(chosen)) + len(chosen[0].bulk.routes)), 1)
            if backlog.work(chosen, workers, width, context.waiting_at_most(retries.longest_wait())):
                failed_attempts = 0
                retries.start_again()
                continue
            # The parts may have been in each other's way.
            most_workers = (workers + 1) // 2
            failed_attempts += 1
            if failed_attempts % len(self.endpoints):
                continue
            was_busy, backlog.was_busy = backlog.was_busy, False
            if not retries.pause(was_busy=was_busy):
                advice = (
                    "raise `timeout`, or give the server more memory"
                    if was_busy
                    else "check that sortwire-server runs there, and that `credentials` suit its use of TLS"
                )
                raise backlog.fault or UnavailableError(f"{backlog.refusal}; {advice}")

    def choose_endpoints(self, preferred: Endpoint | None = None) -> list[Endpoint]:
        """Returns those that have not failed of late, in turn, or else the one that failed longest ago."""
        if len(self.endpoints) == 1:
            return self.endpoints
        in_order = self._starting_at(self.endpoints.index(preferred)) if preferred else self.in_turn()
        rested = time.monotonic() - _REST
        chosen = [endpoint for endpoint in in_order if endpoint.last_failure < rested]
        return chosen or [min(self.endpoints, key=lambda endpoint: endpoint.last_failure)]

    def _starting_at(self, first: int) -> list[Endpoint]:
        return self.endpoints[first:] + self.endpoints[:first]


class _Backlog(Generic[_Part]):
    """A refused worker puts its part back and stops, so a busy server gets fewer and a dead one none."""

    def __init__(self, parts: list[_Part], task: _Task[_Part], *, needs_probe: bool) -> None:
        self.parts: collections.deque[_Part] = collections.deque(parts)
        self.needs_probe = needs_probe
        self.refusal = ""
        self.was_busy = False
        self.fault: DeviceFaultError | None = None
        self._task: _Task[_Part] = task
        self._is_last_chance = False
        self._has_done_any = False

    def work(self, endpoints: list[Endpoint], workers: int, width: int, context: CallContext) -> bool:
        """Returns whether any part was done."""
        self._is_last_chance, self._has_done_any = self.fault is not None, False
        context.in_parallel(
            workers, lambda i, context: self._work_on(endpoints[i % len(endpoints)], width, context)
        )
        return self._has_done_any

    def _work_on(self, endpoint: Endpoint, width: int, context: CallContext) -> None:
        while self.parts and (self._is_last_chance or not self.fault):
            try:
                part = self.parts.popleft()
            except IndexError:
                return
            try:
                with Route(endpoint.bulk, width) as route:
                    self._task(part, endpoint, route, context)
            except TooLargeError:
                if part is None or part.rows.count <= 1:
                    raise
                self.parts.extendleft(reversed(halves_of(part)))
                continue
            except (UnavailableError, DeviceFaultError) as error:
                endpoint.last_failure = time.monotonic()
                self.was_busy |= isinstance(error, BusyError)
                if isinstance(error, DeviceFaultError):
                    if self._is_last_chance:
                        raise
                    self.fault = error
                self.refusal = f"the server at {endpoint.address} is not available ({error})"
                self.parts.appendleft(part)
                return
            self._has_done_any = True
            if self.needs_probe:
                self.needs_probe = False
                return
