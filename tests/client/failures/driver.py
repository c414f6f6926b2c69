"""The Python client, as the tests beside it drive it. conftest.py describes the commands."""

import logging
import os
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import sortwire
from sortwire._arrays.job import Column, Job, Rows, Selection
from sortwire._transport.parts import cut


def falling(length):
    return np.arange(length, dtype="u4")[::-1].copy()


class Driver(logging.Handler):
    def __init__(self, address, timeout, attempts, ca, token_file):
        super().__init__()
        credentials = sortwire.Credentials(tls_ca=ca or None, token_file=token_file or None)
        self.client = sortwire.Client(
            address, credentials=credentials, timeout=float(timeout), max_attempts=int(attempts)
        )
        self.arrays, self.background, self.moved, self.metadata, self.request_id = {}, None, 0, {}, None

    def emit(self, record):
        self.moved = record.args[0]

    def argsort(self, rows, length):
        keys = np.tile(falling(length), (rows, 1))
        order = self.client.argsort(keys, index_dtype="u4", metadata=self.metadata)
        return "ok" if np.array_equal(order, keys) else "wrong"

    def into(self, number, length):
        order = self.client.argsort(falling(length), out=self.arrays[number][:length])
        return "ok" if np.array_equal(order, falling(length)) else "wrong"

    def clear(self, number):
        self.arrays[number][:] = 0
        return "ok"

    def sum(self, number):
        return self.arrays[number].sum()

    def id(self):
        return self.request_id

    def second(self, length):
        return "ok" if self.client.topk(falling(length), 1, start=1).indices.tolist() == [1] else "wrong"

    def carry(self, columns, length):
        keys = falling(length)
        values = self.client.sort_by_key(keys, tuple(keys + i for i in range(columns))).values
        return "ok" if all(np.array_equal(v, keys[::-1] + i) for i, v in enumerate(values)) else "wrong"

    def cut(self, connections, count, length, growth, k, text_bytes):
        offsets = np.cumsum([0, *(length + growth * np.arange(count))])
        rows, size = Rows(count, length + growth * (count - 1), offsets if growth else None), offsets[-1]
        text_offsets = np.arange(size + 1) * text_bytes if text_bytes else None
        keys = Column(
            np.empty(size * (text_bytes or 4), "u1"), 1 if text_bytes else 4, text_offsets=text_offsets
        )
        job = Job([keys], rows, Rows(count, k) if k else rows, Selection(k or None), np.empty(size, "u4"))
        return " ".join(map(str, np.cumsum([part.rows.count for part in cut(job, connections)])))

    def share(self, number, length):
        self.arrays[number] = self.client.shared_array(length, "u4")
        self.arrays[number][:] = falling(length)
        return "ok"

    def upload(self, number, length):
        self.arrays[number] = self.client.upload(falling(length))
        return "ok"

    def use(self, number):
        keys = self.arrays[number]
        least = self.client.topk(keys, 1, largest=False).indices
        if least[0] != len(keys) - 1 or not np.array_equal(keys, falling(len(keys))):
            return "wrong"
        return "resident" if self.moved < keys.nbytes else "travelled"

    def drop(self, number):
        del self.arrays[number]
        return "ok"

    def fork(self):
        warnings.simplefilter("ignore", DeprecationWarning)
        if os.fork() == 0:
            is_refused = self.run("argsort", 1, 10) == "Error"
            del self.client, self.arrays
            sys.exit(0 if is_refused else 1)
        return "ok" if os.wait()[1] == 0 else "wrong"

    def run(self, command, *arguments):
        if command == "start":
            self.background = ThreadPoolExecutor().submit(self.repeat, *arguments)
            return "ok"
        if command == "wait":
            return self.background.result()
        if command == "header":
            self.metadata[arguments[0]] = arguments[1]
            return "ok"
        try:
            return getattr(self, command)(*map(int, arguments))
        except sortwire.SortwireError as error:
            self.request_id = error.request_id
            return type(error).__name__.removesuffix("Error").replace("Sortwire", "Error")

    def repeat(self, count, *command):
        return next((end for _ in range(int(count)) if (end := self.run(*command)) != "ok"), "ok")


if __name__ == "__main__":
    driver = Driver(*sys.argv[1:])
    logging.getLogger("sortwire").setLevel(logging.DEBUG)
    logging.getLogger("sortwire").addHandler(driver)
    for line in sys.stdin:
        print(driver.run(*line.split()), flush=True)
