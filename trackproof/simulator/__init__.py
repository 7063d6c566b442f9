"""Analytical motion, scenes and detector faults."""
