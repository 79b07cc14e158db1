"""The named features: one table that serves recognition, explanation and teaching.

A group cuts one measure of the body into complementary features, whose relevances sum to 1. Lengths are metres on a
body of standard size that faces forward, speeds are metres a second, and angles are degrees.

The recognizer works on *shares*: for each cut, the relevance of all the features above it. A group of n features has
n - 1 shares (the degrees of freedom of Freedman and Zilberstein's Theorem 1), and a distance between shares knows
that "at the chest" is nearer to "at the head" than "down" is.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ...device.skeleton import Floats, InputError

# Each row: measure, how readily a description mentions it, then wordings from low to high with the cuts between them.
# "{}" stands for left and right. A wording in brackets is how people are when idle, so it goes without saying.
# fmt: off
_TABLE = (
    ("trunk upright", 1.0, "lying", 0.45, "doubled over", 0.8, "(upright)"),
    ("trunk forward", 0.8, "leaning back", -0.22, "(not leaning)", 0.12, "leaning slightly forward", 0.35,
     "leaning forward", 0.65, "bent far forward"),
    ("trunk right", 0.5, "leaning left", -0.17, "(not leaning sideways)", 0.17, "leaning right"),
    ("head forward", 0.3, "head tipped back", -0.15, "(head level)", 0.2, "head slightly bowed", 0.5, "head bowed"),
    ("shoulders twist", 0.3, "shoulders turned left", -0.15, "(shoulders square)", 0.15, "shoulders turned right"),

    ("hips height", 1.0, "hips near the floor", 0.35, "sitting", 0.62, "half crouching", 0.77, "standing"),
    ("feet stride", 0.4, "(feet side by side)", 0.15, "one foot ahead", 0.35, "feet in a long stride"),
    ("{} knee bend", 0.9, "({} knee straight)", 25, "{} knee slightly bent", 60, "{} knee bent"),
    ("{} knee forward", 0.4, "({} thigh vertical)", 0.14, "{} knee forward", 0.3, "{} thigh level"),
    ("{} foot forward", 0.5, "{} foot behind", -0.2, "({} foot under the hip)", 0.15, "{} foot forward", 0.4,
     "{} foot far forward"),
    ("{} foot out", 0.5, "({} foot in line)", 0.16, "{} foot out to the side", 0.35, "{} foot far out to the side"),
    ("{} foot lift", 0.9, "({} foot down)", 0.08, "{} foot lifted", 0.22, "{} foot lifted high"),

    ("{} hand height", 1.0, "({} hand down)", -0.42, "{} hand at the waist", -0.25, "{} hand at the chest", -0.08,
     "{} hand raised to the shoulder", 0.08, "{} hand raised", 0.28, "{} hand raised overhead"),
    ("{} hand to head", 1.3, "{} hand at the head", 0.27, "{} hand near the head", 0.38,
     "({} hand away from the head)"),
    ("{} hand forward", 0.8, "{} hand behind", -0.05, "({} hand by the body)", 0.13, "{} hand slightly forward", 0.26,
     "{} hand forward", 0.4, "{} hand reaching forward"),
    ("{} hand out", 0.8, "{} hand across the body", -0.17, "{} hand before the body", -0.05, "({} hand in line)", 0.13,
     "{} hand out to the side", 0.3, "{} hand far out to the side"),
    ("{} elbow bend", 0.5, "({} arm straight)", 35, "{} elbow slightly bent", 70, "{} elbow bent", 105,
     "{} elbow sharply bent", 130, "{} arm folded"),
    ("{} elbow height", 0.5, "({} elbow down)", -0.22, "{} elbow lifted", -0.11, "{} elbow at shoulder height", 0.05,
     "{} elbow above the shoulder"),
    ("{} elbow forward", 0.3, "{} elbow drawn back", -0.07, "({} elbow by the body)", 0.07, "{} elbow forward", 0.18,
     "{} elbow far forward"),
    ("{} elbow out", 0.3, "({} elbow tucked in)", 0.08, "{} elbow out", 0.18, "{} elbow far out"),
    ("{} forearm pitch", 0.3, "({} forearm hanging)", -0.6, "{} forearm sloping down", -0.1, "{} forearm level", 0.4,
     "{} forearm sloping up", 0.8, "{} forearm upright"),
    ("hands apart", 1.0, "hands together", 0.18, "(hands close)", 0.33, "(hands apart)", 0.6, "(hands well apart)", 0.9,
     "(hands wide apart)"),

    ("{} hand speed", 0.9, "({} hand still)", 0.1, "{} hand moving slowly", 0.3, "{} hand moving", 0.8,
     "{} hand moving fast"),
    ("{} hand rise", 0.5, "{} hand dropping fast", -0.7, "{} hand lowering", -0.15, "({} hand keeping its height)",
     0.15, "{} hand rising", 0.7, "{} hand rising fast"),
    ("{} hand thrust", 0.5, "{} hand pulling back fast", -0.6, "{} hand pulling back", -0.15,
     "({} hand keeping its reach)", 0.15, "{} hand pushing forward", 0.6, "{} hand thrusting forward"),
    ("{} hand sweep", 0.5, "{} hand sweeping in", -0.6, "{} hand moving in", -0.15, "({} hand keeping its line)", 0.15,
     "{} hand moving out", 0.6, "{} hand sweeping out"),
    ("{} foot speed", 0.6, "({} foot still)", 0.25, "{} foot moving", 0.7, "{} foot moving fast"),
    ("body rise", 1.2, "dropping fast", -0.4, "going down", -0.1, "(keeping height)", 0.1, "going up", 0.4,
     "rising fast"),
    ("trunk bow", 0.6, "straightening up", -0.3, "(keeping the lean)", 0.3, "bending over"),
    ("body travel", 1.2, "(staying in place)", 0.12, "shifting", 0.3, "walking slowly", 0.55, "walking"),
    ("body advance", 0.3, "moving backward", -0.15, "(not advancing)", 0.15, "moving forward"),
    ("body turn", 0.5, "(not turning)", 40, "turning"),
)
# fmt: on

_MOTIONS = ("speed", "rise", "thrust", "sweep", "bow", "travel", "advance", "turn")
_LEG_WORDS = {"hips", "feet", "knee", "foot"}
_ARM_WORDS = {"hand", "hands", "elbow", "forearm"}


@dataclass(frozen=True)
class Group:
    """Complementary features: `features[i]` holds while the measure lies between `cuts[i - 1]` and `cuts[i]`."""

    measure: str
    cuts: tuple[float, ...]
    features: tuple[str, ...]
    salience: float = 1.0
    idle: frozenset[str] = frozenset()
    declared_as: str | None = None  # the group's name, if it is a user's own

    def __post_init__(self) -> None:
        if not self.cuts or len(self.features) != len(self.cuts) + 1 or any(a >= b for a, b in pairwise(self.cuts)):
            raise InputError(f"{self.measure}: expected rising cuts, and one feature more than cuts")

    @property
    def motion(self) -> bool:
        return self.measure.endswith(_MOTIONS)

    @property
    def of_whole_body(self) -> bool:
        """Whether a sensor's own driving would disturb it."""
        return self.measure.endswith(("travel", "advance", "turn"))

    @property
    def side(self) -> str | None:
        first = self.measure.split()[0]
        return first if first in ("left", "right") else None

    @property
    def part(self) -> str:
        """`arms`, `legs` or `trunk`."""
        words = set(self.measure.split())
        return "arms" if words & _ARM_WORDS else "legs" if words & _LEG_WORDS else "trunk"


class Vocabulary:
    """Groups of features, and the conversion between their relevances and their shares."""

    def __init__(self, groups: Iterable[Group]) -> None:
        self.groups = tuple(groups)
        self.features = tuple(feature for group in self.groups for feature in group.features)
        self.group_of_share = np.array([i for i, group in enumerate(self.groups) for _ in group.cuts])
        self.group_of_feature = np.array([i for i, group in enumerate(self.groups) for _ in group.features])
        self.size = len(self.group_of_share)
        # A feature's relevance is the share below it less the share above it; a group's ends count as 1 and 0.
        self.firsts = np.searchsorted(self.group_of_feature, range(len(self.groups)))  # of each group's features
        self._below, self._above = np.full(len(self.features), -1), np.full(len(self.features), -2)
        cuts = np.arange(self.size)
        self._below[cuts + self.group_of_share + 1] = self._above[cuts + self.group_of_share] = cuts

    def relevances(self, shares: Floats) -> Floats:
        """(..., shares) to (..., features). A group that was not seen is NaN in both."""
        padded = np.empty((*shares.shape[:-1], self.size + 2), np.float32)
        padded[..., :-2], padded[..., -2], padded[..., -1] = shares, 0, 1
        return (padded.take(self._below, -1) - padded.take(self._above, -1)).clip(0, 1)

    def shares(self, relevances: Floats) -> Floats:
        """The inverse of `relevances`."""
        parts = np.split(relevances, self.firsts[1:], axis=-1)
        return np.concatenate([1 - np.cumsum(part[..., :-1], axis=-1) for part in parts], axis=-1)

    def idle(self) -> Floats:
        """The shares of someone who stands still."""
        usual = [[name in group.idle or name == "standing" for name in group.features] for group in self.groups]
        return self.shares(np.concatenate([np.divide(own, max(sum(own), 1), dtype=np.float32) for own in usual]))

    def per_share(self, values: Iterable[object]) -> NDArray:
        """One value for each group, repeated for each of its shares."""
        return np.array(list(values))[self.group_of_share]


def _groups() -> Iterable[Group]:
    for measure, salience, *row in _TABLE:
        for side in ("left", "right") if "{}" in measure else ("",):
            wordings = [str(wording).format(side) for wording in row[::2]]
            yield Group(
                measure.format(side),
                cuts=tuple(float(cut) for cut in row[1::2]),
                features=tuple(wording.strip("()") for wording in wordings),
                salience=salience,
                idle=frozenset(wording.strip("()") for wording in wordings if wording.startswith("(")),
            )


VOCABULARY = Vocabulary(_groups())
