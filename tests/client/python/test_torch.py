"""sortwire.torch, beside the operators that it replaces."""

import pytest
import sortwire
import sortwire.torch as ours
import torch
from torch.utils._python_dispatch import TorchDispatchMode


def assert_same(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)


def route(x, library=ours):
    """As a mixture of experts does, with each of the three."""
    best = library.topk(x.softmax(-1), x.shape[-1] // 3)
    return best.values * 2, best.indices, library.sort(x, 0, True).values, library.argsort(x)


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (5,), (4, 3, 700)])
@pytest.mark.parametrize("dim", [0, -1])
@pytest.mark.parametrize("descending", [False, True])
def test_results_are_those_of_torchs_stable_sort(device, shape, dim, descending):
    x = (torch.randn(shape, device=device) * 3).round()
    x[x == 2] = torch.nan
    expected = torch.sort(x, dim=dim, descending=descending, stable=True)
    actual = ours.sort(x, dim, descending)
    assert type(actual) is type(expected)
    assert actual.values.is_contiguous()
    assert_same(tuple(actual), tuple(expected))
    assert_same(ours.argsort(x, dim, descending, stable=True), expected.indices)
    k = min(2, shape[dim] if shape else 1)
    best = ours.topk(x, k, dim, descending)
    assert_same(best.values, torch.topk(x, k, dim, descending).values)
    assert_same(best.indices, expected.indices.narrow(dim, 0, k) if shape else expected.indices)


@pytest.mark.parametrize("shape", [(), (1,), (6,), (4, 3, 1501)])
@pytest.mark.parametrize("dim", [0, -1])
@pytest.mark.parametrize("keepdim", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.int64])
def test_kthvalue_and_median_are_torchs(device, shape, dim, keepdim, dtype):
    x = torch.randperm(torch.Size(shape).numel(), device=device).reshape(shape).to(dtype)
    assert_same(ours.median(x), x.median())
    if x.dim() == 3 and dtype.is_floating_point:
        x[1, 1, 70] = torch.nan
        assert ours.median(x).isnan()
    for k in {1, shape[dim] if shape else 1}:
        actual, expected = ours.kthvalue(x, k, dim, keepdim), x.kthvalue(k, dim, keepdim)
        assert type(actual) is type(expected)
        assert_same(tuple(actual), tuple(expected))
    assert_same(tuple(ours.median(x, dim, keepdim)), tuple(x.median(dim, keepdim)))


def test_a_median_has_a_gradient_and_is_nan_for_no_keys(device):
    x = torch.randn(3, 8, dtype=torch.float64, device=device, requires_grad=True)
    assert torch.autograd.gradcheck(
        lambda x: (ours.median(x), ours.median(x, 1)[0], ours.kthvalue(x, 2)[0]), x
    )
    assert ours.median(x[:0]).isnan()


def test_an_unsorted_top_k_is_in_the_order_of_the_input(device):
    assert ours.topk(torch.tensor([2, 9, 1, 5, 7], device=device), 3, sorted=False).indices.tolist() == [
        1,
        3,
        4,
    ]


def test_views_and_out(device):
    x = torch.randn(4, 6, 300, device=device)
    for view in (x[:, -1], x[..., ::2], x[0, :1].expand(3, -1), x.permute(2, 0, 1), x[..., ::2][:0]):
        out = (x.new_empty(0), x.new_empty(0, dtype=torch.int64))
        assert ours.topk(view, 2, out=out).values is out[0]
        assert_same(out, tuple(view.topk(2)))


@pytest.mark.parametrize(
    ("name", "arguments"), [("sort", (0,)), ("argsort", (-1,)), ("topk", (2, 1, False, 1))]
)
def test_the_operators_that_saved_programs_name_still_run(device, name, arguments):
    x = torch.randn(3, 5, 4, device=device)
    found = getattr(torch.ops.sortwire, name).default(x, *arguments, True, True)
    right = x.sort(dim=arguments[-1], descending=True)
    if name == "topk":
        assert_same(found[1], right.indices[:, 1:3].sort(1).values)
    else:
        assert_same(found, tuple(right) if name == "sort" else right.indices)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: sortwire.topk((x, x), 2, start=1, index_dtype="int32"),
        lambda x: sortwire.topk(x, torch.tensor([1, 2, 0], device=x.device), start=1),
        lambda x: sortwire.topk(x[0], 2, group_by=x[1] > 0),
        lambda x: sortwire.group(x[0].int(), count=3),
        sortwire.rank,
        lambda x: sortwire.sample(x, x[:, 0].sigmoid(), top_k=3),
    ],
)
def test_the_operators_pass_opcheck(device, call):
    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            if operator.namespace == "sortwire":
                recorded.append((operator, args))
            return operator(*args, **kwargs or {})

    recorded = []
    with Recorder():
        call(torch.randn(3, 5, device=device))
    (only,) = recorded
    torch.library.opcheck(*only)


def test_gradients_of_every_kind_are_torchs(device):
    x = torch.randn(4, 9, dtype=torch.float64, device=device, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: route(x)[::2], x, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(lambda x: route(x)[::2], x)
    gradients = [torch.func.grad(lambda x, m=m: route(x, m)[0].square().sum())(x) for m in (ours, torch)]
    torch.testing.assert_close(*gradients)


def test_a_result_with_a_gradient_may_be_changed_in_place(device):
    x = torch.randn(3, 4, device=device, requires_grad=True)
    for values in (ours.topk(x, 1, 0).values, ours.sort(x[0, 0]).values):
        values *= 2
        assert torch.autograd.grad(values.sum(), x)[0].sum() == 2 * values.numel()


@pytest.mark.parametrize(
    "work",
    [
        lambda m, x: torch.func.jvp(lambda u: m.sort(u).values, (x,), (x * 10,)),
        lambda m, x: torch.func.jacfwd(lambda u: m.topk(u, 2).values)(x),
        lambda m, x: torch.func.grad(lambda u: m.topk(u, 2).values.square().sum())(x),
        lambda m, x: m.topk(x[x > 1], 2).values,
        lambda m, x: (
            m.kthvalue(x, 3).indices,
            m.median(x),
            m.median(x[None], 1).indices,
            m.median(x[x > 1]),
        ),
        lambda m, x: m.topk(x, (x > 2).sum().item()).values,
        lambda m, x: m.sort(x, out=(torch.empty_like(x), torch.empty_like(x, dtype=torch.int64)))[1],
    ],
    ids=["jvp", "jacfwd", "grad", "filtered", "median", "counted", "out"],
)
def test_what_compiles_with_torch_compiles_with_these(device, work):
    torch.compiler.reset()
    x = torch.tensor([3.0, 1, 2, 5], device=device)
    assert_same(torch.compile(work, fullgraph=True, backend="aot_eager")(ours, x), work(torch, x))


def test_compiling_makes_one_graph_for_every_shape(device):
    torch.compiler.reset()
    compiled = torch.compile(route, fullgraph=True, dynamic=True)
    with torch._dynamo.config.patch(error_on_recompile=True):
        for shape in ((4, 9), (7, 30)):
            x = torch.randn(shape, device=device, requires_grad=True)
            results = compiled(x), route(x, torch)
            torch.testing.assert_close(*results)
            torch.testing.assert_close(*(torch.autograd.grad(r[0].square().sum(), x) for r in results))


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_program_calls_the_operators(device, strict):
    class Router(torch.nn.Module):
        def forward(self, x):
            return route(x)

    batch = {"x": {0: torch.export.Dim("batch")}}
    program = torch.export.export(
        Router(), (torch.randn(4, 9, device=device),), dynamic_shapes=batch, strict=strict
    )
    assert "sortwire.order" in str(program)
    x = torch.randn(11, 9, device=device)
    torch.testing.assert_close(program.module()(x), route(x, torch))


def test_an_exported_median_takes_any_length(device):
    class Middle(torch.nn.Module):
        def forward(self, x):
            return ours.median(x, 1).values

    length = {"x": {1: torch.export.Dim("length", min=2)}}
    program = torch.export.export(Middle(), (torch.randn(4, 9, device=device),), dynamic_shapes=length)
    x = torch.randn(4, 20, device=device)
    assert_same(program.module()(x), x.median(1).values)


def test_vmap(device):
    x = torch.randn(4, 5, 9, device=device)
    assert_same(torch.vmap(lambda key: ours.kthvalue(key, 1).values)(x[0, 0]), x[0, 0])
    torch.testing.assert_close(torch.vmap(route, 1)(x), torch.vmap(lambda x: route(x, torch), 1)(x))
    assert_same(torch.vmap(ours.argsort)(x[0, 0]), torch.zeros(9, dtype=torch.int64, device=device))


def test_a_cuda_graph_replays_on_new_keys(gpu):
    x = torch.randn(8, 5000, device="cuda")
    route(x)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        results = route(x)
    x.normal_()
    graph.replay()
    assert_same(results, route(x))
    assert_same(results[3], x.argsort(stable=True))


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda x: ours.sort([1, 2]), "input is"),
        (lambda x: ours.sort(x.cfloat()), "input is"),
        (lambda x: ours.sort(x.to_sparse()), "input is"),
        (lambda x: ours.sort(x, 1), "dim is"),
        (lambda x: ours.sort(x, "a"), "dim is"),
        (lambda x: ours.sort(x[None], True), "dim is"),
        (lambda x: ours.topk(x, True), "k is"),
        (lambda x: ours.argsort(x, descending="no"), "descending is"),
        (lambda x: ours.topk(x, 4), "k is"),
        (lambda x: ours.topk(x, 1.5), "k is"),
        (lambda x: ours.topk(x, 1, sorted=None), "sorted is"),
        (lambda x: ours.kthvalue(x, 0), "k is 0; expected 1 to"),
        (lambda x: ours.kthvalue(x, 4), "k is"),
        (lambda x: ours.median(x[:0], 0), "has length 0"),
        (lambda x: ours.topk(x, 1, out=(x, x)), "out must"),
        (lambda x: torch.ops.sortwire.topk(x, -1, 0, True, 0, True, True), "k is"),
        (lambda x: torch.ops.sortwire.sort(x.cfloat(), 0, True, True), "cannot sort complex64"),
    ],
)
def test_a_wrong_argument_is_named(call, name):
    with pytest.raises((TypeError, ValueError), match=name):
        call(torch.zeros(3))
