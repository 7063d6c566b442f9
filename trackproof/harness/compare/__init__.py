"""Whether a change made a tracker worse."""
