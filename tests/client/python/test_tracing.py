"""Whatever traces, wraps or transforms tensors gets the eager call's answer on new keys, or an error."""

import asyncio

import numpy as np
import pytest
import sortwire
import sortwire.torch
import torch
from torch.fx.experimental.proxy_tensor import make_fx
from torch.jit._trace import trace as jit_trace  # The latest torch has it under no other name.
from torch.testing._internal.two_tensor import TwoTensor

pytestmark = pytest.mark.filterwarnings("ignore:.*(trace|torch.jit)")


def every_keyword(x, counts):
    """`x` is 3 x 8, and `counts` has an integer for each row. No shape depends on their contents."""
    flat = x.reshape(-1)
    offsets = torch.cat([counts[:1] * 0, counts[:1], counts[:1] * 0 + 24])
    return (
        sortwire.sort(x, descending=True, axis=0),
        sortwire.sort(x, lengths=counts),
        sortwire.sort(flat, offsets=offsets),
        sortwire.sort(flat[0]),
        sortwire.argsort((x.round(), x), descending=(True, False), index_dtype=torch.int32),
        sortwire.argsort(x, out=torch.empty_like(x, dtype=torch.int32)),
        *sortwire.sort_by_key(x[:, 0], x),
        *sortwire.topk(x, np.int64(2), start=1, sorted=False, lengths=[3, 8, 1]),
        *sortwire.topk(x, 50, largest=False, carry=x * 2),
        *sortwire.topk(x, counts, max_k=4),
        *sortwire.topk(flat, [2, 1], offsets=[0, 5, 24]),
        *sortwire.torch.topk(x, x.shape[1] // 3),
        *sortwire.torch.median(x, 1),
    )


class Module(torch.nn.Module):
    def forward(self, x, counts):
        return every_keyword(x, counts)


def example(device):
    return torch.randn(3, 8, device=device), torch.randint(0, 9, (3,), device=device)


def batched(*_):
    def call(x, counts):
        results = torch.vmap(every_keyword, (2, 0))(
            torch.stack([-x, x], 2), torch.stack([counts * 0, counts])
        )
        return tuple(result[1] for result in results)

    return call


TRACERS = {
    "compile": lambda *_: torch.compile(every_keyword, fullgraph=True, backend="aot_eager"),
    "export": lambda *given: torch.export.export(Module(), given).module(),
    "strict export": lambda *given: torch.export.export(Module(), given, strict=True).module(),
    "make_fx": make_fx(every_keyword),
    "make_fx before dispatch": make_fx(every_keyword, pre_dispatch=True),
    "symbolic make_fx": make_fx(every_keyword, tracing_mode="symbolic"),
    "jit.trace": lambda *given: jit_trace(every_keyword, given),
    "vmap": batched,
    "functionalize": lambda *_: torch.func.functionalize(every_keyword),
}


@pytest.mark.parametrize("tracer", TRACERS)
def test_every_keyword_can_be_traced(device, tracer):
    torch.compiler.reset()
    traced = TRACERS[tracer](*example(device))
    for given in (example(device), example(device)):
        torch.testing.assert_close(tuple(traced(*given)), every_keyword(*given), rtol=0, atol=0)


def test_an_exported_program_has_every_gradient(device):
    class Best(torch.nn.Module):
        def forward(self, x):
            return sortwire.torch.topk(x, 2).values

    x = torch.tensor([1.0, 3, 2], device=device)
    program = torch.export.export(Best(), (x,)).module()
    assert torch.func.grad(lambda x: program(x).sum())(x).tolist() == [0, 1, 1]
    assert torch.func.jvp(program, (x,), (x * 10,))[1].tolist() == [30, 20]


def test_a_wrapper_sorts_what_it_wraps(sorter, device):
    a, b = (torch.randn(4, 9, device=device) for _ in range(2))
    order = sorter.argsort(TwoTensor(a, b)[1:], index_dtype=torch.int32)
    assert [order.a.tolist(), order.b.tolist()] == [x[1:].argsort().tolist() for x in (a, b)]


@pytest.mark.parametrize(
    "dtype", [torch.bool, torch.uint16, torch.uint64, torch.float8_e4m3fn, torch.bfloat16]
)
def test_every_type_can_be_gathered(sorter, device, dtype):
    x = torch.tensor([[1, 0, 1], [0, 1, 0]], device=device).to(dtype)
    result = torch.vmap(lambda row: sorter.sort(row, lengths=2))(x)
    assert (result.dtype, result.float().tolist()) == (dtype, [[0, 1, 0], [0, 1, 0]])


@pytest.mark.parametrize("trace", [lambda f, x: make_fx(f)(x), jit_trace])
def test_a_tensor_among_other_kinds_cannot_be_traced(trace):
    x = torch.tensor([2.0, 1])
    for call in (
        lambda x: sortwire.sort((["a", "a"], x))[1],
        lambda x: torch.tensor(sortwire.sort_by_key(x, [5, 6])[1]),
    ):
        with pytest.raises(TypeError, match="as a constant"):
            trace(call, x)


def test_a_compiled_function_may_call_with_other_kinds(sorter):
    torch.compiler.reset()

    @torch.compile(backend="eager")
    def work(x):
        return sorter.sort(x + 1), sorter.sort(x.numpy())

    for keys in ([3, 1, 2], [9, 7, 8]):
        assert [part.tolist() for part in work(torch.tensor(keys))] == [
            sorted(k + 1 for k in keys),
            sorted(keys),
        ]


def test_the_asyncio_client_follows_the_callers_mode_of_gradients(client):
    async def main(x):
        async with sortwire.AsyncClient(client.address) as c:
            with torch.no_grad():
                without = await c.sort(x)
            return without.requires_grad, (await c.sort(x)).requires_grad

    assert asyncio.run(main(torch.ones(2, requires_grad=True))) == (False, True)
