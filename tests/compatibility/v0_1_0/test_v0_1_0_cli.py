"""The CLI's commands and flags."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

EXAMPLES = Path(__file__).parent / "examples"
HEADER = "item,city,price,sold/"
# The arguments, standard input and standard output. "/" ends a line, and "\" stands for a slash.
COMMANDS = [
    ("sort numbers.txt", "", "-inf/-12/0.25/3.5/7/42/1e3/nan/"),
    ("sort -r numbers.txt", "", "1e3/42/7/3.5/0.25/-12/-inf/nan/"),
    ("argsort --reverse numbers.txt", "", "2/5/7/0/3/1/6/4/"),
    ("argsort -k city -k sold:desc prices.csv", "", "4/1/2/3/0/"),
    ("argsort --key CITY:text:desc --key 3:num:asc prices.csv", "", "0/3/1/2/4/"),
    ("topk 1 -k price prices.csv", "", HEADER + 'Crane,Oslo,"10,500.25",2024-11-30/'),
    ("topk 1 --smallest -k sold:date prices.csv", "", HEADER + "Chain,Accra,250,2022-07-04/"),
    ("topk 2 --indices -k price:asc prices.csv", "", "1/4/"),
    ("topk 9", "1/3/2/", "3/2/1/"),
    ("topk 0", "1/3/2/", ""),
    ("sort", "", ""),
    ("sort", "b/Z/a/", "Z/a/b/"),
    ("sort -k 1:text", "9/10/", "10/9/"),
    ("sort -t none --no-header -k 1:duration", "1h 30m/45 min/2m3.5s/", "2m3.5s/45 min/1h 30m/"),
    ("sort", "$1,200.50/$5/$30/", "$5/$30/$1,200.50/"),
    ("sort -t none", "5 Feb 2024/7 Jan 2024/", "7 Jan 2024/5 Feb 2024/"),
    ("sort -k v", "id,v/1,/2,7/3,NA/4,5/", "id,v/4,5/2,7/1,/3,NA/"),
    *((f"sort {flag}", "2/1/2/", "1/2/") for flag in ("-u", "--unique")),
    *(
        (f"sort {flag}", "10/9/", "9/10/")
        for flag in ("-n", "-g", "--numeric-sort", "--general-numeric-sort")
    ),
    *((f"sort {flag} -k1,1n", "2 b/1 z/2 a/", "1 z/2 b/2 a/") for flag in ("-s", "--stable")),
    ("sort -t: -k2,2nr", "a:9/b:10/", "b:10/a:9/"),
    ("sort --field-separator ';' -k2", "a;2/b;1/", "b;1/a;2/"),
    ("sort -t tab -k2", "a b\t2/c d\t1/", "c d\t1/a b\t2/"),
    ("sort -t blanks -k2", "a   2/b 1/", "b 1/a   2/"),
    ("sort -t none --no-header", "b,1/a,2/", "a,2/b,1/"),
    ("sort --header", "name/b/a/", "name/a/b/"),
    ("sort --no-header -k1", "name,x/b,y/", "b,y/name,x/"),
    ("sort --quotes --no-header -t, -k2", '"a,1",5/"b,2",4/', '"b,2",4/"a,1",5/'),
    ("sort --no-quotes --no-header -t, -k2", '"a,2/b",1/', 'b",1/"a,2/'),
    ("sort --title-lines 1 -k v", "Report/id,v/1,9/2,8/", "Report/id,v/2,8/1,9/"),
    ("sort -t none --decimal point", "1,234/5/", "5/1,234/"),
    ("sort -t none --decimal comma", "5/1,234/", "1,234/5/"),
    ("argsort --date-order dmy", r"01\02\2024/02\01\2024/", "1/0/"),
    ("argsort --date-order mdy", r"01\02\2024/02\01\2024/", "0/1/"),
    ("argsort --date-order ymd", r"02\01\01/01\02\03/", "1/0/"),
]
BENCHES = [
    "--op sort --type i64 --shape 100 --transport unary --concurrency 2 --burst 2",
    "--op argsort --type bf16 --shape 4x100 --transport stream --connections 2",
    "--op topk -k 5 --transport remote --memory ordinary",
    "--transport shared --memory shared",
    "--transport auto --memory uploaded",
]


def lines(text):
    return text.replace("/", "\n").replace("\\", "/").encode()


@pytest.fixture
def cli(run, server):
    def cli(arguments, cwd=EXAMPLES, **options):
        options.setdefault("variables", {"SORTWIRE_SERVER": server.address})
        return run("sortwire", *shlex.split(arguments), cwd=cwd, **options)

    return cli


@pytest.mark.parametrize(("arguments", "stdin", "stdout"), COMMANDS)
def test_commands(cli, arguments, stdin, stdout):
    assert cli(arguments, stdin=lines(stdin)).stdout == lines(stdout)


def test_files(cli, tmp_path):
    (tmp_path / "keys").write_text("2\n1\n")
    assert cli("sort keys -o keys", tmp_path).stdout == b""
    assert (tmp_path / "keys").read_text() == "1\n2\n"
    assert cli("sort --encoding UTF-16LE", stdin="é\na\n".encode("utf-16-le")).stdout == "a\né\n".encode()
    np.save(tmp_path / "keys.npy", np.array([[3, 1, 2], [0, 5, 4]], ">i2", order="F"))
    assert cli("argsort keys.npy", tmp_path).stdout == b"1 2 0\n0 2 1\n"
    for arguments, expected in [
        ("sort keys.npy", np.array([[1, 2, 3], [0, 4, 5]], "<i2")),
        ("topk 1 --indices keys.npy", np.array([[0], [1]], "<i8")),
        ("sort -r keys", np.array([2, 1], "<i8")),
    ]:
        cli(f"{arguments} --output out.npy", tmp_path)
        assert_array_equal(np.load(tmp_path / "out.npy"), expected, strict=True)


@pytest.mark.parametrize("flag", ["-v", "--verbose"])
def test_a_report_from_a_private_server(cli, flag):
    done = cli(f"sort {flag}", stdin=b"2\n1\n", variables={})
    assert done.stdout == b"1\n2\n"
    assert done.stderr


@pytest.mark.parametrize("arguments", ["--help", "--version", "sort --help", "status", "bench --duration 0"])
def test_text_for_people(cli, arguments):
    assert cli(arguments).stdout


@pytest.mark.parametrize("flags", BENCHES)
def test_bench(cli, flags):
    figures = json.loads(cli(f"bench --duration 0 --json {flags}", variables={}).stdout)
    numbers = [
        "calls",
        "seconds",
        "calls_per_second",
        "keys_per_second",
        "bytes_per_second",
        "p50_ms",
        "p99_ms",
    ]
    assert all(figures[name] >= 0 for name in numbers)
    assert all(isinstance(figures[name], list) for name in ("transports", "devices", "kernels"))
    assert {"queue", "upload", "download"} <= set(figures["mean_stage_ms"])


@pytest.mark.parametrize("command", ["sort", "argsort", "topk 1", "status", "bench --duration 0"])
def test_server_flags_and_their_variables(cli, secure, command):
    settings = {"server": secure[0], **secure[1]}
    flags = shlex.join(f"--{name.replace('_', '-')}={value}" for name, value in settings.items())
    variables = {f"SORTWIRE_{name.upper()}": value for name, value in settings.items()}
    cli(f"{command} --tls {flags}", stdin=b"2\n1\n", variables={})
    cli(command, stdin=b"2\n1\n", variables=variables | {"SORTWIRE_TLS": 1})
    cli(command, stdin=b"2\n1\n", variables=variables | {"SORTWIRE_TOKEN_FILE": ""}, status=2)


@pytest.mark.parametrize(
    "arguments",
    ["no-such-command", "sort --no-such-flag", "sort no-such-file", "sort -k none prices.csv", "topk"],
)
def test_trouble(cli, arguments):
    done = cli(arguments, status=2)
    assert done.stderr
    assert not done.stdout
