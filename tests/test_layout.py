"""No folder includes one above it."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# Each list runs from the bottom to the top. A file belongs to the longest entry that its path starts with.
LEVELS = [
    ["kernels/core/", "kernels/cpu/", "kernels/cuda/", "kernels/c_api/", "wire/", "server/"],
    ["kernels/", "wire/", "client/cpp/", "client/cli/"],
    [
        f"kernels/cuda/{part}"
        for part in ("primitives/", "sort/", "select/", "routing.h", "columns/", "ties/", "sample/", "")
    ],
    [f"server/{part}" for part in ("settings/", "pool/", "memory/", "jobs/", "monitoring/", "rpc/", "")],
]


@pytest.mark.parametrize("levels", LEVELS, ids=lambda levels: levels[-1])
def test_includes_point_downwards(levels):
    def level_of(path):
        entries = [entry for entry in levels if path.startswith(entry)]
        return levels.index(max(entries, key=len)) if entries else None

    sources = {path for entry in levels for path in ROOT.glob(f"{entry}**/*" if entry[-1] == "/" else entry)}
    includes = [
        (path.relative_to(ROOT).as_posix(), included)
        for path in sources
        if path.suffix in (".h", ".cc", ".cuh", ".cu")
        for included in re.findall(r'#include "(.*)"', path.read_text())
    ]
    assert len(includes) > 50
    assert [
        (path, included) for path, included in includes if (level_of(included) or 0) > level_of(path)
    ] == []


def test_no_client_includes_the_server():
    sources = [path for folder in ("cpp", "cli") for path in (ROOT / "client" / folder).rglob("*.*")]
    assert [path for path in sources if '#include "server/' in path.read_text()] == []
