"""What this project promises beyond the built-in invariants."""

from trackproof import Trial, Violation, invariant


@invariant()
def weak_detections_are_never_taken(trial: Trial) -> None:
    """The alarm downstream trusts every detection that a track has taken."""
    run = trial.run
    for frame, track_id, row in zip(run.tracks.frames, run.tracks.ids, run.rows, strict=True):
        if row >= 0 and (score := trial.scene.scores[row]) < 0.3:
            raise Violation(
                f"In frame {frame}, track {track_id} took a detection with a score of {score}.",
                expected="Detections below 0.3 are ignored.",
                frame=frame,
                ids=[track_id],
            )
