import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from trackproof import Faults, apply_faults, detector_faults, load_scene, simulate, simulated_scenes
from trackproof.harness.check.shrinking import fewest
from trackproof.harness.invariants.mishaps import mishaps_of, told, with_only
from trackproof.simulator.events import Dip, Gap


@given(
    simulated_scenes(duration=1, frame_rate=10, riding=True),
    detector_faults(pose={"std": 0.1}, velocity={"std": 0.1}),
    st.integers(1, 4),
)
def test_exactly_the_kept_mishaps_remain(scene, faults, every):
    truth = simulate(scene)
    detections = apply_faults(truth, faults)
    mishaps = mishaps_of(truth, detections)
    assert len(with_only(mishaps, truth, detections)) == len(detections)
    # The best score stands for a perfect one, and false detections are numbered anew.
    kept = [each for each in mishaps[::every] if each.kind not in ("scores", "false")]
    assert mishaps_of(truth, with_only(kept, truth, detections)) == kept


def test_mishaps_are_told_by_object():
    truth = simulate(load_scene("crossing", duration=0.4)).replace(id_names={1: "Ann"})
    events = Gap(1, 3, of=1), Gap(6, 1, of=1), Dip(2, 1, 0.25, of=1), Dip(8, 1, 0.25, of=1)
    assert told(truth, apply_faults(truth, Faults(events=events))) == [
        "Ann is missed in frames 2-4, 7.",
        "Ann has a score of 0.25 in frame 9.",
    ]


def test_fewest_leaves_only_what_is_needed():
    sufficient = []
    fewest(list(np.arange(100)), lambda kept: {7, 61} <= {*kept} and not sufficient.append(kept))
    assert sufficient[-1] == [7, 61]
