import csv
import json
import shutil
from pathlib import Path

import pytest

from trackproof.benchmarks.kitti.api import (
    as_written,
    bench_kitti,
    published_clear,
    with_phantom_frame,
)
from trackproof.benchmarks.kitti.results import (
    CATEGORIES,
    CLAVIA,
    CLEAR_DETECTIONS,
    HOTA_ANNOTATIONS,
    KittiStudy,
    Variant,
)
from trackproof.execution.running import track
from trackproof.formats.pairing import read_detection_pairs
from trackproof.trackers.ab3dmot import AB3DMOT

REFERENCE_NAMES = {
    "CLR_TP": "tp",
    "CLR_FP": "fp",
    "CLR_FN": "fn",
    "ignored_TP": "itp",
    "ignored_FN": "ifn",
    "ignored_FP": "n_itr",
    "GT_Dets": "n_gt",
    "IDSW": "id_switches",
    "Frag": "fragments",
    "MTR": "MT",
    "MLR": "ML",
    "CLR_Pr": "precision",
    "CLR_Re": "recall",
} | {name: name for name in ("MOTA", "MOTP", "F1")}
COUNTS = ("tp", "tn", "fp", "fn")


@pytest.fixture(scope="module")
def study(fixtures):
    return bench_kitti(fixtures / "data/kitti", faults=False, workers=0)


@pytest.fixture(scope="module")
def clear_runs(fixtures):
    return json.loads((fixtures / "expected/kitti-clear.json").read_text())["runs"]


def assert_same_pass(figures, reference, prefix=""):
    ours = {theirs: figures[prefix + name] for name, theirs in REFERENCE_NAMES.items()}
    assert ours == pytest.approx({name: reference[name] for name in ours}, abs=1e-9, rel=0)


def test_clavia_counts(study, fixtures):
    expected = json.loads((fixtures / "expected/kitti-clavia.json").read_text())
    for run in (*expected["defaults"].values(), *expected["pedestrian_sweep"]):
        settings = run["params"]
        trial = Variant(
            category=run["category"],
            threshold=settings["threshold"],
            matcher=settings["algorithm"],
            measurement_std=settings["measurement_std_dev"],
        )
        assert {n: study.figures[trial][f"clavia_{n.upper()}"] for n in COUNTS} == run["total"]


def test_clear_counts(study, clear_runs):
    for name, run in clear_runs.items():
        trial = Variant.default(run["category"])
        if name.startswith("ann"):
            assert_same_pass(study.figures[trial], run["unfiltered"], "clear_")
            continue
        if name.startswith("det_ped_"):
            matcher = {"h": "hungarian", "g": "greedy"}[name[-4]]
            trial = trial.but(threshold=-float(name[-3:]), matcher=matcher)
        figures = study.figures[trial.but(input="detections")]
        assert_same_pass(figures, run["final"], "published_")
        for mean in ("sAMOTA", "AMOTA", "AMOTP"):
            assert figures[f"published_{mean}"] == pytest.approx(run[mean], abs=1e-9)


@pytest.mark.parametrize("category", CATEGORIES)
def test_every_pass_of_the_recall_sweep(fixtures, clear_runs, category):
    data, expected = fixtures / "data/kitti", clear_runs[f"det_{category}"]
    pairs = [
        (truth, as_written(track(AB3DMOT(category=category), with_phantom_frame(detections))))
        for truth, detections in read_detection_pairs(data, data, category)
    ]
    found = published_clear(pairs, category)
    assert_same_pass(found.uncut.as_dict(), expected["unfiltered"])
    for point, reference in zip(found.points, expected["sweep"], strict=True):
        assert_same_pass(point.counts.as_dict(), reference)
        assert (point.cut, point.recall, point.counts.scaled_mota(point.recall)) == pytest.approx(
            [reference[name] for name in ("score_threshold", "recall_point", "sMOTA")]
        )


def test_pedestrian_sweep(study, fixtures):
    rows = (fixtures / "expected/kitti-pedestrian-sweep.csv").read_text().splitlines()
    keys = {"f1": "F1", "ids": "IDSW", "mota": "MOTA", "sAMOTA": "sAMOTA"}
    keys |= {name: f"CLR_{name.upper()}" for name in COUNTS}
    for row in csv.DictReader(rows):
        settings = {"threshold": row.pop("threshold"), "matcher": row.pop("algorithm")}
        trial = Variant(category="pedestrian", **settings)
        for column, expected in row.items():
            group, name = column.rsplit("_", 1)
            source, key = {
                "clavia": ("annotations", f"clavia_{name.upper()}"),
                "clear_ann": ("annotations", f"clear_{keys[name]}"),
                "clear_det": ("detections", f"published_{keys[name]}"),
            }[group]
            found = study.figures[trial.but(input=source)][key]
            assert found == pytest.approx(float(expected), abs=1e-6, rel=0), (trial, column)
    best = study.best(CLAVIA, Variant.sweep())
    assert (best.threshold, best.matcher) == (-0.5, "hungarian")


def test_the_corrected_figures_have_neither_quirk(study):
    trial = Variant.default("cyclist").but(input="detections")
    figures = study.figures[trial]
    assert (figures["clear_CLR_Frames"], figures["published_CLR_Frames"]) == (8008, 8029)
    assert figures["clear_sAMOTA"] > figures["published_sAMOTA"] + 0.1


@pytest.fixture
def data(tmp_path):
    """One short sequence with an object of each class, in KITTI's layout."""
    root = tmp_path / "data"
    labels = []
    for number, kind in enumerate(("Pedestrian", "Car", "Cyclist"), start=1):
        shapes = [f"10 10 60 90 1.7 1 2 {5 * number} 1.5 {20 + k / 10} 0" for k in range(20)]
        labels += [f"{k} {number} {kind} 0 0 0 {shape}\n" for k, shape in enumerate(shapes)]
        cells = [shape.split() for shape in shapes]
        rows = [[str(k), str(number), *c[:4], "3", *c[4:], "0"] for k, c in enumerate(cells)]
        path = root / "detections/pointrcnn" / kind.lower() / "0000.txt"
        path.parent.mkdir(parents=True)
        path.write_text("".join(",".join(row) + "\n" for row in rows))
    (root / "training/label_02").mkdir(parents=True)
    (root / "training/label_02/0000.txt").write_text("".join(labels))
    return root


QUICK = ("--no-faults", "--workers", 0)


def test_the_command_writes_a_study_that_loads(cli, data):
    printed = json.loads(cli("bench", "kitti", data, "--workers", 0, "--json").stdout)
    folder = Path("trackproof-kitti")
    study = KittiStudy.load(folder / "results.json")
    assert json.loads(json.dumps(study.as_dict())) == printed
    assert study.value(CLEAR_DETECTIONS, Variant.default("car")) == 1
    clean = Variant.default("pedestrian")
    assert study.value(HOTA_ANNOTATIONS, clean.but(fault="noise", level=0.2)) < 0.9
    assert study.figures[clean.but(fault="misses", level=0.4)]["clavia_TP"] < 20
    assert study.figures[clean.but(fault="clutter", level=2)]["clear_CLR_FP"] > 20
    assert (study.value(HOTA_ANNOTATIONS, clean), study.figures[clean]["clavia_TP"]) == (1, 20)
    assert "leave out 20 of the study's 21" in (folder / "tables.md").read_text()
    assert "picks under faults" in (folder / "report.html").read_text()
    assert len(list((folder / "figures").iterdir())) == 10
    assert len((folder / "rows.csv").read_text().splitlines()) == 1 + len(study.figures)
    cli("report", folder, "-o", "again")
    for name in ("results.json", "report.html", "tables.md", "rows.csv"):
        assert Path("again", name).read_bytes() == (folder / name).read_bytes()


@pytest.mark.parametrize("given", ["downloads", "downloads/data_tracking_label_2.zip"])
def test_the_official_zip_and_the_detections_as_published(data, tmp_path, given):
    expected = bench_kitti(data, faults=False, workers=0)
    shutil.make_archive(tmp_path / "downloads/data_tracking_label_2", "zip", data, "training")
    for name in CATEGORIES:
        for split in ("val", "test"):
            copy = tmp_path / f"downloads/detections/pointrcnn/pointrcnn_{name.title()}_{split}"
            shutil.copytree(data / "detections/pointrcnn" / name, copy)
    assert bench_kitti(tmp_path / given, faults=False, workers=0) == expected


def test_without_detections_the_rest_runs_and_says_where_they_are(cli, data):
    shutil.rmtree(data / "detections")
    output = cli("bench", "kitti", data, *QUICK).stdout
    assert "ClavIA F1 on annotations" in output
    assert "on detections" not in output
    assert "github.com/xinshuoweng/AB3DMOT" in output


def test_a_missing_part_names_its_source(cli, data):
    assert "cvlibs.net" in cli("bench", "kitti", "absent", status=2).stderr
    assert "AB3DMOT" in cli("bench", "kitti", data, "--detections", "absent", status=2).stderr
    shutil.rmtree(data / "detections/pointrcnn/cyclist")
    assert "AB3DMOT" in cli("bench", "kitti", data, status=2).stderr


@pytest.mark.parametrize("name", ["results.json", "tables.md"])
def test_the_files_of_others_are_kept(cli, data, name):
    Path(name).write_text("{}")
    assert "write elsewhere" in cli("bench", "kitti", data, "-o", ".", status=2).stderr
    assert Path(name).read_text() == "{}"
