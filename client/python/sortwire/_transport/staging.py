"""A job on a GPU through a server. Its arrays are copied straight to and from shared memory."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from sortwire._arrays.job import Job
from sortwire._transport.call_context import CallContext
from sortwire._transport.session import Session

_ALIGNMENT = 256


def staged(job: Job, session: Session) -> Callable[[CallContext], None]:
    """The work, which any thread may do in order with this one's CUDA stream."""
    stream = torch.cuda.current_stream(job.columns[0].data.device)

    def work(context: CallContext) -> None:
        with torch.cuda.stream(stream):
            run_through_host(job, session, context)

    return work


def run_through_host(job: Job, session: Session, context: CallContext) -> None:
    count = job.result_count
    inputs = [_bytes_of(column.data) for column in job.columns]
    results = [_bytes_of(c.result)[: count * c.width] for c in job.columns if c.result is not None]
    # Narrow indices halve what crosses the bus.
    index_type = np.dtype(
        np.uint32
        if job.rows.length <= 2**31 or job.indices is None or job.indices.itemsize == 4
        else np.int64
    )
    sizes = [*map(len, inputs + results), 0 if job.indices is None else count * index_type.itemsize]
    starts = [0, *itertools.accumulate(size + -size % _ALIGNMENT for size in sizes)]
    with session.borrowed_bytes(starts.pop(), context) as memory:
        *places, indices = (memory[start : start + size] for start, size in zip(starts, sizes, strict=True))
        for place, source in zip(places, inputs, strict=False):
            torch.from_numpy(place).copy_(source)
        result_places = iter(places[len(inputs) :])
        on_host = Job(
            [
                replace(column, data=place, result=None if column.result is None else next(result_places))
                for column, place in zip(job.columns, places, strict=False)
            ],
            replace(job.rows, offsets=_on_host(job.rows.offsets)),
            replace(job.result_rows, offsets=_on_host(job.result_rows.offsets)),
            _on_host(job.k),
            None if job.indices is None else indices.view(index_type),
            _on_host(job.lengths),
            job.start,
            job.is_unsorted,
        )
        session.run(on_host, context)
        for target, place in zip(results, places[len(inputs) :], strict=True):
            target.copy_(torch.from_numpy(place))
        if job.indices is not None:
            signed = torch.from_numpy(indices.view(f"i{index_type.itemsize}")).to(job.indices.device)
            job.indices.view(getattr(torch, f"int{8 * job.indices.itemsize}")).view(-1)[:count] = signed


def _bytes_of(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.as_strided((tensor.numel(),), (1,)).view(torch.uint8)


def _on_host(counts: Any) -> Any:
    return counts.cpu().numpy() if isinstance(counts, torch.Tensor) else counts
