import math

import pytest

from posewords.device.kinect.gravity import Gravity

G, RATE = 9.81, 400


def settled():
    gravity = Gravity()
    assert gravity.up() is None
    for step in range(-6 * RATE, 0):
        gravity.add(step / RATE, (0, G, 0), (0, 0, 0))
    return gravity


def test_a_robot_that_brakes_hard_does_not_tip_the_room():
    gravity = settled()
    for step in range(RATE // 2):  # from 1.5 m/s in half a second: the accelerometer leans 17 degrees
        gravity.add(step / RATE, (0, G, -3), (0, 0, 0))
    assert math.degrees(math.acos(gravity.up()[1])) < 1.8


def test_a_camera_that_tilts_is_followed_at_once():
    gravity = settled()
    for step in range(RATE // 2):  # about x, so that z dips
        angle = (step + 1) / RATE
        gravity.add(step / RATE, (0, G * math.cos(angle), -G * math.sin(angle)), (1, 0, 0))
    assert gravity.up() == pytest.approx((0, math.cos(0.5), -math.sin(0.5)), abs=0.002)


def test_a_long_silence_starts_afresh_and_nonsense_is_ignored():
    gravity = settled()
    gravity.add(5, (G, 0, 0), (0, 0, 0))
    gravity.add(5.01, (math.nan, 0, 0), (0, 0, 0))
    assert gravity.up() == pytest.approx((1, 0, 0))
