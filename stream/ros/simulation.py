# pyright: reportMissingImports=false
"""A robot's ROS nodes in a test, where they handle all that a frame caused before the next one is played."""

import math
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock

from ..connection import Closeable
from ..protocol import HEARTBEAT
from . import messages
from .link import Link
from .node import Bridge

if TYPE_CHECKING:
    from ..rehearsing.rehearsal import Rehearsal

_MOST_CALLBACKS = 100_000  # after one frame


class Simulation(Closeable):
    """Puts a rehearsal on ROS as `serve --ros` does, and spins `nodes` after each frame until they have nothing to do.

    All runs in the test's thread, and on the recording's time, which is published on /clock. Call `rclpy.init` first.
    `parameters` are the node's, such as `mount_z`.
    """

    def __init__(self, rehearsal: "Rehearsal", *nodes: Any, **parameters: Any) -> None:
        self._rehearsal, self._closed, self._beaten = rehearsal, False, -math.inf
        overrides = [Parameter(name, value=value) for name, value in parameters.items()]
        with ExitStack() as resources:
            self._link = resources.enter_context(Link(rehearsal.port))
            self._bridge = resources.enter_context(Bridge(self._link, parameter_overrides=overrides))
            self._clock = self._bridge.node.create_publisher(Clock, "/clock", 10)
            self._executor = SingleThreadedExecutor()
            resources.callback(self._executor.shutdown)
            for node in (self._bridge.node, *nodes):
                node.set_parameters([Parameter("use_sim_time", value=True)])
                self._executor.add_node(node)
            self._settle()
            resources.callback(setattr, self, "_closed", True)
            self._resources = resources.pop_all()
        rehearsal.each_frame(self._after_frame)

    def _after_frame(self) -> None:
        if self._closed:
            return
        time, tick = self._rehearsal.time, Clock()
        tick.clock.sec, tick.clock.nanosec = messages.header(time)["stamp"].values()
        self._clock.publish(tick)
        if abs(time - self._beaten) >= HEARTBEAT:  # or a node that watches the status would find it missing
            self._beaten = time
            self._rehearsal._service.beat()
        self._settle()

    def _settle(self) -> None:
        """Within one process, DDS has delivered a message by the time that `publish` returns."""
        self._spin()
        while True:
            self._bridge.relay.follow_demand()
            self._relay()
            self._rehearsal._service.settle()  # it has read the commands, but answers a change only once that is made
            self._relay()
            if not self._spin():
                return

    def _relay(self) -> None:
        self._bridge.turn()
        for _ in self._link.catch_up():
            self._bridge.turn()

    def _spin(self) -> bool:
        """Run callbacks until a fresh look finds none. Returns whether there were any."""
        count = idle = 0
        while idle < 2:  # the first timeout may be that of an earlier look
            try:
                handler, *_ = self._executor.wait_for_ready_callbacks(timeout_sec=0)
            except TimeoutException:
                idle += 1
                continue
            handler()
            if error := handler.exception():
                raise error
            count, idle = count + 1, 0
            if count > _MOST_CALLBACKS:
                raise RuntimeError("the nodes never run out of work, so the next frame cannot be played")
        return count > 0
