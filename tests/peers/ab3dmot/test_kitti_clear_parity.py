"""KITTI 3D CLEAR beside eval-ab-3d-mot, on generated files."""

import numpy as np
import pytest
from eval_ab_3d_mot.core.tracking_evaluation import TrackingEvaluation

from trackproof.formats.pairing import read_pairs
from trackproof.metrics.kitti_clear import KittiComparison

FRAMES = 25
THEIR_NAMES = {
    "CLR_TP": "tp",
    "CLR_FP": "fp",
    "CLR_FN": "fn",
    "IDSW": "id_switches",
    "Frag": "fragments",
    "GT_Dets": "n_gt",
    "ignored_TP": "itp",
    "ignored_FN": "ifn",
    "ignored_FP": "n_itr",
    "MTR": "MT",
    "PTR": "PT",
    "MLR": "ML",
    "FP_per_frame": "FAR",
    "CLR_Pr": "precision",
    "CLR_Re": "recall",
} | {name: name for name in ("MOTA", "MOTP", "MODA", "MODP", "MOTAL", "F1")}


def line(rng, frame, number, kind, place, *score):
    truncation, occlusion = rng.choice(3, p=[0.9, 0.05, 0.05]), rng.choice([0, 2, 2, 1, 0, 3])
    corner = rng.integers(0, 60, 2)
    image = [*corner, *corner + rng.integers(20, 40 + 60 * (kind == "DontCare"), 2)]
    cells = [frame, number, kind, truncation, occlusion, 0, *image, 1.5, 2, 4, *place, *score]
    return " ".join(map(str, cells)) + "\n"


def generate(rng):
    places = rng.uniform([0, 1, 10, -3], [8, 1.3, 18, 3], (9, 4))
    kinds = ["Car"] * 5 + ["Van", "Pedestrian", "Pedestrian", "Person_sitting"]
    ids, truth, results = np.arange(9), [], []
    for frame in range(FRAMES):
        ids += 9 * (rng.random(9) < 0.1)
        truth += [line(rng, frame, -1, "DontCare", [-10, -1, -1, -1]) for _ in range(frame % 3)]
        for number, (kind, place) in enumerate(zip(kinds, places, strict=True)):
            if rng.random() < 0.9:
                truth.append(line(rng, frame, number, kind, place))
            if rng.random() < 0.9:
                noisy = place + rng.normal(0, 0.1 + 0.1 * (number % 5), 4)
                results.append(line(rng, frame, ids[number], kind, noisy, rng.normal()))
    return truth, results


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("class_name", ["car", "pedestrian"])
@pytest.mark.parametrize(("cut", "threshold"), [(-10000, 0.25), (-0.1, 0.25), (-0.5, 0.5)])
def test_one_pass(tmp_path, seed, class_name, cut, threshold):
    paths = tmp_path / "label/0000.txt", tmp_path / "run/data_0/0000.txt"
    for path, lines in zip(paths, generate(np.random.default_rng(seed)), strict=True):
        path.parent.mkdir(parents=True)
        path.write_text("".join(lines))
    theirs = TrackingEvaluation(
        "run", {"0000": FRAMES}, str(tmp_path), str(tmp_path), cls=class_name, thres=threshold
    )
    theirs.load_data(is_ground_truth=False)
    theirs.load_data(is_ground_truth=True)
    theirs.compute_3rd_party_metrics(cut)

    [pair] = read_pairs(*paths)
    ours = KittiComparison(*pair, class_name, threshold).counts(cut).as_dict()
    expected = {name: getattr(theirs, their_name) for name, their_name in THEIR_NAMES.items()}
    assert {name: ours[name] for name in expected} == pytest.approx(expected, abs=1e-9)
