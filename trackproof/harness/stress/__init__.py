"""Sweeps of detector faults and scene difficulty, and what they show about a tracker."""
