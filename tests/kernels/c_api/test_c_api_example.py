import subprocess

import pytest

from tests.support.installed import build_example


@pytest.fixture(scope="module")
def example(build, tmp_path_factory):
    cache = build / "CMakeCache.txt"
    if not cache.exists() or "sortwire_cuda" not in (build / "build.ninja").read_text():
        pytest.skip("needs a build folder with CUDA")
    return build_example("c_api", build, tmp_path_factory.mktemp("example")) / "top_k"


def test_without_a_gpu_it_says_so(example):
    done = subprocess.run([example], capture_output=True, text=True, env={"CUDA_VISIBLE_DEVICES": ""})
    assert done.returncode == 1
    assert done.stderr.startswith("cannot ")


def test_on_a_gpu_it_prints_the_indices(gpu, example):
    assert subprocess.run([example], capture_output=True, text=True, check=True).stdout == "1 3\n0 2\n"
