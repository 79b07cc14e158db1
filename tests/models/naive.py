"""Slow, obvious twins of the kernels."""

import numpy as np

from posewords.models.postures.kernels import HALF_SHOULDERS, LENGTH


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


def cluster_distance(moment, descriptors, weights, seconds, tuning):
    squared = np.nansum(weights * (descriptors - moment) ** 2, axis=1)
    handicap = ((len(descriptors) - 1) / 5) ** tuning.breadth_power * ((seconds + 1) / 6) ** tuning.age_power
    return handicap * np.sqrt((squared[1:].min() + tuning.mean_weight * squared[0]) / (1 + tuning.mean_weight))
