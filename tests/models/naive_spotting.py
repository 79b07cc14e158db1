"""Slow, obvious versions of the spotter's kernels."""

from functools import cache

import numpy as np

from posewords.models.detectors.spotting import features as f
from posewords.models.detectors.spotting import matching as m


def average(values, seconds, start=None):
    rate, out = 1 - np.exp(-1 / f.RATE / seconds), [values[0] if start is None else start]
    for value in values:
        out.append(out[-1] + rate * (value - out[-1]))
    return np.array(out[1:])


def features(joints):
    """Of whole skeletons at 15 a second, who face the sensor squarely."""
    middle = {1: (joints[:, 3] + joints[:, 6]) / 2, 2: (joints[:, 9] + joints[:, 12]) / 2}
    ends = [(2, 1), (1, 0), (3, 4), (4, 5), (9, 10), (10, 11), (6, 7), (7, 8), (12, 13), (13, 14)]
    bones = np.stack([middle.get(b, joints[:, b]) - middle.get(a, joints[:, a]) for a, b in ends], axis=1)
    bones = bones / np.linalg.norm(bones, axis=2, keepdims=True) * [1, 1, -1]
    height = 2 * (middle[2] - middle[2][0]) * [0, 1, 0]
    smooth = average(np.concatenate([bones, height[:, None], 0 * height[:, None]], axis=1), f.SMOOTHING)
    change, rows = smooth - average(smooth, f.CHANGE_SECONDS), []
    for row in f.ROWS:
        vector = (change if row.change else smooth)[:, [row.first, row.second]].sum(axis=1)
        rows.append(vector / np.sqrt(1 + row.change * np.linalg.norm(vector, axis=1, keepdims=True) / f.BRISK))
    speeds = [average(np.linalg.norm(rows[index], axis=1), f.SPEED_SECONDS, 0) for index in (3, 8)]
    return np.column_stack([*rows, *speeds, np.linalg.norm(rows[7] - rows[2] + [f.SHOULDER_WIDTH, 0, 0], axis=1)])


def costs(shape, stream):
    """A template's cost at each tick."""
    own = np.array([shape.costs_to(features) for features in stream])

    @cache
    def least(tick, frame):
        if frame < 0:
            return 0.0
        if tick < 0:
            return np.inf
        here, before = own[tick, frame], own[tick, frame - 1]
        ways = [least(tick - 1, frame - 1) + here]
        if frame:
            ways.append(least(tick - 2, frame - 1) + m.WARP_PENALTY * here)
            ways.append(least(tick - 1, frame - 2) + m.WARP_PENALTY * (before + here))
        return min(ways)

    frames = len(shape.frames)
    return np.array([least(n, frames - 1) / frames for n in range(len(own))]) if shape.ordered else own.min(axis=1)


def distances(name, record, stream):
    """To a name without rivals, of one side of the body."""
    each = np.array([costs(shape, stream) / shape.scale for shape in name.shapes if shape.ordered == name.gesture])
    if not name.gesture:
        return average(np.minimum(each[0], m.POSES_FAR), m.POSE_SECONDS)
    recent = np.array([(each[:, : n + 1] * m.FADING ** np.arange(n, -1, -1)).min(axis=1) for n in range(len(stream))])
    mixed = (1 - m.CONSENSUS) * each.min(axis=0) + m.CONSENSUS * (recent**-4).mean(axis=1) ** -0.25
    squared = record["weights"] * (stream - f.REST) ** 2
    reach = (average(squared.sum(axis=1), m.REACH_SECONDS, 0) + m.FLOOR) / record["reach"]
    vigour = (average(squared[:, f.MOTION].sum(axis=1), m.VIGOUR_SECONDS, 0) + m.FLOOR) / record["vigour"]
    return mixed / np.sqrt(reach**m.REACH_POWER * vigour**m.VIGOUR_POWER)


def aligned(path, weights, stream):
    """By trying every way through the stream."""
    own = np.sqrt((weights * (path[:, None] - stream) ** 2).sum(axis=2))
    ways = [(own[0, n], [n]) for n in range(len(stream))]
    for frame in range(1, len(path)):
        ways = [
            (total + (1 + penalty) * own[frame, way[-1] + step], [*way, way[-1] + step])
            for total, way in ways for step, penalty in enumerate((0.3, 0, 0.1)) if way[-1] + step < len(stream)
        ]  # fmt: skip
    return stream[min(ways)[1]]
