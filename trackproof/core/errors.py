"""The errors that trackproof raises on purpose."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Something that the user supplied cannot be used.

    The message names the cause and the remedy. The command line prints it without a traceback
    and exits with status 2.
    """


class TrackerError(InputError):
    """A tracker raised, or returned something that breaks the protocol."""


@contextmanager
def refusing(complaint: str, *kinds: type[BaseException]) -> Iterator[None]:
    """Raise a library's errors of these kinds as ``InputError``: the complaint, then their text."""
    try:
        yield
    except InputError:
        raise
    except kinds as error:
        raise InputError(f"{complaint}: {error}") from error
