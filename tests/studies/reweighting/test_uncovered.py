import numpy as np
import pytest

from mvaflow.events.levels import Levels
from mvaflow.events.sample import TrainingSet
from mvaflow.studies.reweighting.uncovered import uncovered_regions

N = 4000


def regions(original, target, lacks=lambda a, cell: False):
    cell, y = np.append(original, target), np.repeat(np.int8([0, 1]), N)
    a = np.random.default_rng(0).choice([-1.0, 1.0], 2 * N)
    levels = {"cell": Levels(tuple(map(str, np.unique(cell))))}
    data = TrainingSet(("a", "cell"), np.column_stack([a, cell]), y, np.ones(2 * N), categorical=levels)
    data = data.take(np.flatnonzero((y == 1) | np.logical_not(lacks(a, cell))))
    found = uncovered_regions(data, np.ones(len(data.y)), 0, 1)
    return {region.where: region.target_share.value for region in found}


def test_values_that_the_original_lacks_are_named():
    rows = np.arange(N)
    assert regions(rows % 3, rows % 4) == {"cell is 3": pytest.approx(0.25)}
    assert regions(rows % 150, rows % 200) == {"cell is 150 or one of 49 other values": pytest.approx(0.25)}
    found = regions(rows % 4, rows % 4, lambda a, cell: (a > 0) & (cell == 1))
    assert found == {"a > 0 and cell is 1": pytest.approx(0.125, abs=0.02)}


def test_rare_values_that_it_lacks_by_chance_are_no_region():
    assert not regions(*np.random.default_rng(1).integers(3000, size=(2, N)))
