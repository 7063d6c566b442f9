"""Invariants, stress sweeps and comparisons."""
