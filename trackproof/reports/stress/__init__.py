"""The reports of a stress run. Each is made from ``StressResults`` alone."""
