"""What bounds a call: its deadline and its cancellation, on every thread that works for it."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, replace

from sortwire._errors import CancelledError
from sortwire._transport.headers import LONGEST_WAIT, REQUEST_ID, Headers


class Cancellation:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._callbacks: list[Callable[[], object]] = []
        self.is_cancelled = False

    def cancel(self) -> None:
        with self._lock:
            self.is_cancelled = True
            callbacks = self._callbacks.copy()
        for callback in callbacks:
            callback()

    @contextlib.contextmanager
    def calling(self, callback: Callable[[], object]) -> Iterator[None]:
        with self._lock:
            if self.is_cancelled:
                raise CancelledError
            self._callbacks.append(callback)
        try:
            yield
        finally:
            with self._lock:
                self._callbacks.remove(callback)


# The asyncio client sets it, on the thread that runs a call for it.
current_cancellation: ContextVar[Cancellation | None] = ContextVar("current_cancellation", default=None)


@dataclass(slots=True)
class CallContext:
    deadline: float | None = None
    cancellation: Cancellation | None = None
    headers: Headers = ()
    request_id: str | None = None

    @classmethod
    def from_now(cls, timeout: float | None, headers: Headers) -> "CallContext":
        request_id = dict(headers).get(REQUEST_ID) if headers else None
        # A call that times out gets no trailer, so the id must be known beforehand.
        if not isinstance(request_id, str):
            request_id = os.urandom(8).hex()
            headers = (*headers, (REQUEST_ID, request_id))
        deadline = None if timeout is None else time.monotonic() + timeout
        return cls(deadline, current_cancellation.get(), headers, request_id)

    def waiting_at_most(self, seconds: float | None) -> "CallContext":
        """Limits how long its jobs wait for a server's memory."""
        if seconds is None:
            return self
        headers = (*self.headers, (LONGEST_WAIT, str(int(1000 * seconds))))
        return CallContext(self.deadline, self.cancellation, headers, self.request_id)

    def time_left(self) -> float | None:
        return None if self.deadline is None else max(self.deadline - time.monotonic(), 0)

    def on_cancel(self, callback: Callable[[], object]) -> contextlib.AbstractContextManager[None]:
        return self.cancellation.calling(callback) if self.cancellation else contextlib.nullcontext()

    def wait_for(self, event: threading.Event, seconds: float) -> bool:
        """Returns whether the event came within the time and the deadline. A cancellation sets it."""
        with self.on_cancel(event.set):
            time_left = self.time_left()
            has_come = event.wait(seconds if time_left is None else min(seconds, time_left))
        if self.cancellation and self.cancellation.is_cancelled:
            raise CancelledError
        return has_come

    def in_parallel(self, count: int, task: Callable[[int, "CallContext"], object]) -> None:
        """Runs task(i, context) for each i. A failure cancels the rest, and is raised once they end."""
        if count == 1:
            task(0, self)
            return
        cancellation = Cancellation()
        errors: list[BaseException] = []

        def run(i: int) -> None:
            try:
                task(i, replace(self, cancellation=cancellation))
            except BaseException as error:
                errors.append(error)
                cancellation.cancel()

        threads = [threading.Thread(target=run, args=(i,), name="sortwire") for i in range(count)]
        try:
            with self.on_cancel(cancellation.cancel):
                for thread in threads:
                    thread.start()
                for thread in threads:
                    thread.join()
            if errors:
                raise errors[0]
        finally:
            cancellation.cancel()
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join()
            # Their tracebacks lead back here, and that cycle would keep the call's arrays.
            errors.clear()
