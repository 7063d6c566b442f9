"""Search a tracker's settings with Optuna, and check the best on data that it never saw."""
