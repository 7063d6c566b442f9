"""Trackers that do not speak our protocol, behind one that does."""
