"""Small calls on the caller's own thread, which take less time than handing them to another would.

Ctrl-C may leave a channel in any state. So each of these connections serves one call at a time, is lent by
list operations that cannot be left half done, and is never used again once its call has been interrupted.
"""

import _thread

from sortwire._errors import SortwireError
from sortwire._transport.call_context import CallContext
from sortwire._transport.channel_factory import ChannelFactory
from sortwire._transport.connection import Connection
from sortwire._transport.interrupts import shielded


class DirectConnections:
    def __init__(self, address: str, channels: ChannelFactory, size: int) -> None:
        self._address = address
        self._channels = channels
        # None stands for one that is yet to be made. The last is the next to be used.
        self._idle: list[Connection | None] = [None] * size
        self._is_closed = False

    def call(self, method: str, request: bytes, context: CallContext) -> bytes | None:
        """Returns None if all the connections are in use."""
        try:
            connection = self._idle.pop()
        except IndexError:
            return None
        is_sound = False
        try:
            connection = connection or shielded(lambda _: Connection(self._address, self._channels), context)
            reply = self._channels.with_fresh_token(connection.call_blocking, method, request, context)
            is_sound = True
            return reply
        except SortwireError:
            is_sound = connection is not None and not connection.has_failed
            raise
        finally:
            self._idle.append(connection if is_sound else None)
            if connection and not is_sound:
                _thread.start_new_thread(connection.close, ())
            if self._is_closed:
                self.close()

    def close(self) -> None:
        """Those in use close when their calls end."""
        self._is_closed = True
        while True:
            try:
                connection = self._idle.pop()
            except IndexError:
                return
            if connection:
                connection.close()
