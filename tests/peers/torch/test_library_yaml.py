"""Settings go from each library's own YAML, through ``tune``, and back into that library."""

import logging
import shutil
from types import SimpleNamespace

import pytest
from boxmot.trackers.config import get_tracker_config_path, load_tracker_config

import trackproof
from tests.trackers.adapted import check_search_space
from tests.trackers.walkers import detections_of, straight, written
from trackproof import InputError, TrackerSpec
from trackproof.trackers.adapters import boxmot, ultralytics

OWN = ultralytics.ROOT / "cfg" / "trackers"


@pytest.fixture
def detections(tmp_path):
    """Each walker goes unseen for two seconds, which is longer than the defaults remember."""
    paths = straight(length=300)
    seen = [[not 20 + 8 * k < frame < 80 + 8 * k for frame in range(300)] for k in range(6)]
    return written(tmp_path / "det.txt", detections_of(paths, seen))


@pytest.mark.parametrize("name", ultralytics.TRACKERS)
def test_ultralytics_own_files_are_its_defaults(name):
    assert TrackerSpec(OWN / f"{name}.yaml").defaults() == ultralytics.defaults(name)


@pytest.mark.parametrize("name", boxmot.TRACKERS)
def test_boxmots_own_files_run_and_are_written_back_as_they_were(name, tmp_path, detections):
    spec = TrackerSpec(shutil.copy(get_tracker_config_path(name), tmp_path))
    (run,) = trackproof.track_dataset(spec, trackproof.read_detections(detections)[0].clip(1, 15))
    assert len(run.results)
    spec.save(tmp_path / "out.yaml")
    assert load_tracker_config(name, tmp_path / "out.yaml") == load_tracker_config(name)


def test_tune_without_labels_gives_ultralytics_a_file_of_its_own(cli, tmp_path, detections):
    start = (OWN / "bytetrack.yaml").read_text(encoding="utf-8") + "min_box_area: 10\n"
    (tmp_path / "mine.yaml").write_text(start, encoding="utf-8")
    search = "--search", "track_buffer=30,120", "--trials", 4, "--workers", 0
    result = cli("tune", "mine.yaml", "--detections", detections, *search)
    assert "no min_box_area" in result.output
    tuned = ultralytics.YAML.load(tmp_path / "tuned.yaml")
    assert tuned == ultralytics.YAML.load(tmp_path / "mine.yaml") | {"track_buffer": 120}
    assert ultralytics.TRACKERS["bytetrack"](SimpleNamespace(**tuned)).args.track_buffer == 120
    assert TrackerSpec("tuned.yaml").defaults()["track_buffer"] == 120

    with (tmp_path / "tuned.yaml").open("a") as file:
        file.write("fuse_score: false\n")
    assert "there already" in cli("tune", "mine.yaml", status=2).output


def test_tuning_a_library_by_name_gives_its_yaml_too_and_the_line_to_paste(cli, detections):
    search = "--search", "track_buffer=120,120", "--trials", 1, "--workers", 0
    result = cli("tune", "ultralytics:bytetrack", "--detections", detections, *search)
    assert "model.track(source, tracker='tuned.yaml')" in result.output
    assert TrackerSpec("tuned.yaml").defaults() == TrackerSpec("tuned.toml").defaults()


def test_what_was_scored_is_what_boxmot_reads(tmp_path):
    spec = TrackerSpec("boxmot:botsort", {"track_buffer": 77})
    spec.save(tmp_path / "out.yaml", {"trials": 3})
    read = load_tracker_config("botsort", tmp_path / "out.yaml")
    assert read == {name: spec.defaults()[name] for name in read}
    assert TrackerSpec(tmp_path / "out.yaml").defaults() == spec.defaults()


def test_a_partial_boxmot_file_lies_over_its_yaml_defaults(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("trackproof"), "propagate", True)
    (path := tmp_path / "mine.yml").write_text("tracker: botsort\ntrack_buffer: 9\n")
    values = TrackerSpec(path).defaults()
    assert values["track_buffer"] == 9
    assert values["match_thresh"] == load_tracker_config("botsort")["match_thresh"]
    assert "--set use_embeddings=true" in caplog.text
    assert not values["use_embeddings"]


def test_a_value_of_the_wrong_kind_is_named(tmp_path):
    (path := tmp_path / "mine.yaml").write_text("tracker_type: bytetrack\ntrack_buffer: long\n")
    with pytest.raises(InputError, match="track_buffer"):
        trackproof.make_tracker(path)


@pytest.mark.parametrize(
    "name",
    [f"ultralytics:{name}" for name in ultralytics.TRACKERS]
    + [f"boxmot:{name}" for name in boxmot.TRACKERS],
)
def test_each_tracker_takes_both_ends_of_its_search_space(name):
    check_search_space(name)
