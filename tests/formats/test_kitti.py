"""Only the columns that a protocol uses can get a KITTI file refused."""

import pytest

from trackproof import InputError, evaluate

SOUND = {"truncation": 0, "alpha": 0, "height": 1.5, "place": "0 1.6 20", "yaw": 1.57}
ROW = "{frame} {id} Car {truncation} 0 {alpha} {left} 150 {right} 220 {height} 1.6 4 {place} {yaw}"


def saved(path, odd_frames=(), ids=(1,), **odd):
    rows = [
        ROW.format(
            frame=k,
            id=i,
            left=200 * i,
            right=200 * i + 99,
            **SOUND | (odd if k in odd_frames else {}),
        )
        for k in range(8)
        for i in ids
    ]
    path.write_text("\n".join(rows))
    return path


@pytest.mark.parametrize(
    "odd", [{"height": -0.2}, {"height": "nan"}, {"yaw": -10}, {"place": "-1000 -1000 -1000"}]
)
@pytest.mark.parametrize("side", [0, 1])
def test_a_bad_cuboid_stops_only_a_3d_evaluation(tmp_path, odd, side):
    files = [saved(tmp_path / "a.txt"), saved(tmp_path / "b.txt", [3], **odd)][:: 1 - 2 * side]
    assert evaluate(*files, protocol="kitti-2d").combined["HOTA"] == 1
    with pytest.raises(InputError, match=r"line 4.*kitti-2d"):
        evaluate(*files)


@pytest.mark.parametrize(
    "odd", [{"yaw": -10}, {"place": "-1000 -1000 -1000"}, {"height": -1, "place": "nan nan nan"}]
)
def test_results_with_no_known_cuboid_are_scored_in_the_image(tmp_path, odd):
    result = evaluate(saved(tmp_path / "a.txt"), saved(tmp_path / "b.txt", range(8), **odd))
    assert (result.protocol, result.combined["HOTA"]) == ("kitti-2d", 1)


def test_columns_that_no_protocol_reads_may_hold_anything(tmp_path):
    results = saved(tmp_path / "b.txt", [3], alpha="nan", truncation="None")
    assert evaluate(saved(tmp_path / "a.txt"), results).combined["HOTA"] == 1


@pytest.mark.parametrize("protocol", ["kitti-2d", "kitti-3d"])
@pytest.mark.parametrize(("truncation", "missed"), [(0.4, 8), (1, 0)])
def test_truncation_is_a_whole_number(tmp_path, protocol, truncation, missed):
    found = saved(tmp_path / "b.txt")
    other = saved(tmp_path / "a.txt", range(8), [2], truncation=truncation, place="9 1.6 20")
    other.write_text(f"{other.read_text()}\n{found.read_text()}")
    assert evaluate(other, found, protocol=protocol).combined["CLR_FN"] == missed
