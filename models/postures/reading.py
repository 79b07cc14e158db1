"""The one thing that is said of each measure of a descriptor.

Descriptions, contrasts, telling features and search all begin here, so that none of them contradicts another.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...device.skeleton import Floats
from .vocabulary import FeatureGroup, Vocabulary

STANCES = ("lying", "bent double", "sitting", "crouching", "walking", "", "upright", "standing")
WORTH_SAYING = 0.25  # the least score of a phrase
_NOTABLE = 0.3  # of a group's features, each counted by its distance from idle
_PLANTED = 1.3  # of the 2 that both feet have when they are still
_STILL = ("left hand still", "right hand still", "keeping height")
_ON_FOOT = ("standing", "upright", "walking", "bent double")
# The stances with which a feature agrees. One that is not listed agrees with all.
_AGREES = {
    "lying": ("lying", "bent double"), "upright": set(STANCES) - {"lying", "bent double"},
    "doubled over": set(STANCES) - {"upright"},
    "hips near the floor": ("lying", "sitting", "crouching"), "sitting": ("sitting",), "half crouching": ("crouching",),
    "standing": _ON_FOOT, "walking": ("walking", "upright"), "walking slowly": ("walking", "upright"),
    "staying in place": set(STANCES) - {"walking"}, "shifting": set(STANCES) - {"walking"},
}  # fmt: skip


class Reading(NamedTuple):
    """For descriptors of any leading shape. The last three have an entry for each group.

    `said` is the feature that speaks for the group, or -1. Where it `swings`, the measure's words for a motion both
    ways are said instead. `worth` is how much that is worth saying in a description, and 0 for what is usual.
    """

    relevances: Floats
    stance: NDArray[np.intp]  # among STANCES
    calm: NDArray[np.bool_]
    unseen: NDArray[np.bool_]
    said: NDArray[np.intp]
    swings: NDArray[np.bool_]
    worth: Floats


class Reader:
    """What wording needs of a vocabulary, as arrays: descriptions are made between frames, so they must be quick."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary, groups = vocabulary, vocabulary.groups
        steps = [_steps_from_idle(group) for group in groups]
        self._index = {name: index for index, name in enumerate(vocabulary.features)}
        self.usual = (np.concatenate(steps) == 0).astype(np.float32)
        self.salience = np.array([group.salience for group in groups], np.float32)
        self.kinds = [((g.measure.part, g.measure.side), g.measure.motion) for g in groups]
        self._pulls = (np.concatenate(steps) ** 0.8).astype(np.float32)  # the farther from idle, the more it says
        self._spoken = np.array([bool(g.declared_as) or not g.measure.stance for g in groups])
        self._gains = (self.salience / np.array([max(*own, 1) for own in steps]) ** 0.6).astype(np.float32)
        self._motion = np.array([g.measure.motion and not g.declared_as and not g.measure.stance for g in groups])
        sizes = np.array([len(own) for own in steps])
        self._padded = vocabulary.firsts[:, None] + np.minimum(np.arange(sizes.max()), sizes[:, None] - 1)
        self.swinging = np.array([bool(g.measure.swing) and not g.declared_as for g in groups])
        rests = [own.index(0) if swinging else 0 for own, swinging in zip(steps, self.swinging, strict=True)]
        self._below = np.array([step < rest for size, rest in zip(sizes, rests, strict=True) for step in range(size)])
        self._agrees = np.array(
            [[stance in _AGREES.get(name, STANCES) for name in vocabulary.features] for stance in STANCES]
        )

    def read(self, cumulative: Floats) -> Reading:
        vocabulary, firsts = self._vocabulary, self._vocabulary.firsts
        relevances, flat = vocabulary.relevances(cumulative), vocabulary.is_flat(cumulative)
        stance = self._stance(relevances, flat)
        if flat.any():
            relevances = vocabulary.relevances(vocabulary.stated(cumulative))
        pulls = relevances * self._pulls
        totals, below = np.add.reduceat(pulls, firsts, -1), np.add.reduceat(pulls * self._below, firsts, -1)
        notable = (totals > _NOTABLE) & self._spoken
        worth = np.where(notable, totals * self._gains, 0)
        stillness = relevances[..., [self._index[name] for name in _STILL]]
        unseen = np.asarray(np.isnan(stillness).all(-1))
        restless = (stillness < 0.7).any(-1) | ((worth >= WORTH_SAYING) & self._motion).any(-1)
        calm = ~(unseen | restless) & (stance != STANCES.index("walking")) & (stance != STANCES.index("upright"))
        notable &= ~(calm[..., None] & self._motion)
        weights = np.where(notable[..., vocabulary.group_of_feature], pulls, relevances * self._agrees[stance])
        best = firsts + weights[..., self._padded].argmax(-1)
        said = np.where(np.maximum.reduceat(weights, firsts, -1) > 0.1, best, -1)
        swings = notable & (np.minimum(below, totals - below) > 0.5 * np.maximum(below, totals - below))
        return Reading(relevances, stance, calm, unseen, np.where(notable, best, said), swings, worth * notable)

    def _stance(self, relevances: Floats, flat: NDArray[np.bool_]) -> NDArray[np.intp]:
        columns = relevances.T

        def share(name: str) -> Floats:
            return columns[self._index[name]]

        low, lying = share("hips near the floor") + share("sitting"), share("lying") > 0.5
        holds = [
            lying & (share("hips near the floor") > 0.3),
            lying,
            (low > 0.6) & (share("keeping height") > 0.6),
            (low + share("half crouching") > 0.45) & (low > 0.15),
            share("walking") + share("walking slowly") > 0.45,
            np.isnan(low),
            # Someone who walks toward the camera hardly travels in the picture.
            flat & (share("left foot still") + share("right foot still") < _PLANTED),
            np.ones_like(lying),
        ]
        return np.array(holds).argmax(axis=0)


reader_of = lru_cache(maxsize=8)(Reader)


def _steps_from_idle(group: FeatureGroup) -> list[int]:
    idle = [i for i, name in enumerate(group.features) if name in group.idle]
    return [min((abs(i - j) for j in idle), default=1) for i in range(len(group.features))]
