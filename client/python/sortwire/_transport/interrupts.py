"""Keeps Ctrl-C out of the client's own state.

Python raises KeyboardInterrupt, or whatever another signal's handler raises, between any two steps of the
main thread: also between taking a lock and entering the block that would release it. Neither gRPC nor this
client could survive that. So another thread makes the main thread's calls, and the main thread only waits,
with primitives that are written in C and cannot be left half done.
"""

import _thread
import contextlib
import os
import queue
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar, cast

from sortwire._transport.call_context import CallContext, Cancellation

_Result = TypeVar("_Result")
# It is in seconds. A signal that comes just before a wait begins does not end it.
_LONGEST_WAIT = 0.1


class _Task:
    def __init__(self, work: Callable[[CallContext], Any], context: CallContext) -> None:
        self.cancellation = Cancellation()
        self.is_running = False
        # The result and the error. Taking them out leaves no reference cycle through a traceback.
        self.outcome: queue.SimpleQueue[tuple[Any, BaseException | None]] = queue.SimpleQueue()
        self._work: Callable[[CallContext], Any] | None = work
        self._context = replace(context, cancellation=self.cancellation)

    @property
    def has_ended(self) -> bool:
        return self._work is None

    def run(self) -> None:
        self.is_running = True
        outcome: tuple[Any, BaseException | None] = (None, None)
        try:
            if self._work and not self.cancellation.is_cancelled:
                outcome = (self._work(self._context), None)
        except BaseException as error:
            outcome = (None, error)
        self._work = None
        if not self.cancellation.is_cancelled:
            self.outcome.put(outcome)
        del outcome
        self.is_running = False


_tasks: queue.SimpleQueue[_Task] = queue.SimpleQueue()
_served_process: int | None = None
_latest: _Task | None = None


def shielded(work: Callable[[CallContext], _Result], context: CallContext) -> _Result:
    """Returns work(context). If the caller is interrupted, the work is cancelled, and has ended on return."""
    # An interpreter that is ending runs no other thread.
    if _thread.get_ident() != threading.main_thread().ident or sys.is_finalizing():
        return work(context)
    task = _Task(work, context)
    try:
        if not _hand_over(task):
            task.run()
        result, error = _await_outcome(task)
    except BaseException:
        task.cancellation.is_cancelled = True
        _thread.start_new_thread(task.cancellation.cancel, ())
        # It must not write to `out` once the caller has moved on.
        while task.is_running:
            with contextlib.suppress(KeyboardInterrupt):
                time.sleep(0.001)
        raise
    try:
        if error:
            raise error
        return cast(_Result, result)
    finally:
        del error


def _hand_over(task: _Task) -> bool:
    """Returns whether another thread will run it. Python 3.12 starts none from an `atexit` handler."""
    global _tasks, _served_process, _latest
    try:
        if _served_process != os.getpid():
            _tasks, _latest = queue.SimpleQueue(), None
            _thread.start_new_thread(_serve, (_tasks,))
            _served_process = os.getpid()
        # A signal's handler may call while the call that it interrupted goes on.
        if _latest and not _latest.has_ended:
            _thread.start_new_thread(task.run, ())
        else:
            _tasks.put(task)
            _latest = task
    except RuntimeError:
        return False
    return True


def _await_outcome(task: _Task) -> tuple[Any, BaseException | None]:
    while True:
        try:
            return task.outcome.get(timeout=_LONGEST_WAIT)
        except queue.Empty:
            pass


def _serve(tasks: queue.SimpleQueue[_Task]) -> None:
    while True:
        tasks.get().run()
