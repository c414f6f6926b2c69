import re
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROOT = Path(__file__).parents[3]
OUTPUTS = {
    "gpt2_sampling.py": r"""
'The quickest way to sort a list is to use the "sort by" command.\n\n$ ls -l /'
'The quickest way to sort a list is to use the following command:\n\n/list "http://localhost:3000'
'The quickest way to sort a list is to add the URA.list command to your PM and add the URA'
Every batch drew the same tokens.
""".lstrip(),
    "page_flights.py": "[327043 256501 256521] ['SFO', 'SFO', 'SFO'] [1007.0, 676.0, 632.0]\n"
    "[254906 258662 259519] ['SFO', 'SFO', 'SFO'] [561.0, 445.0, 433.0]\n",
    "particles.py": "starts: [0 1 2 2 2 2 2 2 4]\nin cell 7: [0.9 0.8 0.7] [0.6 0.9 0.5]\n",
    "route_tokens.py": "expert 0: tokens [1], weight 0.65\nexpert 1: tokens [0, 2], weight 1.02\n"
    "expert 2: tokens [], weight 0.00\nexpert 3: tokens [0, 1, 2], weight 1.33\n",
    "rank_results.py": "gpu sort: ['onesweep', 'cub']\nflux capacitor: []\nradix: ['histogram', 'digits']\n",
}


@pytest.mark.parametrize("name", OUTPUTS)
def test_the_example_prints_its_output(name, environment):
    if name == "gpt2_sampling.py":
        pytest.importorskip("transformers")
        environment["CUDA_VISIBLE_DEVICES"] = ""  # On a GPU, the model's logits are rounded in other ways.
    command = [sys.executable, ROOT / "examples/python" / name]
    assert subprocess.check_output(command, env=environment, text=True, timeout=120) == OUTPUTS[name]


@pytest.mark.parametrize("page", ["groups.md", "sampling.md"])
def test_a_pages_first_example_prints_its_comments(page, capsys):
    example = (ROOT / "docs" / page).read_text().split("```python")[1].split("```")[0]
    exec(example, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^print.*  # (.*)", example, re.MULTILINE)


def test_the_example_of_paging_is_in_the_docs():
    assert (ROOT / "examples/python/page_flights.py").read_text() in (ROOT / "docs/paging.md").read_text()


def test_the_parquet_example_sorts_a_file_and_is_in_the_docs(environment, tmp_path):
    example, source, target = ROOT / "examples/python/sort_parquet.py", tmp_path / "in", tmp_path / "out"
    pq.write_table(pa.table({"city": ["Oslo", None, "Lima", "Oslo"], "n": [4, 3, 2, 1]}), source)
    subprocess.check_call([sys.executable, example, source, target, "city", "n"], env=environment)
    assert pq.read_table(target).to_pydict() == {"city": ["Lima", "Oslo", "Oslo", None], "n": [2, 1, 4, 3]}
    assert example.read_text() in (ROOT / "docs/dataframes.md").read_text()


def test_the_stock_grpc_client_agrees_with_pythons_sort(serve, environment):
    _, address = serve()
    keys = [i * 7919 % 1_000_003 for i in range(2_000_000)]
    order = sorted(range(len(keys)), key=keys.__getitem__)
    command = [sys.executable, ROOT / "examples/grpc/client.py", address]
    assert subprocess.check_output(command, env=environment, text=True, timeout=120).splitlines() == [
        "top 3: [92, 77, 55] at [1, 4, 2]",
        f"argsort: 2000000 indices, first {order[:3]}, last {order[-3:]}",
    ]
