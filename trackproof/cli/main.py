"""The ``trackproof`` command."""

import atexit
import gc
import importlib
import io
import logging
import os
import pkgutil
import sys
import traceback
from bdb import BdbQuit
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from trackproof import __version__
from trackproof.core.errors import InputError


class BadInput(click.ClickException):
    exit_code = 2


class CommandPackage(click.Group):
    """A group with one command for each module of a package, imported when it is needed.

    Its help lists the ``first`` commands before the others.
    """

    def __init__(self, package: str, first: tuple[str, ...] = (), **options: Any) -> None:
        super().__init__(**options)
        self.package, self.first = package, first

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        try:
            return super().__call__(*arguments, **options)
        except SystemExit as end:
            if (loading := sys.modules.get("trackproof.core.loading")) and loading.threads_remain():
                loading.leave(end.code)
            raise

    def list_commands(self, ctx: click.Context) -> list[str]:
        path = importlib.import_module(self.package).__path__
        names = {module.name for module in pkgutil.iter_modules(path)}
        return [*self.first, *sorted(names.difference(self.first))]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{self.package}.{cmd_name}").command
        # Otherwise click cuts a long summary short, where it could wrap it.
        command.short_help = " ".join((command.help or "").partition("\n\n")[0].split())
        return command

    def make_context(self, *arguments: Any, **options: Any) -> click.Context:
        for stream in (sys.stdout, sys.stderr):
            # A log in a narrow encoding has no room for every sign, nor for every name.
            if isinstance(stream, io.TextIOWrapper) and stream.errors == "strict":
                stream.reconfigure(errors="backslashreplace")
        with _never_status_one():
            return super().make_context(*arguments, **options)

    def invoke(self, ctx: click.Context) -> Any:
        has_program = any(word.lower().startswith("exec:") for word in ctx.args)
        try:
            with _never_status_one():
                return super().invoke(ctx)
        except click.UsageError as error:
            if not (has_program and "extra argument" in error.message):
                raise
            remedy = 'put the command in quotes, as in "exec:node tracker.js"'
            raise click.UsageError(f"{error.message}; {remedy}", error.ctx) from None


@contextmanager
def _never_status_one() -> Iterator[None]:
    """Status 1 says that a fault was found. Python and click would give it for any failure."""
    try:
        yield
    except (click.ClickException, click.exceptions.Exit):
        raise
    except InputError as error:
        raise BadInput(str(error)) from error
    except MemoryError as error:
        raise BadInput("out of memory; give fewer or shorter sequences at a time") from error
    except BrokenPipeError:
        # Whatever read our output has gone, and the flush at exit would fail as well.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        raise click.exceptions.Exit(BadInput.exit_code) from None
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        raise BadInput(f"{place}{error.strerror or error}") from error
    except (KeyboardInterrupt, BdbQuit):
        click.echo("Interrupted.", err=True)
        raise click.exceptions.Exit(130) from None
    except (Exception, SystemExit) as error:
        click.echo(traceback.format_exc(), err=True)
        raise BadInput(
            "trackproof itself failed. This says nothing about your tracker or your data; please "
            "report the traceback above"
        ) from error


class _Notices(logging.Handler):
    """Says each thing once, however many workers have it to say."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._said:
            self._said.add(message)
            click.echo(message, err=True)


def _prepare() -> None:
    logger = logging.getLogger("trackproof")
    logger.handlers, logger.propagate = [_Notices()], False
    logger.setLevel(logging.INFO)
    # Collecting numba's objects at exit would take a fifth of a short command's time.
    atexit.register(gc.freeze)
    # With a collection after every 700 new objects, a large JSON file takes half as long again.
    gc.set_threshold(50_000)


main = click.version_option(__version__, prog_name="trackproof")(
    CommandPackage(
        "trackproof.cli.commands",
        first=("check", "stress", "compare", "explain", "tune"),
        name="trackproof",
        callback=_prepare,
        help="Find out how a multi-object tracker fails, before the road or the camera does.",
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
)
