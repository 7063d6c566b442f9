"""The ``trackproof`` command."""

import atexit
import gc
import importlib
import logging
import pkgutil
from typing import Any

import click

from trackproof import __version__


class BadInput(click.ClickException):
    exit_code = 2


class CommandPackage(click.Group):
    """A group with one command for each module of a package, imported when it is needed."""

    def __init__(self, package: str, **options: Any) -> None:
        super().__init__(**options)
        self.package = package

    def list_commands(self, ctx: click.Context) -> list[str]:
        path = importlib.import_module(self.package).__path__
        return sorted(module.name for module in pkgutil.iter_modules(path))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{self.package}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        from trackproof.core.errors import InputError

        try:
            return super().invoke(ctx)
        except InputError as error:
            raise BadInput(str(error)) from error
        except MemoryError as error:
            raise BadInput("out of memory; give fewer or shorter sequences at a time") from error
        except BrokenPipeError:
            raise
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise BadInput(f"{place}{error.strerror or error}") from error
        except KeyboardInterrupt:
            # Status 1 would read as "a fault was found".
            click.echo("Interrupted.", err=True)
            ctx.exit(130)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(record.getMessage(), err=True)


def _prepare() -> None:
    logger = logging.getLogger("trackproof")
    logger.handlers, logger.propagate = [_Notices()], False
    logger.setLevel(logging.INFO)
    # Collecting numba's objects at exit would take a fifth of a short command's time.
    atexit.register(gc.freeze)


main = click.version_option(__version__, prog_name="trackproof")(
    CommandPackage(
        "trackproof.cli.commands",
        name="trackproof",
        callback=_prepare,
        help="Find out how a multi-object tracker fails, before the road or the camera does.",
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
)
