"""Tables in HEPData's two forms. The numbers are made up."""

import numpy as np
import pytest
from pytest import approx

from mvaflow.errors import InputError
from mvaflow.events.hepdata.points import HepDataPoints
from mvaflow.fitting import Source, average, fit_curve
from mvaflow.studies.shared.fits.hepdata import table_sources
from mvaflow.studies.shared.fits.sources import SourceOptions
from tests.report.reading import page_text
from tests.studies.fits.test_fits import summary
from tests.studies.fits.test_sources import report

CSV = """#: name: Table 1
#: description: A ratio, in bins.
A second line, with "a quote

#: data_file: ratio.yaml
#: keyword observables: RATIO | SIG
#: CHARGE,,,plus
#: SQRT(S) [GEV],,,13000
PT [GEV],PT [GEV] LOW,PT [GEV] HIGH,R,stat +,stat -,"sys,jes +","sys,jes -","sys,lumi +","sys,lumi -"
12.0,10.0,20.0,8.0,0.3,-0.2,0.1,-0.1,10%,-10%
25.0,20.0,30.0,8.5,0.4,-0.3,-0.2,0.2,10%,-10%
35.0,30.0,40.0,-,0,0,0,0,0,0
60.0,40.0,80.0,9.4,0.5,-0.5,0,0,10%,-10%

#: CHARGE,,,minus
#: SQRT(S) [GEV],,,13000
PT [GEV],PT [GEV] LOW,PT [GEV] HIGH,R,error_1 +,error_1 -,error_2 +,error_2 -
12.0,10.0,20.0,1.0,0.1,-0.1,,-0.3
25.0,20.0,30.0,2.0,0.1,-0.1,0.2,0.1
35.0,30.0,40.0,3.0,0.1,-0.1,-0.4,0.1
60.0,40.0,80.0,<4,0,0,0,0

"""
YAML = """independent_variables:
- header: {name: PT, units: GEV}
  values:
  - {low: 10, high: 20, value: 12}
  - {low: 20, high: 30}
  - {low: 30, high: 40}
  - {low: 40, high: 8e1}
dependent_variables:
- header: {name: R}
  qualifiers: [{name: CHARGE, value: plus}, {name: SQRT(S), units: GEV, value: 13000}]
  values:
  - value: 8.0
    errors:
    - {label: stat, asymerror: {plus: 0.3, minus: -0.2}}
    - {label: 'sys,jes', symerror: 0.1}
    - {label: 'sys,lumi', symerror: 10%}
  - value: '8.5'
    errors:
    - {label: stat, asymerror: {plus: 0.4, minus: -0.3}}
    - {label: 'sys,jes', symerror: -0.2}
    - {label: 'sys,lumi', symerror: 10%}
  - {value: '-'}
  - {value: 9.4, errors: [{label: stat, symerror: 0.5}, {label: 'sys,lumi', symerror: 10%}]}
- header: {name: R}
  qualifiers: [{name: CHARGE, value: minus}, {name: SQRT(S), units: GEV, value: 13000}]
  values:
  - {value: 1, errors: [{symerror: 0.1}, {asymerror: {plus: '', minus: -0.3}}]}
  - {value: 2, errors: [{symerror: 0.1}, {asymerror: {plus: 0.2, minus: 0.1}}]}
  - {value: 3, errors: [{symerror: 0.1}, {asymerror: {plus: -0.4, minus: 0.1}}]}
  - {value: <4, errors: []}
"""
QUOTED = "\n".join(
    "'" + line.replace('"', "").replace(",", "','").replace("sys','", "sys,") + "'"
    if line[:2] == "PT"
    else line
    for line in CSV.split("\n")
)
FORMS = {
    "t.csv": CSV,
    "t.yaml": YAML,
    "windows.csv": "\ufeff" + CSV.replace("\n", "\r\n"),
    "older.csv": QUOTED,
}
X, Y = np.array([12, 25, 60]), np.array([8.0, 8.5, 9.4])
SOURCES = {
    "stat": Source(plus=[0.3, 0.4, 0.5], minus=[0.2, 0.3, 0.5]),
    "sys,jes": Source([0.1, -0.2, 0], 1),
    "sys,lumi": Source(relative=0.1, correlation=1),
}


@pytest.fixture
def folder(tmp_path):
    for name, text in FORMS.items():
        (tmp_path / name).write_bytes(text.encode())
    return tmp_path


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_points_and_errors(folder, name):
    points = HepDataPoints([folder / name], [1])
    (chunk,) = points.chunks(["x", "x_low", "PT [GEV] HIGH", "y"])
    assert np.array(list(chunk.columns.values())).tolist() == [[*X], [10, 20, 40], [20, 30, 80], [*Y]]
    sources, remarks = table_sources(points, range(3), {})
    assert sources["stat"] == SourceOptions(plus=[0.3, 0.4, 0.5], minus=[0.2, 0.3, 0.5])
    assert sources["sys,jes"] == SourceOptions(errors=[0.1, -0.2, 0.0])
    assert (sources["sys,lumi"].errors, sources["sys,lumi"].relative) == (approx(0.1 * Y), True)
    assert "`sys,jes` and `sys,lumi` count as uncorrelated" in remarks[0]
    sources, remarks = table_sources(HepDataPoints([folder / name], [2]), range(3), {})
    assert sources["error_2"] == SourceOptions(plus=[0.0, 0.2, -0.4], minus=[0.3, 0.0, 0.1])
    assert "`error_2` move some points the same way" in remarks[1]


def test_a_table_is_averaged_as_if_it_were_typed_in(run_config, folder):
    correlated = {"sources": {"sys*": {"correlation": 1}}}
    config = {
        "one": {"hepdata": {"files": "t.yaml", "variable": 1}, **correlated},
        "two": {"hepdata": {"files": ["t.csv", "t.yaml"], "variable": 2}, "selection": "x < 20"},
    }
    results = run_config({"averages": config}, present=True)
    expected = average(Y, sources=SOURCES).summary()["parameters"]["mean"]
    assert summary(results, "one")["parameters"]["mean"] == approx(expected)
    assert summary(results, "one")["table_remarks"] == []
    assert summary(results, "two")["inputs"]["values"] == [1, 1]
    assert "error_1 and error_2 count as uncorrelated" in page_text(results)


@pytest.mark.parametrize("name", ["t.csv", "t.yaml"])
def test_a_table_is_fitted_as_if_it_were_typed_in(run_config, folder, name):
    data = {"hepdata": {"files": name, "variable": 1}, "pt": "x", "sources": {"sys*": {"correlation": 1}}}
    config = {
        "all": {"model": "R + b*pt", "data": data, "toys": 20},
        "cut": {"model": "a + 0*x", "data": {"hepdata": data["hepdata"], "selection": "x_low >= 20"}},
    }
    results = run_config({"curve_fits": config})
    expected = fit_curve("R + b*x", X, Y, sources=SOURCES).summary()
    for key in "R", "b":
        assert summary(results, "all")["parameters"][key] == approx(expected["parameters"][key])
        assert summary(results, "all")["breakdown"][key] == approx(expected["breakdown"][key])
    assert summary(results, "cut")["n_points"] == 2
    text = report(results, "curve_fits", config)
    assert "count as uncorrelated" in text and "generalised Poisson" in text


@pytest.mark.parametrize(
    ("name", "change", "options", "message"),
    [
        ("t.csv", ("", ""), {"variable": "R"}, r"several .* 1: R \(CHARGE = plus\); 2: R \(CHARGE = minus\)"),
        ("t.yaml", ("", ""), {}, r"several .* 1: R \(CHARGE = plus\); 2: R \(CHARGE = minus\)"),
        ("t.csv", ("", ""), {"variable": 3}, "no dependent variable 3"),
        ("t.csv", ("", ""), {"variable": 2}, "t.csv, line 21: the value is '<4'"),
        ("t.yaml", ("", ""), {"variable": 2}, "t.yaml, line 30: the value is '<4'"),
        ("t.csv", ("0.4,-0.3", "0.4,big"), {"variable": 1}, "line 11: the error 'stat' is 'big'"),
        ("t.csv", ("0.4,-0.3", "0.4"), {"variable": 1}, "line 11: 9 values, but the header names 10"),
        ("t.csv", ("stat -,", "stat -,S,"), {"variable": 1}, "line 9: expected the independent variables"),
        ("t.csv", ("#: name", "x,y"), {}, "not a table as HEPData gives it"),
        (
            "t.yaml",
            ("symerror: -0.2", "error: 1"),
            {},
            "line 20: not a HEPData table: .* needs either symerror",
        ),
        ("t.yaml", ("  - {value: '-'}\n", ""), {}, r"R has 3 values, but PT \[GEV\] has 4"),
        ("t.yaml", (YAML, "name: x"), {}, "not a HEPData table: independent_variables"),
        ("t.csv", ("lumi", "norm"), {"variable": 1}, "sources names 'sys,lumi', which is no error of"),
    ],
)
def test_a_table_that_cannot_be_used_gets_a_message(run_config, tmp_path, name, change, options, message):
    (tmp_path / name).write_text(FORMS[name].replace(*change))
    study = {"hepdata": {"files": name, **options}, "sources": {"sys,lumi": {"correlation": 1}}}
    with pytest.raises(InputError, match=message):
        run_config({"averages": {"mean": study}})
