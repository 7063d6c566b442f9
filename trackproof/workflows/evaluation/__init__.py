"""``eval``: scoring a tracker's results against the truth."""
