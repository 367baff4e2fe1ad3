import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mvaflow.errors import InputError
from mvaflow.events.readers import clean_text, open_table, read_columns, text

VALUES = [[1.5, -2.25, 3], [0.125, 5e-3, 6], [7, 1250.5, -9]]
NAMED = {
    "commas": "a,b,c\n1.5,-2.25,3\n0.125,5e-3,6\n7,1250.5,-9\n",
    "no final line break": "a,b,c\n1.5,-2.25,3\n0.125,5e-3,6\n7,1250.5,-9",
    "Windows": "\ufeffa,b,c\r\n1.5,-2.25,3\r\n0.125,5E-03,6\r\n7,1250.5,-9\r\n",
    "old Macintosh": "a,b,c\r1.5,-2.25,3\r0.125,5e-3,6\r7,1250.5,-9\r",
    "tabs": "a\tb\tc\n1.5\t-2.25\t3\n0.125\t5e-3\t6\n7\t1250.5\t-9\n",
    "aligned": "    a       b   c\n  1.5   -2.25   3 \n0.125    5e-3   6\n    7  1250.5  -9\n",
    "aligned with tabs": "a\t\tb\t\tc\n1.5\t\t-2.25\t3\n0.125\t5e-3\t\t6\n7 \t\t1250.5 -9\n",
    "spaces after commas": "a, b, c\n1.5, -2.25, +3\n.125, 5e-3, 6\n7., 1250.5, -9\n",
    "decimal commas": "a;b;c\n1,5;-2,25;3\n0,125;5,0e-3;6\n7;1250,5;-9\n",
    "decimal commas and spaces": "a b c\n1,5 -2,25 3\n0,125 0,005 6\n7 1250,5 -9\n",
    "quoted decimal commas": '"a","b","c"\n"1,5","-2,25",3\n"0,125","0,005",6\n7,"1250,5",-9\n',
    "title": "Run 7, second try\n\na,b,c\n1.5,-2.25,3\n0.125,5e-3,6\n7,1250.5,-9\n",
    "spreadsheet": "sep=;\nMy events;;\n;;\na;b;c\n1.5;-2.25;3\n;;\n0.125;5e-3;6\n7;1250.5;-9\n;;\n",
    "comments": "# made by hand\na b c\n\n1.5 -2.25 3  # checked\n# 1 2 3\n0.125 5e-3 6\n\n7 1250.5 -9\n",
    "header as a comment": "# some text\n# a b c\n1.5 -2.25 3\n0.125 5e-3 6\n7 1250.5 -9\n",
    "trailing separators": "a,b,c\n1.5,-2.25,3,\n0.125,5e-3,6,\n7,1250.5,-9,\n",
    "an index": ",a,b,c\n0,1.5,-2.25,3\n1,0.125,5e-3,6\n2,7,1250.5,-9\n",
    "units": "a b c\n[GeV] [mm] [1]\n--- --- ---\n1.5 -2.25 3\n0.125 5e-3 6\n7 1250.5 -9\n",
    "Markdown": "| a | b | c |\n|---|---|---|\n| 1.5 | -2.25 | 3 |\n|0.125|5e-3|6|\n|7|1250.5|-9|\n",
    "TTree::Scan": "*************\n* Row * a * b * c *\n*************\n* 0 * 1.5 * -2.25 * 3 *\n"
    "* 1 * 0.125 * 5e-3 * 6 *\n* 2 * 7 * 1250.5 * -9 *\n*************\n",
    "bars": "| a | b | c |\n| 1.5 | -2.25 | 3 |\n| 0.125 | 5e-3 | 6 |\n| 7 | 1250.5 | -9 |\n",
    "commas in a comment's header": "# a, b, c\n1.5 -2.25 3\n0.125 5e-3 6\n7 1250.5 -9\n",
    "numbered runs": "run,a,b,c\nrun #1,1.5,-2.25,3\nrun #2,0.125,5e-3,6 #4,5\nrun #3,7,1250.5,-9\n",
    "quoted hashes": 'id,a,b,c\n"#1",1.5,-2.25,3\n"# one, two",,,\n"#2",0.125,5e-3,6\n"#3",7,1250.5,"-9"\n',
    "Fortran and typeset minus": "a b c\n1.5 −2.25 3\n0.125 5.0D-03 6\n7 1250.5 -9\n",
    "TTree::ReadFile": "a/F:b/D:c/I\n1.5 -2.25 3\n0.125 5e-3 6\n7 1250.5 -9\n",
    "remarks": 'a,b,c,note\n1.5,-2.25,3,"one, ""two""\n3,4"\n0.125,5e-3,6,5" wide\n7,1250.5,-9,run #5\n',
}
UNNAMED = {
    "plain": "1.5 -2.25 3\n0.125 5e-3 6\n7 1250.5 -9\n",
    "byte-order mark": "\ufeff1.5,-2.25,3\n0.125,5e-3,6\n7,1250.5,-9\n",
    "indented by tabs": "\t1.5\t\t-2.25\t3\n\t0.125\t\t5e-3\t6\n\t7\t\t1250.5\t-9\n",
    "title": "Signal events\n1.5 -2.25 3\n0.125 5e-3 6\n7 1250.5 -9\n",
    "a comment of three words": "# my signal events\n1.5 -2.25 3\n0.125 5e-3 6\n7 1250.5 -9\n",
    "pandas' numbered header": ",0,1,2\n0,1.5,-2.25,3\n1,0.125,5e-3,6\n2,7,1250.5,-9\n",
    "decimal commas": "1,5\t-2,25\t3\n0,125\t0,005\t6\n7\t1250,5\t-9\n",
}


@pytest.fixture(params=["python", "arrow"])
def read(request, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "ARROW_FROM_BYTES", 0 if request.param == "arrow" else 10**9)

    def read(content, names=None, **options):
        (tmp_path / "t.txt").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_columns(tmp_path / "t.txt", names, **options)

    return read


@pytest.mark.parametrize("form", NAMED)
def test_files_with_a_header(read, form):
    assert np.column_stack(list(read(NAMED[form], "abc").values())).tolist() == VALUES


@pytest.mark.parametrize("form", UNNAMED)
def test_files_without_one(read, form):
    assert np.column_stack(list(read(UNNAMED[form], ["x1", "x2", "x3"]).values())).tolist() == VALUES
    assert np.column_stack(list(read(UNNAMED[form], None).values())).shape == (3, 3)


def test_gzip_and_given_names(read):
    assert read(gzip.compress(UNNAMED["plain"].encode()), ["q"], columns="pqr")["q"].tolist() == [
        -2.25,
        5e-3,
        1250.5,
    ]


def test_one_column_of_decimal_commas_is_told_by_its_header_or_names(read):
    assert read("1,5\n2,25\n", columns=["m"])["m"].tolist() == [1.5, 2.25]
    assert read("m\n1,5\n2,25\n")["m"].tolist() == [1.5, 2.25]


def test_names_with_units(read):
    assert list(read("pt (GeV)   eta\n1.5   2\n3   4\n")) == ["pt (GeV)", "eta"]


def test_missing_values_text_truth_and_large_integers(read):
    content = f"id\tx\tkind\tok\n{2**64 - 1}\t\tg\tTrue\n{2**53 + 1}\tnan\t h\tFalse\n3\t1.5\tg\tTrue\n"
    columns = read(content, may_be_text=["kind"])
    assert columns["id"].tolist() == [2**64 - 1, 2**53 + 1, 3]
    np.testing.assert_array_equal(columns["x"], [np.nan, np.nan, 1.5])
    assert columns["kind"].tolist() == ["g", "h", "g"]
    assert columns["ok"].tolist() == [1, 0, 1]


def test_large_integers_stay_exact_beside_a_column_that_turns_real_late(read):
    rows = [(2**60 + i, 0.5 if i == 150 else 0, i) for i in range(200)]
    for names in ("abc", "bc"):
        columns = read("a,b,c\n" + "\n".join(",".join(map(str, row)) for row in rows), names)
        assert list(zip(*(c.tolist() for c in columns.values()), strict=True)) == [
            r[-len(names) :] for r in rows
        ]


def test_an_event_that_lacks_every_value_is_kept(read):
    columns = read("a,b\n1,\n,2\n,\n3,4\n")
    np.testing.assert_array_equal(columns["a"], [1, np.nan, np.nan, 3])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("# nothing\n\n", "is empty"),
        ("a,b,c\n1,2,3\n\n4,5\n6,7,8\n", "line 4 has 2 values, where the file has 3"),
        ("a b c\n1 2 3\n4 5 6 7\n6 7 8\n", "line 3 has 4 values"),
        ("1.5 2.5\n1 2 3\n4 5 6\n", "line 1 has 2 values"),
        ("1.5 oops\n1 2 3\n4 5 6\n7 8 9\n", "line 1 has 2 values"),
        ("a,b,c\n1,2\n1,2,3\n4,5,6\n", "line 2 has 2 values"),
        ("a,b,c\nx,y,z\n1,2,3\n4,5,6\n", "lines 1 and 2 both look like a header"),
        ("a,b,c\n1,2,3\n4,5,6\nTotal\n", "line 4 has 1 values"),
        ("# c\na,b\n1,2\n3,oops\n5,6\n", "line 4: 'oops' in the column b is not a number"),
        ("1.5,oops\n1,2\n3,4\n", "line 1: 'oops' in the column x2"),
        ("a,b\n1,2\n#N/A,3\n5,6\n", "line 3: '#N/A'"),
        ("a,b\n1,2\na,b\n5,6\n", "line 3: 'a'"),
        ("a,b\n1,2\n1_000,3\n", "line 3: '1_000'"),
        ("x1,x2\n0,1.5,2.5\n1,3.5,4.5\n", "line 1: the header has 2 names, but the lines below have 3"),
        ("a;b\n1,234;5\n12,500;6\n", "line 2: the comma in '1,234' may mark decimals or thousands"),
        ("a;b\n1,5;2,5\n1.234,5;6\n", "line 3: '1.234,5' .* no thousands separators"),
        ("a,b\n227\xa0291\xa0401,2.5\n227\xa0291\xa0402,3.5\n", "line 2: .* no thousands separators"),
        ('a,b\n1,2\n3,"4\n5,6\n', "line 3: a quote opens"),
        ("a,a\n1,2\n", "several columns named 'a'"),
        ("a,b\n1,2\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_line(read, content, message):
    with pytest.raises(InputError, match=f"t.txt.*{message}"):
        read(content)


def test_columns_must_fit(read):
    with pytest.raises(InputError, match="has 3 columns, but 'columns' names 2"):
        read(UNNAMED["plain"], columns=["a", "b"])
    with pytest.raises(InputError, match="in another order"):
        read(NAMED["commas"], columns=["b", "a", "c"])


def test_lines_are_counted_across_blocks(read, tmp_path, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 256)
    lines = [f"# note {i}" for i in range(4)] + [""] * 36 + ["a,b"] + [f"{i},{i}" for i in range(300)]
    lines[200:200] = ["", "# pause"]
    lines[250] = "207,0.5"
    columns = read("\r\n".join(lines))
    assert columns["a"].tolist() == list(range(300))
    assert columns["b"][207] == 0.5
    with open_table(tmp_path / "t.txt") as table:
        assert table.locate(207).endswith("line 251")
        assert len(list(table.chunks(["a"]))) > 5
        assert table.locate(207).endswith("line 251")
    lines[300] = "1,x"
    with pytest.raises(InputError, match="line 301: 'x'"):
        read("\r\n".join(lines))


@given(
    st.lists(
        st.tuples(st.floats(allow_infinity=False), st.integers(-(2**63), 2**63 - 1)), min_size=1, max_size=8
    ),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ","), (" ", "."), ("|", ".")]),
)
def test_both_parsers_read_back_what_pandas_wrote(tmp_path_factory, rows, marks):
    frame = pd.DataFrame([(0.5, 1), *rows], columns=["x", "n"])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    frame.to_csv(path, sep=marks[0], decimal=marks[1], index=False, na_rep="nan" if marks[0] == " " else "")
    with open_table(path) as table:
        block, types = next(table._blocks()), {0: "float64", 1: "int64"}
        for n_rows, columns in (
            table._parse(block, 0, types),
            clean_text.parse_clean(block, table._layout, types),
        ):
            assert n_rows == len(frame)
            np.testing.assert_array_equal(columns[0], frame["x"])
            assert columns[1].tolist() == frame["n"].tolist()


POINTS = "1,2.5\n2,4.5\n3,6.5\n"
ALIGNED = POINTS.replace(",", "  ")


@pytest.mark.parametrize(
    "content",
    [
        "# x  y\n# ------\n" + ALIGNED,
        "# x  y\n# [s]  [mV]\n#\n" + ALIGNED,
        '""\n1.2 GeV run\nx,y\n' + POINTS,
        "2024-03-01,\nx,y\n" + POINTS,
        '"x" "y"\n"1" 1 2.5\n"2" 2 4.5\n"3" 3 6.5\n',
        pd.DataFrame({"x": [1, 2, 3], "y": [2.5, 4.5, 6.5]}, index=[8, 9, 10]).to_string(),
        "x,y,unused\n1,2.5,n/a\n2,4.5,7\n3,6.5,7\n",
        "x,y\n1,2.5\n#7,9.5\n2,4.5\n3,6.5\n",
        'id,x,y\n"#1",1,2.5\n# b,7,9.5\n#a remark\nc,2,4.5\nd,3,6.5\n',
    ],
)
def test_names_are_found_beside_units_rules_and_row_labels(read, content):
    assert [values.tolist() for values in read(content, "xy").values()] == [[1, 2, 3], [2.5, 4.5, 6.5]]


@pytest.mark.parametrize(
    ("content", "n_lines"),
    [
        ("3\nx  y\n" + ALIGNED, 1),
        ("Points,3\nInterval,1\nx,y\n" + POINTS, 2),
        ("x  y\ns  mV\n" + ALIGNED, 2),
        ("x  y\ny  x\n" + ALIGNED, 2),
        ("x,y\ns,\n" + POINTS, 2),
        ("x,y\ns,mV\n" + POINTS, 2),
        ("x,y\ns,1\n" + POINTS, 2),
        ("x,2024\n" + POINTS, 1),
        ("x\n" + ALIGNED + "# no name for y", 1),
        ("0,1\n" + POINTS.replace(",", ".0,"), 1),
    ],
)
def test_an_unclear_top_is_refused_with_the_lines_to_skip(read, content, n_lines):
    with pytest.raises(InputError, match=f"'skip_lines: {n_lines}'"):
        read(content, "xy")
    columns = read(content, columns="xy", skip_lines=n_lines)
    assert [values.tolist() for values in columns.values()] == [[1, 2, 3], [2.5, 4.5, 6.5]]


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
def test_skipped_lines_may_hold_anything_and_still_count(read, monkeypatch, end):
    monkeypatch.setattr(text, "BLOCK_BYTES", 64)
    lines = [b'5" at 20 \xb0C', b"", b'"open', *[b"1,2"] * 150, b"x,y", b"3,4", b"5,oops", b"6,7"]
    assert read(end.join(lines), ["x"], skip_lines=153)["x"].tolist() == [3, 5, 6]
    with pytest.raises(InputError, match="line 156: 'oops'"):
        read(end.join(lines), skip_lines=153)
    with pytest.raises(InputError, match="is empty but for"):
        read(end.join(lines), skip_lines=10**15)


def test_a_first_row_of_zero_and_one_is_data(read):
    assert read("0 1\n1 0.6\n2 0.4\n", columns="xy")["y"].tolist() == [1, 0.6, 0.4]


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        ("0,1,2\n5,7,1\n4,4,2\n", "abc", "line 1 may number the columns or be data"),
        ("1.5x\n2.5\n3.5\n", "a", "line 1: '1.5x'"),
        ("id,x\na,1\n#7,2\nb,3\n", None, "line 3 may be a comment or a row"),
        ("id x\na 1\n%b 2\nb 3\n", None, "line 3 may be a comment or a row"),
        ("id,x\n#1,1\n#2,2\n", None, "line 2 may be a comment or a row"),
        ("# x y\n1 2\n3 4\n# y x\n6 5\n", None, "line 4 names the columns in another order"),
        ("x,y\n1,2\n3,4\n\nx,y\n5,6\n", None, "line 5: .* another table"),
        ("x,y\n1,2\n3,4\n\nu,v,w\n5,6,7\n", None, "line 5 .* another table"),
        ("# y,x\n1,2\n3,4\n", "xy", "names its columns y, x, but"),
        ("y,x,err\n1,2,3\n", "xys", "names its columns y, x, err, but"),
    ],
)
def test_no_row_is_dropped_and_no_name_overruled_in_silence(read, content, columns, message):
    with pytest.raises(InputError, match=message):
        read(content, columns=columns, may_be_text=["id"])


def test_a_last_row_of_totals_is_no_event(read):
    with pytest.raises(InputError, match="ends in the row 'Total'"):
        read("id,x\na,1\nb,2\nTotal,3\n,\n", ["x"])
    assert read("kind,x\ntotal,1\nelastic,2\ntotal,3\n", ["x"])["x"].tolist() == [1, 2, 3]


def test_a_last_row_of_sums_needs_no_label(read):
    rows = "x,y,z\n" + "".join(f"{i},{i / 7:.6f},1\n" for i in range(1, 8))
    with pytest.raises(InputError, match="holds the sums of the others"):
        read(rows + "\n28,4,\n")
    assert len(read(rows + "28,5,1\n")["x"]) == 8
    assert len(read("x,y\n1,2\n2,4\n3,6\n")["x"]) == 3
    assert len(read("q\n" + "1\n-1\n" * 5 + "1\n1\n")["q"]) == 12


def test_rows_that_are_comments_are_counted(read, tmp_path):
    assert len(read("# gain 5\n#0 1\n# x y\n1 2\n# 2 3\n# a remark\n# x y\n% 3 4\n4 5\n")["x"]) == 2
    with open_table(tmp_path / "t.txt") as table:
        for _ in range(2):
            list(table.chunks(["x"]))
            assert table.n_commented_rows == 3


def test_a_hash_inside_the_first_row_does_not_make_it_a_header(read):
    assert read("g\t#7\t1.5\nh\tb\t2.5\nh\tc\t3.5\n", ["z"], columns="xyz")["z"].tolist() == [1.5, 2.5, 3.5]


def test_a_word_that_recurs_among_numbers_may_stand_in_the_first_row(tmp_path):
    (tmp_path / "f.csv").write_text("x,jets\n0.5,3+\n1.5,0\n2.5,1\n3.5,2\n4.5,3+\n")
    columns = read_columns(tmp_path / "f.csv", may_be_text=["jets"])
    assert columns["jets"].tolist() == ["3+", "0", "1", "2", "3+"]
