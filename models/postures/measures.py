"""The table of everything that is measured of a body. A new measure of a known kind is one more row."""

from collections.abc import Iterator
from enum import IntEnum
from typing import Any, Literal, NamedTuple

from ...device.skeleton import JOINTS

RIGHT, UP, FORWARD = range(3)  # the body's axes


class Kind(IntEnum):
    """How a measure is taken from its joints. From VELOCITY on they are motions, and from TRAVEL on over the floor."""

    OFFSET = 0  # of the second joint from the first, along an axis
    GAP = 1  # the same, without its sign
    DISTANCE = 2
    SLOPE = 3  # of a bone: its unit direction, along an axis
    BEND = 4  # at the middle one of three joints
    TWIST = 5
    CLEARANCE = 6  # how far the hips are above the lower of two joints
    VELOCITY = 7  # the rate of an offset
    TIPPING = 8  # the rate of a slope
    SPEED = 9
    RISE = 10
    TRAVEL = 11
    ADVANCE = 12
    TURN = 13


class InPicture(IntEnum):
    """What a flat body tells of a measure."""

    SEEN = 0
    SQUARE_ON = 1  # it is seen while the body faces the camera or faces away, and is otherwise unseen
    GUESSED = 2  # well enough to recognise by, but not to put into words
    UNSEEN = 3


SEEN, SQUARE_ON, GUESSED, UNSEEN = InPicture


class Measure(NamedTuple):
    """Lengths are on a body of standard size. "{}" makes a measure for each side, whose RIGHT axis points outward."""

    name: str
    ids: list[int]  # for each side, what stands for it in the fingerprint of stored descriptors
    kind: Kind
    joints: str  # of its own side, unless they say otherwise; none for a kind that has its own
    axis: int | None
    unit: str
    in_picture: InPicture
    region: Literal["hands", "elbows", "legs", "trunk"]
    weight: float  # in the distance to a cluster
    salience: float  # how readily a description mentions it
    words: list[Any]  # from low to high, with the cuts between them. Those in brackets are how people are when idle.
    swing: str = ""  # the words for a motion both ways
    stance: bool = False  # whether the first word of a description speaks for it
    side: str | None = None

    @property
    def motion(self) -> bool:
        return self.kind >= Kind.VELOCITY

    @property
    def of_whole_body(self) -> bool:
        """Whether a sensor's own driving would disturb it."""
        return self.kind >= Kind.TRAVEL

    @property
    def part(self) -> str:
        """`arms`, `legs` or `trunk`."""
        return "arms" if self.region in ("hands", "elbows") else self.region


# fmt: off
_TABLE = (
    Measure("trunk upright", [29], Kind.SLOPE, "torso neck", UP, "cosine", SEEN, "trunk", 1.5, 1.0,
            ["lying", 0.45, "doubled over", 0.8, "(upright)"], stance=True),
    Measure("trunk forward", [30], Kind.SLOPE, "torso neck", FORWARD, "sine", GUESSED, "trunk", 1.5, 0.8,
            ["leaning back", -0.22, "(not leaning)", 0.12, "leaning slightly forward", 0.35, "leaning forward", 0.65,
             "bent far forward"]),
    Measure("trunk right", [28], Kind.SLOPE, "torso neck", RIGHT, "sine", SQUARE_ON, "trunk", 1.5, 0.5,
            ["leaning left", -0.17, "(not leaning sideways)", 0.17, "leaning right"]),
    Measure("head forward", [31], Kind.SLOPE, "neck head", FORWARD, "sine", UNSEEN, "trunk", 1.3, 0.3,
            ["head tipped back", -0.15, "(head level)", 0.2, "head slightly bowed", 0.5, "head bowed"]),
    Measure("shoulders twist", [32], Kind.TWIST, "", None, "sine", UNSEEN, "trunk", 1.3, 0.3,
            ["shoulders turned left", -0.15, "(shoulders square)", 0.15, "shoulders turned right"]),
    Measure("hips height", [34], Kind.CLEARANCE, "left_ankle right_ankle", None, "m", SEEN, "legs", 0.85, 1.0,
            ["hips near the floor", 0.35, "sitting", 0.62, "half crouching", 0.77, "standing"], stance=True),
    Measure("feet stride", [35], Kind.GAP, "left_ankle right_ankle", FORWARD, "m", GUESSED, "legs", 0.7, 0.4,
            ["(feet side by side)", 0.15, "one foot ahead", 0.35, "feet in a long stride"]),
    Measure("{} knee bend", [9, 23], Kind.BEND, "hip knee ankle", None, "degrees", GUESSED, "legs", 0.7, 0.9,
            ["({} knee straight)", 25, "{} knee slightly bent", 60, "{} knee bent"]),
    Measure("{} knee forward", [10, 24], Kind.OFFSET, "hip knee", FORWARD, "m", GUESSED, "legs", 0.7, 0.4,
            ["({} thigh vertical)", 0.14, "{} knee forward", 0.3, "{} thigh level"]),
    Measure("{} foot forward", [11, 25], Kind.OFFSET, "hip ankle", FORWARD, "m", GUESSED, "legs", 0.7, 0.5,
            ["{} foot behind", -0.2, "({} foot under the hip)", 0.15, "{} foot forward", 0.4, "{} foot far forward"]),
    Measure("{} foot out", [12, 26], Kind.OFFSET, "hip ankle", RIGHT, "m", SQUARE_ON, "legs", 0.65, 0.5,
            ["({} foot in line)", 0.16, "{} foot out to the side", 0.35, "{} foot far out to the side"]),
    Measure("{} foot lift", [13, 27], Kind.OFFSET, "other_ankle ankle", UP, "m", GUESSED, "legs", 0.65, 0.9,
            ["({} foot down)", 0.08, "{} foot lifted", 0.22, "{} foot lifted high"]),
    Measure("{} hand height", [0, 14], Kind.OFFSET, "shoulder wrist", UP, "m", SEEN, "hands", 0.8, 1.0,
            ["({} hand down)", -0.42, "{} hand at the waist", -0.25, "{} hand at the chest", -0.08,
             "{} hand raised to the shoulder", 0.08, "{} hand raised", 0.28, "{} hand raised overhead"]),
    Measure("{} hand to head", [3, 17], Kind.DISTANCE, "head wrist", None, "m", GUESSED, "hands", 1.0, 1.3,
            ["{} hand at the head", 0.27, "{} hand near the head", 0.38, "({} hand away from the head)"]),
    Measure("{} hand forward", [1, 15], Kind.OFFSET, "shoulder wrist", FORWARD, "m", GUESSED, "hands", 0.8, 0.8,
            ["{} hand behind", -0.05, "({} hand by the body)", 0.13, "{} hand slightly forward", 0.26,
             "{} hand forward", 0.4, "{} hand reaching forward"]),
    Measure("{} hand out", [2, 16], Kind.OFFSET, "shoulder wrist", RIGHT, "m", SQUARE_ON, "hands", 0.8, 0.8,
            ["{} hand across the body", -0.17, "{} hand before the body", -0.05, "({} hand in line)", 0.13,
             "{} hand out to the side", 0.3, "{} hand far out to the side"]),
    Measure("{} elbow bend", [4, 18], Kind.BEND, "shoulder elbow wrist", None, "degrees", GUESSED, "elbows", 1.0, 0.5,
            ["({} arm straight)", 35, "{} elbow slightly bent", 70, "{} elbow bent", 105, "{} elbow sharply bent", 130,
             "{} arm folded"]),
    Measure("{} elbow height", [5, 19], Kind.OFFSET, "shoulder elbow", UP, "m", SEEN, "elbows", 0.55, 0.5,
            ["({} elbow down)", -0.22, "{} elbow lifted", -0.11, "{} elbow at shoulder height", 0.05,
             "{} elbow above the shoulder"]),
    Measure("{} elbow forward", [6, 20], Kind.OFFSET, "shoulder elbow", FORWARD, "m", UNSEEN, "elbows", 0.55, 0.3,
            ["{} elbow drawn back", -0.07, "({} elbow by the body)", 0.07, "{} elbow forward", 0.18,
             "{} elbow far forward"]),
    Measure("{} elbow out", [7, 21], Kind.OFFSET, "shoulder elbow", RIGHT, "m", SQUARE_ON, "elbows", 0.55, 0.3,
            ["({} elbow tucked in)", 0.08, "{} elbow out", 0.18, "{} elbow far out"]),
    Measure("{} forearm pitch", [8, 22], Kind.SLOPE, "elbow wrist", UP, "sine", SEEN, "elbows", 1.1, 0.3,
            ["({} forearm hanging)", -0.6, "{} forearm sloping down", -0.1, "{} forearm level", 0.4,
             "{} forearm sloping up", 0.8, "{} forearm upright"]),
    Measure("hands apart", [33], Kind.DISTANCE, "left_wrist right_wrist", None, "m", GUESSED, "hands", 1.0, 1.0,
            ["hands together", 0.18, "(hands close)", 0.33, "(hands apart)", 0.6, "(hands well apart)", 0.9,
             "(hands wide apart)"]),
    Measure("{} hand speed", [36, 41], Kind.SPEED, "shoulder wrist", None, "m/s", SEEN, "hands", 0.8, 0.9,
            ["({} hand still)", 0.1, "{} hand moving slowly", 0.3, "{} hand moving", 0.8, "{} hand moving fast"]),
    Measure("{} hand rise", [38, 43], Kind.VELOCITY, "shoulder wrist", UP, "m/s", SEEN, "hands", 0.35, 0.5,
            ["{} hand dropping fast", -0.7, "{} hand lowering", -0.15, "({} hand keeping its height)", 0.15,
             "{} hand rising", 0.7, "{} hand rising fast"], swing="{} hand moving up and down"),
    Measure("{} hand thrust", [39, 44], Kind.VELOCITY, "shoulder wrist", FORWARD, "m/s", GUESSED, "hands", 0.35, 0.5,
            ["{} hand pulling back fast", -0.6, "{} hand pulling back", -0.15, "({} hand keeping its reach)", 0.15,
             "{} hand pushing forward", 0.6, "{} hand thrusting forward"], swing="{} hand moving to and fro"),
    Measure("{} hand sweep", [37, 42], Kind.VELOCITY, "shoulder wrist", RIGHT, "m/s", SQUARE_ON, "hands", 0.35, 0.5,
            ["{} hand sweeping in", -0.6, "{} hand moving in", -0.15, "({} hand keeping its line)", 0.15,
             "{} hand moving out", 0.6, "{} hand sweeping out"], swing="{} hand moving side to side"),
    Measure("{} foot speed", [40, 45], Kind.SPEED, "hip ankle", None, "m/s", SEEN, "legs", 1.2, 0.6,
            ["({} foot still)", 0.25, "{} foot moving", 0.7, "{} foot moving fast"]),
    Measure("body rise", [46], Kind.RISE, "", None, "m/s", SEEN, "trunk", 1.25, 1.2,
            ["dropping fast", -0.4, "going down", -0.1, "(keeping height)", 0.1, "going up", 0.4, "rising fast"],
             swing="going up and down"),
    Measure("trunk bow", [47], Kind.TIPPING, "torso neck", FORWARD, "sine/s", GUESSED, "trunk", 1.25, 0.6,
            ["straightening up", -0.3, "(keeping the lean)", 0.3, "bending over"]),
    Measure("body travel", [48], Kind.TRAVEL, "", None, "m/s", GUESSED, "trunk", 2.25, 1.2,
            ["(staying in place)", 0.12, "shifting", 0.3, "walking slowly", 0.55, "walking"], stance=True),
    Measure("body advance", [49], Kind.ADVANCE, "", None, "m/s", UNSEEN, "trunk", 2.25, 0.3,
            ["moving backward", -0.15, "(not advancing)", 0.15, "moving forward"]),
    Measure("body turn", [50], Kind.TURN, "", None, "degrees/s", UNSEEN, "trunk", 2.25, 0.5,
            ["(not turning)", 40, "turning"]),
)
# fmt: on


def sides_of(row: Measure) -> Iterator[Measure]:
    """A row's one measure, or its left and its right one."""
    if "{}" not in row.name:
        yield row
        return
    for side, other, id in zip(("left", "right"), ("right", "left"), row.ids, strict=True):
        named = (joint.replace("other", other) for joint in row.joints.split())
        joints = " ".join(joint if joint in JOINTS else f"{side}_{joint}" for joint in named)
        words = [word.format(side) if isinstance(word, str) else word for word in row.words]
        name, swing = row.name.format(side), row.swing.format(side)
        yield row._replace(name=name, ids=[id], joints=joints, words=words, swing=swing, side=side)


MEASURES = {measure.name: measure for row in _TABLE for measure in sides_of(row)}
