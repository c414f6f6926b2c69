import gc
import importlib
import logging
import os
from pathlib import Path

import pytest
import sortwire

from tests.support import served

# JAX would otherwise take most of the GPU, and each process's private server half of what is left.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
os.environ["SORTWIRE_DEVICE_MEMORY"] = "2GiB"


@pytest.fixture(scope="session")
def client(build):
    """A client of a private server, which shares memory."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(build / "bin"))
        patch.delenv("SORTWIRE_SERVER", raising=False)
        private = sortwire.Client()
    with private:
        yield private


@pytest.fixture(params=["client", "in_process"])
def sorter(request):
    """Either way to the operations."""
    return request.getfixturevalue("client") if request.param == "client" else sortwire


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    import torch

    if request.param == "cuda":
        request.getfixturevalue("gpu")
    torch.manual_seed(0)
    return request.param


@pytest.fixture
def gpu_library(gpu):
    """Imports CuPy or JAX. Where a GPU is required, so are they."""
    return importlib.import_module if os.environ.get("SORTWIRE_REQUIRE_GPU") == "1" else pytest.importorskip


@pytest.fixture(params=["numpy", "torch", "jax", "torch on cuda", "cupy on cuda", "jax on cuda"])
def to_library(request):
    """Copies a NumPy array to each library and device."""
    name, _, device = request.param.partition(" on ")
    module = request.getfixturevalue("gpu_library")(name) if device else pytest.importorskip(name)
    if name == "jax":
        return lambda a: module.device_put(a, module.devices(device or "cpu")[0])
    return (lambda a: module.tensor(a, device=device or "cpu")) if name == "torch" else module.asarray


@pytest.fixture(autouse=True)
def library(build, monkeypatch):
    """A wheel finds its own."""
    if (path := build / "lib/libsortwire.so.1").exists():
        monkeypatch.setenv("SORTWIRE_LIBRARY", str(path))


@pytest.fixture
def serve(start_server, tmp_path_factory):
    """Starts a server, on TCP unless told where, and returns it with its address."""

    def start(*flags, shares=False, listen="127.0.0.1:0", device_memory="2GiB"):
        if shares:
            flags += ("--shared-socket", tmp_path_factory.mktemp("server") / "shared")
        return start_server("--listen", listen, "--device-memory", device_memory, *flags)

    return start


@pytest.fixture
def environment(build, library):
    """For a Python process that imports this sortwire, and finds the server on its PATH."""
    paths = [str(Path(sortwire.__file__).parent.parent), os.environ.get("PYTHONPATH")]
    return os.environ | {
        "PATH": f"{build / 'bin'}:{os.environ['PATH']}",
        "PYTHONPATH": ":".join(filter(None, paths)),
    }


@pytest.fixture
def deliveries(caplog):
    """Returns (bytes moved, address, transport) for each part that was delivered since it was last called."""
    caplog.set_level(logging.DEBUG, "sortwire")

    def take():
        found = [record.args for record in caplog.records if record.name == "sortwire"]
        caplog.clear()
        return found

    return take


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


@pytest.fixture
def eventually():
    return served.eventually
