"""A refusal names its cause, and the flags that it offers lead to the right order."""

import shlex

import pytest


@pytest.mark.parametrize(
    ("text", "flags", "cause", "remedy", "expected"),
    [
        ("d\n01/02/2024\n02/01/2024\n", "", ':2: "01/02/2024" in column "d"', "--date-order dmy", [1, 0]),
        ("d\n01/02/2024\n02/01/2024\n", "", "more than one date", "--date-order mdy", [0, 1]),
        ("a;n\nx;1,234\ny;7\n", "-k n", ':2: "1,234" in column "n"', "--decimal comma", [0, 1]),
        ("a;n\nx;1.234\ny;7\n", "-k n", "thousands separator", "--decimal comma", [1, 0]),
        (
            'a,n\n"x\ny",9\nz,10\nw,ten\n',
            "-k n",
            ':5: "ten" in column "n" is not a number',
            "--na=ten",
            [0, 1, 2],
        ),
        ("n\n2G\n300M\n1G\n", "-k 1:num", 'which have "G"', "-k 1:size", [1, 2, 0]),
        ("my file,0.5 GB\nb c,5 KB\nd e,800 MB\nf,9\n", "-k 2", "sizes in bytes", "-k 2:size", [3, 1, 0, 2]),
        ("name,city\nb,x\na,y\n", "-k 1", ':1: cannot tell whether "name,city"', "--header", [1, 0]),
        ("b,x\na,y\n", "-k 1", "is a header", "--no-header", [1, 0]),
        ("land,2023,2024\nb,5,6\na,1,2\n", "-k 2", "is a header", "--header", [1, 0]),
        ("Report\nb,5\na,1\nc,3\n", "-k 2", "is a header", "--title-lines 1", [1, 2, 0]),
        ("n,2024-01,2024-02\nz,5,1\na,3,2\n", "-k 1", "is a header", "--header", [1, 0]),
        ("site,10,20\nb,0.5,1.5\na,0.25,2.5\n", "-k 2", "is a header", "--header", [1, 0]),
        ("n,25%\nz,5\na,3\n", "-k 1", "is a header", "--header", [1, 0]),
        (",0,1\n0,5,1\n1,3,2\n", "-k 2", "is a header", "--header", [1, 0]),
        ("zebra\n42\n7\n", "-k 1:text", "is a header", "--no-header", [1, 2, 0]),
        ("a 1,500\nb 20,750\nc 3,250\n", "-k 2:num", "commas or blanks", "-t blanks", [0, 2, 1]),
        ("d\n24/01/15\n23/12/28\n24/02/01\n", "", "more than one date", "--date-order ymd", [1, 0, 2]),
        ("d\n5.1.24\n12.1.23\n1.2.24\n", "--header", "spelling that is not known", "-k 1:date", [1, 0, 2]),
        ("n\tv\na\t1.234 €\nb\t987 €\n", "-k v", "thousands separator", "--decimal comma", [1, 0]),
        ("b b\na a\n", "--no-header", '1 "b", 2 "b"', "-t none", [1, 0]),
        ('"b\nc\n', "--no-header", ":1: a quote", "--no-quotes", [0, 1]),
        ('n\tq\n"big\t9\nmid\t5\npipe 5"\t1\nz\t3\n', "-k q", ":2: a quote", "--no-quotes", [2, 3, 1, 0]),
        ('n\tq\n"big\t9\nmid\t5\npipe 5"\t1\nz\t3\n', "-k q", "one row of 3 lines", "--quotes", [0, 1]),
        ("n,t\na,58:30\nb,1:02:03\nc,59:59\n", "-k t", ':2: "58:30"', "-k t:duration", [0, 2, 1]),
        ("n,t\na,9:30\nb,8:02:03\n", "-k t", "or hours and minutes", "-k t:date", [1, 0]),
        ("n;m\na;01.2024\nb;12.2023\nc;02.2024\n", "-k m", "a month or a number", "-k m:date", [1, 0, 2]),
        ("n;m\na;12.2023\nb;11.2024\n", "-k m", "a month or a number", "-k m:num", [1, 0]),
        (
            "n;t\na;2h 5m\nb;soon\nc;1h 5m\n",
            "-k t:desc",
            ':3: "soon" in column "t" is not a duration',
            "--na=soon",
            [0, 2, 1],
        ),
        ("a;t\nx;1h 30m\ny;2:00\n", "-k t", '"2:00" in column "t" could be minutes', "-k t:duration", [1, 0]),
        ("a;t\nx;1:02\ny;59.8\n", "-k t", "could be minutes", "-k t:duration", [1, 0]),
        ("a;t\nx;5m\ny;20s\n", "-k t", "differs from the others", "-k t:duration", [1, 0]),
        ("m;n\n01.2024;1.500\n02.2024;900\n", "-k n", "thousands separator", "--decimal comma", [1, 0]),
        ("a,n\nx,Rp 2.000\ny,Rp 500\n", "-k n", "thousands separator", "--decimal comma", [1, 0]),
        ('1 "a\n3 big\n1 b"\n2 c\n', "-k1:num", "one row of 3 lines", "--no-quotes", [0, 2, 3, 1]),
        ('b\n"c\na\nd"\n', "--no-header", "one row of 3 lines", "--no-quotes", [1, 2, 0, 3]),
        ("2 a\n1\n1 b\n", "-k1:num", "is not a number", "-t blanks", [1, 2, 0]),
        *(
            (
                f"id,v\n1,10\n2,{word}\n3,9\n4,100\n",
                "-k v",
                f':3: "{word}"',
                f"--na={shlex.quote(word)}",
                [2, 0, 3, 1],
            )
            for word in ("--", "?", ".", "Unknown", "$(no data)")
        ),
        ("k,n\na,10\nb,9\nSource: a, b, c\n\nEnd\n", "-k n -t,", "has 3 cells", "--footer-lines 2", [1, 0]),
        ("n|s\n10|a\n9|b\n8|c\n(3 rows)\n", "-k n", '"(3 rows)"', "--footer-lines 1", [2, 1, 0]),
        ("v\n1\nUnknown\n2\n", "-r --header", "is not a number", "--na=Unknown", [2, 0, 1]),
        ("v\n1\nX\n2\n", "-r --header", "names or codes", "-k 1:version", [1, 2, 0]),
        ("v\n1.5\nX\n2.5\n", "-r --header", "names or codes", "-k 1:text", [1, 2, 0]),
        ("v\n137\n136A\n9\n136\n", "-k v", "names or codes", "-k v:version", [2, 3, 1, 0]),
        (" n | s\n---+---\n 10 | a\n 9 | b\n(2 rows)\n\n", "-k n", '"(2 rows)"', "--footer-lines 1", [1, 0]),
        ("n,v\nb,1.10\na,1.9.2\nc,1.2\n", "-k v:desc", '"1.9.2"', "-k v:version:desc", [0, 1, 2]),
        ("a,lap time\nx,58:30\ny,1:02:03\n", "-k 'lap time'", "minutes", "-k 'lap time:duration'", [0, 1]),
        ("team,0,1,2\nRed,0.9,0.1,0.5\nBlue,0.2,0.8,0.4\n", "-k 3", "is a header", "--header", [0, 1]),
        ("team,0,1,2\nRed,9,1,5\nBlue,2,0,4\n", "-k 3", "is a header", "--header", [1, 0]),
        (",0\n0,5\n1,3\n", "-k 2", "is a header", "--header", [1, 0]),
        ("0,1\n0.5,2.5\n1.5,0.5\n", "-k 2", "is a header", "--header", [1, 0]),
    ],
)
def test_doubt_is_named_with_the_flag_that_settles_it(cli, text, flags, cause, remedy, expected):
    words = shlex.split(flags)
    message = cli("sort", *words, stdin=text.encode(), status=2).stderr.decode()
    assert message.startswith("sortwire: standard input")
    assert cause in message
    assert remedy in message
    if remedy.startswith("-k") and flags.startswith("-k"):
        words = []
    done = cli("argsort", *words, *shlex.split(remedy), stdin=text.encode())
    assert list(map(int, done.stdout.split())) == expected


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ("10|--|9|100", "is not a number"),
        ("10|<5|20", "is not a number"),
        ("5 kg|900 g|7 kg", "differs from the others"),
        ("13/02/2024|30/02/2024|14/01/2024", "not in the calendar"),
        ("2024-01-01 10:00|2024-01-01 09:00+02:00|2023-01-01", "has a time zone"),
    ],
)
def test_no_order_is_offered_that_would_be_wrong(cli, cells, cause):
    text = "".join(f"x;{cell}\n" for cell in ["key", *cells.split("|")])
    message = cli("sort", "-k", "key", stdin=text.encode(), status=2).stderr.decode()
    assert cause in message
    assert "-k " not in message


@pytest.mark.parametrize(
    "cells",
    [
        "RM5.00|RM10.00",
        "5:-|10:-",
        "Okt 23|Dez 23",
        "Montag, 1. Januar 2024|Freitag, 2. Februar 2024",
        "5 de enero de 2024|10 de enero de 2024",
        "Jan 5 2024 10h30|Feb 5 2024 9h00",
    ],
)
def test_text_is_offered_for_an_unknown_spelling_only_if_it_is_no_value(cli, cells):
    text = "".join(f"x;{cell}\n" for cell in ["key", *cells.split("|")])
    message = cli("sort", "-k", "key", stdin=text.encode(), status=2).stderr.decode()
    assert "not known; rewrite it, or if it is neither, use -k key:text" in message


@pytest.mark.parametrize("memory", ["1G", "50K"])
def test_a_rare_value_that_text_would_misplace_is_found(cli, memory):
    ages = ["?" if i % 20 == 0 else str(18 + i % 70) for i in range(1, 30_000)]
    assert cli("topk", 1, "--smallest", "--no-header", stdin="\n".join(ages).encode()).stdout == b"18\n"
    ages[20_001] = "101"
    message = cli("sort", "--no-header", "-S", memory, stdin="\n".join(ages).encode(), status=2).stderr
    assert b"--na='?'" in message


@pytest.mark.parametrize("command", [["sort"], ["topk", "3", "--smallest"], ["sort", "-m"], ["sort", "-c"]])
@pytest.mark.parametrize("count", [3, 3000])
def test_numbers_below_a_long_run_of_one_word_are_never_taken_for_text(cli, command, count):
    text = "score,note\n" + f"?,{'x' * 200}\n" * 90_000 + "".join(f"{i},\n" for i in range(9, 9 + count))
    assert b"--na='?'" in cli(*command, "-k", "score", stdin=text.encode(), status=2).stderr


@pytest.mark.parametrize("command", [["topk", "99999", "--smallest"], ["sort", "-m"]])
def test_a_late_cell_settles_a_doubt_for_every_command(cli, command):
    text = ("day,note\n" + f"1/2/2024,{'x' * 200}\n" * 90_000 + "2/1/2024,\n2/13/2024,\n").encode()
    assert cli(*command, "-k", "day", stdin=text).stdout == text


def test_numbers_at_the_start_of_text_are_noted_if_they_are_out_of_sequence(cli):
    text = b"age,n\n5-9,1\n10-14,2\n"
    assert b"use -k age:version" in cli("sort", "-k", "age", stdin=text).stderr
    assert cli("sort", "-k", "age:version", stdin=text).stdout == text
    assert cli("sort", "-k", "age", stdin=b"age,n\n05-09,1\n10-14,2\n").stderr == b""
