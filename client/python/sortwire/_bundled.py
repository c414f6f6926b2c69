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
    # Python ignores these, and so would the program.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(program, [program.name, *sys.argv[1:]])
