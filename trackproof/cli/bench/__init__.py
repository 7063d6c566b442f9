"""One module for each benchmark, which it exposes as ``command``."""
