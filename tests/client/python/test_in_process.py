"""What is particular to the package's own functions. test_operations.py has the contract."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sortwire
import torch
from numpy.testing import assert_array_equal


def run(script, environment):
    command = [sys.executable, "-c", f"import os, sys, numpy as np, sortwire\n{script}"]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


def test_they_load_neither_grpc_nor_torch(environment):
    done = run(
        "print(sortwire.sort([2, 1]), {'grpc', 'torch', 'google.protobuf'} & set(sys.modules))", environment
    )
    assert done.stdout == "[1, 2] set()\n", done.stderr


def test_without_the_library_they_say_what_to_install(environment):
    done = run("sortwire.sort([2, 1])", environment | {"SORTWIRE_LIBRARY": "/no/such/library"})
    assert "Install the wheel" in done.stderr


def test_they_work_after_a_fork_while_other_threads_sort(environment):
    script = """
import threading
keys = np.random.default_rng(0).random(300_000)
right = np.argsort(keys, kind="stable")
threading.Thread(target=lambda: [sortwire.argsort(keys) for _ in iter(int, 1)], daemon=True).start()
sortwire.argsort(keys)
for _ in range(20):
    if os.fork() == 0:
        os._exit(0 if (sortwire.argsort(keys) == right).all() else 1)
    assert os.wait()[1] == 0
os._exit(0)
"""
    assert run(script, environment).returncode == 0


def test_a_fork_during_the_first_call_harms_neither_side(environment):
    script = """
import signal, threading, time
first = threading.Thread(target=lambda: print(sortwire.sort([2, 1])))
first.start()
while "sortwire._functions" not in sys.modules:
    time.sleep(0.0001)
if os.fork() == 0:
    signal.alarm(60)
    os._exit(sortwire.sort([2, 0])[0])
first.join()
print(os.wait()[1])
"""
    command = [sys.executable, "-W", "ignore", "-c", f"import os, sys, sortwire\n{script}"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert (done.stdout, done.stderr) == ("[1, 2]\n0\n", "")


def test_the_first_call_may_be_a_compiled_one(environment):
    script = """
import torch
best = lambda x: sortwire.topk(x, 5, lengths=[2]).indices
best = torch.compile(best, fullgraph=True, backend="eager", dynamic=True)
print(best(torch.tensor([[1, 3, 2]])).tolist())
"""
    done = run(script, environment)
    assert done.stdout == "[[1, 0, -1]]\n", done.stderr


def test_they_are_right_without_torchs_private_names(environment):
    script = """
import operator, torch
getter = operator.attrgetter
operator.attrgetter = lambda name, *more: getter("gone" if name.startswith("_") else name, *more)
import sortwire.torch
operator.attrgetter = getter
from torch.fx.experimental.proxy_tensor import make_fx
traced = make_fx(lambda x: sortwire.torch.topk(x, 2).values)(torch.tensor([1, 2, 3]))
print(sortwire.sort(torch.tensor([2, 1])).tolist(), traced(torch.tensor([9, 7, 8])).tolist())
"""
    done = run(script, environment)
    assert done.stdout == "[1, 2] [9, 8]\n", done.stderr


def test_once_the_kernels_are_loaded_no_call_waits_for_another_stream(gpu, environment):
    script = """
import torch
keys = [torch.zeros(shape, device="cuda") for shape in ((9, 9), (9, 5000), (2, 900_000))]
torch.empty(1 << 28, device="cuda")  # The allocator keeps this memory.
sortwire.sort(torch.zeros(1))  # This imports the rest.
sortwire.load_kernels()
with torch.cuda.stream(other := torch.cuda.Stream()):
    torch.cuda._sleep(10_000_000_000)
results = [(sortwire.argsort(x), sortwire.topk(x, 5)) for x in keys]
print(other.query())
"""
    done = run(script, environment)
    assert done.stdout == "False\n", done.stderr


def test_threads_may_sort_at_once():
    arrays = [np.random.default_rng(seed).integers(0, 1000, 200_000) for seed in range(16)]
    with ThreadPoolExecutor(8) as threads:
        for keys, order in zip(arrays, threads.map(sortwire.argsort, arrays), strict=True):
            assert_array_equal(order, np.argsort(keys, kind="stable"))


def test_keys_need_no_alignment():
    keys = np.frombuffer(b"x" + np.array([2.5, 0.5, 1.5]).tobytes(), offset=1)
    assert sortwire.sort(keys).tolist() == [0.5, 1.5, 2.5]
    tensor = torch.frombuffer(bytearray(b"x" + keys.tobytes()), dtype=torch.float64, offset=1)
    assert sortwire.sort(tensor).tolist() == [0.5, 1.5, 2.5]


def test_k_may_be_any_size():
    assert sortwire.topk(torch.tensor([1.0, 2], requires_grad=True), 2**70).indices.tolist() == [1, 0]


def test_autograd_notices_that_out_was_written(sorter):
    weights, keys = torch.ones(2, requires_grad=True), torch.tensor([2.0, 1])
    loss = (weights * keys).sum()
    sorter.sort(keys, out=keys)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        out = torch.empty(2)
        assert sorter.sort(keys, out=out).tolist() == [1, 2]


def test_tensors_that_are_not_plain_are_named(sorter):
    keys = torch.tensor([2.0, 1])
    with pytest.raises(TypeError, match="keys is a sparse"):
        sorter.sort(keys.to_sparse())
    with pytest.raises(TypeError, match="values is a sparse"):
        sorter.sort_by_key(keys, keys.to_sparse())
    with pytest.raises(ValueError, match="out repeats"):
        sorter.sort(keys, out=torch.empty(1).expand(2))


@pytest.mark.parametrize("make", [np.array, torch.tensor])
@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"k": -1}, "k is"),
        ({"k": 1.5}, "k is"),
        ({"axis": 1}, "axis is"),
        ({"axis": "x"}, "axis is"),
        ({"nans": []}, "nans is"),
        ({"largest": "yes"}, "largest"),
        ({"index_dtype": "fish"}, "index_dtype"),
        ({"offsets": [0, 9]}, "offsets"),
        ({"out": 3}, "out"),
    ],
)
def test_a_wrong_argument_is_named(make, options, name):
    with pytest.raises((TypeError, ValueError), match=name):
        sortwire.topk(make([1.0, 2.0]), **{"k": 1, **options})


def test_every_result_that_is_a_rearrangement_has_a_gradient(sorter, device):
    keys = torch.randn(2, 3, dtype=torch.float64, device=device, requires_grad=True)
    values = torch.randn(2, 3, 2, dtype=torch.float64, device=device, requires_grad=True)

    def results(keys, values):
        ragged = sorter.topk(keys.view(-1), [1, 2], offsets=[0, 2, 6], carry=values.view(6, 2))
        assert ragged.offsets.tolist() == [0, 1, 3]
        return (
            sorter.sort(keys),
            *sorter.sort((keys, -keys), axis=0),
            *sorter.sort_by_key(keys, values, descending=True),
            sorter.sort_by_key(["b", "a"], values).values,
            sorter.sort(([[1, 0, 1], [0, 0, 1]], keys))[1],
            sorter.topk(keys, 2).values,
            sorter.topk(keys, [1, 2]).values,
            ragged.values,
            ragged.carried,
        )

    assert all(result.requires_grad for result in results(keys, values))
    torch.testing.assert_close(results(keys, values), results(keys.detach(), values.detach()))
    assert torch.autograd.gradcheck(results, (keys, values), check_forward_ad=True)


@pytest.fixture(params=["cupy", "jax.numpy"])
def xp(request, gpu_library):
    return gpu_library(request.param)


def test_other_libraries_gpu_arrays_are_answered_in_kind(sorter, xp):
    keys = np.random.default_rng(0).integers(0, 50, (300, 700)).astype("f4")
    calls = [
        lambda a: [sorter.sort(a), sorter.argsort(a[:, ::2], axis=0, descending=True)],
        lambda a: [*sorter.sort_by_key(a[:, 0], a), sorter.argsort((a[0], a[1]), descending=(True, False))],
        lambda a: [*sorter.topk(a, 5, index_dtype=np.uint32), *sorter.topk(a[:0], 5)],
        lambda a: sorter.topk(a[0], [3, 0, 900], offsets=[0, 10, 20, 700], carry=a[1]),
        lambda a: sorter.topk(a[:3], a[0, :3].astype("i4") - 20, max_k=9, index_dtype=np.uint32),
    ]
    on_gpu = xp.asarray(keys)
    for call in calls:
        for actual, expected in zip(call(on_gpu), call(keys), strict=True):
            assert type(actual) is type(on_gpu)
            assert actual.shape == expected.shape
            assert actual.tolist() == expected.tolist()
    best = sortwire.topk(on_gpu[:2], [1, 2])
    assert sortwire.argsort(best.values, offsets=best.offsets, descending=True).tolist() == [0, 0, 1]
    assert_array_equal(sorter.sort_by_key(on_gpu, keys).values, np.sort(keys), strict=True)


def test_cupy_work_follows_its_current_stream(sorter, gpu_library):
    cupy = gpu_library("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        keys, out = cupy.zeros(1 << 24, "f4"), cupy.empty(1 << 24, "f4")
        for _ in range(200):
            keys += 1
        assert sorter.sort(keys, out=out) is out
        assert float(out.min()) == 200


def test_torch_work_follows_its_current_stream(gpu):
    with torch.cuda.stream(torch.cuda.Stream()):
        keys = torch.zeros(1000, device="cuda")
        torch.cuda._sleep(100_000_000)
        keys += 1
        assert sortwire.sort(keys).min() == sortwire.sort((keys, keys))[1].min() == 1
