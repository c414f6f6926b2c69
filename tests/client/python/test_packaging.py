"""These fetch the build's tools and the client's dependencies, as pip does for a user."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import sortwire
from packaging.version import Version

ROOT = Path(__file__).parents[3]
PROGRAM = """
import importlib.metadata, importlib.resources, sys, sortwire
assert sortwire.__file__.startswith(sys.prefix)
assert importlib.resources.files("sortwire").joinpath("py.typed").is_file()
with sortwire.Client() as client:
    print(importlib.metadata.version("sortwire"), client.sort([3, 1, 2]))
"""
STUB_PROGRAM = """
import sys, sortwire.v1
assert sortwire.__file__.startswith(sys.prefix)
assert "grpc" not in sys.modules
from sortwire.v1.service_pb2_grpc import SortServiceStub
"""


def test_the_version_is_the_projects():
    assert sortwire.__version__ == (ROOT / "VERSION").read_text().strip()


def test_it_installs_from_a_git_url_and_sorts_with_the_sources_gone(tmp_path, environment):
    repository, venv = tmp_path / "repository", tmp_path / "venv"
    environment |= {"CC": "false", "CXX": "false"}
    del environment["PYTHONPATH"]

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True, timeout=600)

    for folder in ("client/python", "proto"):
        shutil.copytree(ROOT / folder, repository / folder)
    shutil.copy(ROOT / ".gitignore", repository)
    git = ("git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.com")
    run(*git, "init", "--quiet")
    run(*git, "add", ".")
    run(*git, "commit", "--quiet", "--no-gpg-sign", "--message", "Add the sources")
    assert "_pb2" not in run(*git, "ls-files")

    run(sys.executable, "-m", "venv", venv)
    run(venv / "bin/pip", "install", "--no-compile", f"git+{repository.as_uri()}#subdirectory=client/python")
    shutil.rmtree(repository)
    assert run(venv / "bin/python", "-c", PROGRAM) == f"{sortwire.__version__} [1, 2, 3]\n"
    run(venv / "bin/python", "-c", STUB_PROGRAM)


def test_the_grpc_stub_from_the_sdist_imports_with_the_oldest_grpcio_allowed(tmp_path, environment):
    checkout, python = tmp_path / "checkout", tmp_path / "venv/bin/python"
    del environment["PYTHONPATH"]

    def run(*command):
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True, timeout=600)

    for folder in ("client/python", "proto"):
        shutil.copytree(ROOT / folder, checkout / folder)
    run(sys.executable, "-m", "venv", "venv")
    run(python, "-m", "pip", "install", "build")
    run(python, "-m", "build", "--sdist", "--outdir", "dist", checkout / "client/python")
    shutil.rmtree(checkout)
    run(python, "-m", "pip", "install", "--no-compile", *tmp_path.glob("dist/*.tar.gz"))

    requirements = run(python, "-c", "from importlib.metadata import requires; print(*requires('sortwire'))")
    minimums = re.findall(r"grpcio>=([\d.]+)", requirements)
    run(python, "-m", "pip", "install", "--no-compile", f"grpcio=={max(minimums, key=Version)}")
    run(python, "-c", STUB_PROGRAM)
