"""Keeps each person the same body when a tracker gives them a new id, or another person's.

A tracker's id is believed for as long as it moves as a person can. Otherwise a skeleton goes to whoever was just there.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .dating import Pace
from .skeleton import JOINTS, Body, BodyId, Floats, Frame, Pose, is_flat

GAP_SHARE = 2 / 3  # of the time after which a body is lost; after longer, whoever stands there may be someone else
REACH, WALKING = 0.3, 0.7  # metres from someone's trunk within which another id may be theirs, and more each second
LEAP, RUNNING = 0.25, 2.5  # the same, within which their own id is believed
DOUBT_SECONDS = 30.0  # for which no id is believed, once two have been traded
OWN_ID_METRES = 0.02  # what someone's own id still counts for then
MEMORY_SECONDS = 60.0  # how long an absent id is remembered, in case the tracker itself brings it back
MOST_PAIRS = 64 * 64  # of skeletons to compare in a frame; in a greater crowd, all ids are believed
MOST_REMEMBERED = 256  # absent ids

_TRUNK = [index for index, name in enumerate(JOINTS) if name.endswith(("neck", "torso", "shoulder", "hip"))]
_SHOULDER = JOINTS.index("left_shoulder")
_BONES = np.array([(3, 6), (3, 9), (6, 12), (3, 4), (6, 7), (9, 10), (12, 13)]).T
_BONE_METRES = np.array([0.34, 0.48, 0.48, 0.28, 0.28, 0.43, 0.43])
_FARTHEST = 1e6  # in any unit
_MEASURE_SECONDS = 5.0  # after which a flat skeleton may have come to another size


@dataclass(slots=True, eq=False)
class _Person:
    """`now` and `before` are their last two sightings. `metre` is in their skeleton's unit, as it was at `measured`."""

    body: BodyId
    now: tuple[float, Floats, Pose | None]
    before: tuple[float, Floats, Pose | None]
    shoulder: list[float]
    metre: float = 1.0
    measured: float = -math.inf


class Linker:
    """Turns one sensor's ids into bodies' ids. A body keeps the id under which it appeared, unless another has that.

    For people who have no ids, give ids that never repeat.
    """

    def __init__(self) -> None:
        self._people: dict[object, _Person] = {}  # by the tracker's latest id, unless another has that now
        self._pace, self._traded = Pace(), -math.inf
        self._highest, self._retired = -1, range(0)

    def link(self, frame: Frame) -> list[BodyId]:
        """The id for each of a frame's bodies."""
        time, bodies = frame.time, frame.bodies
        self._pace.take(time)
        if len(bodies) == 1 == len(self._people) and (person := self._people.get(bodies[0].id)):  # all alone
            person.before, person.now = person.now, (time, bodies[0].joints, frame.pose)
            return [person.body]
        people = self._undisturbed(time, bodies) or self._match(frame)
        ids = []
        for body, person in zip(bodies, people, strict=True):
            person.before, person.now = person.now, (time, body.joints, frame.pose)
            person.shoulder = body.joints[_SHOULDER].tolist()
            ids.append(person.body)
        return ids

    def restart(self) -> None:
        """A new tracker counts afresh, so its ids say nothing of those before."""
        self._people.clear()
        self._retired = range(self._highest + 1)

    def _undisturbed(self, time: float, bodies: Sequence[Body]) -> list[_Person] | None:
        """The common frame, without NumPy's arithmetic: every id is known, and none can have been traded."""
        people = []
        for body in bodies:
            person = self._people.get(body.id)
            if person is None or not (
                abs(time - person.measured) < _MEASURE_SECONDS and abs(time - self._traded) > DOUBT_SECONDS
                and math.dist(body.joints[_SHOULDER].tolist(), person.shoulder) < LEAP / 2 * person.metre
            ):  # fmt: skip
                return None
            people.append(person)
        return people

    def _match(self, frame: Frame) -> list[_Person]:
        time, bodies, known = frame.time, frame.bodies, self._people
        if not bodies:
            return []
        own = [known.get(body.id) for body in bodies]
        recent = [each for each in known.values() if abs(time - each.now[0]) <= GAP_SHARE * self._pace.gap]
        found = self._nearest(frame, own, recent) if 0 < len(bodies) * len(recent) <= MOST_PAIRS else {}
        taken = set(found.values())
        if any(own[index] is not person and own[index] in recent for index, person in found.items()):
            self._traded = time
        found |= {index: each for index, each in enumerate(own) if each and each not in taken and index not in found}
        here = set(found.values())
        absent = {id: each for id, each in known.items() if each not in here and self._remembers(id, each, time)}
        used = {each.body for each in (*here, *absent.values()) if each in here or self._is_followed(each, time)}
        for index, body in enumerate(bodies):
            if index not in found:
                sighting = time, body.joints, frame.pose
                found[index] = _Person(self._unused(body.id, used), sighting, sighting, [])
                used.add(found[index].body)
        present = {body.id: found[index] for index, body in enumerate(bodies)}
        bodies_here = {each.body for each in present.values()}
        kept = [(each if id in present else id, each) for id, each in absent.items()]
        self._people = {id: each for id, each in kept[-MOST_REMEMBERED:] if each.body not in bodies_here} | present
        return [found[index] for index in range(len(bodies))]

    def _nearest(self, frame: Frame, own: list[_Person | None], recent: list[_Person]) -> dict[int, _Person]:
        """Whom each skeleton continues, if anyone. The pairs that are most alike are made first."""
        time = frame.time
        new = np.array([_placed(body.joints, frame.pose) for body in frame.bodies])[:, None]
        last = np.array([_placed(*each.now[1:]) for each in recent])
        for each, joints in zip(recent, last, strict=True):
            if not abs(time - each.measured) < 0.5:
                each.metre, each.measured = _metre(each.now[1], joints) or each.metre, time
        gaps, steps, metres = np.array(
            [(abs(time - each.now[0]), each.now[0] - each.before[0], each.metre) for each in recent]
        ).T
        moved = _mean((last - np.array([_placed(*each.before[1:]) for each in recent]))[:, _TRUNK], 1)
        ahead = np.nan_to_num(moved) * np.minimum(gaps / np.maximum(steps, 1e-3), 3)[:, None]
        shifts = _mean((new - last)[:, :, _TRUNK], 2)
        apart = np.minimum(_length(shifts), _length(shifts - ahead)) / metres
        unlike = _mean(_length(new - last - ahead[:, None]), 2) / metres
        is_own = np.array([[person is each for each in recent] for person in own])
        costs = np.where(apart <= REACH + WALKING * gaps, unlike - OWN_ID_METRES * is_own, np.inf)
        if abs(time - self._traded) > DOUBT_SECONDS:
            costs[is_own & ~(apart > LEAP + RUNNING * gaps)] = -1
        found = {}
        while costs.min() < np.inf:
            row, column = divmod(int(costs.argmin()), len(recent))
            found[row] = recent[column]
            costs[row] = costs[:, column] = np.inf
        return found

    def _is_followed(self, person: _Person, time: float) -> bool:
        return abs(time - person.now[0]) <= self._pace.gap

    def _remembers(self, id: object, person: _Person, time: float) -> bool:
        return self._is_followed(person, time) or (id != person.body and abs(time - person.now[0]) <= MEMORY_SECONDS)

    def _unused(self, id: BodyId, used: set[BodyId]) -> BodyId:
        while id in used or (isinstance(id, int) and id in self._retired):
            self._highest += 1
            id = self._highest if isinstance(id, int) and self._highest < 2**62 else f"{str(id)[:40]}+{self._highest}"
        if isinstance(id, int):
            self._highest = max(self._highest, id)
        return id


def relabelled(frame: Frame, ids: Sequence[BodyId]) -> Frame:
    """A frame whose bodies have these ids."""
    if all(body.id == id for body, id in zip(frame.bodies, ids, strict=True)):
        return frame
    bodies = [Body(id, body.joints, body.confidence, body.native) for body, id in zip(frame.bodies, ids, strict=True)]
    return replace(frame, bodies=bodies)


def linked(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Frames with the ids that a recognizer gives their bodies."""
    linkers: dict[str, tuple[int | None, Linker]] = {}
    for frame in frames:
        if frame.sensor not in linkers or linkers[frame.sensor][0] != frame.recording:
            linkers[frame.sensor] = frame.recording, Linker()
        yield relabelled(frame, linkers[frame.sensor][1].link(frame))


def _placed(joints: Floats, pose: Pose | None) -> NDArray[np.float64]:
    """A skeleton with the sensor's own travel taken out. Absurd coordinates count as unseen."""
    seen = np.where(abs(joints) < _FARTHEST, joints, np.nan).astype(np.float64)
    if pose is None or is_flat(joints) or not math.isfinite(sum(pose)):
        return seen
    cos, sin = math.cos(pose.yaw), math.sin(pose.yaw)
    return seen @ np.array([(cos, 0, -sin), (0, 1, 0), (sin, 0, cos)]) + (pose.y, pose.z, pose.x)


def _metre(joints: Floats, placed: NDArray[np.float64]) -> float:
    """A metre in a skeleton's unit, or 0 if unknown. A flat one's is told by the bones that are least foreshortened."""
    if not is_flat(joints):
        return 1.0
    sizes = _length(placed[_BONES[0]] - placed[_BONES[1]]) / _BONE_METRES
    longest = np.sort(sizes[sizes > 0])[-3:]
    return float(longest.mean()) if len(longest) else 0.0


def _length(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.sqrt((vectors * vectors).sum(axis=-1))


def _mean(values: NDArray[np.float64], axis: int) -> NDArray[np.float64]:
    """Of those that are seen; NaN if none is."""
    seen = values == values
    count = seen.sum(axis=axis)
    return np.where(seen, values, 0).sum(axis=axis) / np.where(count, count, np.nan)
