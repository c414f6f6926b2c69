"""What a call can fail with. Arguments that are plainly wrong get a TypeError or a ValueError instead."""


class SortwireError(Exception):
    """The base of the others, and by itself a fault of the server."""


class InvalidArgumentError(SortwireError, ValueError):
    """The server refused the request as malformed."""


class TooLargeError(SortwireError):
    """The job can never fit the server's memory, so a retry is pointless."""


class UnavailableError(SortwireError, ConnectionError):
    """Every server was busy or out of reach, on every attempt."""


class UnauthenticatedError(SortwireError, PermissionError):
    """The server needs a token, and the client has none or a wrong one."""


class DeviceFaultError(SortwireError):
    """A server's device failed during the call. Do not retry, since the call may be the cause."""


class DeadlineExceededError(SortwireError, TimeoutError):
    """The call's timeout passed."""


class NotFoundError(SortwireError):
    """A buffer is gone from the server. The client deals with this itself."""


class CancelledError(SortwireError):
    """Unwinds a thread whose result nobody waits for any more."""
