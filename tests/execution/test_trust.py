import numpy as np
import pytest

import trackproof
from tests.trackers.walkers import dancing, detections_of, straight, written
from trackproof.core.errors import InputError
from trackproof.execution.examples import Origin, inferred_examples, read_examples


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
        (dancing(length=3000)[:, ::60], "too far apart|too few"),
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
