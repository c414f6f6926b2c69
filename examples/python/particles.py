"""Orders particles by grid cell, so that each cell's particles lie together."""

import numpy as np
import sortwire

SIDE = 2
positions = np.array([[0.9, 0.8, 0.7], [0.1, 0.2, 0.3], [0.6, 0.9, 0.5], [0.2, 0.1, 0.8]], np.float32)
cells = np.ravel_multi_index(tuple((positions * SIDE).astype(int).T), (SIDE, SIDE, SIDE))

_, starts, order = sortwire.group(cells, count=SIDE**3)
positions = positions[order]

print("starts:", starts)
print("in cell 7:", *positions[starts[7] : starts[8]])
