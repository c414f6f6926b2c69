"""What a call can fail with. Arguments that are plainly wrong get a TypeError or a ValueError instead."""


class SortwireError(Exception):
    """The base of the others, and by itself a fault of the server."""

    # The id that the server's log has for the call, if one was made.
    request_id: str | None = None

    def __str__(self) -> str:
        return super().__str__() + (f" (request id {self.request_id})" if self.request_id else "")


class InvalidArgumentError(SortwireError, ValueError):
    """The server refused the request as malformed."""


class TooLargeError(SortwireError):
    """The job can never fit the server's memory, so a retry is pointless."""


class UnavailableError(SortwireError, ConnectionError):
    """Every server was out of reach on every attempt, or busy for as long as the call could wait."""


class BusyError(UnavailableError):
    """A server answered UNAVAILABLE, so it is within reach. The client deals with this itself."""

    # If so, the call's job may still be running.
    was_cut_off = False


class UnauthenticatedError(SortwireError, PermissionError):
    """The server needs a token, and the client has none or a wrong one."""


class DeviceFaultError(SortwireError):
    """A server's device failed during the call. Do not retry, since the call may be the cause."""


class DeadlineExceededError(SortwireError, TimeoutError):
    """The call's timeout passed."""


class NotFoundError(SortwireError):
    """A buffer is gone from the server. The client deals with this itself."""


class AlreadyExistsError(SortwireError):
    """A server has an upload already. The client deals with this itself."""


class CancelledError(SortwireError):
    """Unwinds a thread whose result nobody waits for any more."""
