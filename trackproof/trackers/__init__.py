"""The built-in trackers, their parts, and adapters for other people's."""
