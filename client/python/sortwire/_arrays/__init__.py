"""From a call's arguments to a job, and from the job's results to the caller's kinds of array."""

from typing import TYPE_CHECKING

from sortwire import _lazy

if TYPE_CHECKING:
    from sortwire._arrays import tensors as tensors
else:

    def __getattr__(name: str) -> object:
        """It waits until a caller has a tensor. torch.compile cannot follow a lock itself."""
        if name == "tensors":
            return _lazy.load(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
