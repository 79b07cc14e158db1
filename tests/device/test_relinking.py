import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posewords.device import Body, Frame
from posewords.device.relinking import Linker


def at(x):
    return np.full((15, 3), (x, 0, 3), np.float32)


def link(linker, time, people):
    frame = Frame("", time, [Body(id, joints) for id, joints in people.items()])
    return dict(zip(people, linker.link(frame), strict=True))


@pytest.mark.parametrize(
    ("gap", "x", "body"), [(0.03, 0.1, 1), (0.9, 0.8, 1), (0.03, 0.5, 2), (1.1, 0, 2), (0.1, np.nan, 2)]
)
def test_a_new_id_is_the_same_body_only_if_it_comes_soon_and_near(gap, x, body):
    linker = Linker()
    for time in (-0.03, 0):  # a first step would set the sensor's pace
        link(linker, time, {1: at(0)})
    assert link(linker, gap, {2: at(x)}) == {2: body}


def test_two_people_who_both_change_id_each_keep_their_own_body():
    linker = Linker()
    link(linker, 0, {1: at(0), 2: at(0.6)})
    assert link(linker, 0.9, {3: at(0.5), 4: at(0.1)}) == {3: 2, 4: 1}


@given(st.lists(st.dictionaries(st.integers(1, 6), st.floats(0, 0.7), max_size=4), max_size=20))
def test_no_two_people_share_a_body_and_an_id_that_moves_as_people_can_keeps_its_own(frames):
    linker, before = Linker(), {}
    for index, people in enumerate(frames):
        bodies = link(linker, index / 5, {id: at(x) for id, x in people.items()})
        assert len(set(bodies.values())) == len(people)
        assert all(bodies[id] == before[id] for id in bodies.keys() & before.keys())
        before = bodies
