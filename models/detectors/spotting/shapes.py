"""Learns each name's templates and its threshold, from its demonstrations and from what must get no name."""

from collections.abc import Sequence

import numpy as np

from ....device.skeleton import Floats
from ...postures.measures import UP
from .features import (
    AXIS,
    END,
    LEFT_ARM,
    MOTION,
    PART,
    PARTS,
    RATE,
    REST,
    RIGHT_ARM,
    TRUNK,
    UPPER_ARM,
    WEIGHT,
    WRISTS_APART,
    mirror_image,
)
from .matching import FLOOR, align, trace
from .movements import Demonstration, Movement, is_gesture, whole
from .templates import Learned, Shape, assemble

MOST_PATHS, MOST_POSES, MOST_HELD, MOST_RIVALS = 16, 64, 24, 16  # of one name

_ARMS = np.isin(PART, (LEFT_ARM, RIGHT_ARM))
_ENDS = np.array([END & ~MOTION & (part == PART) for part in range(len(PARTS))], np.float32)
_CHANGES = np.array([END & MOTION & (part == PART) for part in range(len(PARTS))], np.float32)
_GAINS = np.array([1, 1, 2.7, 2.7, 9.72])  # a leg or the trunk is in use at a smaller movement than an arm
_HANDS = _ARMS & ~MOTION & ~UPPER_ARM  # where the forearms and wrists are
# What a part that is not in use still counts for. Legs and resting hands do not, so a person may sit or walk.
_UNUSED = np.select([_ARMS & MOTION, UPPER_ARM, PART == TRUNK], [0.8, 0.4, 0.5], 0)
_LOW_HAND = (0, 1.2), (0.2, 1)  # at such distances from hanging, the place of a hand in use counts for so much
_IN_USE = 0.37, 0.72  # a part's range, as a share of the widest, from which it begins to count, and counts in full
_AVERAGING = 0.25  # how far a path is drawn towards the mean of the others
_LONE = 0.28  # how much takes are assumed to differ while there is only one, for its motion
_ALIKE = 0.36  # and how much at the least, since nobody repeats a gesture exactly
_THRESHOLD = 1.15
_BENDING = 0.94  # the threshold of a gesture of the trunk without the arms, since people bend and sit all day
_HELD = 0.33  # a gesture is held within this share of the distance from its poses to rest
# A lasting activity's threshold is a share of its distance from rest, and of how much its takes differ, within limits.
_POSES_BY_REST, _POSES_BY_TAKES, _POSES_LEAST, _POSES_MOST = 0.3, 0.25, 0.5, 0.6


def learn_name(
    demonstrations: Sequence[Demonstration], gesture: bool | None = None, both_hands: bool = True,
    most_paths: int = MOST_PATHS,
) -> Learned:  # fmt: skip
    if gesture is None:
        gesture = is_gesture(demonstrations)
    if not gesture:
        idle = [each for each in demonstrations if each.idle]  # a few of those are mistakes, and many are meant
        kinds = [each for each in demonstrations if not each.idle], idle * (3 * len(idle) >= len(demonstrations))
        spans = [[np.concatenate([each.features[a:b] for a, b in each.kept]) for each in own] for own in kinds if own]
        return Learned(False, [_poses(_on_one_side(own) if both_hands else own) for own in spans], both_hands)
    takes = [(each.features, m) for each in demonstrations for m in each.movements or [whole(each.features)]]
    takes = [_around(*takes[index]) for index in _spread(len(takes), most_paths)]
    rows = [features for features, _ in takes]
    return Learned(True, _paths(_on_one_side(rows) if both_hands else rows, [m for _, m in takes]), both_hands)


def with_rivals(name: Learned, negatives: Sequence[Floats]) -> Learned:
    """Add the stretches of the negatives that the name would nearly match, the nearest first."""
    known, model, found = assemble([name]), name.shapes[0], []
    for features in negatives:
        features = _padded(features)
        distances, mirrored, costs = trace(features, known)
        distances = distances[:, 0] / (1.25 * max(distances.min(), 1))  # the sensitivity may be, or become, higher
        while distances.min() < 1 and (not name.gesture or len(found) < 10 * MOST_RIVALS):
            at = int(distances.argmin())
            side, own = int(mirrored[at, 0]), mirror_image(features) if mirrored[at, 0] else features
            if name.gesture:
                paths = [shape for shape in name.shapes if shape.ordered]
                model = paths[int((costs[at, side, : len(paths)] / [path.scale for path in paths]).argmin())]
                window = own[max(at + 1 - 2 * len(model.frames), 0) : at + 1]
                found.append((distances[at], model._replace(frames=align(model.frames, model.weights[0], window))))
            else:
                found.append((distances[at], model._replace(frames=own[at : at + 1], weights=model.weights[:1])))
            distances[max(at - RATE // 2, 0) : at + RATE // 2 if name.gesture else at + 1] = np.inf
    rivals = [shape._replace(rival=True) for _, shape in sorted(found, key=lambda each: each[0])]
    if rivals and not name.gesture:
        frames = np.concatenate([rivals[index].frames for index in _spread(len(rivals), MOST_POSES)])
        rivals = [rivals[0]._replace(frames=frames, weights=np.resize(model.weights, frames.shape))]
    return name._replace(shapes=name.shapes + rivals[:MOST_RIVALS])


def parts_in_use(weights: Floats) -> list[str]:
    """In words, for the weights of a name."""
    unused = _ENDS @ (WEIGHT * _UNUSED)
    shares = (_ENDS @ weights - unused) / (_ENDS @ WEIGHT - unused)
    return [part for part, share in zip(PARTS, shares, strict=True) if share > 0.5 * shares.max()]


def _spread(count: int, most: int) -> list[int]:
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int)).tolist()


def _padded(features: Floats) -> Floats:
    """So that a match can end after the last tick."""
    return np.concatenate([features, features[-1:].repeat(3, axis=0)])


def _around(features: Floats, movement: Movement) -> tuple[Floats, Movement]:
    first, matched, end, held = movement
    begin = max(first - 5, 0)
    moved = Movement(first - begin, max(matched, first + 2) - begin, end - begin, [at - begin for at in held])
    return _padded(features[begin : end + 5]), moved


def _on_one_side(takes: list[Floats]) -> list[Floats]:
    """Mirror those that were clearly done with the other hand than most."""
    profiles = [
        np.array([[*take.mean(axis=0), *take.std(axis=0)] for take in side])
        for side in (takes, map(mirror_image, takes))
    ]
    own, mirrors = (profile * np.tile(np.sqrt(WEIGHT), 2) for profile in profiles)
    apart, crossed = (np.linalg.norm(side[:, None] - own, axis=2) for side in (own, mirrors))
    typical = apart.sum(axis=1).argmin()
    turned = (crossed[:, typical] < 0.6 * apart[:, typical]).tolist()
    return [mirror_image(take) if turn else take for take, turn in zip(takes, turned, strict=True)]


def _weights(use: np.ndarray) -> Floats:
    """For how much each part is in use, from 0 to 1."""
    shares = use.clip(0, 1)[PART]
    shares[WRISTS_APART] = use[:2].clip(0, 1).min()
    return (WEIGHT * (_UNUSED + (1 - _UNUSED) * shares)).astype(np.float32)


def _paths(takes: list[Floats], movements: list[Movement]) -> list[Shape]:
    """A path for each take, in which what differs between the takes counts for less; and the poses that are held."""
    paths, held = [], []
    for index, (take, movement) in enumerate(zip(takes, movements, strict=True)):
        ranges = np.sqrt(_ENDS @ take[:-3].var(axis=0)) * _GAINS + 1e-6
        frames = take[movement.first : movement.matched]
        even = _weights(np.interp(ranges / ranges.max(), _IN_USE, (0, 1)))
        weights = np.tile(even, (len(frames), 1))
        if others := [align(frames, even, other) for other in takes[:index] + takes[index + 1 :]]:
            differences = np.mean((np.array(others) - frames) ** 2, axis=0) * WEIGHT
            differences = (differences.mean(axis=0) + differences) / 2
            weights /= 1 + differences / (0.03 + 2 * differences.mean())
            weights *= even.sum() / weights.sum(axis=1).mean()
            frames = frames + np.float32(_AVERAGING) * (np.mean(others, axis=0) - frames)
        lifts = np.interp(np.sqrt((frames - REST) ** 2 @ _ENDS.T), *_LOW_HAND)[:, PART]
        weights[:, _HANDS] *= lifts[:, _HANDS]
        bending = ranges[TRUNK] > ranges.max() / 2 > ranges[:2].max()
        paths.append(Shape(frames, weights, _BENDING if bending else 1.0, ordered=True))
        # A gesture without the arms that leaves a new posture, as sitting down does, has nothing to hold.
        if ranges[:2].max() > ranges[2:].max() / 4 or max(movement.held, default=0) < movement.end - 2:
            held += [(take[at], even) for at in movement.held]
    paths = [path._replace(scale=path.scale * scale) for path, scale in zip(paths, _scales(paths, takes), strict=True)]
    if not held:
        return paths
    frames, weights = (np.array([held[index][field] for index in _spread(len(held), MOST_HELD)]) for field in (0, 1))
    poses = Shape(frames, weights, 1.0, ordered=False)
    return [*paths, poses._replace(scale=_HELD * float(np.median(poses.costs_to(REST))))]


def _scales(paths: list[Shape], takes: list[Floats]) -> list[float]:
    """A threshold grows with how much a path moves and the takes differ, but never takes in stillness or rest."""
    still = np.array([path.costs_to(np.where(MOTION, 0, path.frames.mean(axis=0))).mean() for path in paths])
    rest = np.array([path.costs_to(REST).mean() for path in paths])
    near = far = _LONE * np.sqrt(still * rest)
    if len(paths) > 1:
        known = assemble([Learned(True, paths)])
        apart = np.array([trace(take, known).costs[:, 0].min(axis=0) for take in takes]).T
        np.fill_diagonal(apart, np.nan)
        near, far = (np.maximum(np.nanmedian(own), _ALIKE) for own in (np.nanmin(apart, axis=1), apart))
    # The powers were searched for. The second line is a soft minimum of three limits.
    scales = 1.2 * still**0.05 * rest**0.1 * near**0.45 * far**0.16 * len(paths) ** -0.02
    return (_THRESHOLD * (scales**-6 + (0.7 * rest) ** -6 + (1.2 * still) ** -6) ** (-1 / 6)).tolist()


def _poses(takes: list[Floats]) -> Shape:
    """Of a lasting activity. If it is one of the arms, the legs and the trunk count only where they move."""
    every = np.concatenate([take[_spread(len(take), 200)] for take in takes])
    offsets = np.median(np.sqrt((every - REST) ** 2 @ _ENDS.T), axis=0) * (1, 1, 1, 1, 3)
    speeds = np.median(np.sqrt(every**2 @ _CHANGES.T), axis=0)
    heights = np.median(every[:, END & ~MOTION & _ARMS & (AXIS == UP)], axis=0)
    if ((heights > -0.7) | (speeds[:2] > 0.15)).any():
        offsets[2:] = 0
    use = np.maximum((offsets - 0.4) / 0.5, (speeds - 0.08) / 0.08)
    standing = use.max() < 0.5
    weights = _weights(np.ones(len(PARTS)) if standing else use / min(use.max(), 1))

    def poses(features: Floats, most: int) -> Shape:
        shape = Shape(features, np.tile(weights, (len(features), 1)), 1.0, ordered=False)
        away = shape.costs_to(REST)  # pauses are left out, or they would name anyone who stands
        rows = np.flatnonzero(standing | (away >= 0.6 * np.quantile(away, 0.75)))
        rows = rows[_spread(len(rows), most)]
        return shape._replace(frames=features[rows], weights=shape.weights[rows])

    shape = poses(every, MOST_POSES)
    rest, apart = float(np.median(shape.costs_to(REST))), 0.0
    if len(takes) > 1:
        own = [poses(takes[index], 8).frames for index in _spread(len(takes), 24)]
        squared = ((np.concatenate(own)[:, None] - np.concatenate(own)) ** 2) @ weights
        owners = np.repeat(range(len(own)), [len(each) for each in own])
        apart = float(np.median(np.sqrt(np.where(owners[:, None] == owners, np.inf, squared).min(axis=1) + FLOOR)))
    scale = max(_POSES_BY_REST * rest + _POSES_BY_TAKES * apart, _POSES_LEAST)
    return shape._replace(scale=scale if standing else min(scale, _POSES_MOST * rest))
