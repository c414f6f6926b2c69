"""Seeded random tables and arrays, against Python's and NumPy's own sorts."""

import csv
import datetime
import decimal
import io
import random
import subprocess

import numpy as np
import pytest


def draw_column(rng, count, decimal_mark):
    """Returns pairs of a value and its spelling. The first two are never missing, and settle any doubt."""

    def number(value):
        text = rng.choice(["{}", "{:,}"] if is_grouped else ["{}"]).format(value)
        return text if decimal_mark == "." else text.translate(str.maketrans(".,", ",."))

    is_grouped = rng.random() < 0.3
    kind = rng.choice(["integer", "decimal", "date", "text"])
    if kind == "integer":
        bound = rng.choice([3, 1000, 2**63])
        values, spell = [rng.randrange(-bound, bound) for _ in range(count)], str
    elif kind == "decimal":
        values, spell = [decimal.Decimal(rng.randrange(-(10**7), 10**7)) / 100 for _ in range(count)], number
        values[0] = decimal.Decimal("1234.5")
    elif kind == "date":
        start = datetime.datetime(1999, 12, 25)
        values = [
            start,
            *(start + datetime.timedelta(minutes=rng.randrange(10**6)) for _ in range(count - 1)),
        ]
        style = rng.choice(["%Y-%m-%dT%H:%M", "%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%b %d, %Y %H:%M"])
        spell = lambda value: value.strftime(style)  # noqa: E731
    else:
        values = ["q" + "".join(rng.choices('aAé,;\t" \n', k=rng.randrange(12))) + "z" for _ in range(count)]
        spell = str
    missing = rng.choice(["", "NA"])
    return [(None, missing) if i > 1 and rng.random() < 0.1 else (v, spell(v)) for i, v in enumerate(values)]


@pytest.mark.parametrize("seed", range(120))
def test_a_table_sorts_as_python_sorts_its_values(cli, seed):
    rng = random.Random(seed)
    separator, ending = rng.choice(",;\t"), rng.choice(["\n", "\r\n"])
    count, names = rng.randrange(2, 60), ["alpha", "beta", "gamma"]
    mark = rng.choice(".,") if separator == ";" else "."
    columns = [draw_column(rng, count, mark) for _ in names]
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])

    def line(cells):
        text = io.StringIO()
        csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting).writerow(cells)
        return text.getvalue()

    head = rng.choice(["", "\ufeff"]) + rng.choice(["", "A title" + 2 * ending]) + line(["id", *names])
    rows = [line([f"row{i}", *(column[i][1] for column in columns)]) for i in range(count)]
    keys = [(column, rng.random() < 0.5) for column in rng.sample(range(3), rng.randint(1, 3))]
    order = list(range(count))
    for column, descends in reversed(keys):
        value = {i: cell[0] for i, cell in enumerate(columns[column])}
        present = sorted((i for i in order if value[i] is not None), key=value.get, reverse=descends)
        order = present + [i for i in order if value[i] is None]
    flags = [f"-k{names[column]}:{'desc' if descends else 'asc'}" for column, descends in keys]
    if any(row.count("\t") == len(names) * row.count("\n") > len(names) for row in rows):
        flags.append("--quotes")
    if rng.random() < 0.3:
        flags.append("-u")
        firsts = {tuple(columns[column][i][0] for column, _ in keys): i for i in reversed(order)}
        order = [i for i in order if i in firsts.values()]
    k = rng.choice([None, rng.randrange(10)])
    text = head + "".join(row + rng.choice(["", "", "", ending]) for row in rows)
    done = cli(*(["sort"] if k is None else ["topk", k]), *flags, stdin=text.encode())
    assert done.stdout.decode() == head + "".join(rows[i] for i in order[:k])


@pytest.mark.parametrize("seed", range(40))
def test_an_array_sorts_as_numpy_does_and_a_damaged_one_is_refused_or_sorted(build, cli, tmp_path, seed):
    rng = np.random.default_rng(seed)
    dtype = np.dtype(rng.choice(["<", ">"]) + rng.choice(["i1", "u2", "i4", "u8", "f2", "f4", "f8"]))
    shape = rng.integers(0, 7, rng.integers(1, 4))
    array = np.frombuffer(rng.bytes(shape.prod() * dtype.itemsize), dtype).reshape(
        shape, order=rng.choice(["C", "F"])
    )
    np.save(tmp_path / "in.npy", array)
    cli("argsort", "in.npy", "-o", "out.npy")
    np.testing.assert_array_equal(
        np.load(tmp_path / "out.npy"), np.argsort(array, kind="stable"), strict=True
    )

    damaged = bytearray((tmp_path / "in.npy").read_bytes())
    damaged[rng.integers(6, 80)] = rng.integers(256)
    done = subprocess.run([build / "bin/sortwire", "sort"], input=damaged, capture_output=True, timeout=60)
    assert (done.returncode, bool(done.stderr)) in [(0, False), (2, True)]
