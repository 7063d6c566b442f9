"""The search for a scene on which a tracker breaks an invariant, and the shrinking of it."""
