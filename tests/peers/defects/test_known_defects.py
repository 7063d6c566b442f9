"""Real defects of released trackers: ``check`` finds each, and not in the release that fixed it.

Each check has the default effort and seed. It is limited to the invariants in question, which
then see the same scenes as they do among all the others.
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pytest

# What a release needs beside it, where that differs from requirements.txt.
COMPANIONS = {
    "norfair": ["numpy==1.26.4"],
    "pure-ab-3d-mot": ["numpy==2.3.4", "filterpy==2.0.0", "association-quality-clavia==0.3.2"],
    "ultralytics": ["torchvision==0.28.0"],
}


class Defect(NamedTuple):
    tracker: str
    release: str
    fixed_in: str | None
    invariant: str
    words: str

    def job(self, version):
        library = self.tracker.partition(":")[0].replace("roboflow", "trackers")
        return f"{library}=={version}", self.tracker


SUPERVISION = "supervision:bytetrack"
STRICT = f"{SUPERVISION} --set track_activation_threshold=0.95"
ULTRALYTICS, BOXMOT, AB3DMOT = "ultralytics:bytetrack", "boxmot:bytetrack", "pure-ab-3d-mot:tracker"
NORFAIR = "norfair:tracker --set reid_hit_counter_max=10 --set reid_distance_function=never"

DEFECTS = {
    1: Defect(SUPERVISION, "0.20.0", "0.21.0", "no_crash_on_degenerate_input", "invalid numeric"),
    2: Defect(SUPERVISION, "0.20.0", "0.21.0", "state_stays_bounded", "kB"),
    3: Defect(SUPERVISION, "0.20.0", "0.21.0", "survives_later_miss", "gap of 31 frames"),
    4: Defect(SUPERVISION, "0.20.0", "0.21.0", "output_is_well_formed", "0 IDs"),
    5: Defect(SUPERVISION, "0.24.0", "0.25.0", "instances_are_isolated", "is reset"),
    6: Defect(SUPERVISION, "0.24.0", "0.30.0", "inputs_stay_untouched", "tracker_id"),
    7: Defect(SUPERVISION, "0.24.0", "0.30.0", "threshold_has_no_hole", "exactly 0.25"),
    8: Defect(STRICT, "0.24.0", "0.30.0", "clean_object_is_reported", "no reported track"),
    9: Defect("roboflow:bytetrack", "2.1.0", "2.2.0", "inputs_stay_untouched", "its input"),
    10: Defect("roboflow:sort", "2.4.0", "2.5.0.post0", "instances_are_isolated", "is reset"),
    11: Defect("roboflow:botsort", "2.4.0", "2.6.0", "first_frame_track_survives_miss", "frame 1"),
    12: Defect(ULTRALYTICS, "8.3.253", "8.4.190", "instances_are_isolated", "is built"),
    13: Defect(ULTRALYTICS, "8.3.253", "8.4.130", "row_is_near_its_track", "names row 0"),
    14: Defect(ULTRALYTICS, "8.3.253", "8.4.130", "output_is_finite", "nan"),
    15: Defect(ULTRALYTICS, "8.4.190", None, "survives_later_miss", "gap of 31 frames"),
    16: Defect(BOXMOT, "25.0.0", None, "survives_later_miss", "gap of 26 frames"),
    17: Defect(BOXMOT, "25.0.0", None, "threshold_has_no_hole", "exactly 0.45"),
    18: Defect(BOXMOT, "25.0.0", None, "state_stays_bounded", "kB"),
    19: Defect(NORFAIR, "2.3.0", None, "clean_object_keeps_its_id", "was not missed"),
    20: Defect(AB3DMOT, "2.2.0", None, "no_crash", "QhullError"),
    21: Defect(AB3DMOT, "2.2.0", None, "no_crash", "Points cannot contain NaN"),
    22: Defect(AB3DMOT, "2.2.0", None, "inputs_stay_untouched", "['info']"),
}

# What these releases do by design, and the outcome that is fair to it.
BY_DESIGN = {
    "a capped archive": (("ultralytics==8.4.190", ULTRALYTICS), "state_stays_bounded", "passed"),
    "a refusal is no crash": (("boxmot==25.0.0", BOXMOT), "no_crash_on_degenerate_input", "passed"),
    "a refusal is a warning": (("boxmot==25.0.0", BOXMOT), "accepts_degenerate_input", "failed"),
}


def install(release, folder):
    companions = COMPANIONS.get(release.partition("==")[0], [])
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    subprocess.run([*pip, "--target", folder, release, *companions], check=True)


def check(tracker, invariants, library, folder):
    only = [word for name in sorted(invariants) for word in ("--only", name)]
    done = subprocess.run(
        [sys.executable, "-m", "trackproof", "check", *tracker.split(), *only, "--json"],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(library), "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert done.stdout, done.stderr
    return {each["name"]: each for each in json.loads(done.stdout)["invariants"]}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    """For each release and tracker, a future with the outcomes of its invariants."""
    jobs = {}
    for defect in DEFECTS.values():
        for version in filter(None, (defect.release, defect.fixed_in)):
            jobs.setdefault(defect.job(version), set()).add(defect.invariant)
    for job, invariant, _ in BY_DESIGN.values():
        jobs[job].add(invariant)
    folders = {release: tmp_path_factory.mktemp("release") for release, _ in jobs}
    with ThreadPoolExecutor(min(os.cpu_count(), 8)) as pool:
        list(pool.map(install, folders, folders.values()))
        yield {
            (release, tracker): pool.submit(
                check, tracker, invariants, folders[release], tmp_path_factory.mktemp("check")
            )
            for (release, tracker), invariants in jobs.items()
        }


@pytest.mark.parametrize("number", DEFECTS)
def test_defect_is_found(outcomes, number):
    defect = DEFECTS[number]
    outcome = outcomes[defect.job(defect.release)].result()[defect.invariant]
    assert (outcome["status"], outcome["severity"]) == ("failed", "error")
    (case,) = (each for each in (outcome, *outcome["others"]) if defect.words in each["message"])
    assert case["objects"] <= 2


@pytest.mark.parametrize("number", [number for number, each in DEFECTS.items() if each.fixed_in])
def test_defect_is_gone_from_the_release_that_fixed_it(outcomes, number):
    defect = DEFECTS[number]
    outcome = outcomes[defect.job(defect.fixed_in)].result()[defect.invariant]
    assert outcome["status"] == "passed", outcome["message"] or outcome["reason"]


@pytest.mark.parametrize("design", BY_DESIGN)
def test_design_is_no_error(outcomes, design):
    job, invariant, status = BY_DESIGN[design]
    outcome = outcomes[job].result()[invariant]
    assert outcome["status"] == status, outcome["message"]
    assert status == "passed" or outcome["severity"] == "warning"
