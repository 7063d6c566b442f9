"""The errors that trackproof raises on purpose."""


class InputError(ValueError):
    """Something that the user supplied cannot be used.

    The message names the cause and the remedy. The command line prints it without a traceback
    and exits with status 2.
    """


class TrackerError(InputError):
    """A tracker raised, or returned something that breaks the protocol."""
