import pytest

from mvaflow.config.friends import Friend, paired
from mvaflow.config.pairing import pair_by_name


@pytest.mark.parametrize(
    ("files", "friends", "spare"),
    [
        ("a.root", "anything.csv", ""),
        ("tt/a.root tt/b.root", "sf/a.parquet sf/b.parquet", "sf/c.parquet sf/a_up.parquet"),
        ("tt_1.root tt_10.root tt_2.root", "tt_1_sf.csv.gz tt_10_sf.csv.gz tt_2_sf.csv.gz", "w_1_sf.csv.gz"),
        ("tt.root tt_ext.root", "tt_sf.root tt_ext_sf.root", ""),
        ("tt.root", "tt_sf.root", "tt_ext_sf.root"),
        ("nano_9.root nano_10.root", "sf_009.root sf_010.root", ""),
        ("2017/data.root 2018/data.root", "scores/2017_data.root scores/2018_data.root", ""),
        ("mc/sig/data.root", "scores/sig_data.root", "scores/bkg_data.root"),
        ("2017/a.root 2018/a.root", "2017/sf/a.root 2018/sf/a.root", ""),
        ("m1.5.root m2.5.root", "m1.5_sf.root m2.5_sf.root", ""),
        ("root://host//tt/a.root?hidden1 root://host//tt/b.root?hidden1", "sf/a.root sf/b.root", "sf/c.root"),
    ],
)
def test_names_decide_and_never_the_order(files, friends, spare):
    expected = dict(zip(files.split(), friends.split(), strict=True))
    offered = friends.split() + spare.split()
    assert pair_by_name(files.split(), offered) == pair_by_name(files.split(), offered[::-1]) == expected


@pytest.mark.parametrize(
    ("files", "friends", "cause"),
    [
        ("a.root b.root", "x.root y.root", "do not say"),
        ("tt_1.root tt_2.root", "sf_0.root sf_1.root", "do not say"),
        ("tt_1.root tt_2.root", "tt_1_sf.root tt_3_sf.root", "do not say"),
        ("tt.root", "tt_ext_sf.root w_sf.root", "do not say"),
        ("a.root b.root", "up/a.root up/b.root down/a.root down/b.root", "both up/a.root and down/a.root"),
        ("a.root", "a.csv a.parquet", "both a.csv and a.parquet"),
        ("a.root b.root", "sf/a.root", "b.root has none"),
        ("tt_1.root tt_2.root", "tt_1_sf.root", "tt_2.root has none"),
        ("tt_1.root tt_2.root", "sf/tt_1.root sf/w_1.root sf/w_2.root", r"goes with tt_2\.root\."),
    ],
)
def test_what_is_ambiguous_is_refused(files, friends, cause):
    with pytest.raises(ValueError, match=cause):
        pair_by_name(files.split(), friends.split())


def test_a_list_holds_one_friend_for_each_file_or_several():
    entries = [Friend(files=names.split()) for names in ("b_sf", "a_sf", "a_bdt b_bdt")]
    pairs = [friend.files for friend in paired(entries, ["a", "b"])]
    assert pairs == [{"a": "a_sf", "b": "b_sf"}, {"a": "a_bdt", "b": "b_bdt"}]
    with pytest.raises(ValueError, match="x would be the friend of both a and b"):
        paired([Friend(files={"a": "x", "b": "x"})], ["a", "b"])
