import numpy as np
import pytest

from mvaflow.pipeline.shards import MOST_BYTES, cost, cut


def shards_of(sizes):
    names = sorted(sizes)
    return [tuple(names[run]) for run in cut(names, [sizes[name] for name in names])]


@pytest.mark.parametrize("typical", [1e3, 1e7, 1e8, 1e9])
def test_a_file_more_or_less_changes_about_one_shard(typical):
    rng = np.random.default_rng(1)
    sizes = {f"part{i}.root": int(typical * rng.lognormal(0, 0.5)) for i in range(1000)}
    shards = shards_of(sizes)
    assert [name for shard in shards for name in shard] == sorted(sizes)
    assert all(len(shard) == 1 or cost([sizes[name] for name in shard]) <= MOST_BYTES for shard in shards)
    assert cost(list(sizes.values())) / len(shards) > 80e6
    changed = []
    for name in rng.choice(list(sizes), 30):
        without = shards_of({other: size for other, size in sizes.items() if other != name})
        changed.append(len(set(shards) - set(without)))
    assert np.mean(changed) < 1.6
    assert max(changed) <= 3
