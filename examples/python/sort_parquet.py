"""Sorts a Parquet file. Usage: sort_parquet.py INPUT OUTPUT COLUMN..."""

import sys

import pyarrow.parquet as pq
import sortwire

source, target, *columns = sys.argv[1:]
pq.write_table(sortwire.sort(pq.read_table(source), by=columns), target)
