"""One module for each benchmark, which it exposes as ``command``."""

import click
from click.core import ParameterSource

from trackproof.core.system import command_line


def bench_command_line() -> str:
    """The ``bench`` command that is running, with the options that the user gave."""
    context = click.get_current_context()
    words = ["trackproof", "bench", str(context.info_name)]
    for parameter in context.command.params:
        name = str(parameter.name)
        if name != "as_json" and context.get_parameter_source(name) is not ParameterSource.DEFAULT:
            flag = parameter.opts[:1] if isinstance(parameter, click.Option) else []
            for value in context.params[name] if parameter.multiple else [context.params[name]]:
                words += flag if value is True else [*flag, str(value)]
    return command_line(words)
