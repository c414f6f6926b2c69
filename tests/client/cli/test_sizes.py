"""Tables that are very wide, and rows that are very long."""

import numpy as np
import pytest


@pytest.mark.parametrize("separator", [",", " "])
def test_many_keys_in_any_order_of_rows_that_may_be_short(cli, separator):
    random = np.random.default_rng(0)
    # Mostly equal, so that late keys decide.
    cells = (random.random((200, 60)) < 0.03).astype(int)
    widths = np.where(random.random(200) < 0.2, random.integers(1, 60, 200), 60)
    text = "".join(
        separator.join(map(str, row[:width])) + "\n" for row, width in zip(cells, widths, strict=True)
    )
    keys = random.permutation(60)[:45]
    flags = [f"-k{key + 1}" for key in keys]
    done = cli(
        "argsort", "--no-header", "-t", "," if separator == "," else "blanks", *flags, stdin=text.encode()
    )
    missing_last = np.where(np.arange(60) < widths[:, None], cells, 2)
    assert list(map(int, done.stdout.split())) == np.lexsort(missing_last.T[keys[::-1]]).tolist()


def test_too_many_keys_are_refused_before_the_table_is_read(cli, start_server):
    _, address = start_server("--listen", "127.0.0.1:0", "--devices", "cpu")
    done = cli("sort", "--server", address, *["-k1:text"] * 5000, stdin=b"\0 is not text", status=2)
    assert b"5000 columns; the server's --max-columns is 4096" in done.stderr


@pytest.mark.parametrize("command", [["argsort"], ["topk", "3", "--smallest", "--indices"]])
@pytest.mark.parametrize(
    "cell", [b"p" * (17 << 20), b'"' + b"p,\n" * (6 << 20) + b'"'], ids=["plain", "quoted"]
)
def test_a_long_cell_in_the_first_row_does_not_hide_the_separator(cli, command, cell):
    table = b"doc,id\n" + cell + b",3\nb,1\na,2\n"
    assert cli(*command, "-k", "id", stdin=table).stdout.split() == [b"1", b"2", b"0"]
