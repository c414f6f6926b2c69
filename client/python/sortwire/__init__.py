"""Exact, fast sort, argsort and top-k. `sortwire.local` sorts tensors that are already on a GPU."""
