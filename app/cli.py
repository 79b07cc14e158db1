"""The entry point: finds the command, and turns whatever stops it into one line and an exit status."""

import atexit
import gc
import importlib
import io
import keyword
import signal
import sys
from typing import NoReturn

import click

from .. import device, stream
from .output.logs import log_as_command
from .output.terminal import INTERRUPTED, note

# The sections of `--help`, with each command's module, which is imported only when it is needed.
SECTIONS = {
    "Recognize": {
        "demo": "demo", "recognize": "recordings", "classify": "labelled", "featurize": "recordings",
        "evaluate": "evaluating", "try": "trying",
    },
    "Run a service": {
        "serve": "serving", "send": "sending", "watch": "watching", "console": "console", "status": "watching",
        "keys": "keys", "backup": "backups",
    },
    "Monitor": {"diary": "diary", "alarms": "alarms"},
    "Ask a model or a service": {
        "clusters": "knowledge", "explain": "knowledge", "episodes": "searching", "suggest": "searching",
        "export": "searching", "report": "knowledge", "features": "knowledge",
    },
    "Teach a model or a service": {
        "teach": "labelled", "demonstrate": "names", "cancel": "names", "configure": "names", "examples": "names",
        "wrong": "names", "nothing": "names", "names": "sharing", "name": "editing", "place": "editing",
        "unplace": "editing", "reject": "editing", "accept": "editing", "combine": "editing", "split": "editing",
        "forget": "editing", "undo": "editing", "redo": "editing", "steps": "editing", "erase": "erasing",
    },
    "Learn offline": {"fit": "fitting", "recluster": "fitting", "merge": "fitting"},
    "Recordings and sensors": {"record": "files", "convert": "files", "info": "files", "doctor": "doctor"},
    "Documents": {"text": "text"},
}  # fmt: skip
COMMANDS = {name: module for section in SECTIONS.values() for name, module in section.items()}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        gc.disable()  # collecting finds nothing while libraries load, and takes a fifth of the time
        try:
            module = importlib.import_module(f".commands.{COMMANDS[cmd_name]}", __package__)
        finally:
            gc.enable()
        return getattr(module, f"{cmd_name}_" if keyword.iskeyword(cmd_name) else cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, names in SECTIONS.items():
            commands = [(name, command) for name in names if (command := self.get_command(ctx, name))]
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), each.get_short_help_str(100)) for name, each in commands])


@click.group(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 110},
)
@click.version_option(package_name="posewords", message="%(package)s %(version)s")
def posewords() -> None:
    """Skeletons in, explained activities out. Begin with `posewords demo`."""


def main() -> NoReturn:
    """Run the command line, and exit."""
    _take_over_process()
    try:
        sys.exit(posewords.main(prog_name="posewords", standalone_mode=False))  # click quiets a closed pipe
    except click.Abort:
        sys.exit(INTERRUPTED)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.message)
        sys.exit(0)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "posewords"
        _fail(f"{error.format_message()} (see `{command} --help`)")
    except (device.InputError, stream.ServiceError, OSError) as error:
        _fail(str(error))


def _take_over_process() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # so that no character fails to print
    log_as_command()
    atexit.register(gc.freeze)  # or else Python's last collections take a tenth of a second
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def _fail(message: str) -> NoReturn:
    note(f"posewords: {message}")
    sys.exit(2)
