"""What the node does with each event and each message from ROS. It needs no ROS itself."""

import logging
from collections.abc import Collection
from typing import Any, Protocol

from ...device.formats import ros_markers
from ...device.skeleton import InputError, Pose
from .. import protocol
from ..protocol import ON_DEMAND, Message, ServiceError
from . import commands, messages
from .link import Link
from .messages import Fields
from .places import Parameters, Places

log = logging.getLogger(__name__)

DRIVER = "azure_kinect"  # the sensor that the driver's markers become
_ODOMETRY = "odometry"  # the tag of the node's own commands


class Ros(Protocol):
    """ROS, as the relay sees it. Topics go by their short names."""

    name: str

    def now(self) -> float: ...
    def wanted(self, topic: str) -> bool: ...
    def publish(self, topic: str, fields: Fields) -> None: ...


class Relay:
    """Passes what a Link hears on to ROS, and what ROS says on to the Link. Use it from one thread."""

    def __init__(self, link: Link, ros: Ros, parameters: Parameters, allowed: Collection[str] = ()) -> None:
        self._link, self._ros, self._allowed, self._places = link, ros, allowed, Places(parameters)
        self._in_view: dict[str, dict[Any, Message]] = {}  # by sensor and body, the latest activity
        self._moved: dict[str, float] = {}  # the sensors whose `people` are due, with their stamps
        self._posed: tuple[str | None, Pose] | None = None  # what the service was last told
        self._driver_clock = ros_markers.MarkerClock()

    # From the service

    def pass_on(self) -> None:
        """Publish some of the events and replies that are waiting."""
        for event in self._link.events():
            self._take_event(event)
        while self._moved:
            self._publish_people(*self._moved.popitem())
        for tag, reply in self._link.replies():
            if tag != _ODOMETRY:
                self._ros.publish("reply", messages.text(commands.answer(tag, reply)))
            elif not reply["ok"]:
                log.warning("odometry was refused: %s", reply["error"])

    def follow_demand(self) -> None:
        """Have the service make the costly topics only while ROS listens."""
        drawn = self._ros.wanted("markers")
        self._link.demand([each for each in ON_DEMAND if self._ros.wanted(each) or (drawn and each == "skeleton")])

    def say_stopped(self) -> None:
        stopped = messages.diagnostic(f"{self._ros.name}: service", [(messages.ERROR, "stopped")], {})
        self._ros.publish("diagnostics", {"header": messages.header(self._ros.now()), "status": [stopped]})

    def _take_event(self, event: Message) -> None:
        topic, sensor, ros = event["topic"], event.get("sensor"), self._ros
        stamp = event["time"] if sensor == DRIVER and "time" in event else max(ros.now() - event["age"], 0.0)
        if sensor is not None:
            self._places.hear(sensor)
        if "world_position" in event or "pointing" in event:
            event["world_frame_id"] = self._places.world_frame(event["sensor"])
        if ros.wanted(topic):
            ros.publish(topic, messages.text(event | {"stamp": round(stamp, 6)}))
        match event:
            case {"topic": "activity", "sensor": sensor, "body": body}:
                self._in_view.setdefault(sensor, {})[body], self._moved[sensor] = event, stamp
            case {"topic": "body", "state": "lost", "sensor": sensor, "body": body}:
                self._in_view.get(sensor, {}).pop(body, None)
                self._moved[sensor] = stamp
            case {"topic": "end", "sensor": sensor}:
                self._in_view.pop(sensor, None)
                self._publish_people(sensor, self._moved.pop(sensor, stamp))  # while it still has its frame
                self._places.hear(sensor, ended=True)
            case {"topic": "skeleton"} if ros.wanted("markers"):
                self._draw(event, stamp)
            case {"topic": "episode", "state": "started", "name": str(), "world_position": [*at]}:
                self._publish_pose("episode_pose", event, stamp, messages.pose(at, event["facing"] or 0.0))
            case {"topic": "pointing"}:
                self._publish_pose("pointing_pose", event, stamp, messages.ray(*event["pointing"]))
            case {"topic": "status"}:
                self._report(event, stamp)

    def _publish_pose(self, topic: str, event: Message, stamp: float, pose: Fields) -> None:
        self._ros.publish(topic, {"header": messages.header(stamp, event["world_frame_id"]), "pose": pose})

    def _publish_people(self, sensor: str, stamp: float) -> None:
        if self._ros.wanted("people"):
            seen = [each for each in self._in_view.get(sensor, {}).values() if each["position"]]
            poses = [messages.pose(messages.from_sensor(each["position"])) for each in seen if not each["furniture"]]
            header = messages.header(stamp, self._places.sensor_frame(sensor))
            self._ros.publish("people", {"header": header, "poses": poses})

    def _draw(self, skeleton: Message, stamp: float) -> None:
        sensor, joints = skeleton["sensor"], skeleton["joints"]
        activity = self._in_view.get(sensor, {}).get(skeleton["body"])
        if activity and any(abs(z) > 0 for _, _, z in joints):  # a flat body is not in metres
            header = messages.header(stamp, self._places.sensor_frame(sensor))
            self._ros.publish("markers", messages.figure(header, list(map(messages.from_sensor, joints)), activity))

    def _report(self, status: Message, stamp: float) -> None:
        for name, sensor in status["sensors"].items():
            if sensor["state"] == "live":
                self._places.hear(name)
        reports = list(messages.diagnostics(self._ros.name, status))
        self._ros.publish("diagnostics", {"header": messages.header(stamp), "status": reports})

    # From ROS. Each takes a message, and the time of ROS at which it came.

    def take_command(self, text: Any, _arrival: float) -> None:
        request: Message = {}
        try:
            request = commands.read(text.data)
            data = commands.encoded(request, self._allowed)
            self._link.send_command(request["op"], data)
        except (InputError, ServiceError) as error:
            self._ros.publish("reply", messages.text(commands.refusal(request, error)))

    def take_markers(self, array: Any, arrival: float) -> None:
        try:
            bodies = [
                {"id": person.id, "joints": (person.points / ros_markers.LAYOUT.unit).tolist()}
                for person in ros_markers.people(array.markers)
            ]
            self._places.hear(DRIVER)
            time = self._driver_clock.time(array.markers, arrival)
            pose = self._places.pose(time) if self._places.own == DRIVER else None
            frame = {"sensor": DRIVER, "time": time, "layout": ros_markers.LAYOUT.name, "bodies": bodies}
            self._link.send_frame(protocol.encode(frame | {"pose": pose and pose._asdict()}))
        except (InputError, ServiceError) as error:
            log.warning("dropped a message on %s: %s", ros_markers.TOPIC, error)

    def take_odometry(self, odometry: Any, arrival: float) -> None:
        """The driver's frames carry their own pose. Any other sensor is given the latest by command."""
        try:
            self._places.take_odometry(odometry, arrival)
            sensor, pose = self._places.own, self._places.pose()
            if self._posed and self._posed[0] != sensor:
                self._tell_pose(self._posed[0], None)
            if sensor != DRIVER and self._posed != (sensor, pose):
                self._tell_pose(sensor, pose)
        except (InputError, ServiceError) as error:
            log.warning("dropped a message on odom: %s", error)

    def _tell_pose(self, sensor: str | None, pose: Pose | None) -> None:
        request = {"op": "pose", "sensor": sensor, "pose": pose and pose._asdict(), "keep": False}
        self._link.send_command(_ODOMETRY, protocol.encode(request))
        self._posed = pose and (sensor, pose)
