"""Running trackers: the run loop, the supervisor and its pool, inputs, and scoring a run."""
