# pyright: reportMissingImports=false
"""The ROS 2 node: its topics, their types and QoS, and its parameters."""

import threading
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from time import monotonic
from typing import Any

import msgspec
import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point, Pose, PoseArray, PoseStamped
from nav_msgs.msg import Odometry
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String
from visualization_msgs.msg import Marker, MarkerArray

from ...device.formats import ros_markers
from ...device.skeleton import InputError, shown
from ...models.validation import converted
from ..connection import Closeable
from ..protocol import ON_DEMAND, TOPICS
from .link import Link
from .messages import Fields
from .places import Parameters
from .relay import Relay

# Every publisher is reliable, which suits any subscriber, and volatile, so that nobody acts on an old gesture.
# Each keeps its last so many messages, and so none waits for a subscriber.
_RARE, _EACH_FRAME = 1000, 100
_PUBLISHED = {topic: (String, _EACH_FRAME if topic in ("activity", *ON_DEMAND) else _RARE) for topic in TOPICS} | {
    "reply": (String, 100), "markers": (MarkerArray, _EACH_FRAME), "people": (PoseArray, 10),
    "episode_pose": (PoseStamped, 10), "pointing_pose": (PoseStamped, 10), "diagnostics": (DiagnosticArray, 10),
}  # fmt: skip
_SENSED = QoSProfile(depth=30, reliability=ReliabilityPolicy.BEST_EFFORT)  # which suits any publisher
_ITEMS = {"markers": Marker, "points": Point, "poses": Pose, "status": DiagnosticStatus, "values": KeyValue}
_DEMAND_INTERVAL = 0.1  # seconds between looks at who subscribes
_LAST_WORDS = 0.1  # seconds without an event, after which a stopped service has no more
_LINGER = 0.5  # seconds for subscribers to get them


class Bridge(Closeable):
    """A node that relays for the service at the end of a Link. `options` go to `rclpy.create_node`.

    Its callbacks only queue what they get, so any thread may spin it while one other calls `turn`.
    """

    def __init__(self, link: Link, allowed: Collection[str] = (), **options: Any) -> None:
        self._link, self._inbox = link, deque[Callable[[], None]](maxlen=_RARE)
        with ExitStack() as resources:
            self.node = node = rclpy.create_node("posewords", **options)
            resources.callback(node.destroy_node)
            self.name, self._clock = node.get_fully_qualified_name(), node.get_clock()
            self.relay = Relay(link, self, _declare_parameters(node), allowed)
            self._publishers = {
                topic: node.create_publisher(kind, "/diagnostics" if kind is DiagnosticArray else f"~/{topic}", depth)
                for topic, (kind, depth) in _PUBLISHED.items()
            }
            node.create_subscription(String, "~/command", partial(self._queue, self.relay.take_command), 100)
            node.create_subscription(Odometry, "odom", partial(self._queue, self.relay.take_odometry), _SENSED)
            take_markers = partial(self._queue, self.relay.take_markers)
            node.create_subscription(MarkerArray, ros_markers.TOPIC, take_markers, _SENSED)
            self._resources = resources.pop_all()

    def now(self) -> float:
        return self._clock.now().nanoseconds / 1e9

    def wanted(self, topic: str) -> bool:
        return self._publishers[topic].get_subscription_count() > 0

    def publish(self, topic: str, fields: Fields) -> None:
        self._publishers[topic].publish(_filled(_PUBLISHED[topic][0](), fields))

    def turn(self) -> None:
        """Pass on what is waiting, in both directions."""
        self.relay.pass_on()
        for _ in range(len(self._inbox)):
            self._inbox.popleft()()

    def run(self, stop: threading.Event) -> None:
        """Relay until `stop` is set, and then pass on the service's last events, such as the ends of its episodes."""
        with _spinning(self.node) as spinner:
            looked = 0.0
            while not stop.is_set():
                if not spinner.is_alive():
                    raise RuntimeError("the node no longer hears ROS")
                if monotonic() - looked >= _DEMAND_INTERVAL:
                    looked = monotonic()
                    self.relay.follow_demand()
                self._link.wait(_DEMAND_INTERVAL)
                self.turn()
        while self._link.wait(_LAST_WORDS):
            self.relay.pass_on()
        self.relay.say_stopped()
        deadline = monotonic() + _LINGER
        for publisher in self._publishers.values():
            publisher.wait_for_all_acked(Duration(seconds=max(deadline - monotonic(), 0.001)))

    def _queue(self, take: Callable[[Any, float], None], message: Any) -> None:
        self._inbox.append(partial(take, message, self.now()))
        self._link.waker.wake()


@contextmanager
def started(link: Link, arguments: Sequence[str], allowed: Collection[str]) -> Iterator[Bridge]:
    """A Bridge in a ROS context of its own, with what followed --ros-args. Signals are left to the caller."""
    with ExitStack() as stack:
        try:
            rclpy.init(args=["--ros-args", *arguments], signal_handler_options=SignalHandlerOptions.NO)
            stack.callback(rclpy.try_shutdown)
            bridge = stack.enter_context(Bridge(link, allowed))
        except Exception as error:  # rclpy's errors share no base
            raise InputError(f"the ROS 2 node cannot start: {shown(error)}") from None
        yield bridge


@contextmanager
def _spinning(node: Any) -> Iterator[threading.Thread]:
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    thread = threading.Thread(target=executor.spin, daemon=True)
    thread.start()
    try:
        yield thread
    finally:
        executor.shutdown()
        thread.join()


def _declare_parameters(node: Any) -> Parameters:
    """They are read once. ROS would refuse 1 for a float, so we check their types ourselves."""
    values = {
        name: node.declare_parameter(name, default, ParameterDescriptor(read_only=True, dynamic_typing=True)).value
        for name, default in msgspec.structs.asdict(Parameters()).items()
    }
    return converted("", values, Parameters)


def _filled(message: Any, fields: Fields) -> Any:
    for name, value in fields.items():
        if type(value) is dict:
            _filled(getattr(message, name), value)
        else:
            setattr(message, name, [_filled(_ITEMS[name](), each) for each in value] if type(value) is list else value)
    return message
