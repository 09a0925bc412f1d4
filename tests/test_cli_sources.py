"""Tables as other programs leave them: in several files, with logs, or in an object store."""

import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import scoresweep as ss
from command_line import refusal, rows_of, run
from scoresweep.backends.streams import read_chunks
from scoresweep.cli.output import Destination
from test_cli_files import CLEAN, COLUMNS, FRAME, picked, save, saved

FORMAT_2 = Path(__file__).with_name("format_2") / "lower.parquet"
NARROW = FRAME.cast({"p": pl.Float32})
PARQUET = saved(FRAME.write_parquet)
APPLY = "--score p --threshold 0.5"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "export",
    [NARROW.write_csv(), NARROW.write_ndjson(), NARROW.cast({"p": pl.Float64}).write_csv(), FRAME],
    ids=["csv", "json lines", "widened csv", "float64 parquet"],
)
def test_float32_scores_tie_with_their_export(export):
    save("a", NARROW)
    save("b", export)
    assert [row["tp"] + row["fp"] for row in rows_of(f"curves a b {COLUMNS}")][-4:] == [2, 4, 6, 8]


def test_float32_beside_scores_that_it_cannot_hold():
    wider = FRAME.with_columns(pl.col("p") + 1e-10)
    save("a", NARROW)
    save("b", wider)
    save("c", wider.write_csv())
    assert len({row["threshold"] for row in rows_of(f"curves a b {COLUMNS}")}) >= 8
    assert "'p' is Float32 in a, but Float64 in c" in refusal(f"evaluate a c {COLUMNS}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y,p\nA,0\nB,1\nC,2\n", "one type: 'y' has 'A' but 'p' has '0'"),
        ("y,p\n0,[0]\n1,[1]\n", "one type: 'p' has '[0]' but 'y' has '0'"),
        ('{"y":"A","p":0}\n{"y":"B","p":1}\n', "one type"),
        ('{"y":"A","p":["A","B"]}\n', "Class scores need labels"),
        ('{"y":"A","p":{"class":"A"}}\n', "has type Struct"),
    ],
)
def test_predictions_that_can_equal_no_label(text, message):
    assert message in refusal(f"evaluate - {COLUMNS} --task multiclass", stdin=text)


@pytest.mark.parametrize(
    "text",
    [
        '{"y":1,"p":[1]}\n{"y":2,"p":[1]}\n',
        '{"y":"A","p":["A"]}\n{"y":"B","p":["A"]}\n',
        "y,p\n1,1\nother,1\n",
    ],
)
def test_predictions_that_can(text):
    assert picked("- --task multiclass", "accuracy", stdin=text) == [(0.5,)]


def test_only_what_structured_streaming_committed():
    for name in ("part-0-first", "part-0-replayed", "part-0-later"):
        save(f"t/day=1/{name}.parquet", FRAME)
    for log, name in (("9.compact", "replayed"), ("10", "later"), (".11.tmp", "first")):
        entry = {"path": f"file:///elsewhere/day=1/part-0-{name}.parquet", "action": "add"}
        save(f"t/_spark_metadata/{log}", f"v1\n{json.dumps(entry)}")
    for source in ("t", "t/day=1", "t/*/*.parquet", "t/_spark_metadata t/day=1"):
        assert picked(source, "rows") == [(8,)]
    assert "no committed data" in refusal(f"evaluate t/day=1/part-0-first.parquet {COLUMNS}")


def test_only_what_databricks_committed():
    names = ["tid-1-vacuumed", "tid-2-replaced", "tid-3-kept", "tid-3-retried", "tid-4-failed"]
    _, replaced, kept, *_ = parts = [f"part-0-{name}.parquet" for name in names]
    for part in parts:
        save(f"t/{part}", FRAME)
    for transaction in "234":
        save(f"t/_started_{transaction}", "")
    save("t/_committed_2", json.dumps({"added": [replaced], "removed": []}))
    save("t/_committed_3", json.dumps({"added": [kept], "removed": [replaced]}))
    for source in ("t", " ".join(map(str, Path("t").iterdir()))):
        assert picked(source, "rows") == [(8,)]
    save("t/_committed_4", '{"added":')
    assert "_committed_4 is damaged" in refusal(f"evaluate t {COLUMNS}")


def test_an_arrow_stream_must_end_once():
    stream = saved(FRAME.cast({"g": pl.Categorical}).write_ipc_stream)
    assert picked("-", "rows", stdin=stream) == [(4,)]
    assert "goes on after the end" in refusal(f"evaluate - {COLUMNS}", stdin=stream * 2)
    for size in (*range(4, len(stream), 37), len(stream) - 8, len(stream) - 1):
        assert "cut short" in refusal(f"evaluate - {COLUMNS}", stdin=stream[:size])


def test_apply_matches_columns_by_name():
    save("a.csv", "y,p,id\n1,0.8,007\n")
    save("b.csv", "ID,p,y,note\n8,0.2,0,new\n")
    save("c.parquet", pl.DataFrame({"p": 0.6, "id": 9, "y": 1}))
    expected = "y,p,id,note,flag\n1,0.8,007,,true\n0,0.2,8,new,false\n1,0.6,9,,true\n"
    assert run(f"apply a.csv b.csv c.parquet {APPLY}").stdout == expected
    save("d.parquet", pl.DataFrame({"p": 0.6, "id": [[9]], "y": 1}))
    assert "'id' is Int64 in c.parquet and List" in refusal(f"apply c.parquet d.parquet {APPLY}")


def test_apply_keeps_what_json_lines_hold_only_far_down():
    lines = '{"p":1,"cost":1}\n' * 500 + '{"p":0.25,"cost":1.5,"note":"late"}\n'
    last = rows_of(f"apply - {APPLY}", stdin=lines)[-1]
    assert last == {"p": 0.25, "cost": 1.5, "note": "late", "flag": False}


@pytest.mark.parametrize("form", ["csv", "json"])
@pytest.mark.parametrize("terminal", [True, False])
def test_escape_codes_are_text_on_a_terminal(form, terminal, monkeypatch):
    screen = type("Screen", (io.BytesIO,), {"isatty": lambda _: terminal})()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(screen))
    Destination(None, form).write_table(pl.DataFrame({"\x9b1m": ["\x1b[2J\x9b2J"]}))
    assert screen.getvalue().decode().replace("\n", "").isprintable() == terminal


def test_a_failed_gate_writes_the_dashboard_and_keeps_the_policy():
    save("a.csv", CLEAN)
    save("policy.json", "shipped")
    command = f"evaluate a.csv {COLUMNS} -o policy.json --always-write"
    run(f"{command} table.parquet --fail-under roc_auc=0.9", code=1)
    assert pl.read_parquet("table.parquet")["roc_auc"].item() == 0.75
    assert "one file" in refusal(f"{command} ./policy.json")
    assert "also an input" in refusal(f"{command} a.csv")
    assert Path("policy.json").read_text() == "shipped"
    run(f"{command} table.json --fail-under roc_auc=0.7")
    assert Path("policy.json").read_text() == Path("table.json").read_text()


ENDLESS = """
import time, polars as pl
from scoresweep.cli import main, output
def slowly(chunk):
    print("writing", flush=True)
    time.sleep(600)
write = output.Destination.write_rows
output.Destination.write_rows = lambda self, rows: write(self, rows.map_batches(slowly))
main()
"""


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", ["SIGTERM", "SIGHUP"])
def test_a_signal_ends_apply_while_polars_writes(stop):
    stop = getattr(signal, stop)
    command = [
        sys.executable,
        "-c",
        ENDLESS,
        *f"apply - {APPLY} -o x.parquet --spill-dir .".split(),
    ]
    before = signal.signal(stop, signal.SIG_DFL)  # a child inherits "ignore"
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    signal.signal(stop, before)
    with process:
        try:
            process.stdin.write(CLEAN)
            process.stdin.close()
            assert process.stdout.readline() == "writing\n"
            assert len(os.listdir()) == 2
            process.send_signal(stop)
            assert process.wait(30) == 128 + stop
        finally:
            process.kill()
    assert os.listdir() == []


def test_a_delta_table_has_no_deleted_rows():
    deltalake = pytest.importorskip("deltalake")
    rows = pl.concat([FRAME.with_columns(g=pl.lit(key)) for key in ("007", "7")])
    rows.write_delta("lake/t", delta_write_options={"partition_by": "g"})
    deltalake.DeltaTable("lake/t").delete("g = '7' AND p > 0.5")
    for source in ("lake/t", "lake", "lake/*"):
        assert picked(f"{source} --by g", "g", "rows") == [("007", 4), ("7", 2)]
    assert len(rows_of(f"apply lake/t {APPLY}")) == 6
    assert "Name that folder itself" in refusal(f"evaluate lake/t/g=7 {COLUMNS}")


@pytest.fixture(scope="module")
def store():
    """A mock of S3 on this machine. With every setting given, no client looks anywhere else."""
    server = pytest.importorskip("moto.server").ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    settings = {"ENDPOINT_URL": endpoint, "ALLOW_HTTP": "true", "EC2_METADATA_DISABLED": "true"}
    settings |= dict.fromkeys(["REGION", "DEFAULT_REGION"], "us-east-1")
    settings |= dict.fromkeys(["ACCESS_KEY_ID", "SECRET_ACCESS_KEY"], "dummy")
    settings |= dict.fromkeys(["CONFIG_FILE", "SHARED_CREDENTIALS_FILE"], os.devnull)
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in settings.items():
            patch.setenv(f"AWS_{name}", value)
        patch.setenv("NO_PROXY", "127.0.0.1")
        client = pytest.importorskip("boto3").client("s3", endpoint_url=endpoint)
        client.create_bucket(Bucket="lake")
        yield client
    server.stop()


def put(store, *names, content=PARQUET):
    for name in names:
        store.put_object(Bucket="lake", Key=name, Body=content)


def test_parquet_in_an_object_store(store):
    put(store, "t/day=1/shop=007/a.parquet", "t/day=1/shop=7/a.parquet", "t/_temporary/a.parquet")
    put(store, "t/_SUCCESS", "t/.a.crc", content=b"marker")
    for url in ("t", "t/", "t/**/*.parquet", "t/day=1"):
        found = picked(f"s3://lake/{url} --by day --by shop", "day", "shop", "roc_auc", "rows")
        assert found == [(1, "007", 0.75, 4), (1, "7", 0.75, 4)]
    save("a.csv", CLEAN)
    assert picked("s3://lake/t/day=1/shop=7/a.parquet a.csv", "rows") == [(8,)]
    assert "Cannot read s3://lake/none" in refusal(f"evaluate s3://lake/none {COLUMNS}")
    assert "no data files" in refusal(f"evaluate s3://lake/none/* {COLUMNS}")


def test_a_table_with_a_log_in_an_object_store(store):
    pytest.importorskip("deltalake")
    FRAME.write_delta("t")
    FRAME.head(3).write_delta("t", mode="overwrite")
    for path in filter(Path.is_file, Path("t").rglob("*")):
        put(store, f"delta/{path.as_posix()}", content=path.read_bytes())
    assert picked("s3://lake/delta/t", "rows") == [(3,)]
    part = next(Path("t").rglob("*.parquet")).as_posix()
    for url in ("delta/t/**/*.parquet", "delta", f"delta/{part}"):
        assert "Delta table 's3://lake/delta/t'" in refusal(f"evaluate s3://lake/{url} {COLUMNS}")
    put(store, "stream/a.parquet", "stream/_spark_metadata/0")
    assert "Structured Streaming" in refusal(f"evaluate s3://lake/stream {COLUMNS}")


def test_credentials_in_a_url_are_never_shown(store):
    put(store, "signed.parquet")
    url = store.generate_presigned_url("get_object", {"Bucket": "lake", "Key": "signed.parquet"})
    url = f"{url}&token=SECRET"
    assert picked(f"'{url}'", "rows") == [(4,)]
    for arguments in (
        f"'{url}' --by absent",
        f"'{url}' '{url}'",
        f"'{url}' --thresholds '{url}'",
        f"'{url}' -o '{url}'",
        f"'{url}' --threshold '{url}'",
        f"'{url.replace('signed', 'absent').replace('//', '//me:SECRET@')}'",
        "s3://me:SECRET/+@lake/signed.parquet",
        "s3://lake/signed.parquet?key=SECRET",
    ):
        message = refusal(f"evaluate {arguments} {COLUMNS}")
        assert "signed.parquet" in message or "absent.parquet" in message
        assert "SECRET" not in message
        assert "Signature" not in message


def test_apply_takes_chunks_that_fit_its_limit(monkeypatch):
    def noted(rows, progress):
        chunks.extend(read_chunks(rows, progress))
        yield from chunks

    chunks = []
    monkeypatch.setattr("scoresweep.cli.output.read_chunks", noted)
    rows = pl.select(p=pl.int_range(100_000) / 7)
    for content in (rows, rows.write_csv()):
        chunks.clear()
        save("a", content)
        run(f"apply a {APPLY} --memory-limit 16MiB -o flagged.csv")
        assert sum(map(len, chunks)) == len(rows)
        assert max(map(len, chunks)) < len(rows) / 4


def test_a_saved_sweep_at_a_url_is_not_taken_for_rows(store):
    ss.sweep([0, 0, 0, 1], [0.2, 0.2, 0.2, 0.8]).save("sweep")
    put(store, "sweep.parquet", content=Path("sweep").read_bytes())
    save("a", FRAME.rename({"p": "score"}))
    command = "drift a --score score --reference"
    assert rows_of(f"{command} s3://lake/sweep.parquet") == rows_of(f"{command} sweep")


def test_a_saved_sweep_keeps_its_direction_as_a_counts_table(store):
    Path("sweep [1]").write_bytes(FORMAT_2.read_bytes())
    expected = pytest.approx(ss.Sweep.load(FORMAT_2).roc_auc())
    put(store, "lower.parquet", content=Path("sweep [1]").read_bytes())
    signed = store.generate_presigned_url("get_object", {"Bucket": "lake", "Key": "lower.parquet"})
    for source in ("sweep [1]", "s3://lake/lower.parquet", signed):
        [row] = rows_of(f"evaluate '{source}'")
        assert (row["roc_auc"], row["direction"]) == (expected, "lower")
