import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mvaflow.config.file_lists import local_files
from mvaflow.errors import InputError
from tests.events.helpers import load, normal, write


def test_a_partitioned_folder_gives_its_rows_and_its_partitions_by_name(tmp_path):
    columns = normal(120, 1, names="ab") | {"year": [2017, 2018, None] * 40, "channel": ["e/μ", "μμ"] * 60}
    collected = []
    pq.write_to_dataset(
        pa.table(columns), tmp_path / "mc.parquet", ["year", "channel"], metadata_collector=collected
    )
    pq.write_metadata(collected[0].schema.to_arrow_schema(), tmp_path / "mc.parquet/_metadata", collected)
    for name in ("_SUCCESS", "year=2017/.part-0.parquet.crc"):
        (tmp_path / "mc.parquet" / name).touch()
    for files in ("mc.parquet", "*.parquet"):
        sample = {"files": files, "selection": "channel == 'e/μ'"}
        events = load(tmp_path, events=sample, features=["*", "year"]).events
        assert events.features == ("a", "b", "year")
        expected = np.array([columns[name] for name in events.features], float).T[::2]
        np.testing.assert_array_equal(events.x[events.x[:, 0].argsort()], expected[expected[:, 0].argsort()])


def test_parts_are_in_the_order_of_their_numbers(tmp_path):
    (tmp_path / "dask").mkdir()
    names = [write(tmp_path / f"dask/part.{i}.parquet", {"a": [i]}) for i in range(12)]
    assert local_files("dask", tmp_path) == [f"dask/{name}" for name in names]


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ("_temporary/0", "still being written"),
        ("_delta_log/0.json", "deleted rows"),
        ("a.root", r"mc/\*.root"),
    ],
)
def test_a_folder_whose_parquet_files_are_not_just_its_rows_is_refused(tmp_path, other, cause):
    (tmp_path / "mc" / other).parent.mkdir(parents=True)
    (tmp_path / "mc" / other).touch()
    write(tmp_path / "mc/part-0.parquet", {"a": [1]})
    with pytest.raises(InputError, match=cause):
        local_files("mc", tmp_path)
