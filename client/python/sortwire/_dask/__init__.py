"""The tasks that `sortwire.dask` builds its graphs from."""
