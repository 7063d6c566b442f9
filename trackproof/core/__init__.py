"""Data types, geometry and assignment: what every other package builds on."""
