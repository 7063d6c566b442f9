"""Invariants with a scenario and a margin: the search for their worst case, and its report."""
