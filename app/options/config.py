"""Settings from a TOML file. Its keys are the options of `serve`, and its values become their defaults."""

import difflib
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any, cast

import click

from ...device import InputError
from ...device.files import read_toml
from ...device.source import camera_name

VARIABLE = "POSEWORDS_CONFIG"


def option(help: str, only: Collection[str] | None = None) -> Any:
    """The option --config, through which a command takes all of a file's settings, or `only` some."""

    def apply(context: click.Context, _: click.Parameter, file: Path | None) -> None:
        if file is not None:
            serve = cast(Any, context.find_root().command).get_command(context, "serve")
            settings = read(file, serve)
            context.default_map = {name: value for name, value in settings.items() if only is None or name in only}

    return click.option(
        "--config", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE.toml", envvar=VARIABLE,
        show_envvar=True, is_eager=True, expose_value=False, callback=apply, help=help,
    )  # fmt: skip


def with_negations(command: click.Command) -> click.Command:
    """Give each switch a --no- form, so that the command line can overrule a file."""
    for switch in command.params:
        if isinstance(switch, click.Option) and switch.is_bool_flag:
            switch.secondary_opts, switch.show_default = [f"--no-{switch.opts[0][2:]}"], False
    return command


def read(file: Path, command: click.Command) -> dict[str, Any]:
    """A file's settings, each checked as the command's option would be, under that option's name in the code."""
    options = {each.opts[0][2:]: each for each in command.params if each.expose_value}
    settings = {}
    for key, value in read_toml(file).items():
        spelling = key.lower().replace("_", "-")
        if isinstance(value, dict):
            raise InputError(f"{file}: [{key}]: expected every setting at the top of the file, under no heading")
        if spelling not in options:
            like = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(spelling, options, 1))
            raise InputError(f"{file}: {key}: expected an option of `posewords serve --help`.{like}")
        if options[spelling].name in settings:
            raise InputError(f"{file}: {key}: it is given twice")
        try:
            settings[options[spelling].name] = _checked(options[spelling], value, file.parent)
        except click.BadParameter as error:
            raise InputError(f"{file}: {key}: {error.message}") from None
    return settings


def _checked(option: click.Parameter, value: object, folder: Path) -> Any:
    """Values are converted from text, as if typed, or else `true` and 1.5 would both pass for the whole number 1."""
    is_path = isinstance(option.type, click.Path) or (option.name == "source" and not camera_name(str(value)))
    if value == "":
        raise click.BadParameter("expected a value; leave the line out for the default")
    if is_path or option.type is click.STRING:
        if not isinstance(value, str):
            raise click.BadParameter(f"expected text in quotes, got {value!r}")
        if any(character < " " for character in value):
            raise click.BadParameter(f"got {value!r}; put text with backslashes in single quotes")
    text = str(value)
    return option.type.convert(str(folder.absolute() / os.path.expanduser(text)) if is_path else text, option, None)  # noqa: PTH111
