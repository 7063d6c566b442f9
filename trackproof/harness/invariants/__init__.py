"""What every tracker should satisfy, each as a plain function of one trial.

A clean object is alone, has the top score, and moves at most a tenth of its size in a frame. Runs
are compared by their reported tracks, up to a relabelling of IDs. A tracker uses an input if
changing it changes the tracks, or if the tracker does arithmetic on it.

These sound designs break an invariant whose severity is error. None is reported as an error, and
the search goes on for a case that no design explains:

- Ending a track after M misses in N frames: it survives after a recovery of 256 frames or more.
- Tracks that choose in turn, oldest first: row order matters only where two tracks begin.
- Costs whose sums tie, such as Manhattan distances: the tracks move equally far in both runs.
- No gate at all, or an offline tracker: told by probing, or by ``track_sequence``.
- Giving up on a crowd: it raises an exception class of its own, on over 8 detections.
- A tracker that cannot be copied: the copying raises.
"""
