"""The buffers of calls that have ended, kept for a few seconds in case another call can use them."""

import threading
import time
from collections.abc import Callable

from sortwire._transport.buffer import Buffer
from sortwire.v1.buffers_pb2 import BufferKind

_LONGEST_IDLE = 5.0


class IdleBuffers:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        # When each was given back.
        self._since: dict[Buffer, float] = {}
        self._has_closer = False

    def take(self, size: int, kind: BufferKind) -> Buffer | None:
        """Returns one of at least this size, not zeroed. If there is none, those too small are closed."""
        with self._lock:
            for buffer in sorted(self._since, key=lambda buffer: buffer.size):
                # Small jobs must not keep a large buffer open.
                if size <= buffer.size <= 4 * size and buffer.kind == kind and buffer.is_open:
                    del self._since[buffer]
                    return buffer
        self._close_if(lambda buffer: buffer.size < size)
        return None

    def keep(self, buffer: Buffer) -> None:
        with self._lock:
            self._since[buffer] = time.monotonic()
            if not self._has_closer:
                threading.Thread(target=self._close_stale, name="sortwire", daemon=True).start()
                self._has_closer = True

    def close_all(self) -> bool:
        """Returns whether there were any."""
        return self._close_if(lambda _: True)

    def _close_if(self, is_unwanted: Callable[[Buffer], bool]) -> bool:
        with self._lock:
            closing = list(filter(is_unwanted, self._since))
            for buffer in closing:
                del self._since[buffer]
        for buffer in closing:
            buffer.holding.close()
        return bool(closing)

    def _close_stale(self) -> None:
        while True:
            time.sleep(_LONGEST_IDLE / 8)
            self._close_if(lambda buffer: time.monotonic() - self._since[buffer] >= _LONGEST_IDLE)
            with self._lock:
                if not self._since:
                    self._has_closer = False
                    return
