"""Jets as rows, and a collision's best one by its score."""

import json

import awkward as ak
import numpy as np

import mvaflow
from tests.closure.harness import FinishedStudy, assert_closes
from tests.events.jets import make_events, write


def test_a_tagger_and_the_search_that_takes_its_best_jet(tmp_path):
    write(tmp_path / "signal.root", make_events(2500, 1, b_share=0.5))
    write(tmp_path / "background.root", make_events(2500, 2, b_share=0))
    jets = {"for_each": "Jet_pt[Jet_pt > 30]", "split": {"folds": 3}}
    tagger = jets | {
        "sample_defaults": {"files": "signal.root", "weight": "genWeight"},
        "signal": {"selection": "Jet_b == 1"},
        "background": {"selection": "Jet_b == 0"},
        "features": ["Jet_tag", "Jet_pt", "met"],  # A forest would know a collision by the last.
        "classifiers": {"bdt": {"method": "gradient_boosting", "n_estimators": 30, "learning_rate": 0.3}},
    }
    search = jets | {
        "sample_defaults": {"weight": "genWeight", "yield_before_selection": 1000},
        "signal": {"files": "signal.root"},
        "background": {"files": "background.root"},
        "define": {"score": {"study": "tagger"}},
        "best": {"highest": "score"},
        "features": ["score"],
        "classifiers": {"final": {"method": "fisher"}},
    }
    config = tmp_path / "config.yaml"
    config.write_text(json.dumps({"classification": {"tagger": tagger, "search": search}}), encoding="utf-8")
    results = mvaflow.run(config, threads=1, present=False)
    tagger, search = FinishedStudy(results / "tagger"), FinishedStudy(results / "search")

    fresh = {"signal": make_events(40_000, 3, b_share=0.5), "background": make_events(40_000, 4, b_share=0)}
    figures, events = tagger.summary["classifiers"]["bdt"], fresh["signal"]
    passed = tagger.predict("bdt", events) > figures["cut"]
    for side, flavour in ("signal", 1), ("background", 0):
        true = ak.mean(passed[(events["Jet_b"] == flavour) & (events["Jet_pt"] > 30)])
        assert_closes(figures[f"{side}_efficiency"], true, largest_error=0.02)

    figures = search.summary["classifiers"]["final"]
    for side, events in fresh.items():
        best = ak.argmax(ak.nan_to_none(tagger.predict("bdt", events)), axis=1, keepdims=True)
        passed = ak.fill_none(search.predict("final", events)[best] > figures["cut"], False)
        assert_closes(figures[f"{side}_yield"], 1000 * np.mean(passed), largest_error=20)
