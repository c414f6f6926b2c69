"""Keeps the best two documents for each query, where queries have different numbers of hits."""

import sortwire

queries = ["gpu sort", "flux capacitor", "radix"]
offsets = [0, 4, 4, 7]  # The second query has no hits.
scores = [0.31, 0.92, 0.55, 0.92, 0.40, float("nan"), 0.77]
documents = ["intro", "onesweep", "bitonic", "cub", "digits", "draft", "histogram"]

with sortwire.Client() as client:
    best = client.topk(scores, 2, offsets=offsets, carry=documents)

for query, start, end in zip(queries, best.offsets, best.offsets[1:], strict=False):
    print(f"{query}: {best.carried[start:end]}")
