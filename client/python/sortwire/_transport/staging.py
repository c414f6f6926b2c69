"""A job on a GPU's arrays through a server. They are copied straight to and from shared memory."""

import itertools
from typing import Any

from sortwire import _cuda
from sortwire._arrays.plan import Plan
from sortwire._transport.call_context import CallContext
from sortwire._transport.interrupts import shielded
from sortwire._transport.session import Session

_ALIGNMENT = 256


def run_through_host(plan: Plan, arrays: list[Any], session: Session, context: CallContext) -> None:
    """`arrays` are the plan's columns, and then its results. The work follows the caller's stream."""
    device, job = plan.device, plan.job.with_small_arrays(plan.library.to_numpy)
    assert device is not None
    stream, addresses = plan.library.stream(device), [plan.library.address_of(array) for array in arrays]
    sizes, count = [array.nbytes for array in arrays], len(job.columns)
    *starts, total = [0, *itertools.accumulate(size + -size % _ALIGNMENT for size in sizes)]

    def work(context: CallContext) -> None:
        with session.borrowed_bytes(total, context) as memory, _cuda.using(device):
            places = [memory[start : start + size] for start, size in zip(starts, sizes, strict=True)]
            for address, place in zip(addresses[:count], places, strict=False):
                _cuda.copy(place.ctypes.data, address, place.nbytes, stream)
            _cuda.wait_for(stream)
            on_host = job.on(places)
            session.run(on_host, context)
            for address, result in zip(addresses[count:], on_host.arrays()[count:], strict=True):
                _cuda.copy(address, result.ctypes.data, result.nbytes, stream)
            _cuda.wait_for(stream)

    shielded(work, context)
