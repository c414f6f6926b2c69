"""The client for asyncio. Each call runs the blocking one on a thread, and cancelling the task cancels it."""

import asyncio
import contextlib
import contextvars
import functools
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Concatenate, ParamSpec, TypeVar

from sortwire._arrays.operands import library_of
from sortwire._client import Client
from sortwire._transport.call_context import Cancellation, current_cancellation

__all__ = ["AsyncClient"]

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")
# The threads mostly wait, so there may be many more of them than cores.
_MOST_CALLS_AT_ONCE = 64


def _callers_states(arguments: Any) -> list[contextlib.AbstractContextManager[Any]]:
    """What each library of the arrays among the arguments keeps for a thread, such as its CUDA stream."""
    if isinstance(arguments, tuple):
        return [state for argument in arguments for state in _callers_states(argument)]
    library = library_of(arguments)
    return [library.callers_state(arguments)] if library else []


def _awaitable(
    method: Callable[Concatenate[Client, _Arguments], _Result],
) -> Callable[Concatenate["AsyncClient", _Arguments], Coroutine[Any, Any, _Result]]:
    @functools.wraps(method)
    async def call(self: "AsyncClient", /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        states = _callers_states((*args, *kwargs.values()))
        return await self._run(functools.partial(method, self._client, *args, **kwargs), states)

    return call


def _with_arguments_of(
    method: Callable[Concatenate[Client, _Arguments], None],
) -> Callable[[Callable[..., None]], Callable[Concatenate["AsyncClient", _Arguments], None]]:
    return functools.wraps(method)


class AsyncClient:
    """Has the arguments and methods of `Client`. Leave a call's arrays unchanged until it returns."""

    @_with_arguments_of(Client.__init__)
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._client = Client(*args, **kwargs)  # This blocks only if it starts a private server.
        self._threads = ThreadPoolExecutor(_MOST_CALLS_AT_ONCE, "sortwire")

    async def __aenter__(self) -> "AsyncClient":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def __repr__(self) -> str:
        return f"sortwire.AsyncClient({self.address!r})"

    @property
    def address(self) -> str:
        return self._client.address

    sort = _awaitable(Client.sort)
    argsort = _awaitable(Client.argsort)
    sort_by_key = _awaitable(Client.sort_by_key)
    topk = _awaitable(Client.topk)
    group = _awaitable(Client.group)
    rank = _awaitable(Client.rank)
    quantile = _awaitable(Client.quantile)
    shared_array = _awaitable(Client.shared_array)
    upload = _awaitable(Client.upload)
    server_info = _awaitable(Client.server_info)
    close = _awaitable(Client.close)

    async def _run(
        self, call: Callable[[], _Result], states: list[contextlib.AbstractContextManager[Any]]
    ) -> _Result:
        cancellation = Cancellation()

        def work() -> _Result:
            current_cancellation.set(cancellation)
            with contextlib.ExitStack() as stack:
                for state in states:
                    stack.enter_context(state)
                return call()

        running = self._threads.submit(contextvars.copy_context().run, work)
        try:
            return await asyncio.wrap_future(running)
        except asyncio.CancelledError:
            cancellation.cancel()
            # The thread must not write to `out` once the caller has moved on.
            if not running.cancel():
                await asyncio.gather(asyncio.wrap_future(running), return_exceptions=True)
            raise
