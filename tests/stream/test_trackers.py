"""Changed ids, furniture and a slow tracker, as a service's clients see them."""

import numpy as np

from posewords.device import Body, Frame, synthesize
from posewords.models import Furniture, Presence
from posewords.stream import Client, Sender, Service, Skeleton, Status

JOINTS = synthesize([("sit", 1)])[0].bodies[0].joints


def test_furniture_whose_id_keeps_changing_is_one_flagged_body(wait_for):
    topics, random = ["furniture", "skeleton"], np.random.default_rng(0)
    with Service(port=0) as service, Client(service.port, topics=topics) as client, Sender(service.port) as sender:
        for index in range(40):
            sender.send(Frame("hall", index / 10, [Body(index + 1, JOINTS + random.normal(0, 0.001, (15, 3)))]))
        flagged = wait_for(client, Furniture)
        assert (flagged.body, flagged.furniture, wait_for(client, Skeleton).body) == (1, True, 1)


def test_a_slow_sensor_is_not_silent_between_its_frames(wait_for):
    with Service(port=0, silence=0.1) as service, Client(service.port) as client, Sender(service.port) as sender:
        for time in (0, 3):
            sender.send(Frame("hall", time, [Body(1, JOINTS)]))
        wait_for(client, Presence)
        status = wait_for(client, Status, lambda status: status.sensors.get("hall", {}).get("age", 0) > 0.2)
        assert status.sensors["hall"]["state"] == "live"
