"""Why identities break, where points are lost, and which settings help."""
