import numpy as np
import pytest

import trackproof
from tests.trackers.walkers import dancing, detections_of, straight, written
from trackproof.core.errors import InputError
from trackproof.core.run import Run, View
from trackproof.execution.examples import Origin, inferred_examples, read_examples
from trackproof.execution.running import track
from trackproof.execution.scoring import score_run
from trackproof.harness.stress.laps import SequenceCounts, lap_of
from trackproof.metrics.table import Measures


def test_detections_alone_make_examples_that_say_so(tmp_path):
    (example,) = read_examples(None, written(tmp_path / "det.txt", detections_of(straight())))
    assert (example.origin, example.doubt) == (Origin.INFERRED, "")
    assert len(set(example.truth.ids.tolist())) == 6
    assert set(example.identified.detections.ids.tolist()) == set(example.truth.ids.tolist())
    with pytest.raises(InputError, match="need labels"):
        read_examples(None, tmp_path / "det.txt", protocol="mot17")


def test_frames_that_nobody_looked_at_are_closed_up(tmp_path):
    detections = detections_of(straight())
    path = written(tmp_path / "det.txt", detections.select(detections.frames % 3 == 1))
    (example,) = read_examples(None, path)
    assert (example.truth.length, example.doubt) == (50, "")
    assert example.frame_numbers[:3].tolist() == [1, 4, 7]


@pytest.mark.parametrize(
    ("paths", "reason"),
    [
        (dancing(), "erratically"),
        (dancing(length=3000)[:, ::60], "cannot be trusted|too few"),
        (straight(2, 20), "too few"),
    ],
)
def test_it_doubts_what_motion_cannot_tell_apart(paths, reason):
    (example,) = inferred_examples([detections_of(paths)])
    assert any(words in example.doubt for words in reason.split("|"))


def test_embeddings_earn_back_the_trust():
    detections = detections_of(dancing())
    rng = np.random.default_rng(0)
    looks = rng.normal(size=(12, 32))[detections.ids] + rng.normal(0, 0.3, (len(detections), 32))
    assert not inferred_examples([detections.replace(embeddings=looks)])[0].doubt


@pytest.mark.parametrize(("paths", "warns"), [(straight(), False), (dancing(), True)])
def test_track_warns_where_it_is_in_doubt(cli, tmp_path, paths, warns):
    result = cli(
        "track", "hindsight", written(tmp_path / "det.txt", detections_of(paths)), "-o", "o.txt"
    )
    assert ("cannot be trusted" in result.output) == warns
    assert len(trackproof.read_results(tmp_path / "o.txt")[0]) > 400


def test_the_same_detections_are_tracked_once_and_edited_ones_again(tmp_path):
    path = written(tmp_path / "det.txt", detections_of(straight()))
    first = read_examples(None, path)[0]
    assert read_examples(None, path)[0] is first
    written(path, detections_of(straight(), seed=1))
    assert not np.array_equal(read_examples(None, path)[0].truth.boxes, first.truth.boxes)


def test_stress_and_compare_are_undecided_where_it_is_in_doubt(cli, tmp_path):
    path = written(tmp_path / "det.txt", detections_of(dancing()))
    options = "--detections", path, "--effort", "quick", "--only", "misses", "--workers", 0
    assert "Undecided" in cli("stress", "sort", *options).output
    assert "Undecided" in cli("compare", "sort", "bytetrack", *options, status=2).output


def test_a_sequence_with_no_objects_gets_none_from_what_the_others_teach():
    def scored(detections, low, high):
        return detections.replace(
            scores=np.random.default_rng(0).uniform(low, high, len(detections))
        )

    ghosts = scored(detections_of(straight(2, seed=1)), 0.1, 0.3)
    assert len(inferred_examples([ghosts])[0].truth) == 300
    walkers = scored(detections_of(straight()), 0.6, 1)
    corners = np.random.default_rng(2).uniform(0, 5000, (900, 2))
    busy = walkers.select(
        np.tile(np.arange(900), 2),
        boxes=np.vstack([walkers.boxes, np.hstack([corners, corners + 50])]),
        scores=np.r_[walkers.scores, walkers.scores - 0.6],
    )
    full, empty = inferred_examples([busy, ghosts])
    assert (len(set(full.truth.ids.tolist())), len(empty.truth)) == (6, 0)


def named(paths, name):
    return detections_of(paths, name=name)


def test_doubt_names_the_sequences_and_a_small_one_does_not_spoil_the_rest():
    dance, street = named(dancing(), "dance"), named(straight(), "street")
    doubt = inferred_examples([dance, street])[1].doubt
    assert "trusted on dance:" in doubt
    assert "other sequences" in doubt
    longer = [named(straight(seed=seed), f"street-{seed}") for seed in range(7)]
    assert not inferred_examples([dance, *longer])[0].doubt


def meeting(length=120):
    """Two walk side by side, vanish together for a second, and are found side by side again."""
    x = np.arange(length) * 2.0
    apart = np.where(np.arange(length) < length // 2, [[6], [-6]], [[1], [-1]])
    paths = np.stack([np.tile(x, (2, 1)), 300 + apart], axis=2)
    seen = np.tile(np.abs(np.arange(length) - length // 2) > 15, (2, 1))
    others = straight(4, length) + 2000
    return detections_of(np.r_[paths, others], np.r_[seen, np.ones((4, length), bool)], noise=0.3)


def hota(example, tracks):
    run = Run(tracks, tracks, np.arange(len(tracks)), np.ones(len(tracks), bool), View.ALL)
    return score_run(example, run).scores()["HOTA"]


def test_a_tracker_gains_little_by_making_the_same_guess_as_hindsight():
    found = meeting()
    (example,) = inferred_examples([found])
    swapped = found.replace(
        ids=np.where((found.frames > 60) & (found.ids < 2), 1 - found.ids, found.ids)
    )
    gaps = [
        abs(hota(each, found) - hota(each, swapped)) for each in (example, example.but(draws=()))
    ]
    assert gaps[0] < 0.8 * gaps[1]


def test_sure_links_are_the_same_in_every_draw_and_a_clip_has_clipped_draws():
    found = detections_of(straight(3) + np.array([0, 2000, 4000])[:, None, None])
    (example,) = inferred_examples([found])
    assert len(example.draws) > 1
    assert {len(set(each.ids.tolist())) for each in example.draws} == {3}
    assert hota(example.clip(1, 51), found.clip(1, 51)) > 0.95


@pytest.mark.parametrize("scale", [1, 100])
def test_following_weak_boxes_earns_less_than_following_strong_ones(scale):
    found = detections_of(straight() + 1000 * np.arange(6)[:, None, None])
    found = found.replace(scores=scale * np.where(found.ids == 0, 0.1, 0.9))
    (example,) = inferred_examples([found])
    without_weak, without_strong = (hota(example, found.select(found.ids != k)) for k in (0, 1))
    assert without_strong + 0.05 < without_weak


def test_compare_counts_each_object_once():
    (example,) = inferred_examples([detections_of(straight())])
    run = track(trackproof.make_tracker("sort"), example.detections)
    assert lap_of([SequenceCounts.of(example, run, Measures(), 1)]).objects == 6


def test_a_track_of_the_weakest_scores_is_no_object_to_calibrate_on():
    found = detections_of(straight() + 1000 * np.arange(6)[:, None, None])
    scores = np.select([found.ids == 0, found.ids == 1], [0.02, 0.4], 0.9)
    (example,) = inferred_examples([found.replace(scores=scores)])
    assert len(set(example.truth.ids.tolist())) == 5
