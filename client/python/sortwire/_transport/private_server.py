"""A server of this process's own, which ends with it however it ends."""

import os
import shutil
import subprocess
import weakref

from sortwire._bundled import PROGRAMS
from sortwire._errors import UnavailableError


class PrivateServer:
    def __init__(self) -> None:
        program = shutil.which("sortwire-server", path=PROGRAMS) or shutil.which("sortwire-server")
        if program is None:
            raise UnavailableError(
                "no server was named, and sortwire-server is not on the PATH. Install it; or start one, with "
                '`scripts/run serve` in a checkout, and then use Client("127.0.0.1:50051") or set '
                "SORTWIRE_SERVER"
            )
        # It exits when its standard input closes. In a session of its own, it survives Ctrl-C at a prompt.
        self._process = subprocess.Popen(
            [program, "--private", "--log-level", "warning"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        _running.add(self)
        assert self._process.stdout is not None
        try:
            with self._process.stdout as output:
                self.address = os.fsdecode(output.readline().strip())
        except BaseException:
            self.stop()
            raise
        if not self.address:
            self.stop()
            raise UnavailableError(f"{program} did not start; run `{program} --private` to see why")

    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def stop(self) -> None:
        self.let_go()
        self._process.wait()

    def let_go(self) -> None:
        assert self._process.stdin is not None
        self._process.stdin.close()


_running: weakref.WeakSet[PrivateServer] = weakref.WeakSet()


def _let_go_in_child() -> None:
    """A forked child's copy of the pipe would keep the server alive."""
    for server in _running:
        server.let_go()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_let_go_in_child)
