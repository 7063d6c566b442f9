"""What a file is for."""

from enum import StrEnum


class Role(StrEnum):
    TRUTH = "truth"
    DETECTIONS = "detections"
    RESULTS = "results"
    CAMERA_MOTION = "camera motion"
