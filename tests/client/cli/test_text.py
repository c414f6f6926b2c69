import numpy as np
import pytest

NUMBERS = b"3\n1.50\nnan\n-2e1\n1.5\n+7\n"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("sort", "-2e1 1.50 1.5 3 +7 nan"),
        ("sort -r", "+7 3 1.50 1.5 -2e1 nan"),
        ("argsort", "3 1 4 0 5 2"),
        ("topk 2", "+7 3"),
        ("topk 2 --smallest", "-2e1 1.50"),
        ("topk 3 --indices", "5 0 1"),
        ("topk 0", ""),
        ("topk 010", "+7 3 1.50 1.5 -2e1 nan"),
    ],
)
def test_lines_come_out_as_they_were_written(cli, arguments, expected):
    assert cli(*arguments.split(), stdin=NUMBERS).stdout.decode().split() == expected.split()


@pytest.mark.parametrize(
    "ordered",
    [
        "-9223372036854775808 9223372036854775806 9223372036854775807",
        "0 18446744073709551614 18446744073709551615",
        "-1 18446744073709551614 18446744073709551615",
        "0.5 9007199254740992.0 9007199254740993 9007199254740995 9007199254740996.0",
        "-1e400 -18446744073709551617 -18446744073709551616 1e-400 18446744073709551616 1e400 inf",
        "0.1 0.10000000000000000001 0.10000000000000000002 0.2",
        " ".join(f"{sign}1.{'0' * 40}{last}" for sign, last in ("-2", "-1", "-0", " 0", " 1", " 2")),
    ],
)
def test_long_numbers_are_exact(cli, ordered):
    lines = ordered.split()
    assert cli("sort", "-nu", stdin="\n".join(reversed(lines)).encode()).stdout.decode().split() == lines


@pytest.mark.parametrize(
    "text",
    [
        b"\xef\xbb\xbf2\n3\n1\n",
        b"2\r\n3\r\n1\r\n",
        b"2\r3\r1\r",
        b"2\n3\n1",
        b" 2\n3\t\n 1 \n",
    ],
)
def test_files_as_people_save_them(cli, text):
    assert cli("argsort", stdin=text).stdout == b"2\n0\n1\n"


def test_line_endings_are_kept(cli):
    assert cli("sort", stdin=b"2\r\n1").stdout == b"1\r\n2\r\n"


def test_empty_input(cli):
    assert cli("sort").stdout == b""


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"10\n9\n\nn/a?\n", 'standard input:4: "n/a?" is not a number'),
        (b"1,5\n", "several columns"),
        (b"1 2\n", "several columns"),
        (b"1\n\x1b[2J\n", r'"\x1b[2J" is not a number'),
        (b"#DIV/0!\n1\n2\n", "--header or --no-header"),
        ("1\n".encode("utf-16-be"), "UTF-16LE or UTF-16BE"),
        (b'{"a": 1, "b": 2}\n{"a": 3, "b": 1}\n', "is JSON Lines"),
        (b"1e999\n", "outside the range"),
        ("1\n".encode("utf-16"), "UTF-16"),
    ],
)
def test_a_bad_table_is_named(cli, text, cause):
    done = cli("sort", "--na=unknown", stdin=text, status=2)
    assert cause in done.stderr.decode()
    assert done.stdout == b""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2 -1", np.array([-1, 2])),
        ("18446744073709551615 0x10", np.array([16, 2**64 - 1], "u8")),
        ("NA 0.1 -3 -0.0 inf", np.array([-3, -0.0, 0.1, np.inf, np.nan])),
        ("9223372036854775808 -1", np.array([-1, 2.0**63])),
    ],
)
def test_text_to_npy(cli, tmp_path, text, expected):
    cli("sort", "-o", "out.npy", stdin=text.replace(" ", "\n").encode())
    result = np.load(tmp_path / "out.npy")
    assert (result.dtype, result.tobytes()) == (expected.dtype, expected.tobytes())


@pytest.mark.parametrize("text", [b"0.5\n9007199254740993\n", b"18446744073709551617\n", b"1e400\n", b"a\n"])
def test_no_number_is_changed_to_fit_an_array(cli, text):
    assert b"no NumPy type" in cli("sort", "-o", "out.npy", stdin=text, status=2).stderr
