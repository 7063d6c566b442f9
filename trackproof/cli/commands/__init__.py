"""One module for each command, which it exposes as ``command``."""
