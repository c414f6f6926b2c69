"""Spreads the parts of a call over servers and connections, and retries those that are refused."""

import collections
import itertools
import random
import time
from collections.abc import Callable, Hashable, Iterable
from typing import TypeAlias, TypeVar

from sortwire._connection import Access, Route
from sortwire._endpoint import Endpoint
from sortwire._errors import DeviceFaultError, UnavailableError
from sortwire._scope import Scope

_FIRST_WAIT = 0.05
_LONGEST_WAIT = 5.0
# A server that has failed is left out for this many seconds, unless all have.
_REST = 2.0
# Not the module's own generator, which the caller may have seeded.
_jitter = random.Random()

_Result = TypeVar("_Result")
Task: TypeAlias = Callable[[Endpoint, Route, Scope], _Result]


class Fleet:
    def __init__(self, addresses: list[str], access: Access, connections: int, max_attempts: int) -> None:
        self.endpoints = [Endpoint(address, access, connections) for address in addresses]
        self._connections = connections
        self._max_attempts = max_attempts
        self._proven_kinds: set[Hashable] = {None}
        self._turns = itertools.count()

    @property
    def connection_count(self) -> int:
        return self._connections * len(self.endpoints)

    def run_one(self, task: Task[_Result], scope: Scope, preferred: Endpoint | None = None) -> _Result:
        results: list[_Result] = []
        self.run([lambda *where: results.append(task(*where))], scope, preferred)
        return results[0]

    def run(
        self,
        tasks: Iterable[Task[None]],
        scope: Scope,
        preferred: Endpoint | None = None,
        kind: Hashable = None,
    ) -> None:
        """Until a `kind` of job has succeeded, one part goes first, lest each part break a device."""
        backlog = _Backlog(tasks, needs_scout=kind not in self._proven_kinds)
        wait, fruitless_rounds, most_workers = _FIRST_WAIT, 0, self.connection_count
        while left := len(backlog.tasks):
            chosen = self._choose_endpoints(preferred)
            # This call may be what broke a device. So it gets one more chance, on one server at a time.
            is_wary = backlog.fault or backlog.needs_scout
            workers = 1 if is_wary else min(left, len(chosen) * self._connections, most_workers)
            backlog.work(chosen, workers, self._connections // -(-workers // len(chosen)), scope)
            if len(backlog.tasks) < left:
                wait, fruitless_rounds = _FIRST_WAIT, 0
                continue
            # The parts may have been in each other's way.
            most_workers = (workers + 1) // 2
            fruitless_rounds += 1
            attempts, untried = divmod(fruitless_rounds, len(self.endpoints))
            if untried:
                continue
            time_left = scope.time_left()
            if attempts >= self._max_attempts or (time_left is not None and time_left <= wait):
                raise backlog.fault or UnavailableError(
                    f"{backlog.refusal}; check that sortwire-server is running there and that "
                    "`credentials` suit its use of TLS, or if it is busy, raise `max_attempts`"
                )
            # Clients that were refused together should not return together.
            scope.sleep(wait * _jitter.uniform(0.75, 1.25))
            wait = min(2 * wait, _LONGEST_WAIT)
        if len(self._proven_kinds) > 1000:
            self._proven_kinds = {None}
        self._proven_kinds.add(kind)

    def _choose_endpoints(self, preferred: Endpoint | None) -> list[Endpoint]:
        """Those that have not failed of late, in turn; or else the one that failed longest ago."""
        if len(self.endpoints) == 1:
            return self.endpoints
        turn = self.endpoints.index(preferred) if preferred else next(self._turns) % len(self.endpoints)
        rested = time.monotonic() - _REST
        chosen = [e for e in self.endpoints[turn:] + self.endpoints[:turn] if e.last_failure < rested]
        return chosen or [min(self.endpoints, key=lambda endpoint: endpoint.last_failure)]


class _Backlog:
    """A refused worker puts its task back and stops, so a busy server gets fewer and a dead one none."""

    def __init__(self, tasks: Iterable[Task[None]], *, needs_scout: bool) -> None:
        self.tasks = collections.deque(tasks)
        self.needs_scout = needs_scout
        self.refusal = ""
        self.fault: DeviceFaultError | None = None
        self._is_last_chance = False

    def work(self, endpoints: list[Endpoint], workers: int, width: int, scope: Scope) -> None:
        self._is_last_chance = self.fault is not None
        scope.in_parallel(
            workers, lambda i, scope: self._work_on(endpoints[i % len(endpoints)], width, scope)
        )

    def _work_on(self, endpoint: Endpoint, width: int, scope: Scope) -> None:
        while self.tasks and (self._is_last_chance or not self.fault):
            try:
                task = self.tasks.popleft()
            except IndexError:
                return
            try:
                with Route(endpoint.bulk, width) as route:
                    task(endpoint, route, scope)
            except (UnavailableError, DeviceFaultError) as error:
                endpoint.last_failure = time.monotonic()
                if isinstance(error, DeviceFaultError):
                    if self._is_last_chance:
                        raise
                    self.fault = error
                self.refusal = f"the server at {endpoint.address} is not available ({error})"
                self.tasks.appendleft(task)
                return
            if self.needs_scout:
                self.needs_scout = False
                return
