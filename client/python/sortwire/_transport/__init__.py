"""Gets a job to a server and its results back."""

import importlib

from sortwire._transport.fork import without_fork_handlers

with without_fork_handlers():
    importlib.import_module("grpc")
