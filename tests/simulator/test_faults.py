import json

import numpy as np
import pytest
from scipy import stats

from trackproof.core.errors import InputError
from trackproof.core.geometry import YAW, Geometry, boxes_around, positions, sizes
from trackproof.core.sequence import CLUTTER, Sequence
from trackproof.simulator.clutter import scores_at
from trackproof.simulator.detections import add_faults, apply_faults
from trackproof.simulator.faults import CustomFault, Faults
from trackproof.simulator.scene import load_scene
from trackproof.simulator.truth import simulate

FRAMES, OBJECTS = 4000, 10
EVERYTHING = Faults.parse(
    {
        "position": {"std": 0.03, "correlated": 0.5, "tails": 0.3, "by_occlusion": 1},
        "size": {"std": 0.03, "by_score": 0.2},
        "heading": {"std": 0.1},
        "scores": {"levels": [0.1, 0.9, 1], "by_remoteness": 1},
        "appearance": {"std": 0.2},
        "ghosts": {"rate": 1, "near": 0.5},
        **{
            name: {"rate": 0.1}
            for name in (
                *("flips", "misses", "bursts", "occlusion", "distance", "dips", "duplicates"),
                *("clutter", "dropped_frames"),
            )
        },
    },
    "test",
)


def standing(geometry="box", **columns):
    """Objects far apart, the later ones larger or farther, that stay for every frame."""
    place = np.arange(OBJECTS, dtype=float)[:, None]
    shapes = {
        "box": boxes_around(place * [190, 0] + [100, 500], (1 + place / 3) * [16, 40]),
        "cuboid": place * [0, 0, 8, 0, 0, 0, 0] + [0, 1.6, 5, 3, 4, 2, 1.5],
        "point": place * [0, 8] + [0, 5],
    }[geometry]
    return Sequence(
        frames=np.repeat(np.arange(FRAMES) + 1, OBJECTS),
        ids=np.tile(np.arange(OBJECTS), FRAMES),
        boxes=np.tile(shapes, (FRAMES, 1)),
        **columns,
    )


def detect(truth, seed=0, **faults):
    return apply_faults(truth, Faults.parse(faults, "test"), seed)


def table(detections, values):
    """``values`` by frame and object; NaN where it was missed."""
    real = detections.ids != CLUTTER
    grid = np.full((FRAMES, OBJECTS, *values.shape[1:]), np.nan)
    grid[detections.frames[real] - 1, detections.ids[real]] = values[real]
    return grid


def missed(detections):
    return np.isnan(table(detections, detections.scores))


def errors(truth, detections, measure):
    return table(detections, measure(detections.boxes)) - table(truth, measure(truth.boxes))


def mean_run(flags):
    return flags.sum() / (np.diff(flags.astype(int), axis=0, prepend=0) == 1).sum()


def correlation(values, lag):
    return np.corrcoef(values[lag:].ravel(), values[:-lag].ravel())[0, 1]


def test_no_faults_change_nothing_but_the_order():
    truth = standing()
    detections = detect(truth)
    assert (errors(truth, detections, np.array) == 0).all()
    assert (detections.scores == 1).all()
    counts = np.bincount(detections.ids * OBJECTS + np.arange(len(truth)) % OBJECTS)
    assert stats.chisquare(counts).pvalue > 0.001


def test_clutter_and_duplicates_may_come_anywhere_in_a_frame():
    detections = detect(standing(), clutter={"rate": 2}, duplicates={"rate": 0.2})
    false = detections.ids == CLUTTER
    for ends in (detections.offsets[:-1], detections.offsets[1:] - 1):
        assert false[ends].mean() == pytest.approx(false.mean(), abs=0.035)


@pytest.mark.parametrize("geometry", list(Geometry))
def test_position_noise_has_its_deviation_and_bias(geometry):
    truth = standing(geometry)
    detections = detect(truth, position={"std": 0.05, "axes": [2], "bias": [0, 0.3]})
    found = errors(truth, detections, positions)
    if geometry is Geometry.BOX:
        found /= table(truth, sizes(truth.boxes))
    assert found.std(axis=(0, 1))[:2] == pytest.approx([0.1, 0.05], rel=0.02)
    assert found.mean(axis=(0, 1))[:2] == pytest.approx([0, 0.3], abs=0.002)
    assert abs(correlation(found[..., 0], 1)) < 0.02
    assert errors(truth, detections, sizes) == pytest.approx(0)


def test_correlated_noise_fades_at_its_memory():
    truth = standing("cuboid")
    detections = detect(truth, size={"std": 0.1, "correlated": 0.6, "memory": 5})
    found = errors(truth, detections, lambda boxes: np.log(sizes(boxes)))
    assert found.std() == pytest.approx(0.1, rel=0.02)
    for lag in (1, 5, 20):
        assert correlation(found, lag) == pytest.approx(0.6 * np.exp(-lag / 5), abs=0.02)
    assert abs(correlation(found.transpose(1, 0, 2), 1)) < 0.02


def test_tails_keep_the_variance_and_raise_the_kurtosis():
    truth = standing("point")
    found = errors(truth, detect(truth, position={"std": 1, "tails": 0.4}), positions)
    assert found.std() == pytest.approx(1, rel=0.02)
    assert stats.kurtosis(found, None, fisher=False) == pytest.approx(3 * np.exp(0.64), rel=0.1)


def test_noise_grows_with_range_and_occlusion():
    visibility = np.repeat([1, 0.5], FRAMES * OBJECTS // 2)
    truth = standing("point", visibility=visibility)
    noise = {"std": 0.1, "by_remoteness": 1, "by_occlusion": 2}
    found = errors(truth, detect(truth, position=noise), positions).reshape(2, -1, OBJECTS, 2)
    expected = 0.1 * np.outer([1, np.e], np.exp(truth.boxes[:OBJECTS, 1] / 20 - 1))
    assert found.std(axis=(1, 3)) == pytest.approx(expected, rel=0.05)


def test_headings_waver_flip_and_stay_within_a_turn():
    truth = standing("cuboid")
    detections = detect(truth, heading={"std": 0.2}, flips={"rate": 0.1})
    turns = np.exp(1j * errors(truth, detections, lambda boxes: boxes[:, YAW]))
    assert (turns.real < 0).mean() == pytest.approx(0.1, abs=0.005)
    assert np.angle(turns**2).std() / 2 == pytest.approx(0.2, rel=0.02)
    assert np.abs(detections.boxes[:, YAW]).max() <= np.pi


@pytest.mark.parametrize(("name", "length"), [("misses", 1), ("bursts", 8), ("dropped_frames", 2)])
def test_misses_have_their_rate_and_length(name, length):
    flags = missed(detect(standing(), **{name: {"rate": 0.2, "length": length}}))
    assert flags.mean() == pytest.approx(0.2, abs=0.025)
    assert mean_run(flags) == pytest.approx(length / 0.8, rel=0.1)
    assert (flags.all(axis=1) == flags.any(axis=1)).all() == (name == "dropped_frames")


def test_misses_follow_visibility_and_size():
    visibility = np.linspace(0, 1, OBJECTS)
    truth = standing(visibility=np.tile(visibility, FRAMES))
    curve = {"rate": 0.9, "midpoint": 0.3, "softness": 0.1, "memory": 2}
    hidden, small = missed(detect(truth, occlusion=curve)), missed(detect(truth, distance=curve))
    remoteness = 100 / sizes(truth.boxes)[:OBJECTS, 1] - 1
    for flags, excess in [(hidden, 0.3 - visibility), (small, remoteness - 0.3)]:
        assert flags.mean(axis=0) == pytest.approx(0.9 / (1 + np.exp(-excess / 0.1)), abs=0.04)
    assert mean_run(missed(detect(truth, occlusion=curve | {"memory": 20}))) > 2 * mean_run(hidden)


@pytest.mark.parametrize("geometry", ["box", "cuboid"])
def test_occlusion_is_worked_out_where_the_truth_has_no_visibility(geometry):
    truth = simulate(load_scene("crowd", geometry=geometry))
    told, untold = (
        set(zip(found.frames, found.ids, strict=True))
        for each in (truth, truth.replace(visibility=None))
        for found in [detect(each, occlusion={"rate": 1})]
    )
    assert len(told) < 0.9 * len(truth)
    assert len(told ^ untold) < 0.08 * len(truth)


def test_scores_have_their_levels_and_dip():
    scores = detect(standing(), scores={"levels": [0, 0.1, 0.2, 0.7, 0.8, 0.9, 1]}).scores
    assert np.quantile(scores, stats.norm.cdf([-1, 0, 1])) == pytest.approx(
        [0.2, 0.7, 0.8], abs=0.01
    )
    detections = detect(standing(), dips={"rate": 0.1, "length": 4, "depth": 0.75})
    dipped = table(detections, detections.scores) < 1
    assert set(detections.scores) == {0.25, 1}
    assert (dipped.mean(), mean_run(dipped)) == pytest.approx((0.1, 4 / 0.9), rel=0.1)


def test_duplicates_name_a_detected_object_and_lie_beside_it():
    truth = standing()
    detections = detect(truth, duplicates={"rate": 0.3, "offset": 0.1}, misses={"rate": 0.5})
    copies = detections.select(detections.duplicate_of != CLUTTER)
    assert (copies.ids == CLUTTER).all()
    assert len(copies) / len(truth) == pytest.approx(0.15, rel=0.05)
    assert not missed(detections)[copies.frames - 1, copies.duplicate_of].any()
    originals = truth.boxes[copies.duplicate_of]
    offsets = (positions(copies.boxes) - positions(originals)) / sizes(originals)
    assert offsets.std() == pytest.approx(0.1, rel=0.05)


def test_transient_clutter_is_poisson_and_uniform():
    detections = detect(standing(image_size=(2000, 1000)), clutter={"rate": 3}, misses={"rate": 1})
    counts = np.diff(detections.offsets)
    assert (counts.mean(), counts.var()) == pytest.approx((3, 3), rel=0.06)
    assert (detections.ids == CLUTTER).all()
    assert (detections.duplicate_of == CLUTTER).all()
    for places in (positions(detections.boxes) / [2000, 1000]).T:
        assert stats.kstest(places, "uniform").pvalue > 0.001


def test_persistent_clutter_has_its_rate_and_lifetime():
    ghosts = {"rate": 0.5, "per_object": True, "lifetime": 12, "jitter": 0}
    detections = detect(standing(), ghosts=ghosts, misses={"rate": 1})
    lifetimes = np.unique(detections.boxes, axis=0, return_counts=True)[1]
    assert len(detections) / FRAMES == pytest.approx(5, rel=0.1)
    assert (lifetimes.mean(), lifetimes.std()) == pytest.approx((12, 11.5), rel=0.1)


def test_clutter_near_objects_follows_them():
    truth = standing("point")
    truth = truth.replace(boxes=truth.boxes + truth.frames[:, None] * [1, 0])
    ghosts = {"rate": 3, "near": 1, "offset": 0.5, "lifetime": 5}
    detections = detect(truth, ghosts=ghosts, misses={"rate": 1}).clip(50, FRAMES)
    assert (detections.boxes[:, 0] - detections.frames).std() == pytest.approx(0.5, rel=0.06)


def test_embeddings_are_blurred_and_clutter_looks_like_nothing():
    looks = np.eye(OBJECTS, 64)
    truth = standing(embeddings=np.tile(looks, (FRAMES, 1)))
    detections = detect(truth, appearance={"std": 0.5}, clutter={"rate": 1})
    likeness, real = (detections.embeddings @ looks.T).max(axis=1), detections.ids != CLUTTER
    assert likeness[real].mean() == pytest.approx(1 / np.hypot(1, 0.5), abs=0.01)
    assert likeness[~real].mean() < 0.55


def rows_of(detections):
    return {tuple(row) for row in np.column_stack([detections.frames, detections.boxes]).tolist()}


@pytest.mark.parametrize(
    "name",
    [
        *("misses", "bursts", "occlusion", "distance", "dropped_frames"),
        *("clutter", "ghosts", "duplicates"),
    ],
)
def test_turning_one_fault_up_leaves_every_other_row_as_it_was(name):
    truth = simulate(load_scene("highway", camera_motion=1))
    more = EVERYTHING.changed({f"{name}.rate": 3 * EVERYTHING.value(f"{name}.rate")})
    before, after = (rows_of(apply_faults(truth, faults)) for faults in (EVERYTHING, more))
    assert before < after if name in ("clutter", "ghosts", "duplicates") else after < before


@pytest.mark.parametrize("geometry", list(Geometry))
def test_stored_faults_and_their_seed_give_the_same_bytes(geometry):
    truth = simulate(load_scene("highway", geometry=geometry, distinctness=0.5))
    stored = Faults.parse(json.loads(EVERYTHING.model_dump_json()), "stored")
    first, again, other = (
        apply_faults(truth, faults, seed)
        for faults, seed in [(EVERYTHING, 1), (stored, 1), (stored, 2)]
    )
    for column in ("boxes", "scores", "ids", "embeddings"):
        assert getattr(first, column).tobytes() == getattr(again, column).tobytes()
        assert getattr(first, column).tobytes() != getattr(other, column).tobytes()


def test_annotations_keep_their_columns_and_ignored_ones_are_not_detected():
    ids = standing().ids
    truth = standing("cuboid", classes=ids + 100, ignored=ids == 3, extras={"alpha": ids * 0.5})
    detections = apply_faults(truth.clip(100, 200), EVERYTHING)
    real = detections.select(detections.ids != CLUTTER)
    assert set(real.ids) == set(range(OBJECTS)) - {3}
    assert np.array_equal(real.classes, real.ids + 100)
    assert np.array_equal(real.extras["alpha"], real.ids * 0.5)
    assert (detections.first_frame, detections.length) == (100, 100)


@pytest.mark.parametrize("columns", [2, 3, 4, 7])
@pytest.mark.parametrize("length", [0, 200])
def test_empty_truth_gives_clutter_alone(columns, length):
    truth = Sequence(frames=[], ids=[], boxes=np.empty((0, columns)), classes=[], length=length)
    detections = apply_faults(truth, EVERYTHING)
    assert set(detections.ids) == ({CLUTTER} if length else set())


def shift(detections, rng, *, by):
    return detections.replace(boxes=detections.boxes + by)


def test_users_faults_run_as_functions_and_by_reference():
    truth, faults = standing(), Faults(custom=[CustomFault(function=shift, settings={"by": 2})])
    for each in (faults, Faults.parse(json.loads(faults.model_dump_json()), "stored")):
        assert errors(truth, apply_faults(truth, each), positions) == pytest.approx(2)


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ({"misses": {"rate": 1.5}}, "misses.rate"),
        ({"clutter": {"rate": 1e9}}, "lower it"),
        ({"custom": [{"function": shift}]}, "shift raised TypeError"),
        ({"custom": [{"function": "nowhere.py:fault"}]}, "no file nowhere.py"),
        ({"custom": [{"function": lambda detections, rng: None}]}, "must return a Sequence"),
    ],
)
def test_bad_faults_are_refused(faults, message):
    with pytest.raises(InputError, match=message):
        detect(standing(), **faults)


def test_added_faults_leave_a_detectors_own_scores_and_clutter():
    def contents(found):
        columns = [found.frames, found.ids, found.duplicate_of, found.scores, found.boxes]
        return {tuple(row) for row in np.column_stack(columns).tolist()}

    real = apply_faults(standing().clip(1, 300), EVERYTHING)
    clutter = real.select(real.ids == CLUTTER)
    assert contents(add_faults(real, Faults())) == contents(real)
    assert contents(add_faults(real, Faults(misses={"rate": 1}))) == contents(clutter)
    assert contents(add_faults(real, Faults(clutter={"rate": 1}))) > contents(real)
    assert len(add_faults(clutter, Faults(clutter={"rate": 1}))) > len(clutter)
    assert len(add_faults(real, Faults(dropped_frames={"rate": 1}))) == 0


def test_clutter_that_outlives_the_sequence_keeps_its_rate():
    detections = detect(standing().clip(1, 11), ghosts={"rate": 400, "lifetime": 1000})
    assert np.sum(detections.ids == CLUTTER) / 10 == pytest.approx(400, rel=0.15)


def test_noise_grows_no_further_than_its_limit():
    truth = standing("point", visibility=np.zeros(FRAMES * OBJECTS))
    detections = detect(truth, position={"std": 0.1, "by_occlusion": 5, "most_growth": 3})
    assert errors(truth, detections, positions).std() == pytest.approx(0.3, rel=0.02)


def test_lifelong_noise_stays_with_its_object():
    truth = standing("point")
    found = errors(
        truth, detect(truth, position={"std": 1, "correlated": 1, "lifelong": 1}), positions
    )
    assert found.std(axis=0) == pytest.approx(0, abs=1e-9)
    assert found[0].std() == pytest.approx(1, abs=0.5)


def test_scores_follow_the_levels_and_stay_level_beyond_them():
    standings, levels = np.array([-np.inf, -4, -3, -0.2, 0, 2.9, 3, 4, np.inf, np.nan]), (0, 0.7, 1)
    expected = np.interp(standings, [-3, 0, 3], levels)
    assert scores_at(standings, levels) == pytest.approx(expected, nan_ok=True)
