"""Running the service."""

import gc
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from ... import models, stream
from ...device import InputError, open_source
from ...models.model import remembered_by
from ...stream.connection import listening_address
from ...stream.protocol import CONSOLE, EVENTS, FRAMES, HOST, MAX_PORT, PORT
from .. import ros
from ..options import common as options
from ..options import config, playing
from ..options.default_model import open_default
from ..output.formatting import count
from ..output.logs import log_as_service
from ..output.terminal import compile_first, note, on_interrupt
from ..sidecar import check_reach, sidecar
from ..systemd import Notifier
from .console import CONSOLE_OPTIONS

_OPEN_FILES = 8192
_SWITCH_INTERVAL = 0.0005  # seconds for which another thread may keep a frame waiting; Python's own is ten times that

# An option that does nothing without another.
_NEEDS = {
    "start": "source", "end": "source", "loop": "source", "max_size": "record", "keep_files": "record",
    "console_host": "console", "console_port": "console", "metrics_host": "metrics_port",
    "ros_allow": "ros", "ros_args": "ros",
}  # fmt: skip

# For `Service`.
_serving = options.group(
    "serving",
    host={"default": HOST, "metavar": "HOST", "help": "Where to listen. Beyond loopback, give --keys or --insecure."},
    port={
        "type": options.Whole(0, MAX_PORT), "default": PORT,
        "help": "The first of three ports; 0 finds free ones.",
    },
    keys=options.ADDRESS["keys"] | {"help": "From `posewords keys new`: encrypt, and admit only allowed clients."},
    insecure={"is_flag": True, "help": "Let what no keys protect listen beyond loopback."},
    silence={
        "type": options.Number(0.1, 86400), "default": 3.0, "metavar": "SECONDS",
        "help": "A sensor that sends nothing for so long has lost its people.",
    },
    lossless={"is_flag": True, "help": "For tests: make frames wait for a slow subscriber, and drop nothing."},
)  # fmt: skip
_web = options.group(
    "web",
    console={"is_flag": True, "help": "Also serve the web console, and print its address."},
    **CONSOLE_OPTIONS,
    metrics_port={"type": options.ANY_PORT, "help": "Also serve Prometheus metrics; 0 finds a port."},
    metrics_host={"default": HOST, "metavar": "HOST", "help": "Where to serve them. Beyond loopback, give --insecure."},
)


@config.with_negations
@click.command(cls=ros.WithRosArguments)
@config.option("A file with any of these options, as lines such as port = 5577. Options given here win.")
@click.option("--source", metavar="SOURCE", help="A recording, webcam or kinect. Frames from the network count too.")
@options.model("The model file, made if absent.  [default: one for each port, in your data folder]")
@click.option("--in-memory", is_flag=True, help="Keep no model file, and forget everything on stopping.")
@click.option(
    "--keep-days", type=options.Number(0, 36500, min_open=True), metavar="DAYS",
    help="Erase untaught episodes, and the files of --record, once they are this old.",
)  # fmt: skip
@_serving
@_web
@options.group("ros_node", ros.checked, **ros.OPTIONS)
@click.option("--record", type=options.FILE, metavar="FILE.mcap", help="Record every frame.")
@playing.rotating
@options.speed
@playing.looping
@options.learning
@options.granularity
@options.mounting
@options.reading
def serve(
    source: str | None,
    path: Path | None,
    in_memory: bool,
    keep_days: float | None,
    serving: dict[str, Any],
    web: dict[str, Any],
    ros_node: dict[str, list[str]] | None,
    record: Path | None,
    rotation: dict[str, Any],
    speed: float,
    part: dict[str, Any],
    granularity: int | None,
    learning: dict[str, Any],
    mounting: dict[str, Any],
    reading: dict[str, Any],
) -> None:
    """Run the service: frames in, events out, until Ctrl-C."""
    context, systemd = click.get_current_context(), Notifier()
    _check_options(context)
    if in_memory and path is not None:  # the command line overrules a file of settings
        path, in_memory = (path, False) if _typed(context, "path") else (None, True)
    listening_address(serving["host"], serving["keys"], serving["insecure"])  # before any file is made
    frames = None if source is None else playing.excerpt(open_source(source, **reading), part)
    if learning["frozen"] and path is not None and not path.exists():
        raise InputError(f"--model: expected an existing model to serve frozen, but there is no {path}")
    log_as_service()
    _allow_many_connections()
    with ExitStack() as stack:
        recorder = record and stack.enter_context(playing.new_recorder(record, **rotation, resume=True))
        open_model = partial(models.Model, write=not in_memory, granularity=granularity, keep_days=keep_days)
        path, model = (path, open_model(path)) if path or in_memory else open_default(serving["port"], open_model)
        stack.enter_context(model)
        if _typed(context, "frozen") and not learning["frozen"]:
            remembered_by(model).frozen = False
        compile_first()
        service = stream.Service(models.Recognizer(model, **learning, **mounting), recorder=recorder, **serving)
        service.runner.warm_up()
        address = {"host": service.host, "port": service.port, "keys": serving["keys"]}
        addresses = list(_serve_web(address, web, stack))
        if ros_node is not None:
            addresses.append(stack.enter_context(ros.node(address, ros_node)))
        with on_interrupt(service.stop, systemd.stopping):
            host, first = service.host, service.port
            note(f"Serving on {host}:{first} (commands), {first + FRAMES} (frames) and {first + EVENTS} (events).")
            if serving["keys"]:
                note(f"Only clients that {serving['keys']} allows are admitted.")
            for line in _about_model(path, model):
                note(line)
            if recorder and not recorder.error:  # otherwise the log tells
                note(f"Recording to {recorder.path}.")
            for line in addresses:
                note(line)
            gc.freeze()  # the collector then skips Numba's many objects, so its pauses are short
            sys.setswitchinterval(_SWITCH_INTERVAL)
            if frames is not None:
                service.feed(frames, speed)
            service.run(systemd.alive)
    note(f"Stopped, and saved {path}." if path else "Stopped.")


def _allow_many_connections() -> None:
    """Each sender has two connections, and a process may usually open only 1,024 files unless it asks for more."""
    if sys.platform != "win32":
        import resource

        allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= allowed < _OPEN_FILES:  # Linux gives no limit as -1
            resource.setrlimit(resource.RLIMIT_NOFILE, (most if 0 <= most < _OPEN_FILES else _OPEN_FILES, most))


def _typed(context: click.Context, name: str) -> bool:
    return context.get_parameter_source(name) == ParameterSource.COMMANDLINE


def _about_model(path: Path | None, model: "models.Model") -> Iterator[str]:
    known, remembered = count(len(model.clusters()), "activity", "activities"), remembered_by(model)
    yield f"Model {path} knows {known}." if path else "The model is in memory, and will be forgotten."
    if remembered.frozen:
        yield "Learning is off, as `freeze` left it. --no-frozen turns it on."
    if remembered.poses:
        yield f"Using {count(len(remembered.poses), 'pose')} from the last run."


def _check_options(context: click.Context) -> None:
    def given(name: str) -> bool:
        return context.get_parameter_source(name) != ParameterSource.DEFAULT

    values = context.params
    for name, needed in _NEEDS.items():
        if given(name) and values[name] is not False and not given(needed):
            raise click.UsageError(f"--{name} needs --{needed}.".replace("_", "-"))
    if values["in_memory"] and values["path"] and _typed(context, "in_memory") == _typed(context, "path"):
        raise click.UsageError("--in-memory keeps no file, so it cannot go with --model.")
    if values["console"]:
        check_reach("console", values["console_host"], values["insecure"])
    if values["metrics_port"] is not None:
        check_reach("metrics", values["metrics_host"], values["insecure"])


def _serve_web(address: dict[str, Any], web: dict[str, Any], stack: ExitStack) -> Iterator[str]:
    """Start the web servers that are asked for, and say where each is."""
    if web["metrics_port"] is not None:
        yield f"Metrics at {stack.enter_context(sidecar('metrics', address, web['metrics_host'], web['metrics_port']))}"
    if web["console"]:
        port = address["port"] + CONSOLE if web["console_port"] is None else web["console_port"]
        yield f"Console at {stack.enter_context(sidecar('console', address, web['console_host'], port))}"
