"""Scenes to try a tracker on: a few objects and explicit events, rendered deterministically."""
