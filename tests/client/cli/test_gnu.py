"""GNU sort's flags and keys, against the real program."""

import os
import random
import subprocess

import pytest

SPELLINGS = """0 -0 7 007 -7 10 -10 .5 -.5 0.50 1. 1e3 2e-1 +4 - . .. inf -inf 0x1F 99999999999999999999
99999999999999999998 5K 5k 20M 1G -2G 0G 1.5T 1000 1.10 1.9.2 1.2.0 1.2.0~rc1 1.2.0a v1.02 v1.2 a.tar.gz
a1.tar.gz a10.txt .hidden .a.b a~ a_b Zoe zoe ZOE adam émile \x01x "q it's JAN feb December x#y"""
WORDS = SPELLINGS.split()
LETTERS = ["", "", "n", "g", "h", "V", "M", "f", "d", "i", "b", "fV", "bf", "df"]


def gnu_sort(words, text):
    environment = {**os.environ, "LC_ALL": "C"}
    return subprocess.check_output(["sort", "-s", *words], input=text, env=environment)


def draw_key(rng):
    """Not one whole field, which is a column."""
    first = rng.randint(1, 3)
    start = f"{first}{rng.choice(['', '', '.2', '.3b'])}"
    end = rng.choice(["", f",{first + 1}", f",{first}.3", f",{rng.randint(1, 4)}.2b"])
    letters = rng.choice(LETTERS) + rng.choice(["", "r"])
    return f"-k{start}{end}{letters or ('' if end else 'r')}"


@pytest.mark.parametrize("seed", range(150))
def test_random_commands_on_random_lines(cli, seed):
    rng = random.Random(seed)
    separators = rng.choice([[" ", "  ", "\t"], [":", ": "]])
    lines = (
        rng.choice(["", "", " "])
        + "".join(rng.choice(WORDS) + rng.choice(separators) for _ in range(rng.randrange(4)))
        + rng.choice([*WORDS, ""])
        for _ in range(200)
    )
    # This first line cannot be taken for a header.
    text = "\n".join([separators[0].join("1234"), *lines, "5 x"]).encode()
    keys = [draw_key(rng) for _ in range(rng.randrange(3))]
    letters = rng.choice(LETTERS if keys else LETTERS[2:]) + rng.choice(["", "r"]) + rng.choice(["", "", "u"])
    words = [*keys, *([f"-{letters}"] if letters else []), *(["-t:"] if ":" in separators else [])]
    assert cli("sort", *words, *rng.choice([[], ["-S16K"]]), stdin=text).stdout == gnu_sort(words, text), (
        words
    )


@pytest.mark.parametrize(
    ("flags", "lines"),
    [
        ("-h", "1G/5K/20M"),
        ("-rh", "4.0K\t./a b/1.2G\t./c/0\t./d/512M\t./e"),
        ("-V", "1.10.0/1.9.2/1.2.0"),
        ("-V", "v1.10/1.3/1.20"),
        ("-V", "10.0.0.1/9.1.1.1/10.0.0.10/10.0.0.9"),
        ("-f", "Zoe/émile/adam"),
        ("-rn", "      3 foo/     12 baz, qux/      3 "),
        ("-rn", "     5 200/    12 404"),
        ("-k1,2", "//"),
        ("-n", "10/9/8 a b/7/6"),
        ("-k2n", "a 10/b 9/c"),
        ("-k2nr", "a 9/b 10"),
        ("-t, -k1,2", "b,x,1/a,y,2/a,x,3"),
        ("-f -k2", "1 b a/2 B/3 a z"),
        ("-u -k2", "1 to go/2 to be"),
        ("-k2,2n", "x 30 p,1/y 4 q,9/z 100 r,5"),
        ("-t. -k1,1n -k2,2n", "1.10/1.9/1.0x"),
        (r"-t \0 -k2,2", "a\0z/b\0y"),
    ],
)
def test_everyday_commands(cli, flags, lines):
    text = lines.replace("./", "\1").replace("/", "\n").replace("\1", "./").encode()
    assert cli("sort", *flags.split(), stdin=text).stdout == gnu_sort(flags.split(), text)


@pytest.mark.parametrize(
    "flags",
    [
        "-k2,2n",
        "-k2,2nr -k1,1",
        "-k1,1r -k3,3g",
        "-r -k2,2n -k1,1",
        "-n -k2,2",
        "-n -k2,2 -k1,1r",
        "-g -r -k3,3",
        "-u -k1,1",
        "-u -k2,2nr",
    ],
)
@pytest.mark.parametrize("separator", [" ", ":"])
def test_keys_that_are_whole_columns(cli, flags, separator):
    text = "".join(f"{'bac'[i % 3]} {i * 7 % 11 - 3} {i % 4}e{i % 3}\n" for i in range(30))
    text = text.replace(" ", separator).encode()
    words = [*flags.split(), *(["-t:"] if separator == ":" else [])]
    assert cli("sort", *words, stdin=text).stdout == gnu_sort(words, text)


def test_fields_are_found_where_blanks_would_leave_a_key_empty(cli):
    assert cli("sort", "-k2n", stdin=b"a,10\nb,9\n").stdout == b"b,9\na,10\n"


def test_a_column_of_numbers_stays_one_under_a_bare_n(cli):
    head = b"# A title\nmy value\n"
    assert cli("sort", "-rn", stdin=head + b"5\n1e3\n10\n").stdout == head + b"1e3\n10\n5\n"
    assert cli("sort", "-n", stdin=b"1,234.5\n900\n").stdout == b"900\n1,234.5\n"


PIECES = [*WORDS, *" \t,;|:\"'\r\0#", "  ", "", "NA", "2024-01-05", "10:00:01,100", "\udcff", '{"a":1}']


@pytest.mark.parametrize("seed", range(200))
def test_any_text_is_sorted_as_gnu_sort_sorts_it(cli, seed):
    rng = random.Random(seed)
    pieces = rng.sample(PIECES, rng.randint(1, 12))
    lines = ["".join(rng.choices(pieces, k=rng.randrange(6))) for _ in range(rng.choice([3, 30, 400]))]
    # With these two, it is no list of numbers or dates.
    text = "\n".join([*lines, "some words", "more words" + rng.choice(["", "\n"])]).encode(
        errors="surrogateescape"
    )
    words = rng.sample(
        ["-r", "-u", "-f", "-b", "-z", rng.choice(["-n", "-h", "--sort=version", "-g"])], rng.randrange(4)
    )
    assert cli("sort", *words, *rng.choice([[], ["-S16K"]]), stdin=text).stdout == gnu_sort(words, text), (
        words
    )


@pytest.mark.parametrize("command", [["sort"], ["sort", "-S50K"], ["topk", "99999", "--smallest"]])
@pytest.mark.parametrize("source", ["-", "in.txt"])
def test_one_late_word_makes_lines_of_a_list_and_its_header(cli, tmp_path, command, source):
    text = b"value\n" + b"".join(b"%d\n\n" % (i * 7919 % 10_007) for i in range(20_000)) + b"and a word\n"
    (tmp_path / "in.txt").write_bytes(text)
    done = cli(*command, source, stdin=text)
    assert done.stdout == gnu_sort([], text)
    assert b':40002: "and a word"' in done.stderr


def test_a_list_keeps_every_line(cli):
    assert cli("sort", "-u", stdin=b"n\n10\n\n9\n 9\n9\nNA\n").stdout == b"n\n9\n 9\n10\n\nNA\n"
    assert cli("sort", stdin=b"month\nMay\nApril\nJune\n").stdout == b"month\nApril\nMay\nJune\n"


def test_a_quiet_check_has_only_its_status(cli):
    assert cli("sort", "-C", "--parallel=1", stdin=b"b\na\n", status=1).stderr == b""
