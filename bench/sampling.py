"""Times a draw from logits to tokens: on a GPU beside FlashInfer, or else on the CPU beside transformers."""

import ctypes
import statistics
from collections.abc import Callable

import sortwire
import torch

from bench import real_keys
from bench.in_process import compare
from bench.peers import load
from bench.programs import by_turns, show

TOP_P = 0.9
CALLS_IN_A_GRAPH = 20
# Copies of the logits take turns, so that a large batch is not found in the L2 cache.
CACHE_BYTES = 200 << 20


def zipf(rows: int, length: int, exponent: float) -> torch.Tensor:
    ranks = torch.rand(rows, length, device="cuda" if torch.cuda.is_available() else "cpu").argsort() + 1
    return ranks.log() * -exponent


def flashinfer(logits: torch.Tensor, top_k: int) -> Callable[[torch.Tensor], None]:
    rows, length = logits.shape
    function = load("flashinfer_sample").sample
    pointer, count = ctypes.c_void_p, ctypes.c_uint
    function.argtypes = (*[pointer] * 6, count, count, ctypes.c_int, ctypes.c_float, pointer)
    probabilities, scratch = torch.empty_like(logits), logits.new_empty(1 << 20, dtype=torch.uint8)
    tokens, valid = logits.new_empty(rows, dtype=torch.int32), logits.new_empty(rows, dtype=torch.bool)

    def draw(given: torch.Tensor) -> None:
        memory = given.data_ptr(), probabilities.data_ptr(), scratch.data_ptr(), len(scratch)
        results, stream = (tokens.data_ptr(), valid.data_ptr()), torch.cuda.current_stream().cuda_stream
        if status := function(*memory, *results, rows, length, top_k, TOP_P, stream):
            raise RuntimeError(f"FlashInfer failed with CUDA error {status}")

    draw(logits)
    if not valid.all():
        raise AssertionError("FlashInfer drew no token")
    return draw


def in_a_graph(draw: Callable[[torch.Tensor], object], copies: list[torch.Tensor]) -> Callable[[], float]:
    """Returns what measures one call, in ms."""
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        for i in range(CALLS_IN_A_GRAPH):
            draw(copies[i % len(copies)])

    def replay() -> float:
        start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        graph.replay()
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / CALLS_IN_A_GRAPH

    return lambda: statistics.median(replay() for _ in range(5))


def on_the_gpu(kind: str, logits: torch.Tensor, top_k: int = 0) -> None:
    uniform = torch.rand(len(logits), device="cuda")

    def ours(given: torch.Tensor) -> sortwire.Sample:
        return sortwire.sample(given, uniform.to(given.device), top_k=top_k, top_p=TOP_P)

    found = ours(logits)
    torch.testing.assert_close([each.cpu() for each in found], list(ours(logits.cpu())), rtol=0, atol=0)
    copies = [logits.clone() for _ in range(min(CALLS_IN_A_GRAPH, CACHE_BYTES // logits.nbytes + 1))]
    draws = ours, flashinfer(logits, top_k)
    ours_ms, theirs_ms = by_turns(*(in_a_graph(draw, copies) for draw in draws))
    show(
        f"{len(logits)} x {logits.shape[1]}, {kind}, keeps {found.kept.median()}",
        ours_ms,
        theirs_ms,
        "FlashInfer",
    )


def on_the_cpu(kind: str, logits: torch.Tensor) -> None:
    from transformers import TopPLogitsWarper

    warper, no_tokens = TopPLogitsWarper(TOP_P), torch.empty(0)
    compare(
        f"1 x {logits.shape[1]}, {kind}",
        lambda: sortwire.sample(logits, torch.rand(1), top_p=TOP_P),
        lambda: warper(no_tokens, logits).softmax(-1).multinomial(1),
        "transformers",
        30,
    )


def main() -> None:
    torch.manual_seed(0)
    print(f"{'':48}{'ours':>10}{'peer':>10}{'':9}{'ratio':>7}")
    real = torch.load(real_keys.path())["logits"] if real_keys.path().exists() else None
    if not torch.cuda.is_available():
        on_the_cpu("peaked", zipf(1, 128256, 1.6))
        on_the_cpu("flat", zipf(1, 128256, 1))
        if real is not None:
            on_the_cpu("GPT-2", real[:1])
        return
    for length in (128256, 50257, 262144):
        for rows in (1, 16, 64, 256):
            on_the_gpu("peaked", zipf(rows, length, 1.6))
            on_the_gpu("flat", zipf(rows, length, 1))
            on_the_gpu("flat, top 50", zipf(rows, length, 1), 50)
    if real is None:
        return
    for rows in (1, 16, 64, 256):
        logits = real.repeat(4, 1)[:rows].cuda()
        on_the_gpu("GPT-2", logits)
        on_the_gpu("GPT-2, top 50", logits, 50)


if __name__ == "__main__":
    main()
