"""Slow, obvious twins of the kernels."""

import math
from types import SimpleNamespace

import numpy as np

from posewords.models.detectors.tuning import Tuning
from posewords.models.postures.bones import FROM, HALF_SHOULDERS, LENGTH, TO

# Features


def body_axes(joints):
    """Rows that point to the body's right, up and forward."""
    right = (joints[6] - joints[3] + joints[12] - joints[9]) * [1, 0, 1]
    right /= np.linalg.norm(right)
    return np.array([right, [0, 1, 0], np.cross([0, 1, 0], right)])


def bones(joints):
    """Each bone in body axes, with the left limbs' first axis pointing outward."""
    points = joints.astype(float)
    points[1], points[2] = points[[3, 6]].mean(axis=0), points[[9, 12]].mean(axis=0)
    found = (points[list(TO)] - points[list(FROM)]) @ body_axes(points).T
    found[2:6, 0] *= -1
    return found


def cells(joints, granularity):
    angles = []
    for index, bone in enumerate(bones(joints)):
        out, up, forward = bone / np.linalg.norm(bone)
        angles += [math.atan2(forward, up if index < 2 else -up), math.asin(out)]
    shoulders, hips = (complex(*(joints[right] - joints[left])[[0, 2]]) for left, right in ((3, 6), (9, 12)))
    angles.append(np.angle(shoulders / hips))
    return np.floor(granularity * (np.array(angles) + np.pi) / (2 * np.pi))


def flat_scale(joints):
    """The units in a metre that one flat skeleton suggests."""
    points = joints.astype(float)
    points[1], points[2] = points[[3, 6]].mean(axis=0), points[[9, 12]].mean(axis=0)
    lengths, standard = np.linalg.norm(points[list(TO)] - points[list(FROM)], axis=1), np.array(LENGTH)
    lengths[1], standard[1] = np.linalg.norm(points[6] - points[3]), 2 * HALF_SHOULDERS
    scales = lengths / standard
    second = np.sort(scales)[-2]
    return np.average(np.minimum(scales, 1.1 * second), weights=standard**2 * np.minimum(scales / second, 1) ** 4)


def flat_scales(times, joints):
    found = [flat_scale(joints[0])]
    for dt, scale in zip(np.diff(times), map(flat_scale, joints[1:]), strict=True):
        found.append(found[-1] * (scale / found[-1]) ** (1 - math.exp(-dt / (0.3 if scale > found[-1] else 0.8))))
    return np.array(found)


def rates(times, signal):
    """The slope of a signal, through two low-pass filters that are integrated in small steps."""
    first = second = np.zeros_like(signal[0])
    found = [second]
    for dt, change in zip(np.diff(times), np.diff(signal, axis=0), strict=True):
        for _ in range(200):
            step = dt / 200 / 0.07
            first, second = first + step * (change / dt - first), second + step * (first - second)
        found.append(second)
    return np.array(found)


def motion_measures(times, joints):
    """Every motion measure, for each frame."""
    vectors = np.array([bones(skeleton) for skeleton in joints])
    lengths = np.linalg.norm(vectors, axis=2)
    standard, size = vectors / lengths[..., None] * np.array(LENGTH)[:, None], lengths.sum(axis=1) / sum(LENGTH)
    facing = np.array([body_axes(skeleton)[2] for skeleton in joints])
    body = rates(times, joints[:, [3, 6]].mean(axis=1)) / size[:, None]
    found = {
        "body rise": body[:, 1],
        "body travel": np.hypot(body[:, 0], body[:, 2]),
        "body advance": (body * facing).sum(axis=1),
        "body turn": np.degrees(np.linalg.norm(rates(times, facing), axis=1)),
        "trunk bow": rates(times, standard[:, 0, 2] / LENGTH[0]),
    }
    for side, first in (("left", 2), ("right", 6)):
        hand, foot = (rates(times, standard[:, bone] + standard[:, bone + 1]) for bone in (first, first + 2))
        found |= {f"{side} hand {name}": hand[:, axis] for axis, name in enumerate(("sweep", "rise", "thrust"))}
        found[f"{side} hand speed"], found[f"{side} foot speed"] = np.linalg.norm([hand, foot], axis=2)
    return found


def sampled_measures(cells, granularity, rng, count=4000):
    """Every pose measure for random angles within a posture's cells."""

    def angle(index, limit=np.pi):
        low, high = np.clip(
            -np.pi + 2 * np.pi * np.array([cells[index], cells[index] + 1]) / granularity, -limit, limit
        )
        return rng.uniform(low, high, count)

    def bone(index):
        swing, spread = angle(2 * index), angle(2 * index + 1, np.pi / 2)
        vertical = np.cos(swing) * np.cos(spread) * (1 if index < 2 else -1)
        return np.array([np.sin(spread), vertical, np.sin(swing) * np.cos(spread)])

    def bend(a, b):
        return np.degrees(np.arccos(np.clip((a * b).sum(axis=0), -1, 1)))

    trunk, head = bone(0), bone(1)
    found = {"trunk right": trunk[0], "trunk upright": trunk[1], "trunk forward": trunk[2], "head forward": head[2]}
    found["shoulders twist"] = np.sin(angle(20))
    hands, feet = {}, {}
    for side, first, rightward in (("left", 2, -1), ("right", 6, 1)):
        upper, fore, thigh, shin = (bone(first + i) for i in range(4))
        elbow, knee = LENGTH[first] * upper, LENGTH[first + 2] * thigh
        hand, foot = elbow + LENGTH[first + 1] * fore, knee + LENGTH[first + 3] * shin
        hands[side] = (hand + np.array([[HALF_SHOULDERS], [0], [0]])) * [[rightward], [1], [1]]
        feet[side] = foot
        own = {
            "hand out": hand[0], "hand height": hand[1], "hand forward": hand[2],
            "elbow out": elbow[0], "elbow height": elbow[1], "elbow forward": elbow[2],
            "hand to head": np.linalg.norm(hands[side] - LENGTH[1] * head, axis=0),
            "elbow bend": bend(upper, fore), "forearm pitch": fore[1],
            "knee bend": bend(thigh, shin), "knee forward": knee[2], "foot out": foot[0], "foot forward": foot[2],
        }  # fmt: skip
        found |= {f"{side} {name}": values for name, values in own.items()}
    lift = feet["left"][1] - feet["right"][1]
    return found | {
        "left foot lift": lift,
        "right foot lift": -lift,
        "hips height": -np.minimum(feet["left"][1], feet["right"][1]),
        "feet stride": abs(feet["left"][2] - feet["right"][2]),
        "hands apart": np.linalg.norm(hands["left"] - hands["right"], axis=0),
    }


def approached(average, target, rate):
    return np.where(np.isnan(target), average, np.where(np.isnan(average), target, average + rate * (target - average)))


def running_average(times, values, seconds):
    """An exponential average for each frame, which forgets a value that has not been seen for 0.3 seconds."""
    average, seen_at, found = np.full(values.shape[1], np.nan), np.full(values.shape[1], -np.inf), []
    for time, dt, row in zip(times, np.diff(times, prepend=times[0]), values, strict=True):
        seen_at[~np.isnan(row)] = time
        average = np.where(time - seen_at > 0.3, np.nan, approached(average, row, 1 - math.exp(-dt / seconds)))
        found.append(average)
    return np.array(found)


def smoothed_features(times, cumulative):
    found = np.hstack([running_average(times, cumulative, seconds) for seconds in (0.07, 0.9)])
    found[np.isnan(cumulative).mean(axis=1) > 0.67] = np.nan
    return found


# Detectors


def falls(times, uprights, hips, shoulders):
    """The times of falls, given the trunk's cosine (NaN if unseen) and the descents."""
    found = []
    for n, time in enumerate(times):
        seen = [m for m in range(n + 1) if not np.isnan(uprights[m]) and not any(times[m] <= t + 2 for t in found)]
        if not seen or any(time <= t + 2 for t in found):
            continue
        m = seen[-1]
        going_over = m == n and uprights[n] < 0.6 and hips[n] > 0.5 and shoulders[n] > 1.2 + max(uprights[n], 0)
        vanished = uprights[m] < 0.85 and hips[m] > 0.35 and shoulders[m] > 0.6 and 0.15 < time - times[m] < 0.5
        if going_over or vanished:
            found.append(time)
    return found


def histories(times, cumulative):
    """For a recording without gaps."""
    short, middle, long = (running_average(times, cumulative, seconds) for seconds in (0.06, 0.35, 1.5))
    return np.hstack([short, middle, long, running_average(times, 1.5 * abs(cumulative - middle), 0.7)])


def predict(rbf, given, leader):
    inputs = np.append(
        np.nan_to_num((given - rbf.centre[:-1]) * rbf.gains), 8 * np.isnan(given).mean() - rbf.centre[-1]
    )
    inside = rbf.basis @ inputs
    squared = ((rbf.descriptors - rbf.metric @ inside) ** 2).sum(axis=1)
    scores = rbf.coefficients @ np.exp(-squared / rbf.width)
    best = np.argmax(scores + 0.015 * (np.arange(len(scores)) == leader))
    far = math.sqrt(squared[rbf.owners == best].min() + max(inputs @ inputs - inside @ inside, 0)) / rbf.radius
    return best, math.hypot(far, rbf.doubt * max(1 - scores[best], 0))


def squared_distance(a, b, weights):
    return np.nansum(weights * (a - b) ** 2, axis=-1)


class Cluster:
    """Lists of descriptors and of the seconds behind them, with the mean first."""

    def __init__(self, weights, idle):
        self.weights, self.idle, self.descriptors, self.masses = weights, idle, [np.full(len(weights), np.nan)], [0.0]

    def absorb(self, smoothed, seconds, threshold):
        apart = [math.sqrt(squared_distance(smoothed, phase, self.weights)) for phase in self.descriptors[1:]]
        if min(apart, default=np.inf) > Tuning.phase_radius * threshold and len(apart) < 12:
            self.descriptors.append(smoothed)
            self.masses.append(0.0)
            apart.append(0)
        for row, horizon in ((0, 3600), (1 + np.argmin(apart), Tuning.phase_memory)):
            self.masses[row] += seconds
            rate = seconds / min(self.masses[row], horizon + seconds)
            self.descriptors[row] = approached(self.descriptors[row], smoothed, rate)

    def to_mean(self, features):
        return math.sqrt(
            squared_distance(features, self.descriptors[0][: len(features)], self.weights[: len(features)])
        )

    def allowance(self, smoothed):
        extent = (math.sqrt(squared_distance(smoothed, self.idle, self.weights)) + 1) / 5
        return max(extent, Tuning.least_extent) ** Tuning.extent_power

    def distance(self, smoothed, entering):
        mean, *phases = squared_distance(smoothed, np.array(self.descriptors), self.weights)
        phases = [phase * (1 + entering * Tuning.late_entry * n / len(phases)) for n, phase in enumerate(phases)]
        age = (min(self.masses[0], Tuning.grown) + 1) / 6
        handicap = (
            (len(phases) / 5) ** Tuning.breadth_power * age**Tuning.age_power / self.allowance(self.descriptors[0])
        )
        return handicap * math.sqrt((min(phases) + Tuning.mean_weight * mean) / (1 + Tuning.mean_weight))


def distances(clusters, smoothed, current):
    contenders = sorted(clusters, key=lambda cluster: cluster.to_mean(smoothed))[:6]
    return [
        (c.distance(smoothed, k != current) if c in contenders or k == current else c.to_mean(smoothed))
        / c.allowance(smoothed)
        for k, c in enumerate(clusters)
    ]


def calm_threshold(spread):
    return Tuning.threshold * (max(spread, 2.9) / 4) ** Tuning.spread_power


# The arbiter


class Discovery:
    """Assignment, spawning and learning for one body that is always seen, never falls and was taught nothing.

    It keeps every tick, and a cluster is its index in `clusters`.
    """

    def __init__(self, weights, idle, poses):
        self.weights, self.idle, self.poses, self.clusters, self.ticks = weights, idle, poses, [], []
        self.overall, self.spread, self.watched, self.restless = np.nan, 4.0, 0.0, 0.0
        self.scores, self.entered = {"new": 0.0}, {"new": 0}
        self.current, self.youth, self.peak, self.learned, self.since = -1, 0.0, 0.0, 0, 0.0

    def tick(self, time, dt, smoothed):
        """The label (-1 for none) and the novelty."""
        threshold, before = self._threshold(dt, smoothed), self.current
        self.ticks.append(SimpleNamespace(time=time, dt=dt, smoothed=smoothed, threshold=threshold))
        self.youth *= math.exp(-dt / Tuning.youth_lasts)
        apart = np.array(distances(self.clusters, smoothed, before)) / threshold
        apart /= ((min(len(apart), Tuning.crowded) + 1) / 8) ** Tuning.crowd_power
        if before >= 0:
            apart[before] /= 1 + Tuning.stay_margin + Tuning.youth * self.youth
        best, novelty = self._compete(dt, apart)
        spawned = novelty > 1 and self._is_new(best, min(apart, default=100))
        if spawned:
            self.current, self.youth, novelty = len(self.clusters), 1.0, 0.0
            self.clusters.append(Cluster(self.weights, self.idle))
            self.scores |= {self.current: 0.0, "new": np.inf}
            self.entered[self.current] = self.entered["new"]
        elif best >= 0 and self.scores[best] + Tuning.switch_margin < self.scores[before]:
            self.current, self.youth = best, 0.0
        if self.clusters:
            self._learn(before, spawned or (self.youth > 0 and self.clusters[self.current].masses[0] < Tuning.infancy))
        if self.current != before:
            self.since = self.ticks[self.entered[self.current]].time
        return self.current if novelty <= 1 else -1, novelty

    def _threshold(self, dt, smoothed):
        quick, slow = np.split(smoothed, 2)
        change = squared_distance(quick, slow, self.weights[: len(quick)])
        self.restless += (1 - math.exp(-dt / Tuning.restless_memory)) * (change - self.restless)
        self.watched += dt
        self.overall = approached(self.overall, smoothed, dt / self.watched)
        apart = math.sqrt(squared_distance(smoothed, self.overall, self.weights))
        self.spread += dt / (self.watched + 5) * (apart - self.spread)
        return calm_threshold(self.spread) * math.sqrt(1 + Tuning.restless_gain * self.restless)

    def _compete(self, dt, apart):
        now, nearest = len(self.ticks) - 1, min(apart, default=100)
        costs = {"new": 1} | dict(enumerate(np.minimum(apart, Tuning.cap + 0.05 * (apart - Tuning.cap))))
        for rival, cost in costs.items():
            most = Tuning.spawn_evidence if rival == "new" else Tuning.switch_evidence
            if self.scores[rival] > most:
                self.scores[rival], self.entered[rival] = most, now
            self.scores[rival] += dt * cost
        best = min(range(len(apart)), key=self.scores.get, default=-1)
        patience = np.clip((self.scores["new"] - self.scores.get(best, np.inf)) / Tuning.spawn_evidence, 0, 1)
        self.peak = max(self.peak, nearest) if self.entered["new"] < now else nearest
        self.scores = {rival: score - min(self.scores.values()) for rival, score in self.scores.items()}
        return best, nearest / (1 + Tuning.patience * patience)

    def _is_new(self, best, nearest):
        if best >= 0:
            forming = self.clusters[best].masses[0] < Tuning.infancy
            if forming and nearest < (Tuning.cap if best == self.current else 1.5):
                return False
            if self.scores["new"] + Tuning.spawn_margin >= self.scores[best]:
                return False
        now, dwell = self.ticks[-1], Tuning.waning_dwell if nearest < Tuning.waning * self.peak else Tuning.spawn_dwell
        others = [c.to_mean(now.smoothed[: self.poses]) for k, c in enumerate(self.clusters) if k != self.current]
        if min(others, default=np.inf) < Tuning.arrival * now.threshold:
            dwell *= Tuning.arrival_dwell
        return now.time - self.ticks[self.entered["new"]].time >= dwell

    def _learn(self, before, eager):
        for index, tick in list(enumerate(self.ticks))[max(self.learned, len(self.ticks) - 64) :]:
            earlier = self.current != before and index < self.entered[self.current]
            doubted = index >= self.entered["new"] and self.scores["new"] < self.scores[self.current]
            if not (earlier or eager) and (doubted or self.ticks[-1].time - tick.time < Tuning.hindsight):
                return
            leaving = self.ticks[self.entered[self.current]].time - tick.time < Tuning.leaving
            passing = earlier and (leaving or self.ticks[-1].time - self.since < Tuning.brief_visit)
            owner = before if earlier else self.current
            if owner >= 0 and not (passing and self.clusters[owner].masses[0] > Tuning.infancy):
                self.clusters[owner].absorb(tick.smoothed, tick.dt, tick.threshold)
            self.learned = index + 1


def discover(times, cumulative, weights, idle, poses):
    """Each frame's label and novelty, and the clusters."""
    discovery, last, answers = Discovery(weights, idle, poses), None, []
    for time, smoothed in zip(times, smoothed_features(times, cumulative), strict=True):
        if last is None or time - last >= 0.06:
            answer, last = discovery.tick(time, 0.0606 if last is None else time - last, smoothed), time
        answers.append(answer)
    return *zip(*answers, strict=True), discovery.clusters
