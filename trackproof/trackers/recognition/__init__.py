"""Finding out how to call a tracker that has no adapter, from its signature and by trying it."""
