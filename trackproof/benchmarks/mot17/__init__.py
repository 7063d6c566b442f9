"""The ladder of seven trackers, after fragompul/edge-multi-object-tracking."""
