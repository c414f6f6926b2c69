"""C and C++ programs, built against today's package."""

import shutil
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
NVCC = shutil.which("nvcc") or shutil.which("/usr/local/cuda/bin/nvcc")


@pytest.fixture(scope="module")
def install(build, run, tmp_path_factory):
    def install(component):
        if not (build / "CMakeCache.txt").exists():
            pytest.skip("a pack cannot be installed")
        prefix = tmp_path_factory.mktemp("prefix")
        run("cmake", "--install", build, "--component", component, "--prefix", prefix)
        return prefix

    return install


@pytest.fixture(scope="module")
def make(install, run, tmp_path_factory):
    """Builds a CMake project against an installed component, and returns its build folder."""

    def make(project, component):
        prefix, folder = install(component), tmp_path_factory.mktemp("project")
        generator = ["-G", "Ninja"] if shutil.which("ninja") else []
        run("cmake", "-S", HERE / project, "-B", folder, *generator, f"-DCMAKE_PREFIX_PATH={prefix}")
        run("cmake", "--build", folder)
        return folder

    return make


@pytest.fixture(scope="module")
def link_flags(build):
    if not any(build.glob("lib/libsortwire.so*")):
        pytest.skip("needs a build with CUDA")
    return [f"-L{build}/lib", "-l:libsortwire.so.1", "-Xlinker", f"-rpath={build}/lib"]


@pytest.fixture(scope="module")
def c_example(build, link_flags, make, run, tmp_path_factory):
    if not NVCC:
        pytest.skip("needs nvcc")
    if (build / "CMakeCache.txt").exists():
        return make("examples/c_api", "c_api") / "top_k"
    program = tmp_path_factory.mktemp("example") / "top_k"
    run(NVCC, HERE / "examples/c_api/top_k.c", f"-I{HERE}/include", *link_flags, "-o", program)
    return program


def test_the_cpp_example(make, run):
    assert run(make("examples/client", "client") / "best_scores").stdout == b"2.5 at 1\n1.5 at 3\n"


def test_the_cpp_api(make, run, secure, sockets):
    address, settings = secure
    program = make("cpp_api", "client") / "cpp_api"
    assert run(program, f"unix:{sockets}/none", address, settings["tls_ca"].parent).stdout == b"ok\n"


def test_the_c_example_fails_cleanly_without_a_gpu(c_example, run):
    assert run(c_example, status=1, variables={"CUDA_VISIBLE_DEVICES": ""}).stderr.strip()


def test_the_c_example(gpu, c_example, run):
    assert run(c_example).stdout == b"1 3\n0 2\n"


@pytest.mark.parametrize("header", ["released", "installed"])
def test_the_c_abi(header, link_flags, install, run, tmp_path):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    root = HERE if header == "released" else install("c_api")
    flags = ["-std=c11", "-Werror=incompatible-pointer-types", f"-I{root}/include"]
    run("cc", *flags, HERE / "c_abi.c", *link_flags, "-o", tmp_path / "c_abi")
    run(tmp_path / "c_abi")
