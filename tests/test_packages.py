import os
import subprocess
import sys

import pytest

from tests.support.installed import build_example


@pytest.fixture(scope="module")
def deb(build, tmp_path_factory):
    if not (build / "CPackConfig.cmake").exists():
        pytest.skip("needs a build folder")
    folder = tmp_path_factory.mktemp("deb")
    subprocess.run(["cpack", "--config", build / "CPackConfig.cmake", "-B", folder], check=True)
    return next(folder.glob("*.deb"))


@pytest.fixture(scope="module")
def installed(deb):
    """An environment whose only programs are the package's."""
    subprocess.run(["dpkg-deb", "--extract", deb, deb.parent / "root"], check=True)
    return {"PATH": str(deb.parent / "root/usr/bin"), "PYTHONPATH": os.pathsep.join(sys.path)}


def test_the_deb_declares_its_dependencies(deb):
    depends = subprocess.check_output(["dpkg-deb", "--field", deb, "Depends"], text=True)
    for library in ("libgrpc++", "libprotobuf", "libtbb", "libhwy", "libjemalloc"):
        assert library in depends


def test_the_deb_has_the_manual_page_and_the_completions(deb):
    listing = subprocess.check_output(["dpkg-deb", "--contents", deb], text=True)
    for path in (
        "man/man1/sortwire.1",
        "bash-completion/completions/sortwire",
        "zsh/vendor-completions/_sortwire",
        "fish/vendor_completions.d/sortwire.fish",
    ):
        assert f"./usr/share/{path}" in listing


def test_the_cli_and_the_python_client_find_the_installed_server(installed, tmp_path):
    def run(*command):
        return subprocess.check_output(command, input=b"2\n1\n", env=installed, cwd=tmp_path)

    assert run("sortwire", "sort") == b"1\n2\n"
    assert run(sys.executable, "-c", "import sortwire; print(sortwire.Client().sort([2, 1]))") == b"[1, 2]\n"


def test_a_program_builds_against_the_installed_client(build, installed, tmp_path):
    program = build_example("client", build, tmp_path) / "best_scores"
    assert subprocess.check_output([program], env=installed) == b"2.5 at 1\n1.5 at 3\n"
