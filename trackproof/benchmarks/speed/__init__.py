"""Each feature timed beside the installed peers that do the same job."""
