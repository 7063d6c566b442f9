"""Find out how a multi-object tracker fails, before the road or the camera does."""

__version__ = "0.1.0"
