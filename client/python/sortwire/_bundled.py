"""The programs and the library that the platform wheel holds, and the pure one lacks."""

import os
import signal
import sys
from pathlib import Path

_PACKAGE = Path(__file__).parent
PROGRAMS = _PACKAGE / "programs/bin"
LIBRARY = _PACKAGE / "lib/libsortwire.so.1"


def run_cli() -> None:
    _become(PROGRAMS / "sortwire")


def run_server() -> None:
    _become(PROGRAMS / "sortwire-server")


def _become(program: Path) -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and so would the program.
    os.execv(program, [program.name, *sys.argv[1:]])
