import sys
from itertools import cycle, repeat

import numpy as np
import pandas as pd
import pytest
import uproot
from typer.testing import CliRunner

from mvaflow.cli import app
from mvaflow.digests import content_keys, identify
from mvaflow.errors import InputError, describe, passing_cause
from mvaflow.events.readers import open_table, read_columns
from mvaflow.jsonfiles import read_json
from mvaflow.remote import servers
from mvaflow.remote.files import RemoteFile
from tests.events.helpers import load, normal, write

COLUMNS = normal(3000, 1)


def assert_read(file):
    for name, column in read_columns(file).items():
        np.testing.assert_array_equal(column, COLUMNS[name])


def study(signal, background, **options):
    samples = {"signal": {"files": signal, **options}, "background": {"files": background}}
    return {"classification": {"s": samples | {"features": ["a", "b"], "classifiers": FISHER}}}


FISHER = {"fisher": {"method": "fisher"}}


@pytest.mark.parametrize("ranges", [True, False])
@pytest.mark.parametrize("name", ["a.root", "ntuple.root", "a.parquet", "a.csv.gz", "a.npy", "a.npz", "a.h5"])
def test_every_format_arrives_whole_although_the_connection_drops(web, name, ranges):
    write(web.folder / name, COLUMNS)
    web.ranges, web.drops = ranges, cycle([True, True, False])
    assert_read(RemoteFile(f"{web.url}/{name}"))
    assert web.n_dropped


@pytest.mark.parametrize("name", ["wide.root", "wide.parquet"])
def test_only_the_columns_in_use_are_fetched(web, name):
    write(web.folder / name, normal(20_000, 1, names="abcdefghijklmnopqrst"))
    identify(RemoteFile(f"{web.url}/{name}"))
    assert sum(web.sent) < 2000
    read_columns(RemoteFile(f"{web.url}/{name}"), ["c"])
    assert sum(web.sent) < (web.folder / name).stat().st_size / 8


def test_a_study_downloads_text_once_and_again_only_if_it_changes(web, run_config):
    write(web.folder / "s.csv", normal(3000, 1, 1.0))
    write(web.folder / "b.csv", normal(3001, 2))
    size = sum(path.stat().st_size for path in web.folder.iterdir())

    def run(config):
        web.sent.clear()
        return read_json(run_config(config) / "s/summary.json")["classifiers"]

    config = study(f"{web.url}/s.csv", f"{web.url}/b.csv")
    first = run(config)
    assert size <= sum(web.sent) < 1.1 * size
    assert run(config) == first and sum(web.sent) < 0.02 * size
    # Neither the size nor the first bytes change.
    *lines, last = (web.folder / "s.csv").read_text().splitlines()
    (web.folder / "s.csv").write_text("\n".join([*lines[:999], last, *lines[999:], ""]))
    changed = run(config)
    assert first != changed == run(study("served/s.csv", "served/b.csv"))


def test_without_a_version_from_the_server_the_content_decides(web):
    web.etag, path = False, web.folder / "a.csv"
    seen = set()
    for last in (1, 1, 2):
        path.write_text("a\n" + "0\n" * 5000 + f"{last}\n")
        seen.add(identify(RemoteFile(f"{web.url}/a.csv")))
        assert read_columns(RemoteFile(f"{web.url}/a.csv"))["a"][-1] == last
    assert len(seen) == 2


def test_credentials_reach_the_server_and_nothing_else(web, run_config, tmp_path, monkeypatch):
    web.login, web.query = "me:hunter2", "authz=s3cret%2Ftoken"
    write(web.folder / "s.root", normal(300, 1, 1.0))
    write(web.folder / "sf.parquet", {"sf": np.full(300, 0.5)})
    write(web.folder / "b.csv", normal(300, 2))

    def url(name):
        return f"{web.url.replace('://', '://me:hunter2@')}/{name}?{web.query}"

    config = study(
        url("s.root"), url("b.csv"), weight="sf", friends={"files": {url("s.root"): url("sf.parquet")}}
    )
    config["apply"] = {"data": {"study": "s", "files": url("b.csv"), "allow_training_events": True}}
    results = run_config(config, present=True)
    assert f"{web.url}/s.root?hidden1" in (results / "report.html").read_text()
    assert len(pd.read_csv(results / "data/scores/b.csv")) == 300
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(results / "cache"))
    said = [CliRunner().invoke(app, ["apply", "results/s", url("b.csv"), "--allow-training-events"]).output]
    assert len(pd.read_csv("b_scores.csv")) == 300

    (web.folder / "cut.root").write_bytes((web.folder / "s.root").read_bytes()[:3000])
    for files, cause in [
        (url("none.root"), "none.root.hidden1 does not exist"),
        (url("cut.root"), "cut.root.hidden1 is truncated"),
        (url("s.root") + "x", "s.root.hidden2 cannot be read: the server refuses access"),
        (url("s.root").replace("hunter2", "hunter2/x"), "write / as %2F"),
        (url("s.root").replace("http", "ftp"), "ftp:// files cannot be read"),
        ([[url("s.root")]], "expected text"),
    ]:
        with pytest.raises(InputError, match=cause) as failure:
            run_config(study(files, url("b.csv")))
        said.append(str(failure.value))
    stored = [str(path).encode() + path.read_bytes() for path in results.rglob("*") if path.is_file()]
    for text in [*stored, *map(str.encode, said)]:
        assert b"hunter2" not in text and b"s3cret" not in text


def test_a_server_that_keeps_failing_is_named_and_a_cluster_may_try_again(web):
    write(web.folder / "a.root", COLUMNS)
    web.drops = repeat(True)
    with pytest.raises(InputError) as failure:
        assert_read(RemoteFile(f"{web.url}/a.root"))
    assert passing_cause(failure.value)
    assert describe(failure.value) == f"{web.url}/a.root: Connection reset by peer."


def test_a_remote_copy_of_a_local_file_is_a_leak(web, tmp_path):
    write(web.folder / "a.root", COLUMNS)
    with pytest.raises(InputError, match="of its copy"):
        load(
            tmp_path,
            signal={"files": f"{web.url}/a.root"},
            background={"files": "served/a.root"},
            features=["a"],
        )


def test_files_of_one_size_are_told_apart_by_their_ends(web):
    files = [RemoteFile(f"{web.url}/{write(web.folder / f'{i}.npy', normal(3000, i))}") for i in range(2)]
    assert len(set(content_keys(files).values())) == 2 and sum(web.sent) < 5000
    data = bytearray((web.folder / "0.npy").read_bytes())
    data[5000] ^= 1
    (web.folder / "1.npy").write_bytes(data)
    assert len(set(content_keys(files).values())) == 2


def test_https_needs_a_trusted_certificate(secure_web, monkeypatch):
    url = f"{secure_web.url}/{write(secure_web.folder / 'a.root', COLUMNS)}"
    with pytest.raises(InputError, match="certificate is not trusted"):
        assert_read(RemoteFile(url))
    monkeypatch.setenv("SSL_CERT_FILE", str(secure_web.certificate))
    servers._http_files.cache_clear()
    assert_read(RemoteFile(url))


@pytest.mark.parametrize(
    ("scheme", "module", "extra"), [("http", "aiohttp", "http"), ("root", "fsspec_xrootd", "xrootd")]
)
def test_a_missing_extra_is_named(web, monkeypatch, scheme, module, extra):
    servers._http_files.cache_clear()
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=rf"pip install 'mvaflow\[{extra}\]'"):
        open_table(RemoteFile(web.url.replace("http", scheme) + "/a.root"))


def test_xrootd_serves_globs_and_tells_a_changed_file(xrootd, tmp_path):
    for i, folder in enumerate(["0000", "0001"]):
        (xrootd.folder / folder).mkdir()
        write(xrootd.folder / folder / f"s_{i}.root", normal(200 + i, i, 1.0))
    write(xrootd.folder / "b.csv", normal(300, 2))

    def events(start, query=""):
        signal, background = ({"files": f"{start}/{name}{query}"} for name in ("*/s_*.root", "b.csv"))
        return load(tmp_path, signal=signal, background=background, features=["a", "c"]).events.x

    np.testing.assert_array_equal(events(xrootd.url, "?authz=s3cret"), events(xrootd.folder))
    before = identify(RemoteFile(f"{xrootd.url}/b.csv"))
    assert identify(RemoteFile(f"{xrootd.url}/b.csv")) == before
    write(xrootd.folder / "new.csv", normal(300, 3))
    (xrootd.folder / "new.csv").replace(xrootd.folder / "b.csv")
    assert identify(RemoteFile(f"{xrootd.url}/b.csv")) != before
    np.testing.assert_array_equal(events(xrootd.url), events(xrootd.folder))
    for name, cause in ("none.root", "does not exist"), ("0000", "is a folder"), ("x*", "no file matches"):
        with pytest.raises(ValueError, match=cause):
            load(tmp_path, events={"files": f"{xrootd.url}/{name}"}, features=["a"])


def test_reading_goes_on_after_xrootd_is_killed_and_started_again(xrootd):
    with uproot.recreate(xrootd.folder / "a.root") as file:
        file.mktree("Events", COLUMNS)
    with open_table(RemoteFile(f"{xrootd.url}/a.root")) as table:
        xrootd.restart()
        (chunk,) = table.chunks(["b"])
    np.testing.assert_array_equal(chunk.columns["b"], COLUMNS["b"])
