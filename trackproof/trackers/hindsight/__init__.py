"""The offline tracker, which sees the future and sets itself from the detections.

1. It links detections from frame to frame where there is no doubt, and measures on those short
   tracks how objects move, how noisy each score's boxes are, and which scores do not persist.
2. It takes the camera's motion from warps or poses, or else from the motion that the tracks share,
   if that predicts each track from the others.
3. It cuts away what two tracks of one object share, and joins tracks over ever longer gaps, surest
   first, by motion, classes and embeddings.
4. It drops tracks with too few good scores, fills the gaps, smooths, and gives each track its
   commonest class.

Where its tracks stand in for labels, ``draws`` makes several plausible truths of them.
"""
