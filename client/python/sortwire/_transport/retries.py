"""How long a call goes on trying. An attempt tries each server once. Times are in seconds."""

import random
import threading
import time

from sortwire._transport.call_context import CallContext

_PATIENCE_WITHOUT_DEADLINE = 60.0
_FIRST_PAUSE = 0.05
_FIRST_WAIT_IN_LINE = 0.25
# The caller may have seeded the module's own generator.
_jitter = random.Random()


def _doubled(first: float, times: int) -> float:
    return first * (1 << min(times, 16))


class Retries:
    def __init__(self, context: CallContext, max_attempts: int, *, has_replicas: bool) -> None:
        self._context = context
        self._max_attempts = max_attempts
        self._has_replicas = has_replicas
        self.start_again()

    def start_again(self) -> None:
        """Call it after a part has succeeded."""
        self._start = time.monotonic()
        self._busy_attempts = 0
        # It counts from when a server last answered.
        self._unanswered_attempts = 0

    def longest_wait(self) -> float | None:
        """How long the next attempt may wait for a server's memory, unless only the deadline limits that."""
        if not self._has_replicas:
            return self._time_left() if self._context.deadline is None else None
        # Another replica may have room now. If none has, the call waits ever longer at each one.
        if not self._busy_attempts:
            return 0
        return min(_doubled(_FIRST_WAIT_IN_LINE, self._busy_attempts - 1), self._time_left())

    def pause(self, *, was_busy: bool) -> bool:
        """Call it after an attempt has failed. Returns False if another is not worth making."""
        if was_busy:
            pause = min(_doubled(_FIRST_PAUSE, self._busy_attempts), 1)
            self._busy_attempts, self._unanswered_attempts = self._busy_attempts + 1, 0
        else:
            pause = min(_doubled(_FIRST_PAUSE, self._unanswered_attempts), 5)
            self._unanswered_attempts += 1
            if self._unanswered_attempts >= self._max_attempts:
                return False
        # Clients that were refused together should not return together.
        pause *= _jitter.uniform(0.75, 1.25)
        if was_busy or self._context.deadline is not None:
            if self._time_left() < 2 * _FIRST_PAUSE:
                return False
            pause = min(pause, self._time_left() / 2)
        self._context.wait_for(threading.Event(), pause)
        return True

    def _time_left(self) -> float:
        """It limits the wait for busy servers."""
        end = self._context.deadline or self._start + _PATIENCE_WITHOUT_DEADLINE
        return max(end - time.monotonic(), 0)
