"""topk --group-by."""

import numpy as np
import pandas as pd
import pytest

SALES = "city,floor,price\nOslo,10,5\nLima,9,7\n,9,1\nOslo,9,8\nOslo,10,8\nLima,9,\n"


@pytest.mark.parametrize(
    ("flags", "indices"),
    [
        ("1 -k price --group-by city", [1, 3, 2]),
        ("1 -k price --group-by city:desc", [3, 1, 2]),
        ("1 -k price --group-by floor", [3, 4]),
        ("1 -k price --group-by floor:text", [4, 3]),
        ("1 -k price --group-by city,floor", [1, 3, 4, 2]),
        ("1 -k price --group-by floor --group-by city", [1, 3, 2, 4]),
        ("1 -r -n -k price --group-by city", [1, 0, 2]),
        ("5 --skip 1 -k price --group-by city", [5, 4, 0]),
        ("0 -k price --group-by city", []),
    ],
)
def test_each_group_gives_its_best(cli, flags, indices):
    assert (
        list(map(int, cli("topk", "--indices", *flags.split(), stdin=SALES.encode()).stdout.split()))
        == indices
    )


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("--group-by city", "needs -k"),
        ("-k price --group-by town", "no column"),
        ("-u -k price --group-by city", "excludes"),
    ],
)
def test_a_mistake_gets_advice(cli, flags, advice):
    assert advice in cli("topk", 1, *flags.split(), stdin=SALES.encode(), status=2).stderr.decode()


def test_the_best_of_groups_outlast_the_blocks_of_a_large_file(cli, tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {"shop": random.integers(0, 500, 200_000), "price": random.integers(0, 900, 200_000)}
    )
    table.assign(note="x" * 200).to_csv(tmp_path / "sales.csv", index=False)
    ordered = table.sort_values(["shop", "price"], ascending=[True, False], kind="stable")
    found = cli("topk", 2, "--skip", 1, "--indices", "-k", "price", "--group-by", "shop", "sales.csv").stdout
    assert list(map(int, found.split())) == ordered.groupby("shop").nth([1, 2]).index.tolist()
