"""The entry point: finds the command, and turns whatever stops it into one line and an exit status."""

import importlib
import signal
import sys
from typing import NoReturn

import click

from .terminal import INTERRUPTED, note, prepare_terminal

# Each command's module, which is imported only when it is needed. The order is that of `--help`.
COMMANDS = {
    "demo": "demo",
    "serve": "serving",
    "send": "serving",
    "watch": "watching",
    "recognize": "recordings",
    "featurize": "recordings",
    "teach": "labelled",
    "classify": "labelled",
    "record": "files",
    "convert": "files",
    "info": "files",
    "clusters": "knowledge",
    "explain": "knowledge",
    "episodes": "files",
    "export": "files",
    "doctor": "doctor",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(importlib.import_module(f".{COMMANDS[cmd_name]}", __package__), cmd_name)


@click.group(
    cls=_LazyGroup,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 110},
)
@click.version_option(package_name="posewords", message="%(package)s %(version)s")
@click.pass_context
def posewords(context: click.Context) -> None:
    """Skeletons in, explained activities out. Begin with `posewords demo`."""
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


def main() -> NoReturn:
    """Run the command line, and exit."""
    prepare_terminal()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(posewords.main(prog_name="posewords", standalone_mode=False))  # click quiets a closed pipe
    except click.Abort:
        sys.exit(INTERRUPTED)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "posewords"
        _fail(f"{error.format_message()} (see `{command} --help`)")
    except Exception as error:
        from ..device import InputError
        from ..stream import ServiceError

        if isinstance(error, InputError | ServiceError | OSError):
            _fail(str(error))
        raise


def _fail(message: str) -> NoReturn:
    note(f"posewords: {message}")
    sys.exit(2)
