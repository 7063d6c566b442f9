"""Fitting the simulator to a real detector."""
