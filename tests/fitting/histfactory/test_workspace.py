"""What is wrong with a workspace gets one message."""

import json
import re

import pytest

from mvaflow.errors import InputError
from mvaflow.fitting import fit_workspace
from tests.fitting.histfactory.workspaces import counting, modifier

RATE = modifier("rate", "normsys", {"hi": 1.1, "lo": 0.9})
GOOD = json.dumps(counting([3, 1], [10, 20], [12, 19], RATE, settings=[{"name": "rate", "inits": [0.0]}]))
AT = "channel 'SR', sample 'background'"
NORMSYS = '"normsys", "data": {"hi": 1.1, "lo": 0.9}'


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version"', "version", "line 1, column"),
        (GOOD, '[{"op": "add"}]', "If it is a patch"),
        (GOOD, "[" * 100_000, "nested too deeply"),
        ('"hi": 1.1', '"hi": 1.1, "hi": 2', "the key 'hi' more than once"),
        (
            '"normsys"',
            '"normsyst"',
            f"{AT}, modifier 'rate': unknown type 'normsyst'. Did you mean 'normsys'",
        ),
        ('"lo": 0.9', '"lo": 0', f"{AT}, modifier 'rate', data, lo: expected a value greater than 0"),
        (', "lo": 0.9', "", "modifier 'rate', data: the key 'lo' is required"),
        ("[10.0, 20.0]", "[10.0, NaN]", f"{AT}, data[1]: expected a finite number"),
        ("[10.0, 20.0]", '[10.0, "20"]', f"{AT}, data[1]: expected a number"),
        ("[10.0, 20.0]", "[10.0]", f"{AT}: the number of bins is 1"),
        (
            "[12.0, 19.0]",
            "[12.0, -1]",
            "observation 'SR', data[1]: expected a value greater than or equal to 0",
        ),
        ("[12.0, 19.0]", "[12.0]", "observation 'SR': the number of bins is 1"),
        ('"SR", "data"', '"sr", "data"', "channel 'SR' has no observation. Did you mean 'sr'"),
        ('"background"', '"signal"', "has the sample 'signal' more than once"),
        (NORMSYS, '"staterror", "data": [1]', f"{AT}, modifier 'rate': the number of bins is 1"),
        ('"rate", "type"', '"mu", "type"', "'mu' is both a normfactor and a normsys"),
        (NORMSYS, '"lumi", "data": null', "a lumi modifier needs 'auxdata' and 'sigmas'"),
        ('"poi": "mu"', '"poi": "mu_sig"', "the poi, 'mu_sig', is not a normfactor"),
        ('"inits"', '"init"', "parameter 'rate', init: a workspace has no such key"),
        ('"inits": [0.0]', '"inits": [0, 1]', "'inits' has length 2, and needs 1"),
        ('"inits": [0.0]', '"bounds": [[1, -1]]', "the bounds 1 and -1 are not in order"),
        ('"inits": [0.0]', '"inits": [3], "bounds": [[-1, 1]]', "the start 3 is outside"),
        ('"inits": [0.0]', '"factors": [3]', "a systematic has no 'factors'"),
        ("[3.0, 1.0]", "[0, 0]", "the samples that 'mu' multiplies expect no events"),
        ('"1.0.0"', '"2.0.0"', "version: expected '1.0.0'"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_is_named_with_its_place(tmp_path, old, new, message):
    assert old in GOOD
    (path := tmp_path / "model.json").write_text(GOOD.replace(old, new))
    with pytest.raises(InputError, match=f"^{re.escape(str(path))}: .*{re.escape(message)}"):
        fit_workspace(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_gives_the_same_fit(tmp_path, encoding):
    (tmp_path / "model.json").write_text(GOOD, encoding=encoding)
    assert fit_workspace(str(tmp_path / "model.json")).mu == fit_workspace(json.loads(GOOD)).mu


def test_a_measurement_is_chosen_by_name_and_its_oddities_are_remarked_on():
    spec = json.loads(GOOD)
    settings = [{"name": "rate", "fixed": True, "inits": [1]}, {"name": "rat"}, {"name": "mu", "fixed": True}]
    spec["measurements"].append({"name": "other", "config": {"poi": "mu", "parameters": settings}})
    fit = fit_workspace(spec, measurement="other")
    assert fit.mu.value == pytest.approx(fit_workspace(counting([3, 1], [11, 22], [12, 19])).mu.value)
    assert fit.parameters["rate"].fixed
    assert [re.findall("`(.*)`", each) for each in fit.likelihood.parameters.remarks] == [["rat"], ["mu"]]
    with pytest.raises(InputError, match=r"no measurement 'others'\. Did you mean 'other'"):
        fit_workspace(spec, measurement="others")


@pytest.mark.parametrize(
    ("blind", "message"), [({"sr": [True] * 2}, "no channel 'sr'"), ({"SR": [0, 1]}, "True or False")]
)
def test_blind_bins_that_do_not_fit_the_workspace_are_refused(blind, message):
    with pytest.raises(InputError, match=message):
        fit_workspace(json.loads(GOOD), blind=blind)
