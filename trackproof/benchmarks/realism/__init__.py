"""``bench realism``: whether real data bears out what simulation says."""
