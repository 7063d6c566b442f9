"""The reports of a stress run."""
