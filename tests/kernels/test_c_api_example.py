import shutil
import subprocess
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples/c_api"


@pytest.fixture(scope="module")
def example(build, tmp_path_factory):
    """Built against an installed copy of the library, away from the checkout."""
    cache = build / "CMakeCache.txt"
    if not cache.exists() or "sortwire_c_api" not in (build / "build.ninja").read_text():
        pytest.skip("needs a build folder with CUDA")
    folder = tmp_path_factory.mktemp("example")
    shutil.copytree(EXAMPLE, folder / "source")
    for arguments in (
        ["--install", build, "--component", "c_api", "--prefix", "prefix"],
        ["-S", "source", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={folder}/prefix"],
        ["--build", "build"],
    ):
        subprocess.run(["cmake", *arguments], cwd=folder, check=True)
    return folder / "build/top_k"


def test_without_a_gpu_it_says_so(example):
    done = subprocess.run([example], capture_output=True, text=True, env={"CUDA_VISIBLE_DEVICES": ""})
    assert done.returncode == 1
    assert done.stderr.startswith("cannot ")


def test_on_a_gpu_it_prints_the_indices(gpu, example):
    assert subprocess.run([example], capture_output=True, text=True, check=True).stdout == "1 3\n0 2\n"
