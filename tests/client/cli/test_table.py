import datetime
import os
import subprocess

import pytest

PRICES = b"""name,city,price,sold
Widget,Oslo,12.5,2024-03-15
"Gadget, large",Bern,100,2023-12-01
Thing,Lima,,2024-01-05
Gizmo,Oslo,-4,NA
Cog,Bern,12.50,2022-07-24
"""


def order(cli, text, *flags):
    return [int(word) for word in cli("argsort", *flags, stdin=text).stdout.split()]


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-k price", [3, 0, 4, 1, 2]),
        ("-k 3", [3, 0, 4, 1, 2]),
        ("-k PRICE:desc", [1, 0, 4, 3, 2]),
        ("-k price -r", [1, 0, 4, 3, 2]),
        ("-k price:text", [3, 1, 0, 4, 2]),
        ("-k price -u", [3, 0, 4, 1, 2]),
        ("-k price:num -u", [3, 0, 1, 2]),
        ("-k sold", [4, 1, 2, 0, 3]),
        ("-k sold:date:desc", [0, 2, 1, 4, 3]),
        ("-k name", [4, 1, 3, 2, 0]),
        ("-k city -k price:desc", [1, 4, 2, 0, 3]),
        ("-r -k city -k price:asc", [3, 0, 2, 4, 1]),
        ("-k city -u -r", [0, 2, 1]),
    ],
)
def test_keys(cli, flags, expected):
    assert order(cli, PRICES, *flags.split()) == expected
    header, *rows = PRICES.splitlines(keepends=True)
    assert cli("sort", *flags.split(), stdin=PRICES).stdout == header + b"".join(rows[i] for i in expected)


def test_topk_prints_the_header_and_the_rows(cli):
    lines = PRICES.splitlines(keepends=True)
    assert cli("topk", 2, "-k", "price", stdin=PRICES).stdout == lines[0] + lines[2] + lines[1]
    assert cli("topk", 3, "-k", "price:num", "-u", "--indices", stdin=PRICES).stdout == b"1\n0\n3\n"
    assert cli("topk", 2, "--skip", 1, "-k", "price:num", "-u", "--indices", stdin=PRICES).stdout == b"0\n3\n"
    assert cli("topk", 2, "--skip", 99, "-k", "price", stdin=PRICES).stdout == lines[0]
    assert b"--skip" in cli("topk", 2, "--skip=-1", stdin=PRICES, status=2).stderr


@pytest.mark.parametrize(
    ("head", "rows"),
    [
        ("\ufeffname,price\r\n", ["a,20\r\n", "b,3\r\n", "c,100\r\n"]),
        ("name,price\r", ["a,20\r", "b,3\r", "c,100\r"]),
        ("name;price\n", ["a;20,5\n", "b;3,25\n", "c;1.000,00\n"]),
        ("sep=;\nname;price\n", ["a;20,5\n", "b;3\n", "c;100\n"]),
        ("name\tprice\n", ["a, b\t20\n", "c d\t3\n", "e\t100\n"]),
        ("name   price\n", ["a      20\n", "  bb    3\n", "c\t100  \n"]),
        ('"name","price"\n', ['"a,\n""b""","20"\n', '"Hi" she said,3\n', '5" disk,"1,000.5"\n']),
        (" name , Price \n", [" a , 20 \n", "b,\t3\n", 'c, " 100" \n']),
        ("Prices, by item\nAs of May, in stock\n\nname;price\n", ["a;20,5\n", "b;3,5\n", "c;100,5\n"]),
        ("Price,,\n,,\nname,price,note\n", ["a,20,x\n", "b,3\n", "c,100,y\n"]),
        ("price\n", ["20,5\n", "3,25\n", "100,0\n"]),
        ("name,price\n", ['a,"$1,020.00"\n', "b,($3.00)\n", "c,10000\n"]),
        ("| name | price |\n|:-----|------:|\n", ["| a | 20 |\n", "| b | 3 |\n", "| c | 100 |\n"]),
        (" name | price\n------+-------\n", [" a    |    20\n", " b    |     3\n", " c    |   100\n"]),
        ("name  price\n----  -----\n", ["a     20\n", "b     3\n", "c     100\n"]),
        ("name,price\n", ['"a \\"x\\", 7, y",20\n', '"b\\\\",3\n', '"C:\\",100\n']),
        ("name,price\n", ["caf\udce9,20\n", "\udcff,3\n", "c,100\n"]),
    ],
)
def test_files_as_people_save_them(cli, head, rows):
    def encoded(*parts):
        return "".join(parts).encode(errors="surrogateescape")

    ending = "\r\n" if head.endswith("\r\n") else head[-1]
    expected = encoded(head, rows[1], rows[0], rows[2])
    for key in ("price", "1:num" if head == "price\n" else "3" if head.startswith("|") else "2"):
        saved = encoded(head, rows[0], ending, rows[1], rows[2].removesuffix(ending))
        assert cli("sort", "-k", key, stdin=saved).stdout == expected


@pytest.mark.parametrize(
    "rising",
    [
        "-inf|-1e3|\u22125|0.25|1_000|1 500|2'000|1,00,000|1.5D+06|inf|nan",
        "9%|10%|100%",
        "$(10.00)|-$5|$ -|$9.00",
        "5,00 kr.|10,00 kr.",
        "Feb-23|Mar-24|Jan-25",
        "12-Jan|Feb 1|5-Mar",
        "1/25/2024 9:00:00 a.m.|1/25/2024 3:00:00 p.m.",
        "0|9 kg|10kg",
        "9,50\u00a0€|10|1.200,00\u00a0€",
        "1999-12-31|2000-1-2|2000/01/03 9:00|2000-01-03T10:00:00.000000001|2000-01-03 10:00:00,5|9999-01-01",
        "31/12/99|2/1/2000|13/01/2000",
        "12/31/1999 11:00 PM|1/1/2000 12:05 AM|1/1/2000 9:00 am|1/1/2000 12:00 PM",
        "02.01.2024|01.02.2024",
        "Dec 2023|5 Jan 2024|06-Jan-24|Sun, January 7th, 2024|Mon Jan 8 10:00:00 2024|2024年1月9日",
        "2024-01-01T12:00:00+05:30|01/Jan/2024:07:00:00 +0000|20240101T080000Z|2024-01-01 04:00 EST",
        "0:30|9:05|1 pm|25:00",
        "9:05 am|10:00:01|25:00:00",
        "-20,-|9,50|10,-|11,--|12,\u2013|1.000,-",
        "CHF 9.50|CHF 10.-|CHF 1'000.-",
        "9,50 €|10,- €|100,- €",
        "10.50-|9-|1",
        '="9"|"=""10"""|="100"',
        "20-DEC-23 01.00.00.000000 PM|15-JAN-24 10.30.00.000000 AM|15-JAN-24 02.00.00.000000 PM",
        "20.12.2023 13.00|15.1.2024 9.30|15.1.2024 10.05",
        "Sun Jan 14 2024 10:30:00 GMT+0100 (Central European Standard Time)|"
        "Fri Feb 02 2024 10:30:00 GMT+0100 (CET)",
        "[20/Dec/2023:10:30:00 +0000]|[02/Feb/2024:10:30:00 +0000]",
        "59.8|1:02.5|10:00.1|1:00:00.5",
        "900ns|1.5\u00b5s|20 ms|2m3.5s|45 min|1h 30m|2h|10h 5m|1 day, 0:00:01|10 days 00:00:00|2 weeks",
        "-10:00|-1:30|-0:15|0|0:15|1:00",
        "-01:30:00|00:15:00",
        "-2 days +23:00:00|-1 days -00:30:00|-1h30m|-1 day, 23:00:00|0 days 00:00:01",
        "+2:30|+10:00",
        "9:58,50|10:00,00",
        "9:30 min|10:00 min|2:30 h|10:00 h|10:00:01 h",
        "45min|9h|9h30|10h00",
        "4'30\"|9'05|10'02\"",
        "500ms|2s|45 min|2 h",
        "9:30 Uhr|10:00 Uhr",
        "2024-01-05 09:00-12:00|2024-01-05 10:00-10:30",
        "2024-01-05T10:00-10:30|2024-01-05T09:00-12:00",
        "kr 5,-|kr 9,50|kr 1.000,00",
        "Rs. 500|Rs. 2000",
        "$5.00 USD|$20.00 USD",
        "-5,00 €|-   €|9,00 €",
        "10.0.0.1|9.0.0.1|Zebra|apple|é",
        "7|0xA|0x1F|0XfF|0xFFFFFFFFFFFFFFFF",
        "1st|2nd|4th|10th|23rd",
        "ABC (2004)|ABC (2005)|Bank|Survey",
        "11-1021|29-1141|47-2061",
        "01-5678|03-1234|13-2011|29-1141|47-2061",
        "1|2|3|X|Y",
        "2024-01-01|2024-02-30|2024-03-01",
        "01/01/2021|01/02/2021|01/03/2021|01/01/2022|01/02/2022 10:00",
        "0|1,234|5,678",
        "01.2024|02.2024",
        "January|Feb|March|April",
        "2015-06-01|2016|2017|2017-03",
        "1.5Fin|1.5Unf|1Story|2Story|SFoyer",
    ],
)
def test_spellings_of_a_key(cli, rising):
    cells = rising.split("|")
    text = "".join(f"x\t{cell}\n" for cell in ["key", *reversed(cells)]).encode()
    assert order(cli, text, "-k", "key") == list(reversed(range(len(cells))))


def test_the_whole_range_of_integers_leaves_room_for_missing_ones(cli):
    text = b"k,v\n,a\n9223372036854775807,b\n-9223372036854775808,c\nNA,d\n"
    assert order(cli, text, "-k", "k") == [2, 1, 0, 3]
    assert order(cli, text, "-k", "k:desc") == [1, 2, 0, 3]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--header", 'several columns; its columns are 1 "name", 2 "city", 3 "price", 4 "sold"'),
        ("-k cost", 'no column "cost"; its columns are 1 "name"'),
        ("-k 5", 'no column "5"'),
        ("-k 0", "number from 1"),
        ("--header -h", "several columns"),
        ("-h -k city", '"Oslo" in column "city" is not a size'),
        ("-k2R", "use shuf"),
        ("-k2 -hV", "two orders"),
        ("-k2 -S 5X", "such as 200M"),
        ("-k price:dsc", "may end in :asc, :desc"),
        ("-n -k city", ':2: "Oslo" in column "city" is not a number'),
        ("-t ab -k 1", "expected one character"),
        ("-k price --no-header", 'no column "price"'),
        ("-k price -o out.npy", "a .npy file holds one"),
        ("-k price --encoding klingon", "iconv -l"),
    ],
)
def test_bad_flags_say_what_to_use(cli, flags, cause):
    assert cause in cli("sort", *flags.split(), stdin=PRICES, status=2).stderr.decode()


def test_a_row_that_is_too_wide_or_a_name_used_twice_is_refused(cli):
    assert b":3: " in cli("sort", "-k", "n", stdin=b"a,n\nx,5\ny,1,200\nz,6\nw,7\n", status=2).stderr
    assert b"use -k 1 or -k 2" in cli("sort", "-k", "n", stdin=b"n,n\n1,2\n", status=2).stderr


def test_between_blanks_a_name_must_tell_its_column(cli):
    assert order(cli, b"# x y\n2 1\n1 9\n", "-k", "x") == [1, 0]
    assert order(cli, b"pid command\n9 ls -l\n3 sh\n", "-k", "pid") == [1, 0]
    row_names = b"a b\nr1 1 30\nr2 2 10\n"
    assert b"use --header and a column's number" in cli("sort", "-kb", stdin=row_names, status=2).stderr
    assert order(cli, row_names, "--header", "-k3") == [1, 0]
    two_words = b"name age score\nAl B 30 1\nCy 20 9\nDi 25 2\n"
    assert b":2: " in cli("sort", "-k", "score", stdin=two_words, status=2).stderr
    a_gap = b"name age score\nbob      50\nal   30  10\n"
    assert b":2: " in cli("sort", "-k", "score", stdin=a_gap, status=2).stderr
    assert order(cli, a_gap.replace(b"      ", b" NA "), "-k", "score") == [1, 0]
    assert order(cli, b"disk used mounted on\na 9 /\nb 3 /home\n", "-k", "used") == [1, 0]


def test_between_tabs_rows_may_have_names_that_the_header_lacks(cli):
    row_names = b'"a"\t"b"\n"1"\t30\t1\n"2"\t4\t2\n'
    assert b"use --header and a column's number" in cli("sort", "-ka", stdin=row_names, status=2).stderr
    assert order(cli, row_names, "--header", "-k2") == [1, 0]


def test_a_quote_is_the_same_text_however_it_is_escaped(cli):
    assert order(cli, b'k,n\n"a \\"b\\" c",1\n"a ""b"" c",2\n"a #",3\n', "-k", "k", "-u") == [0, 2]


def test_a_header_may_be_a_comment(cli):
    assert order(cli, b"# x,y\n2,1\n1,9\n", "-k", "x") == [1, 0]


def test_a_lone_missing_cell_in_quotes_is_a_row(cli):
    assert cli("sort", "-kq", stdin=b'q\n5\n""\n\n3\n').stdout == b'q\n3\n5\n""\n'


def test_between_tabs_a_quoted_cell_may_still_have_several_lines(cli):
    assert order(cli, b'n\tq\n"a\nb"\t9\nc\t5\n', "-k", "q") == [1, 0]


def test_whole_lines_keep_their_padding(cli):
    assert cli("sort", "-u", "-t", "none", stdin=b"b\n a\nb \na\nb\n").stdout == b" a\na\nb\nb \n"


def test_other_encodings(cli):
    text = "name\tn\r\né\t2\r\nü\t1\r\n"
    for encoding in ("UTF-16", "UTF-16LE"):
        assert b"--encoding UTF-16" in cli("sort", "-kn", stdin=text.encode(encoding), status=2).stderr
        done = cli("sort", "-kn", "--encoding", encoding, stdin=text.encode(encoding))
        assert done.stdout.decode() == "name\tn\r\nü\t1\r\né\t2\r\n"
    assert b"byte 2 is not ASCII" in cli("sort", "--encoding", "ASCII", stdin=b"1\n\xff\n", status=2).stderr


def test_topk_carries_its_rows_and_line_numbers_from_block_to_block(cli):
    note = '"' + "some words, and a line break\n" * 4 + '"'
    scores = [i * 7919 % 50_021 for i in range(300_000)]
    rows = [f"{note},{score}\n" for score in scores]
    text = ("note,score\n" + "".join(rows)).encode()
    best = sorted(range(len(rows)), key=lambda i: -scores[i])[:40]
    assert cli("topk", 40, "-k", "score", stdin=text).stdout.decode() == "note,score\n" + "".join(
        rows[i] for i in best
    )
    assert cli("topk", 40, "-k", "score", "--indices", stdin=text).stdout.split() == [b"%d" % i for i in best]
    assert cli("topk", 1, "--skip", 39, "-k", "score", "--indices", stdin=text).stdout == b"%d\n" % best[39]
    assert b':1500002: "oops"' in cli("topk", 1, "-k", "score", stdin=text + b"x,oops\n", status=2).stderr


@pytest.mark.parametrize(
    ("text", "flags", "expected"),
    [
        ("cc,n\nZA,1\n,2\nNA,3\n,4\nNA,5\n", "-k cc", [0, 1, 2]),
        ("7\n007\n7.0\n007\n7\n6\n", "", [5, 0, 1, 2]),
        ("7\n007\n7.0\n6\n", "-n", [3, 0]),
        ("k,n\nnull,1\n5,2\n,3\nnull,4\n", "-k k:num", [1, 0, 2]),
        ("k,n\nb,1\nB,2\na,3\n", "-f -k k", [2, 0]),
    ],
)
def test_unique_merges_different_text_only_under_an_order_that_was_asked_for(cli, text, flags, expected):
    assert order(cli, text.encode(), "-u", *flags.split()) == expected


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-k name -f", [2, 1, 0]),
        ("-k name:text:desc -f", [0, 1, 2]),
        ("-k size -h", [1, 2, 0]),
        ("-k3,3hr", [0, 2, 1]),
        ("-k release:version", [1, 0, 2]),
        ("-k release:version:desc", [0, 1, 2]),
        ("-V -k release", [1, 0, 2]),
        ("-k4n", [2, 1, 0]),
        ("-k1.2,1.2", [2, 1, 0]),
        ("-k1,2", [1, 0, 2]),
        ("--header -f", [2, 1, 0]),
        ("-f -k 4", [2, 1, 0]),
    ],
)
def test_gnu_orders_apply_to_the_cells_of_a_table(cli, flags, expected):
    text = b'name,release,size,n\nZoe,1.10.0,1G,"1,000.5"\n"Bm, jr",1.9.2,5K,20\nadam,NA,20M,3\n'
    assert order(cli, text, *flags.split()) == expected


@pytest.mark.parametrize(
    "name", ["sale:date", "a,b", "3M", "2n", "1,2", "app:size", "app:version", "app:locale"]
)
def test_a_name_may_look_like_another_kind_of_key(cli, name):
    assert order(cli, f"a\tb\t{name}\nx\t1\t9\ny\t2\t10\n".encode(), "-k", f"{name}:desc") == [1, 0]


def test_names_may_be_listed_with_commas(cli):
    text = b"city,n\nOslo,1\nLima,10\nLima,9\n"
    assert order(cli, text, "-k", "city,n") == [2, 1, 0]
    assert order(cli, text, "-k", "city:desc,n:desc") == [0, 1, 2]


@pytest.mark.parametrize("header", ["#CHROM\tPOS\n", "CHROM\tPOS\n"])
def test_a_name_finds_its_header_below_any_number_of_comments(cli, header):
    head = ("##contig=<ID=c,length=5>\n" * 50_000 + header).encode()
    assert cli("sort", "-k", "POS", stdin=head + b"a\t10\nb\t9\n").stdout == head + b"b\t9\na\t10\n"


def test_a_column_may_be_named_0(cli):
    assert order(cli, b",0\n0,5\n1,3\n", "--header", "-k", "0") == [1, 0]


def test_the_locale_gives_its_order(cli, tmp_path):
    subprocess.run(["localedef", "-i", "en_US", "-f", "UTF-8", tmp_path / "en_US.UTF-8"], check=True)
    text = "Zoe\némile\nadam\nEve\n".encode()
    english = {**os.environ, "LOCPATH": str(tmp_path), "LC_ALL": "en_US.UTF-8"}
    assert cli("argsort", "-k", "1:locale", stdin=text, env=english).stdout.split() == [
        b"2",
        b"1",
        b"3",
        b"0",
    ]
    unknown = {**os.environ, "LC_ALL": "xx_XX"}
    assert b"locale -a" in cli("sort", "-k", "1:locale", stdin=text, env=unknown, status=2).stderr


def test_tokens_may_be_named_as_missing(cli):
    text = b"id,v,w\n1,-999,b\n2,?,?\n3,9,a\n4,100,-999\n"
    assert order(cli, text, "-k", "v", "--na", "?", "--na", "-999") == [2, 3, 0, 1]
    assert order(cli, text, "-k", "w:text:desc", "--na=?", "--na=-999") == [0, 2, 1, 3]
    assert order(cli, b"?\n10\n9\n", "--na=?") == [2, 1, 0]


@pytest.mark.parametrize("command", [["sort"], ["topk", "9", "--smallest"]])
def test_a_footer_stays_at_the_end(cli, command):
    head, footer = b"item,n\n", b"\nAll,12\nSource: a, b, c\n\n"
    done = cli(*command, "-k", "item", "--footer-lines", 2, stdin=head + b"b,9\nZ,3\n" + footer)
    assert done.stdout == head + b"Z,3\nb,9\n" + footer


def test_empty_rows_are_noted_where_they_shift_indices(cli):
    text = b"a,b\n5,1\n,\n3,2\n"
    done = cli("argsort", "-k", "a", stdin=text)
    assert done.stdout == b"1\n0\n"
    assert b"standard input:3" in done.stderr
    assert b"--keep-empty-rows" in done.stderr
    assert order(cli, text, "-k", "a", "--keep-empty-rows") == [2, 0, 1]
    assert cli("sort", "-k", "a", "--keep-empty-rows", stdin=text).stdout == b"a,b\n3,2\n5,1\n,\n"
    assert cli("argsort", stdin=b"2\n1\n\n").stderr == b""


def test_a_short_year_that_lands_far_ahead_is_noted(cli):
    year = (datetime.date.today().year + 25) % 100
    done = cli("argsort", stdin=f"7/13/{year}\n3/1/95\n1/5/04\n".encode())
    assert done.stdout == b"1\n2\n0\n"
    assert f':1: "7/13/{year}" is read as a date in 20{year}'.encode() in done.stderr
    assert cli("sort", stdin=b"7/13/2062\n3/1/95\n").stderr == b""


def test_values_that_are_compared_as_text_are_noted(cli):
    done = cli("sort", stdin=b"2\nX\n1\n")
    assert done.stdout == b"1\n2\nX\n"
    assert b'"X" is not a number, so the column is compared as text' in done.stderr
