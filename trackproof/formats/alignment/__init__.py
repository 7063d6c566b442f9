"""Laying results or detections beside their truth, and refusing what would be scored wrongly."""
