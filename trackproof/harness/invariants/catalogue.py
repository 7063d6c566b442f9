"""The built-in invariants, in the order in which they are reported."""

from trackproof.harness.invariants import (
    clean_objects,
    contract,
    crashes,
    isolation,
    life_cycle,
    memory,
    metamorphic,
    scores,
)
from trackproof.harness.invariants.base import Invariant

# Those that judge a run which has crashed or broken the protocol, wherever it came from.
WATCHERS = (
    crashes.no_crash,
    crashes.no_hang,
    crashes.no_crash_on_degenerate_input,
    crashes.accepts_degenerate_input,
    contract.output_is_well_formed,
    contract.output_is_finite,
    contract.ids_are_unique,
    contract.rows_are_valid,
)

INVARIANTS: tuple[Invariant, ...] = (
    *WATCHERS,
    contract.row_is_near_its_track,
    contract.id_stays_near_its_track,
    clean_objects.one_track_per_object,
    contract.inputs_stay_untouched,
    clean_objects.clean_object_is_reported,
    clean_objects.clean_object_keeps_its_id,
    clean_objects.track_fits_its_object,
    life_cycle.empty_frames_age_tracks,
    life_cycle.survives_shorter_gap,
    life_cycle.survives_later_miss,
    life_cycle.survives_gap_again,
    life_cycle.first_frame_track_survives_miss,
    life_cycle.reported_track_survives_miss,
    life_cycle.life_ignores_distant_objects,
    life_cycle.gone_object_ends,
    scores.threshold_has_no_hole,
    scores.higher_score_is_no_worse,
    memory.state_stays_bounded,
    metamorphic.replay_is_identical,
    metamorphic.row_order_is_irrelevant,
    isolation.reset_starts_afresh,
    isolation.instances_are_isolated,
    metamorphic.translation_is_irrelevant,
    metamorphic.mirroring_is_irrelevant,
    metamorphic.yaw_flip_is_irrelevant,
    metamorphic.time_origin_is_irrelevant,
    metamorphic.distant_detection_is_irrelevant,
    clean_objects.clean_scene_scores_perfectly,
    clean_objects.velocity_converges,
)
