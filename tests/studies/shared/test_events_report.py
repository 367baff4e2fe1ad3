import numpy as np

from mvaflow.config.base import Study
from mvaflow.report.results import StudyResults
from mvaflow.studies.shared.events.report import event_attention, event_parts
from tests.events.helpers import load, normal, two_files, write
from tests.report.reading import unmarked


def report(loaded):
    results = StudyResults("study", Study(), None, {"events.json": loaded.output / "events.json"})
    (part,) = unmarked(event_parts(results))
    return (
        part.blocks[0],
        {table.name: table for table in part.blocks[1:]},
        unmarked(event_attention(results)),
    )


def test_plain_samples_need_one_table_and_no_attention(tmp_path):
    sentence, tables, lines = report(load(tmp_path, **two_files(tmp_path), features=["a"]))
    assert "200 training events and 200 test events" in sentence
    assert list(tables) == ["samples"] and tables["samples"].rows == [("signal", 200), ("background", 200)]
    assert lines == []


def test_yields_the_cut_flow_and_what_deserves_attention(tmp_path):
    extra = {"w": np.r_[1000, np.ones(199)], "n": np.arange(200) % 4}
    samples = two_files(tmp_path, extra, extra)
    rare = {"name": "rare", "files": write(tmp_path / "r.npz", normal(1, 5) | {"n": [1]}), "yield": 2}
    loaded = load(
        tmp_path,
        signal=samples["signal"] | {"weight": "w", "selection": "n < 3"},
        background=[samples["background"], rare],
        features="*",
        weights_are_yields=True,
    )
    _, tables, lines = report(loaded)
    assert tables["cut-flow"].rows[:2] == [
        ("signal", "all events", 200, 1, 1199),
        ("signal", "n < 3", 150, 0.75, 1149),
    ]
    assert [row[3].value for row in tables["samples"].rows] == [1149, 200, 2]
    assert "leave out w (part of the weight)" in lines[0]
    assert "150 events of signal are worth only 1.32" in lines[1]
    assert lines[2].startswith("rare has no event in the")
