"""Files as people and programs save them give the clean file's result, or say what is wrong."""

import datetime
import gzip
import io
from pathlib import Path

import polars as pl
import pytest

import scoresweep as ss
from command_line import refusal, rows_of, run
from scoresweep.cli.files import File

COLUMNS = "--label y --score p"
CLEAN = "y,p,g\n0,0.2,a\n1,0.4,a\n0,0.6,a\n1,0.8,a\n"
FRAME = pl.read_csv(CLEAN.encode())
LINES = FRAME.write_ndjson()
WRITE_TABLE = '"y" "p" "g"\n"1" 0 0.2 "a"\n"2" 1 0.4 "a"\n"3" 0 0.6 "a"\n"4" 1 0.8 "a"\n'
NOTED = CLEAN.replace("g\n", "g,note\n").replace("a\n", "a,{}\n")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["all rows sampled", "one row sampled"])
def any_sample(request, monkeypatch):
    """What a file means does not depend on where its odd rows are."""
    if request.param == "one row sampled":
        monkeypatch.setattr("scoresweep.cli.values.SAMPLE_ROWS", 1)


pytestmark = pytest.mark.usefixtures("any_sample")


def saved(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def save(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, pl.DataFrame):
        content = saved(content.write_parquet)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def picked(arguments, *names, **options):
    found = rows_of(f"evaluate {arguments} {COLUMNS}", **options)
    return [tuple(row[name] for name in names) for row in found]


SAME = {
    "parquet": saved(FRAME.write_parquet),
    "parquet with text scores": saved(FRAME.cast({"p": pl.String}).write_parquet),
    "ipc": saved(FRAME.write_ipc),
    "ipc stream": saved(FRAME.write_ipc_stream),
    "json lines": LINES,
    "json lines, blank and CRLF": LINES.replace("\n", "\r\n\r\n"),
    "json lines, gzip": gzip.compress(LINES.encode()),
    "gzip": gzip.compress(CLEAN.encode()),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": ("Title\n" + CLEAN).replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'y,p,g\n0,"0,2",a\n1,"0,4",a\n0,"0,6",a\n1,"0,8",a\n',
    "TRUE and FALSE": CLEAN.replace("\n0", "\nFALSE").replace("\n1", "\nTrue"),
    "labels with a point": CLEAN.replace("\n1", "\n1.0"),
    "spaces": CLEAN.replace(",", " , "),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "title": '\ufeff"Scores, by\nday"\nmodel: p\n\n' + CLEAN,
    "title that names a column": "label,y\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "capitals": CLEAN.replace("y,p,g", "Y,P,G"),
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "quotes": FRAME.with_columns(note=pl.lit('a "b",\nc')).write_csv(quote_style="always"),
    "Spark's quotes": NOTED.format("x", r'"a 5\" disk, new"', r'"\"a, b\" \\"', r'"\""'),
    "Spark's quotes that pair up": NOTED.format("x", r'"a \" b"', "x", r'"a \", b"'),
    "a backslash before a closing quote": NOTED.format("x", r'"C:\"', r'"D:\"', "x"),
    "Windows-1252 elsewhere": NOTED.replace("note", "Größe").format(*"aöüß").encode("cp1252"),
    "short first row": NOTED.replace(",{}", "", 1).format(*"abc"),
}


@pytest.mark.parametrize("form", SAME)
def test_the_same_result(form):
    save("a [copy] é*.dat", SAME[form])
    for source, stdin in [("'a [copy] é*.dat'", None), ("-", SAME[form])]:
        found = picked(f"{source} --by g", "g", "rows", "roc_auc", "threshold", stdin=stdin)
        assert found == [("a", 4, 0.75, 0.4)]


REFUSED = {
    "is empty": "\n",
    "The columns are: 'label', 'score'": "Title\nlabel;score\n1;0,5\n",
    "several columns named 'p'": "y,p,p\n1,1,2\n",
    "row 6: '#DIV/0!' in the column 'p' is not a number": CLEAN + "1,#DIV/0!,a\n",
    "'1,234.5' in the column 'p'": CLEAN + '1,"1,234.5",a\n',
    "row 6: '2,500' in the column 'p' is not a number": CLEAN + '1,"2,500",a\n',
    "row 3: '1.234' in the column 'p'": "y;p\n1;0,5\n0;1.234\n",
    "Pass --decimal comma": "y\tp\n1\t1,234\n0\t999\n",
    "Pass --decimal point": "y;p\n1;1.234\n0;999\n",
    "line 6: 4 fields": CLEAN + "1,0,5,a\n",
    "line 6: a stray or unclosed quote": CLEAN + '1,1,5" disk\n1,1,a\n1,1,6" disk\n1,1,a\n',
    "line 3: a stray or unclosed quote": NOTED.format("x", '"open', "x", '"a""b"'),
    "line 2: a stray or unclosed quote": 'y,p,g\n1,1,"a\n1,1,a\n',
    "Save text as UTF-8": CLEAN.encode("utf-16"),
    "UTF-8 text": CLEAN.replace("p", "pé").encode("latin-1"),
    "has no header. Name its columns with --columns": CLEAN.partition("\n")[2],
    "write.table, pass --row-names": WRITE_TABLE,
    "row 4: 'NA' in the column 'y' may be a class or a missing label": "y,p\na,1\nb,2\nNA,3\n",
    "workbook": b"PK\3\4 and so on",
    "Cannot read data": saved(FRAME.write_parquet)[:-20],
    "Cannot read": gzip.compress(CLEAN.encode())[:-9],
    "line 5: NaN is not JSON": LINES + '{"y":1,"p":NaN}\n',
    "line 5: invalid JSON": LINES + '{"y":1,"p"',
    "JSON array": "[\n  " + FRAME.write_json()[1:],
    "byte-order mark": "\ufeff" + LINES,
    "first at data row 5. Fill them, or pass --missing drop": CLEAN + "1,NA,a\n",
    "Pass --pos-label": "y,p\nyes,1\nno,0\n",
    "more than two values": CLEAN + "maybe,1,a\n",
    "a float cannot tell apart": f"y,p\n1,{2**53 + 1}\n0,{2**53}\n0,0.5\n",
    "rows of data above its header": "1,0.5,a\n" + CLEAN,
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_message_that_names_the_cause(message):
    save("data", REFUSED[message])
    shown = refusal(f"evaluate data {COLUMNS}")
    assert message in shown
    assert shown.count("\n") == 1


def test_faults_deep_in_a_large_file():
    rows = "y,p,note\n" + "0,1,text\n" * 200_000
    assert "line 200002: 4 fields" in refusal(f"evaluate - {COLUMNS}", stdin=rows + "1,0,5,x\n")
    assert picked("-", "threshold", stdin=rows + "1,1.5,x\n") == [(1.5,)]
    assert picked("-", "threshold", stdin=rows.replace(",", ";") + "1;1,5;x\n") == [(1.5,)]
    lines = '{"y":0,"p":1}\n' * 5000 + '{"y":true,"p":1.5,"g":"late"}\n'
    assert picked("- --by g", "g", "rows", stdin=lines.replace("true", "1")) == [
        (None, 5000),
        ("late", 1),
    ]


def test_the_decimal_mark_can_be_given():
    assert picked("- --decimal comma", "threshold", stdin="y;p\n1;1,234\n0;1\n") == [(1.234,)]
    assert picked("- --decimal point", "threshold", stdin="y;p\n1;1.234\n0;1\n") == [(1.234,)]


def test_missing_words():
    text = CLEAN + "1,n/a,NA\nNULL,1,NA\n1,NaN,NA\n1,.,NA\n.A,1,NA\n1,,\n"
    found = picked("- --by g --missing drop", "g", "rows", "dropped", stdin=text)
    assert found == [(None, 0, 1), ("NA", 0, 5), ("a", 4, 0)]


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        (("ok", "fraud"), "fraud"),
        (("1", "2"), "2"),
        (("TRUE", "FALSE"), "false"),
        (("1", ".5"), ".5"),
    ],
)
def test_pos_label_takes_the_labels_type(labels, positive):
    text = "y,p\n{},1\n{},2\n".format(*labels)
    assert picked(f"- --pos-label {positive}", "roc_auc", stdin=text) == [(1.0,)]


@pytest.mark.parametrize("top", [2**53 + 1, 2**63 - 1, 2**64 - 1, -(2**62)])
def test_large_integers_stay_exact(top):
    frame = pl.DataFrame({"y": [1, 0], "p": pl.Series([top, top - 1], dtype=pl.Int128)})
    lines = f'{{"y":1,"p":{top}}}\n{{"y":0,"p":{top - 1}}}\n'
    for text in (frame.write_csv(), lines):
        assert picked("-", "roc_auc", "threshold", stdin=text) == [(1.0, top)]


@pytest.mark.parametrize("late", [2**63, 2**64 + 2**20, 0.5, 1e300])
def test_a_late_number_that_is_no_int64(late):
    assert picked("-", "threshold", stdin=f"y,p\n0,0\n1,{late}\n") == [(late,)]


def test_keys_are_not_merged():
    save("a.csv", "y,p,g\n1,1,7\n1,1,10\n")
    save("b.csv", "y,p,g\n1,1,007\n1,1,7.0\n")
    save("c.parquet", pl.DataFrame({"y": 1, "p": 1, "g": 7}))
    assert picked("a.csv c.parquet --by g", "g", "rows") == [(7, 2), (10, 1)]
    assert picked("* --by g", "g", "rows") == [("007", 1), ("10", 1), ("7", 2), ("7.0", 1)]


def test_one_spelling_of_a_key():
    assert picked("- --by g", "g", "rows", stdin="y,p,g\n1,1,é\n1,1, e\u0301\n") == [("é", 2)]


@pytest.mark.parametrize("twin", ["A", "a.", "\uff41"])
def test_keys_that_look_alike_get_a_note(twin):
    command = f"evaluate - {COLUMNS} --by g"
    assert "two groups" in run(command, stdin=f"{CLEAN}1,1,{twin}\n").stderr
    assert run(command, stdin=f"{CLEAN}1,1,b\n").stderr == ""


def test_files_that_differ_in_order_type_and_format():
    day = datetime.date(2020, 1, 2)
    save("a.csv", f"p;g;y\n0,25;{day};FALSE\n")
    save("b.csv", f"y,extra,p,g\n1,x,1,{day}\n")
    save("c.parquet", pl.DataFrame({"g": day, "y": False, "p": 1.5}).cast({"p": pl.Float32}))
    save("d.jsonl", f'{{"p":2.5,"y":1,"g":"{day}"}}\n')
    save("e.csv", "y,p,g\n")
    found = picked("* --by g", "g", "rows", "roc_auc", "threshold")
    assert found == [(str(day), 4, 0.75, pytest.approx(1.0, abs=1e-7))]  # as float32, like c


def test_files_that_cannot_share_a_type():
    save("a.csv", f"y,p,g\n1,{2**53 + 1},2020-01-02 00:00\n")
    save("b.parquet", pl.DataFrame({"y": 0, "p": 0.5, "g": datetime.datetime(2020, 1, 2)}))
    assert "too large to be exact" in refusal(f"evaluate * {COLUMNS}")
    assert "'g' is String in a.csv and Datetime" in refusal(f"evaluate * {COLUMNS} --by g")


def test_partitioned_folders():
    for shop in ("007", "7", "a%2Fb", "__HIVE_DEFAULT_PARTITION__"):
        save(f"t/day=1/shop={shop}/part-0", FRAME)
    save("t/day=1/shop=7/more.csv", CLEAN)
    for name in ("_SUCCESS", "_temporary/0/part-0", "day=1/.part-0.crc", "README.md"):
        save(f"t/{name}", CLEAN)
    for source in ("t", "t/day=*", "t/*", "t/**"):
        found = picked(f"{source} --by day --by shop", "day", "shop", "rows")
        assert found == [(1, None, 4), (1, "007", 4), (1, "7", 8), (1, "a/b", 4)]


@pytest.mark.parametrize(
    ("log", "kind"), [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg")]
)
def test_no_part_of_a_table_with_a_log(log, kind, monkeypatch):
    save("t/day=1/part-0", FRAME)
    save(f"t/{log}", "{}")
    Path("link").symlink_to("t/day=1/part-0")
    for source in ("t", "t/day=1", "t/day=1/part-0", "t/*/part-*", "link"):
        assert f"{kind} table" in refusal(f"evaluate {source} {COLUMNS}")
    monkeypatch.chdir("t/day=1")
    assert f"{kind} table" in refusal(f"evaluate part-0 {COLUMNS}")


def test_only_sparks_text_parts_may_be_empty():
    save("t/part-00000-5f1c-c000.json", "")
    save("t/part-00001-5f1c-c000.json.gz", gzip.compress(b""))
    assert "no data" in refusal(f"evaluate t {COLUMNS}")
    save("t/part-00002-5f1c-c000.json", LINES)
    assert picked("t", "rows") == [(4,)]
    for name in ("monday.csv", "part-00003-5f1c-c000.snappy.parquet"):
        save(name, "")
        assert f"{name} is empty" in refusal(f"evaluate t {name} {COLUMNS}")


@pytest.mark.parametrize(
    ("option", "text"),
    [
        ("--row-names", WRITE_TABLE),
        ("--row-names", WRITE_TABLE.replace(" ", "\t")),
        ("--columns y,p,g", CLEAN.partition("\n")[2]),
        ("--columns y,p,g", "\ufeff" + CLEAN.partition("\n")[2].replace(",", ";")),
        ("--columns y,p,g", CLEAN),
    ],
)
def test_a_header_that_is_short_or_absent(option, text):
    assert picked(f"- --by g {option}", "g", "rows", "roc_auc", stdin=text) == [("a", 4, 0.75)]


def test_bad_bytes_never_merge_keys():
    text = CLEAN + "1,1,Köln\n1,1,Käln\n"
    assert "UTF-8" in refusal(f"evaluate - {COLUMNS} --by g", stdin=text.encode("cp1252"))
    assert picked("- --by g", "g", stdin=CLEAN + "1,1,\ufffd\n") == [("a",), ("\ufffd",)]


def test_a_bad_byte_far_down_matters_only_in_a_column_that_is_used():
    rows = f"0,0.2,{'a' * 500}\n1,0.4,b\n" * 2200
    text = f"y,p,g\n{rows}1,0.1,Köln\n".encode("cp1252")
    assert picked("-", "rows", stdin=text) == [(4401,)]
    assert "UTF-8" in refusal(f"evaluate - {COLUMNS} --by g", stdin=text)


def test_backslashes_in_keys():
    assert picked("- --by g", "g", stdin=CLEAN + r'1,1,"b \"c\" d"') == [("a",), ('b "c" d',)]
    assert picked("- --by g", "g", stdin=CLEAN + r'1,1,"b\c\"') == [("a",), ("b\\c\\",)]


def classes(text, arguments=""):
    return picked(
        f"- --task multiclass --missing drop {arguments}", "dropped", "accuracy", stdin=text
    )


def test_classes_beside_missing_codes():
    assert classes("y,p\n1,1.0\n2,2.0\n3,3.0\n.,1.0\n") == [(1, 1.0)]
    text = '"y","p"\n"a","a"\n"None","None"\nNA,"a"\n"b",\\N\n'
    assert classes(text, "--na-labels missing") == [(2, 1.0)]
    assert classes(text, "--na-labels class") == [(0, 0.5)]


@pytest.mark.parametrize("rows", ["x,2.0\n1,1.0", "x,x\n1,1.0", "maybe,true\nTRUE,true"])
def test_a_word_does_not_part_two_spellings_of_a_class(rows):
    assert "alike" in refusal(f"evaluate - {COLUMNS} --task multiclass", stdin=f"y,p\n{rows}\n")


@pytest.mark.parametrize(
    "form", ["quotes", "title", "gzip", "CRLF", "blank rows", "Spark's quotes"]
)
def test_more_rows_than_polars_reads_from_one_file(form, monkeypatch):
    def limited(source, **options):
        rows = scan_csv(source, **options)
        if rows.collect().height > 3:
            raise pl.exceptions.ComputeError("too many rows")
        return rows

    scan_csv = pl.scan_csv
    monkeypatch.setattr(pl, "scan_csv", limited)
    monkeypatch.setattr("scoresweep.cli.delimited.MOST_ROWS", 3)
    monkeypatch.setattr("scoresweep.cli.delimited.PART_BYTES", 3)
    assert picked("- --by g", "rows", "roc_auc", stdin=SAME[form]) == [(4, 0.75)]


def test_a_clean_file_is_read_once_and_its_rows_are_not_numbered(monkeypatch):
    """Polars numbers rows in 32 bits, which a text file can outgrow."""
    plans = []

    def noted(rows, **options):
        plans.append(rows.explain())
        return evaluate(rows, **options)

    evaluate = ss.evaluate
    monkeypatch.setattr(ss, "evaluate", noted)
    monkeypatch.setattr(File, "chunks", None)
    monkeypatch.setattr(pl.LazyFrame, "with_row_index", None)
    monkeypatch.setattr("scoresweep.cli.values.read_chunks", None)
    assert picked("- --by g", "rows", stdin=CLEAN) == [(4,)]
    [plan] = plans
    assert plan.count("SCAN") == 1


def test_labels_and_scores_from_folder_names_count_every_row():
    save("t/y=1/p=2/a", FRAME.select("g"))
    save("t/y=0/p=1/a", FRAME.select("g"))
    assert picked("t", "rows", "roc_auc") == [(8, 1.0)]


def test_column_names_are_not_patterns():
    text = CLEAN.replace("y,p,g", "^y$,*,row")
    assert rows_of("evaluate - --label ^y$ --score * --by row", stdin=text)[0]["roc_auc"] == 0.75
