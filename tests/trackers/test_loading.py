import dataclasses
import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import click
import numpy as np
import pytest

from tests.trackers.adapted import A, B, assert_follows_walkers, changed_inputs, frame
from tests.trackers.projects import example, first_id, imports_undone, tracker_file, write
from trackproof.cli.options import set_option
from trackproof.core.errors import InputError, TrackerError
from trackproof.core.protocol import Tracks
from trackproof.trackers.loading import TrackerSpec, make_tracker


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with imports_undone(tmp_path):
        yield


class Returns:
    def __init__(self, output=None, geometry="box"):
        self.output, self.geometry = output, geometry

    def update(self, detections):
        return self.output


@pytest.mark.parametrize("source", ["nearest.py:Nearest", "nearest:Nearest", "tuned.toml"])
def test_the_manuals_tracker_runs(source):
    write({"nearest.py": example("python"), "tuned.toml": example("toml")})
    assert_follows_walkers(make_tracker(source), "inferred", survives_gap=False)


def test_a_tracker_with_a_step_is_not_wrapped():
    class Own:
        def step(self, detections):
            return Tracks([], [])

    for factory in (Own, lambda: Own(), partial(Own)):
        assert type(make_tracker(factory)) is Own


@pytest.mark.parametrize(
    ("path", "files"),
    [
        ("src/t.py", {"src/t.py": tracker_file("from helper import ID"), "src/helper.py": "ID=7"}),
        (
            "p/t.py",
            {"p/t.py": tracker_file("from .h import ID"), "p/h.py": "ID=7", "p/__init__.py": ""},
        ),
        (
            "p/t.py",
            {"p/t.py": tracker_file("from h import ID"), "p/h.py": "ID=7", "p/__init__.py": ""},
        ),
        ("src/t.py", {"src/t.py": tracker_file("from lib.h import ID"), "lib/h.py": "ID=7"}),
        ("p/__init__.py", {"p/__init__.py": tracker_file("from .h import ID"), "p/h.py": "ID=7"}),
        ("my dir/v1.2-b.py", {"my dir/v1.2-b.py": tracker_file("ID = 7")}),
        ("json.py", {"json.py": tracker_file("import json; ID = json.loads('7')")}),
    ],
)
def test_files_import_their_neighbours(path, files):
    write(files)
    assert first_id(make_tracker(f"{path}:Tracker")) == 7


def test_two_copies_of_a_project_stay_apart():
    for number, folder in enumerate(["old", "new"]):
        write(
            {
                f"{folder}/t.py": tracker_file(
                    "import early", "import late; ID = early.N + late.N"
                ),
                f"{folder}/early.py": f"N = {number + 1}",
                f"{folder}/late.py": f"N = {10 * (number + 1)}",
            }
        )
    old, new = TrackerSpec("old/t.py:Tracker"), TrackerSpec("new/t.py:Tracker")
    assert [first_id(spec()) for spec in (old, new, old, new)] == [11, 22, 11, 22]


def test_instances_share_their_module():
    write({"t.py": tracker_file("import itertools; ids = itertools.count()", "ID = next(ids)")})
    assert [first_id(make_tracker("t.py:Tracker")) for _ in range(3)] == [0, 1, 2]


def test_a_new_spec_sees_an_edit():
    write({"t.py": tracker_file("from helper import ID"), "helper.py": "ID = 1"})
    assert first_id(make_tracker("t.py:Tracker")) == 1
    write({"helper.py": "ID = 2"})
    assert first_id(make_tracker("t.py:Tracker")) == 2


@pytest.mark.parametrize(
    ("source", "settings", "message"),
    [
        ("bytetrak", {}, "no tracker 'bytetrak'; did you mean bytetrack"),
        ("", {}, "no tracker ''"),
        ("gone.py:Tracker", {}, "there is no file gone.py"),
        ("gone.toml", {}, "there is no file gone.toml"),
        ("gone.deep:make", {}, "there is no module gone;"),
        ("t.py:Traker", {}, "t.py has no Traker; did you mean Tracker"),
        ("t.py", {}, "t.py needs :NAME after it; the choices are Tracker"),
        ("t.py:ID", {}, "is an instance of int"),
        ("t.py:Tracker", {"ofset": 1}, "no setting ofset; did you mean offset"),
        ("sort", {"age": 1}, "no setting age"),
        ("needs.py:T", {}, r"No module named 'absent'.*needs.py, line 2\); install it"),
        ("syntax.py:T", {}, r"SyntaxError.*syntax.py, line 1"),
        ("script.py:T", {}, r"SystemExit: 3 \(.*script.py, line 1"),
        ("norfair:tracker", {}, "run: pip install norfair"),
        (lambda size: None, {}, "add --set size=VALUE"),
        (lambda: None, {}, "made None, which has neither step"),
        (lambda: 1 / 0, {}, "building lambda raised ZeroDivisionError"),
        (Returns(), {}, "an instance of Returns; give a class"),
        (Returns, {"geometry": "3d"}, "not box, cuboid or point"),
        (type("Yolox", (), {"update": lambda s, a, info: a}), {}, r"has update\(a, info\)"),
    ],
)
def test_mistakes_are_named(source, settings, message):
    write(
        {
            "t.py": tracker_file(),
            "needs.py": "\nimport absent",
            "syntax.py": "def (",
            "script.py": "raise SystemExit(3)",
        }
    )
    with pytest.raises(InputError, match=message):
        make_tracker(source, **settings)


@pytest.mark.parametrize("nothing", [None, [], np.empty(0), np.empty((0, 5)), np.empty((0, 7))])
def test_an_empty_array_of_any_shape_is_no_tracks(nothing):
    assert make_tracker(Returns, output=nothing).step(frame(A)).boxes.shape == (0, 4)
    assert make_tracker(partial(Returns, nothing, "cuboid")).step(frame()).boxes.shape == (0, 7)


@pytest.mark.parametrize(
    ("output", "message"),
    [([A], "N x 5, not 1 x 4"), ([[*A, 0.9]], "ids"), ("no", "numbers")],
)
def test_malformed_arrays_are_the_trackers_fault(output, message):
    with pytest.raises(TrackerError, match=message):
        make_tracker(Returns, output=output).step(frame(A))


def test_faults_in_an_array_come_through():
    tracks = make_tracker(Returns, output=[[*A, 3], [np.nan, 0, 1, 1, 3]]).step(frame(A, B))
    assert tracks.ids.tolist() == [3, 3]
    assert np.isnan(tracks.boxes[1, 0])
    write({"t.py": tracker_file(inside="detections[:, 2:4] -= detections[:, :2]")})
    assert changed_inputs(make_tracker("t.py:Tracker"), [frame(A), frame()]) == [True, False]


def test_arguments_read_back_as_the_same_settings():
    settings = {
        "a": 1,
        "b": 1e-7,
        "c": True,
        "d": "greedy",
        "e": "true",
        "f": "1",
        "g": 'x "y"\n',
        "h": [1, "two"],
        "i": {"k": 0.5},
        "j": float("inf"),
        "k": None,
        "l": "None",
        "m": "",
    }
    source, *options = TrackerSpec("t.py:Tracker", settings).arguments()
    command = click.command()(set_option(lambda settings: settings))
    assert (source, command(options, standalone_mode=False)) == ("t.py:Tracker", settings)


def test_arguments_name_a_class_by_its_file():
    assert TrackerSpec(lambda: None).arguments() == ["TRACKER"]
    (source,) = TrackerSpec(Returns).arguments()
    assert Path(source.removesuffix(":Returns")).samefile(__file__)


def test_the_class_of_object_sets_defaults():
    spec = TrackerSpec("ab3dmot", {"max_age": 9}, "Pedestrian")
    assert spec.defaults().items() >= {("matcher", "greedy"), ("max_age", 9)}
    assert spec.arguments() == ["ab3dmot", "--set", "category=pedestrian", "--set", "max_age=9"]
    assert TrackerSpec("ab3dmot", class_name="tram").geometry == "cuboid"
    assert TrackerSpec("sort", class_name="car").arguments() == ["sort"]


def test_a_spec_of_a_spec_merges_settings():
    inner = TrackerSpec("sort", {"max_age": 5, "min_hits": 2})
    assert TrackerSpec(inner, {"max_age": 6}) == TrackerSpec("sort", {"max_age": 6, "min_hits": 2})
    assert dataclasses.replace(inner, source="ab3dmot").geometry == "cuboid"


def test_saved_settings_move_with_their_project(monkeypatch):
    write({"project/src/t.py": tracker_file()})
    TrackerSpec("project/src/t.py:Tracker", {"offset": np.int64(4)}).save("project/out/tuned.toml")
    Path("project").rename("moved")
    assert first_id(make_tracker(Path("moved/out/tuned.toml"))) == 5
    monkeypatch.chdir("moved/out")
    assert first_id(make_tracker("tuned.toml", offset=8)) == 9


def test_saved_settings_keep_none_and_ignore_notes():
    spec = TrackerSpec("sort", {"min_score": None, "max_age": 7})
    spec.save("a.toml", notes={"HOTA": 0.5})
    assert TrackerSpec("a.toml").fingerprint() == spec.fingerprint()
    assert 'format = "trackproof-tracker"\nversion = 1' in Path("a.toml").read_text()
    with pytest.raises(InputError, match="no name to import it by"):
        TrackerSpec(lambda: None).save("b.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_age = 3", "names no tracker"),
        ('tracker = "sort"\nmax_age = 3', r"put max_age under a line \[settings\]"),
        ('tracker = "sort"\nversion = 2', "upgrade trackproof"),
        ('format = "trackproof-scene"', "not a trackproof tracker file"),
        ('tracker = "a.toml"', "a.toml: there is no tracker"),
        ("tracker = sort", "not valid TOML"),
    ],
)
def test_mistakes_in_saved_settings_are_named(text, message):
    write({"a.toml": text})
    with pytest.raises(InputError, match=message):
        make_tracker("a.toml")


def test_prints_stay_out_of_json():
    noisy = tracker_file("import os; ID = 1; print('loading')", "print('py'); os.write(1, b'c')")
    write({"t.py": noisy, "gt.txt": "1,1,0,0,50,100,1,1,1\n2,1,1,0,50,100,1,1,1\n"})
    command = [sys.executable, "-m", "trackproof", "clavia", "t.py:Tracker", "gt.txt", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["combined"]["TP"] == 2
    assert "loading" in done.stderr
