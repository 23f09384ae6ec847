"""Text files as people save them."""

import csv
import datetime
import gzip
import pickle
import unicodedata

import numpy as np
import pytest

from rsgcore import _tables
from rsgcore._tables import Expected, Options, TableError
from rsgcore._tables.reading import delimited
from tables import NAMES, ROWS, X, assert_clean, column, learn, read, text

CLEAN = text()
HEAD, *LINES = CLEAN.splitlines(keepends=True)
BODY = "".join(LINES)
SUMS = ",".join(map(str, X[:, :3].sum(axis=0)))


def european(group):
    return text(number=lambda v: f"{v:,}".translate({44: group, 46: ","}), delimiter=";")


SAME = {
    "clean": CLEAN,
    "tabs": text(delimiter="\t"),
    "bars": text(delimiter="|"),
    "decimal commas": european(""),
    "thousands points": european("."),
    "thousands spaces": european("\u202f"),
    "thousands commas": text(number="{:,}".format),
    "quoted decimal commas": text(number=lambda v: str(v).replace(".", ",")),
    "exponents": text(number="{:.12E}".format),
    "currency": text(number="${:,.2f}".format),
    "typeset minus": CLEAN.replace("-", "\u2212"),
    "accounting": CLEAN.replace("-3", "(3)").replace("-8", "8-"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": text(delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "doubled cr": text(lineterminator="\r\r\n"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "fortran": text(number=lambda v: f"{v:.9E}".replace("E", "D")),
    "write.table": text(
        [[str(i), *row] for i, row in enumerate(ROWS, 3)],
        delimiter=" ",
        quoting=csv.QUOTE_NONNUMERIC,
    ),
    "row names": text([[f"r{i}", *row] for i, row in enumerate(ROWS)]),
    "space before quotes": text(number="{:,}".format).replace(',"', ', "'),
    "some trailing commas": CLEAN.replace("setosa", "setosa,"),
    "separate accents": unicodedata.normalize("NFD", CLEAN),
    "gzip": gzip.compress(CLEAN.encode()),
    "cr": text(lineterminator="\r"),
    "all quoted": text(quoting=csv.QUOTE_ALL, lineterminator=" \r\n"),
    "spaces": CLEAN.replace(",", " ,\xa0 "),
    "sep line": "sep=;\r\n" + text(delimiter=";"),
    "title": "Flowers, 2024\n\n" + CLEAN,
    "padded title": "Flowers,,,,\nRows,7,,,\n,,,,\n" + CLEAN,
    "comments": "# a, b, c, d, e\n" + HEAD + "# checked\n" + BODY,
    "groups above names": "size,,,place,\n" + CLEAN,
    "empty rows": HEAD + "\n" + ",,,,\n  \n".join(LINES) + "\n\n",
    "empty columns": "".join(f",{line.strip()},,\n" for line in (HEAD, *LINES)),
    "upper-case names": HEAD.upper() + BODY,
    "joined files": HEAD + "".join(LINES[:3]) + HEAD + "".join(LINES[3:]),
    "totals": CLEAN + f"{SUMS},Total,\n",
    "bare totals": CLEAN + f"{SUMS},,\n",
    "footnote": CLEAN + "\nSource: a survey\n",
    "row numbers": text([[i, *row] for i, row in enumerate(ROWS)], ["", *NAMES]),
    "identifiers": text([[*r, 9 * i, f"P{i}"] for i, r in enumerate(ROWS)], [*NAMES, "ID", "who"]),
    "other spellings": CLEAN.replace("12,Oslo", "12,OSLO.").replace(
        "2,St. John's", "2,St. John\u2019s"
    ),
}


@pytest.mark.parametrize("form", SAME)
def test_a_saved_table_gives_the_result_of_the_clean_one(form):
    assert_clean(learn(SAME[form], "species"))


@pytest.mark.parametrize(
    ("form", "note"),
    [
        ("title", "left out row 1, above"),
        ("totals", "left out row 9, which sums"),
        ("footnote", "left out row 10, below"),
        ("identifiers", "'ID' identifies the rows"),
        ("identifiers", "--text who keeps it"),
        ("other spellings", "row 3, column 'city': 'OSLO.' is read as 'Oslo'"),
        ("clean", "'city' is text"),
    ],
)
def test_what_is_left_out_or_assumed_is_noted(form, note):
    assert note in " ".join(learn(SAME[form], "species").notes)


@pytest.mark.parametrize(
    ("content", "message", "settled"),
    [
        (
            "Title\n\n" + CLEAN + "\nabout 5,1,1,Oslo,setosa\n",
            "row 12, column 'sepal length': 'about 5' is not a number.*--skip 12",
            {"skip": [12]},
        ),
        (
            CLEAN + "5,-999 or so,1,Oslo,setosa\n",
            "row 9, column 'income'.*--na='-999 or so'",
            {"na": ["-999 or so"], "missing": "drop"},
        ),
        (
            CLEAN + "5,-Inf,1,Oslo,setosa\n",
            "not finite.*--na inf",
            {"na": ["inf"], "missing": "drop"},
        ),
        (CLEAN + "5,1,5,1,Oslo,setosa\n", "row 9 has 6 cells.*5 columns", {"skip": [9]}),
        (CLEAN + "5,1,Oslo,setosa\n", "row 9 has 4 cells", {"skip": [9]}),
        (HEAD + "cm,EUR,%,,\n" + BODY, "row 2, column 'sepal length'.*--skip 2", {"skip": [2]}),
        ("a,b,c,d,e\n" + CLEAN, "no column 'species'.*--header", {"header": 2}),
        (CLEAN.encode("utf-16-le"), "--encoding.*utf-16-le", {"encoding": "utf-16-le"}),
        (CLEAN.encode("cp850"), "is not in utf-8.*--encoding", {"encoding": "cp850"}),
        (text(delimiter="~"), "no column 'species'", {"delimiter": "~"}),
        (
            text([[*row, 1] for row in ROWS], [*NAMES, "income"]),
            "columns 2 and 6 are both named 'income'.*--ignore 6",
            {"ignore": ["6"]},
        ),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_a_message_names_the_place_and_a_flag_that_settles_it(content, message, settled):
    with pytest.raises(TableError, match=message) as caught:
        learn(content, "species")
    assert "\n" not in str(caught.value)
    assert_clean(learn(content, "species", **settled))


@pytest.mark.parametrize(("cell", "delimiter"), [("1,234", ","), ("1,234", "\t"), ("1.234", ";")])
def test_a_mark_before_three_digits_is_not_guessed(cell, delimiter):
    with pytest.raises(TableError, match=r"row 3, column 'a'.*--decimal") as caught:
        column(["7", cell], delimiter)
    assert pickle.loads(pickle.dumps(caught.value)).args == caught.value.args
    other = "." if "," in cell else ","
    assert column(["7", cell], delimiter, decimal=cell[1]).x[1, 0] == 1.234
    assert column(["7", cell], delimiter, decimal=other).x[1, 0] == 1234


@pytest.mark.parametrize(
    ("cells", "value"),
    [
        (["1.234", "7"], 1.234),
        (["1,234", "0,125"], 1.234),
        (["1,234", "2.5"], 1234),
        (["1,234", "1,000,000"], 1234),
        (["12,34,567", "1"], 1234567),
        (["1'234.5", "1"], 1234.5),
        (["7.1%", "3%"], 0.071),
        (["TRUE", "false"], 1),
        (["6.370000D+00", "1.5d0"], 6.37),
        (["$150,000", "$200,000"], 150000),
        (["150.000 €", "20.000 €"], 150000),
        (["$3.459", "$3.199"], 3.459),
        (["-$1,500", "($20)"], -1500),
        (["1:30 PM", "9:05"], 48600),
        (["1 day, 2:00:01.5", "0:00:07"], 93601.5),
    ],
)
def test_a_columns_other_cells_settle_its_numbers(cells, value):
    assert column(cells).x[0, 0] == value


def test_other_columns_settle_a_mark_with_a_note():
    found = learn("a;b;y\n1.234;2,5;p\n7;3;q\n")
    assert found.x[0].tolist() == [1234, 2.5]
    assert "row 2, column 'a': '1.234' is read as 1234" in found.notes[0]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.5", "2,5"], "row 3.*decimal comma, but row 2 has a decimal point"),
        (["5.1 cm", "4.9 cm", "6 cm"], "row 2.*not a number"),
        (["1_000", "2", "3"], "row 2.*not a number"),
        (["$5", "€5"], "row 3.*another currency"),
        (["5%", "7"], "row 3.*another unit"),
        (["1:02:10", "59:30"], "row 3.*another unit"),
        ([f"31/01/{year:02}" for year in range(100)], "four digits"),
        (["2024-02-01", "2024-02-30"], "row 3.*not a date"),
        (["2024-02-01", "soon", "2024-03-01"], "row 3.*not a date"),
        (["01/02/2024", "03/04/2024"], "row 2.*--dates dmy or --dates mdy"),
    ],
)
def test_cells_that_disagree_are_refused(cells, message):
    with pytest.raises(TableError, match=message):
        column(cells)


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%d %b %Y",
        "%B %d, %Y",
        "%Y-%m-%dT05:30+0530",
    ],
)
def test_dates_are_days_since_1970(form):
    days = [datetime.date(2024, 2, 1), datetime.date(1999, 12, 31)]
    found = column([day.strftime(form) for day in days])
    assert found.x[:, 0].tolist() == np.array(days, "datetime64[D]").astype(int).tolist()


def test_the_order_of_dates_can_be_given():
    cells = ["01/02/1970 6:00 PM", "03/01/1970"]
    assert column(cells, dates="dmy").x[:, 0].tolist() == [31.75, 2]
    assert column(cells, dates="mdy").x[:, 0].tolist() == [1.75, 59]


def test_rows_are_counted_past_a_cell_of_two_lines():
    with pytest.raises(TableError, match="row 4, column 'a'"):
        learn('a,y\n1,"p\nq"\n,r\n', missing="error")


@pytest.mark.parametrize("rest", ["3,r\n", '3,"r\n4,s\n'])
def test_a_stray_quote_swallows_no_rows(rest):
    with pytest.raises(TableError, match=r"row 3.*quote"):
        read('a,y\n1,p\n2,"q\n' + rest)


@pytest.mark.parametrize(
    "content",
    ["1.5,2,p\n3,5,q\n", "1,5;2;p\n3;5;q\n", " 1.5  2 p\n3 5 q\n", "1.5  2\tp\n3    5\tq\n"],
)
def test_columns_without_names_go_by_number(content):
    assert learn(content, "3").x.tolist() == [[1.5, 2], [3, 5]]


@pytest.mark.parametrize("first", ["0,1,2,3\n", "400,410,420,class\n"])
def test_numbers_that_may_be_names_are_not_guessed(first):
    content = first + "".join(f"{i},{i}.5,7,{first[-2] * (1 + i % 2)}\n" for i in range(8))
    with pytest.raises(TableError, match="--header 1 for names, or --header 0"):
        read(content)
    assert [len(read(content, header=row)) for row in (0, 1)] == [9, 8]


@pytest.mark.parametrize("content", ["a\n1,5\n2,5\n", "a,b\n7,1,2\n3,3,4\n"])
def test_too_few_names_are_not_taken_for_a_title(content):
    with pytest.raises(TableError, match=r"row 1 does not name all.*--header"):
        read(content)


def test_details_above_a_narrow_table_are_not_its_header():
    table = read("Report,Sales\nRows,2\n\na,y\n1,2\n3,4\n5,6\n7,8\n")
    assert (table.names, len(table)) == (("a", "y"), 4)


def test_a_firm_called_total_is_kept_with_a_note():
    found = learn("firm,a,y\nBP,1,2\nShell,3,4\nTotal,9,1\n")
    assert len(found.y) == 3
    assert "--skip 4" in found.notes[0]


@pytest.mark.parametrize(
    "options",
    [
        {"decimal": ";"},
        {"delimiter": ",,"},
        {"encoding": "base64"},
        {"header": -1},
        {"header": 99},
        {"skip": [99]},
        {"sheet": "1"},
        {"ignore": ["age"]},
        {"text": ["age"]},
    ],
    ids=str,
)
def test_an_option_that_cannot_apply_is_an_error(options):
    with pytest.raises(ValueError, match=f"--{next(iter(options))}"):
        learn(CLEAN, "species", **options)


def test_one_name_is_not_taken_for_a_list_of_letters():
    with pytest.raises(TypeError, match="--ignore must be a list"):
        Options(ignore="id")


WORDS = {
    "cp1252": ["Zürich", "São Paulo", "t °C", "Tromsø"],
    "cp1250": ["Plzeň", "Łódź", "Győr"],
    "cp1251": ["Москва", "да", "Київ"],
    "shift-jis": ["東京", "男", "ｱｲ"],
}


@pytest.mark.parametrize(("encoding", "word"), [(e, word) for e in WORDS for word in WORDS[e]])
def test_short_files_give_the_right_text_or_ask_for_their_encoding(encoding, word):
    content = f"a,y\n{word},1\n"
    with pytest.raises(TableError, match="--encoding"):
        read(content.encode(encoding))
    assert read(content.encode(encoding), encoding=encoding).cell(0, 0) == word
    assert read(content).cell(0, 0) == word
    for marked in ("utf-8", "utf-16-le", "utf-16-be"):
        for options in ({}, {"encoding": encoding}):
            assert read(f"\ufeff{content}".encode(marked), **options).cell(0, 0) == word


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(("delimiter", "mark"), [(",", "."), (";", ",")])
def test_a_file_of_many_blocks_keeps_every_value_and_line(monkeypatch, encoding, delimiter, mark):
    monkeypatch.setattr(delimited, "_BLOCK", 9001)
    rng = np.random.default_rng(0)
    x = np.c_[rng.uniform(1, 9, 3000).round(4), rng.integers(0, 999, 3000)]
    rows = [
        [a, int(b), "Zürich" if i % 97 else "two\nlines", "pq"[i % 2]]
        for i, (a, b) in enumerate(x.tolist())
    ]
    rows[2000][0], x[2000, 0] = "NA", np.nan
    rows[2500][1], x[2500, 1] = 12.5, 12.5
    rows[2600][0], x[2600, 0] = f" +8{mark}25 ", 8.25
    rows.insert(1500, [])
    dialect = {"delimiter": delimiter, "lineterminator": "\r\n"}
    content = text(rows, [*"abcy"], lambda v: str(v).replace(".", mark), **dialect)
    table = read(content.encode(encoding), missing="drop")
    assert table.lines[-1] == content.count("\n")
    assert len(table.columns[0].typed) < 1000  # the others are held as numbers
    np.testing.assert_array_equal(_tables.examples(table, ["y"]).x[:, :2], np.delete(x, 2000, 0))


def test_a_late_cell_with_the_other_mark_is_not_read_as_the_rest(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 3000)
    start = "a;y\n" + "".join(f"{i},5;{i}\n" for i in range(999))
    assert learn(start + "1.234;7\n").x[-1, 0] == 1234
    with pytest.raises(TableError, match=r"row 1001.*decimal point, but row 2"):
        learn(start + "1.25;7\n")


def test_a_last_row_of_missing_values_is_a_row(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 3000)
    assert len(read(text([*([i + 0.5, i] for i in range(999)), ["NA"] * 2, []], [*"ab"]))) == 1000


def test_a_column_that_is_needed_as_typed_stays_so_among_many_numbers(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 3000)
    content = text([[f"{i}.50", i] for i in range(300)], ["a", "y"]).encode()
    assert _tables.read(content, expected=Expected(verbatim=("A",))).cell(7, 0) == "7.50"


@pytest.mark.parametrize("content", [",0,1\n0,5,6\n1,7,8\n", '"",1940,1950\nfood,5,6\nrent,7,8\n'])
def test_an_empty_corner_above_row_names_shows_a_header(content):
    table = read(content)
    assert (table.named, len(table)) == (True, 2)
