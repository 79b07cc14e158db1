"""The service's ROS 2 node, run in a process of its own, where a stalled ROS cannot hold up recognition."""

import logging
import shlex
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any

import click

from ..device import InputError
from ..device.process import Child, Parent
from ..device.skeleton import shown
from ..stream.ros.commands import WITHHELD
from .output.logs import log_as_service

log = logging.getLogger(__name__)

OPTIONS: dict[str, dict[str, Any]] = {
    "ros": {"is_flag": True, "help": "Also be a ROS 2 node, which all on the ROS domain can watch and teach."},
    "ros_allow": {"metavar": "OPS", "help": f"Let ROS give these commands too: any of {','.join(WITHHELD)}."},
    "ros_args": {"metavar": "ARGS... [--]", "help": "Remappings and parameters, as for any ROS node."},
}
_STARTING = 10.0  # seconds after which the service begins without the node
_GRACE = 2.0  # seconds in which the node passes on the last events
_PAUSE = 2.0  # seconds before a node that has died is started again
_SWITCH_INTERVAL = 0.0005  # seconds for which a message from ROS may keep an event waiting


class WithRosArguments(click.Command):
    """Takes all from each --ros-args up to a -- or the end as that option's value, as ROS's own programs do."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ours, theirs, inside = [], [], False
        for word in args:
            if word == "--ros-args" or (inside and word == "--"):
                inside = word != "--"
            else:
                (theirs if inside else ours).append(word)
        return super().parse_args(ctx, [*ours, f"--ros-args={shlex.join(theirs)}"] if theirs else ours)


def checked(ros: bool, ros_allow: str | None, ros_args: str | None) -> dict[str, list[str]] | None:
    """The node's settings, if there is to be one."""
    if not ros:
        return None
    allowed = (ros_allow or "").replace(",", " ").split()
    if unknown := [op for op in allowed if op not in WITHHELD]:
        raise InputError(f"--ros-allow: expected any of {', '.join(WITHHELD)}, got {unknown[0]!r}")
    try:
        arguments = shlex.split(ros_args or "")
    except ValueError as error:
        raise InputError(f"--ros-args: {error}") from None
    if find_spec("rclpy") is None:
        raise InputError(
            "--ros needs rclpy, which comes with ROS 2 and not from pip: run `source /opt/ros/DISTRO/setup.bash` "
            "first, and install posewords with that distribution's Python"
        )
    return {"arguments": arguments, "allowed": allowed}


@contextmanager
def node(service: dict[str, Any], settings: dict[str, list[str]]) -> Iterator[str]:
    """Keep a node running for the service that these arguments of a Client reach, and give a line that says so.

    It ends when we do, even if we are killed.
    """
    start = partial(Child, _run, service, settings, grace=_GRACE)
    children, over, changing = [start()], threading.Event(), threading.Lock()

    def supervise() -> None:
        while True:
            try:
                log.info("%s", children[0].receive())
            except InputError as error:
                log.error("%s", error)
            except EOFError:
                if over.wait(_PAUSE):
                    return
                with changing:
                    if not over.is_set():
                        log.error("the ROS 2 node has died, and is started again")
                        children[0].close()
                        children[0] = start()

    try:
        try:
            line = children[0].receive(_STARTING)
        except TimeoutError:
            line = "ROS 2 is slow to start, so the service begins without it."
        except EOFError:
            raise InputError("the ROS 2 node failed to start") from None
        threading.Thread(target=supervise, name="posewords-ros", daemon=True).start()
        yield line
    finally:
        with changing:
            over.set()
            children[0].close()


def _run(parent: Parent, service: dict[str, Any], settings: dict[str, list[str]]) -> None:
    from ..stream.ros.link import Link

    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # it may be sent to our whole group, and the last events follow it
    sys.setswitchinterval(_SWITCH_INTERVAL)
    log_as_service()
    try:
        from ..stream.ros.node import started

        with Link(**service) as link, started(link, **settings) as bridge:
            parent.send(f"ROS 2 node {bridge.name} is up. All on its ROS domain can watch and teach.")
            bridge.run(parent.gone)
    except ImportError as error:
        advice = f"this is Python {sys.version_info[0]}.{sys.version_info[1]}, and must be the ROS distribution's"
        parent.send(InputError(f"ROS 2 cannot be imported ({advice}): {shown(error)}"))
    except InputError as error:
        parent.send(error)
