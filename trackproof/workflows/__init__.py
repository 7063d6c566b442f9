"""Jobs that combine the simulator, trackers and metrics."""
