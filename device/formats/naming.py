"""Which joints a file holds, told by their names in any usual spelling: LShoulder, SHOULDER_LEFT, mixamorig:LeftArm."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from ..layouts import LAYOUTS, Layout
from .reader import Hints, by_shape
from .table import column_key

_ANY = LAYOUTS["named"]
_FACE = {"head", "nose", "left_ear", "right_ear"}
# MediaPipe Holistic and COCO-WholeBody number the hands and the face after the body.
_BODY_FIRST = dict.fromkeys((75, 501, 511, 543, 553), 33) | {133: 17}
_LONGEST = 24  # letters in a joint's name

# Animation names a joint after the bone that starts there.
_BONES = {
    "shoulder": ("arm", "uparm", "upperarm", "humerus"),
    "elbow": ("forearm", "lowarm", "lowerarm", "radius"),
    "hip": ("upleg", "upperleg", "thigh", "femur"),
    "knee": ("leg", "lowleg", "lowerleg", "shin", "calf", "tibia"),
}
_SHORT = {"sho": "shoulder", "shldr": "shoulder", "elb": "elbow", "wri": "wrist", "kne": "knee", "ank": "ankle"}
_OTHER = {"hipcentre": "hip_center", "shouldercentre": "shoulder_center", "nec": "neck", "nos": "nose"}
_OTHER |= {"headtop": "head_top", "tophead": "head_top"}

# For a joint that a file lacks, the first group of joints that it has. Their mean stands in.
_SHOULDERS, _HIPS = ("left_shoulder", "right_shoulder"), ("left_hip", "right_hip")
_STAND_INS: dict[str, list[tuple[str, ...]]] = {
    "head": [("left_ear", "right_ear"), ("nose",), ("left_eye", "right_eye"), ("head_top",)],
    **{name: [_SHOULDERS] for name in ("neck", "spine_shoulder", "shoulder_center", "thorax")},
    **{name: [_SHOULDERS + _HIPS] for name in ("torso", "spine", "spine_mid", "spine_navel")},
    **{
        f"{side}_{lacking}": [(stand_in.format(side),) for stand_in in stand_ins]
        for side in ("left", "right")
        for lacking, *stand_ins in [
            ("wrist", "{}_hand"), ("hand", "{}_wrist"), ("ankle", "{}_foot"), ("foot", "{}_ankle"),
            ("ear", "head", "nose"),
        ]
    },
}  # fmt: skip


@dataclass(frozen=True)
class Match:
    """`sources` gives, for each of the layout's joints, the places of the file's joints whose mean it is."""

    layout: Layout
    sources: tuple[tuple[int, ...], ...]

    @classmethod
    def of(cls, layout: Layout, places: Mapping[str, int]) -> "Match":
        """`places` says where the file has each joint, by our name for it."""
        has_face = "nose" in layout.used and not _FACE.isdisjoint(layout.used & places.keys())  # any part will do

        def sources(name: str) -> tuple[int, ...]:
            derived = name in layout.used and not (has_face and name in _FACE)
            groups = [(name,), *(_STAND_INS.get(name, []) if derived else [])]
            return next((tuple(places[each] for each in group) for group in groups if places.keys() >= set(group)), ())

        return cls(layout, tuple(map(sources, layout.names)))

    @property
    def used(self) -> set[int]:
        """The places of the file's joints from which ours are made."""
        pairs = zip(self.layout.names, self.sources, strict=True)
        return {place for name, places in pairs if name in self.layout.used for place in places}

    @property
    def absent(self) -> list[str]:
        """The joints that we use, and that the file neither holds nor lets us derive."""
        held = {name for name, places in zip(self.layout.names, self.sources, strict=True) if places}
        lacking = self.layout.used - held - (_FACE if _FACE & held else set())
        return [name for name in self.layout.names if name in lacking]

    @property
    def notices(self) -> tuple[str, ...]:
        return (f"no columns for {', '.join(self.absent)}: taken as unseen",) * bool(self.absent)

    def pick(self, values: NDArray[np.float64], least: bool = False) -> NDArray[np.float64]:
        """A row for each of the layout's joints, from one for each of the file's. Confidence needs the `least`."""
        firsts, absent, derived = self._plan
        picked = values.take(firsts, axis=0)
        if absent:
            picked[absent] = np.nan
        for joint, places in derived:
            with np.errstate(all="ignore"):
                group = values[places]
                lost = not least and not group.reshape(len(places), -1).any(axis=1).all()  # zeros stand for unseen
                picked[joint] = np.nan if lost else group.min(axis=0) if least else group.mean(axis=0)
        return picked

    @cached_property
    def _plan(self) -> tuple[NDArray[np.intp], list[int], list[tuple[int, list[int]]]]:
        firsts = np.array([places[0] if places else 0 for places in self.sources])
        absent = [joint for joint, places in enumerate(self.sources) if not places]
        return firsts, absent, [(joint, list(places)) for joint, places in enumerate(self.sources) if len(places) > 1]


def by_names(names: Sequence[str], flat: bool = False, preferred: Layout | None = None) -> Match | None:
    """The layout, `flat` or not, that is most like these joints, or None if under three are known.

    A prefix that the names share does not count. Of joints with one name, the first counts.
    """
    found = [(place, *split) for place, name in enumerate(names) if (split := _ending(column_key(name)))]
    shared = Counter(prefix for _, prefix, _ in found).most_common(1)
    places = {joint: place for place, prefix, joint in reversed(found) if prefix == shared[0][0]}
    if len(places) < 3:
        return None
    bones = {name.removesuffix("_bone"): place for name, place in places.items() if name.endswith("_bone")}
    if len(bones) >= 4:  # a rig, whose "shoulder" is a collar bone
        return Match.of(_ANY, places | bones)

    def likeness(layout: Layout) -> tuple[float, bool]:
        return len(places.keys() & layout.names) / len(places.keys() | layout.names), layout is preferred

    fitting = (each for each in LAYOUTS.values() if each.flat == flat or each is preferred or each.name == "body15")
    layout = max((each for each in fitting if each is not _ANY), key=likeness)
    known = layout.flat or len(places.keys() & layout.names) >= 0.85 * len(places)
    return Match.of(layout if known else _ANY, bones | places)


def by_numbers(numbers: Sequence[int], values: int, hints: Hints) -> list[Match]:
    """The layouts that joints with these numbers could have, counted from 0 or from 1."""
    first, count = min(numbers), len(numbers)
    whole = first <= 1 and max(numbers) - first + 1 == count
    if not whole:  # scripts often keep only some of MediaPipe's landmarks
        first, count = 0, 33 if max(numbers) < 33 and {11, 12, 23, 24} <= set(numbers) else 0
    layouts = [shape.layout for shape in by_shape(_BODY_FIRST.get(count, count), values, hints)]
    places = {number - first: place for place, number in enumerate(numbers)}
    return [
        Match.of(layout, {name: places[joint] for joint, name in enumerate(layout.names) if joint in places})
        for layout in layouts
    ]


def joints_in(key: str) -> list[tuple[str, str, str]]:
    """Each way to split a column's key into a prefix, our name for a joint and the rest. Longer names come first."""
    ends = range(len(key), 2, -1)
    splits = [(*split, key[end:]) for end in ends if (split := _ending(key[:end]))]
    return sorted(splits, key=lambda split: len(split[0]) + len(split[2]))


def _ending(key: str) -> tuple[str, str] | None:
    """What comes before the longest name of a joint that ends the key, and our name for that joint."""
    spellings = _spellings()
    starts = range(max(len(key) - _LONGEST, 0), len(key) - 2)
    return next(((key[:start], spellings[key[start:]]) for start in starts if key[start:] in spellings), None)


@cache
def _spellings() -> dict[str, str]:
    names = {name for layout in LAYOUTS.values() for name in layout.names}
    parts = {column_key(name[5:]): name[5:] for name in names if name.startswith("left_")} | _SHORT
    parts |= {bone: f"{joint}_bone" for joint, bones in _BONES.items() for bone in bones}
    sided = {
        spelling: f"{side}_{joint}"
        for side in ("left", "right")
        for part, joint in parts.items()
        for spelling in (side + part, part + side, side[0] + part, part + side[0])
    }
    return _OTHER | sided | {column_key(name): name for name in sorted(names)}
