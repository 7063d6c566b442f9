"""The forms of TRACKER: how to build each, and what its behaviour depends on."""
