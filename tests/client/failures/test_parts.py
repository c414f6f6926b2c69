"""Both clients cut a batch into the same parts. A row of N keys and their indices takes 8 N bytes."""

import pytest

MI = 2**20


@pytest.mark.parametrize(
    ("connections", "rows", "length", "growth", "k", "text_bytes", "ends"),
    [
        pytest.param(8, 256, 1024, 0, 0, 0, [256], id="2 MiB goes whole"),
        pytest.param(8, 257, 1024, 0, 0, 0, [256, 257], id="no part but the last is under 2 MiB"),
        pytest.param(4, 2000, 1024, 0, 0, 0, [500, 1000, 1500, 2000], id="a part for each connection"),
        pytest.param(3, 1000, 1024, 0, 0, 0, [333, 666, 999, 1000], id="rows that do not divide"),
        pytest.param(1, 80, MI // 8, 0, 0, 0, [32, 64, 80], id="no part is over 32 MiB"),
        pytest.param(8, 1, MI, 0, 0, 0, [1], id="a row is never cut"),
        pytest.param(8, 3, MI, 0, 0, 0, [1, 2, 3], id="each long row is a part"),
        pytest.param(8, 1024, 1023, 0, 1, 0, [512, 1024], id="a top-k counts only what it keeps"),
        pytest.param(2, 4, 100_000, 100_000, 0, 0, [2, 3, 4], id="ragged rows go by their bytes"),
        pytest.param(8, 512, 256, 0, 0, 20, [256, 512], id="text counts with its offsets"),
    ],
)
def test_where_the_parts_end(drive, connections, rows, length, growth, k, text_bytes, ends):
    answer = drive("127.0.0.1:1")(f"cut {connections} {rows} {length} {growth} {k} {text_bytes}")
    assert list(map(int, answer.split())) == ends
