"""How the build finds CUDA, on the kernels alone."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

KERNELS = Path(__file__).parents[1] / "kernels"
NVCC = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")

pytestmark = pytest.mark.skipif(NVCC is None, reason="needs nvcc")


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def configure(folder, *arguments, **variables):
    environment = {name: value for name, value in os.environ.items() if name not in ("CUDAARCHS", "CUDACXX")}
    environment |= {"PATH": f"{folder}:{os.environ['PATH']}", **variables}
    command = ["cmake", "-S", KERNELS, "-B", folder / "build", "-G", "Ninja", *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("is_variable", [False, True])
def test_the_compiler_that_is_named_wins_over_the_one_on_the_path(tmp_path, is_variable):
    script(tmp_path / "nvcc", "echo release 11.8")
    named = ((), {"CUDACXX": NVCC}) if is_variable else ((f"-DCMAKE_CUDA_COMPILER={NVCC}",), {})
    done = configure(tmp_path, *named[0], **named[1])
    assert done.returncode == 0, done.stderr
    assert f"with {NVCC}" in done.stderr


def test_a_named_compiler_that_is_too_old_is_an_error(tmp_path):
    done = configure(tmp_path, CUDACXX=str(script(tmp_path / "old", "echo release 11.8")))
    assert "not nvcc 12 or later" in " ".join(done.stderr.split())


@pytest.mark.parametrize(("gpus", "architectures"), [("6.1", "90"), ("6.1 8.6 8.6 99.0", "86")])
def test_gpus_that_cannot_be_built_for_are_passed_over(tmp_path, gpus, architectures):
    script(tmp_path / "nvidia-smi", f"printf '%s\\n' {gpus}")
    done = configure(tmp_path)
    assert done.returncode == 0, done.stderr
    assert f"CUDA architecture {architectures}," in done.stderr
