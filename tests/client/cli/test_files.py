"""Several files, compressed files, and files that are no tables."""

import bz2
import gzip
import io
import lzma
import os
import subprocess

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest


class Zstd:
    @staticmethod
    def compress(data):
        return subprocess.check_output(["zstd"], input=data)

    @staticmethod
    def decompress(data):
        return subprocess.check_output(["zstd", "-d"], input=data)


CODECS = {"gz": gzip, "zst": Zstd, "bz2": bz2, "xz": lzma}
NUMBERS = np.random.default_rng(0).integers(0, 10**9, 40_000).tolist()


def lines_of(numbers):
    return "".join(f"{n}\n" for n in numbers).encode()


@pytest.fixture
def files(tmp_path):
    def save(*texts):
        names = [f"{name}.txt" for name in "abcd"[: len(texts)]]
        for name, text in zip(names, texts, strict=True):
            (tmp_path / name).write_bytes(text)
        return names

    return save


@pytest.mark.parametrize("flags", [[], ["-m"], ["-S1"]])
@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ([b"k,n\na,1\nb,3", b'\xef\xbb\xbf"k","n"\nc,1\nd,2\n'], b"k,n\na,1\nc,1\nd,2\nb,3\n"),
        ([b"", b"k,n", b"Title\n\nk,n\r\nb,9\r\nc,10\r\n", b"\n"], b"k,n\nb,9\r\nc,10\r\n"),
    ],
)
def test_files_are_one_table_with_one_header(cli, files, flags, texts, expected):
    assert cli("sort", "-k", "n", *flags, *files(*texts)).stdout == expected


def test_files_that_are_read_twice_lose_their_titles_each_time(cli, files):
    head = b"Exported,2024-01-05\n\nid,d\n"
    names = files(head + b"1,02/01/2021\n" * 500, head + b"2,01/25/2021\n")
    assert cli("sort", "-kd", "-S1", *names).stdout == head + b"2,01/25/2021\n" + b"1,02/01/2021\n" * 500


def test_a_file_of_only_empty_rows_keeps_them(cli, files):
    assert cli("sort", "--keep-empty-rows", *files(b"\n\n", b"b\na\n")).stdout == b"a\nb\n\n\n"


def test_indices_and_footers_run_on_through_the_files(cli, files):
    names = files(b"5\n7\nsum", b"6\n4\nsum\n")
    assert cli("argsort", "--footer-lines", 1, *names, "-", stdin=b"3\nsum\n").stdout == b"4\n3\n0\n2\n1\n"
    assert cli("topk", 1, "--footer-lines", 1, *names).stdout == b"7\nsum\nsum\n"


@pytest.mark.parametrize("flags", [[], ["-m"]])
@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        (b"k,n\na,1\n", b"n,k\n1,a\n", 'the first has the header "k,n", and the second starts with "n,k"'),
        (b"k,n\na,1\n", b"b,2\n", 'the first has the header "k,n", and the second starts with "b,2"'),
        (b"k,n\na,1\n", b"z,\nk,n\nb,2\n", 'the first has the header "k,n", and the second starts with "z"'),
        (b"a,1\nb,2\n", b"k,n\nc,3\n", "only the second seems to have a header"),
        (b"a,1\nb,2\n", b"c;3\n", "the second does not have the first's separator"),
        (b"a,1\nb,2\n", b"c,3\rd,4\r", "their lines end differently"),
    ],
)
def test_other_tables_are_refused_with_both_names(cli, files, flags, first, second, cause):
    done = cli("sort", "-k2", *flags, *files(first, second), status=2)
    assert f"a.txt and b.txt are not one table: {cause}" in done.stderr.decode()


@pytest.mark.parametrize("flags", [[], ["-S1"]])
def test_a_fault_is_placed_in_its_own_file(cli, files, flags):
    table = b"k,n\n" + b"a,10\nb,9\n" * 2000
    assert (
        b"b.txt:4002:" in cli("sort", "-kn", *flags, *files(table, table + b"c,?\n", table), status=2).stderr
    )
    open_quote = cli("sort", "-kn", *flags, *files(table + b'"c,1\n', b'k,n\nd",2\n'), status=2)
    assert b"a.txt:4002: a quote" in open_quote.stderr


def test_sorted_files_are_merged_without_a_server(cli, files):
    parts = [sorted((n % 5000 for n in NUMBERS[i::3]), reverse=True) for i in range(3)]
    names = files(*map(lines_of, parts))
    merged = sorted((n for part in parts for n in part), reverse=True)
    flags = ["-mr", "-S1", "--server", "unix:none"]
    assert cli("sort", *flags, *names).stdout == lines_of(merged)
    assert cli("sort", "-u", *flags, *names).stdout == lines_of(dict.fromkeys(merged))


def test_a_merge_reads_all_its_files_alike_and_refuses_disorder(cli, files):
    done = cli("sort", "-m", *files(b"1/2/2024\n2/1/2024\n", b"1/13/2024\n"))
    assert done.stdout == b"1/2/2024\n1/13/2024\n2/1/2024\n"
    assert b'b.txt:2: "9" is out of order' in cli("sort", "-m", *files(b"1\n", b"10\n9\n"), status=2).stderr


@pytest.mark.parametrize(
    ("text", "flags", "fault"),
    [
        (b"", "", None),
        (b"k,n\nb,9\na,10\nc,10\nd,\n", "-k n", None),
        (b"k,n\nb,9\na,10\nc,10\n", "-k n -u", b':4: "c,10" repeats a key'),
        (b"k,n\nb,9\na,10\n", "-k k", b':3: "a,10" is out of order'),
        (b"1G\n5K\n", "-hr", None),
        (b"1G\n5K\n", "-h", b':2: "5K" is out of order'),
        (b"1/2/2024\n" * 999 + b"2/1/2024\n" * 999 + b"2/13/2024\n", "-S1", None),
    ],
    ids=range(7),
)
def test_a_check_names_the_first_row_out_of_order(cli, text, flags, fault):
    done = cli("sort", "-c", *flags.split(), stdin=text, status=1 if fault else 0)
    assert (done.stdout, done.stderr) == (b"", b"sortwire: standard input" + fault + b"\n" if fault else b"")


@pytest.mark.parametrize(("suffix", "codec"), CODECS.items())
def test_compressed_files_are_read_and_written(cli, tmp_path, suffix, codec):
    # In two streams, as parallel compressors write them.
    data = codec.compress(lines_of(NUMBERS[:999])) + codec.compress(lines_of(NUMBERS[999:]))
    cli("sort", "-S1M", "-o", f"out.{suffix}", stdin=data)
    assert codec.decompress((tmp_path / f"out.{suffix}").read_bytes()) == lines_of(sorted(NUMBERS))
    cli("sort", "-o", f"empty.{suffix}", stdin=codec.compress(b""))
    assert codec.decompress((tmp_path / f"empty.{suffix}").read_bytes()) == b""


@pytest.mark.parametrize("codec", CODECS.values())
def test_damaged_compressed_files_are_refused(cli, codec):
    data = codec.compress(lines_of(NUMBERS))
    middle = len(data) // 2
    changed = data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]
    for damaged in (data[:12], data[:middle], data[:-4], data[:-1], changed):
        done = cli("sort", "-t", "none", "-k1:text", "--no-header", stdin=damaged, status=2)
        assert b"damaged or cut short" in done.stderr


@pytest.mark.parametrize("codec", CODECS.values())
def test_a_compressed_file_that_is_cut_anywhere_is_refused(cli, codec):
    first, second = codec.compress(b"pear\nfig\n"), codec.compress(b"apple\nlime\n")
    for size in [*range(10, len(first)), *range(len(first) + 1, len(first + second))]:
        assert b"cut short" in cli("sort", stdin=(first + second)[:size], status=2).stderr, size


def test_gzip_data_may_be_padded_with_zeros(cli):
    assert cli("sort", stdin=gzip.compress(b"b\na\n") + bytes(512)).stdout == b"a\nb\n"


def test_compression_leaves_the_format_within_it(cli, tmp_path):
    (tmp_path / "in.csv.gz").write_bytes(gzip.compress("n\nb 2\na 1\n".encode("utf-16")))
    cli("argsort", "--encoding", "UTF-16", "-k", "n", "in.csv.gz", "-o", "order.npy.gz")
    with gzip.open(tmp_path / "order.npy.gz") as file:
        assert np.load(file).tolist() == [1, 0]
    assert cli("sort", "order.npy.gz").stdout == b"0\n1\n"


@pytest.mark.parametrize(
    ("save", "name", "suffix"),
    [
        (pyarrow.parquet.write_table, "Parquet", "parquet"),
        (pyarrow.feather.write_feather, "Arrow", "feather"),
        (lambda table, file: np.savez(file, table["a"]), ".npz", "npz"),
    ],
)
def test_other_formats_are_named(cli, tmp_path, save, name, suffix):
    save(pa.table({"a": [2, 1]}), file := io.BytesIO())
    message = cli("sort", stdin=file.getvalue(), status=2).stderr.decode()
    assert name in message
    assert "sortwire.sort" in message
    assert name in cli("sort", "-o", f"out.{suffix}", stdin=b"1\n", status=2).stderr.decode()
    assert not any(tmp_path.iterdir())


def test_text_may_start_as_another_format_does(cli):
    assert cli("sort", stdin=b"PAR1\nBZh9\n").stdout == b"BZh9\nPAR1\n"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_a_replaced_file_keeps_its_owner(cli, tmp_path):
    data = tmp_path / "data"
    data.write_text("2\n1\n")
    os.link(data, tmp_path / "link")
    os.chown(data, 1234, 5678)
    data.chmod(0o2664)
    cli("sort", data, "-o", data)
    status = data.stat()
    assert (data.read_text(), status.st_uid, status.st_gid, status.st_mode & 0o7777) == (
        "1\n2\n",
        1234,
        5678,
        0o2664,
    )
