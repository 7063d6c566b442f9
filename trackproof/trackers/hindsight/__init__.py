"""The offline tracker, which sees the future and sets itself from the detections."""
