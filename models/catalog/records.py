"""The catalog's records. They are immutable, so any thread may hold one.

An `id` is what users see, and is unique within one model. A `uid` stays the same in every copy of that model, and
through merging. `changed` is the UTC of a person's last correction, by which a merge finds the later of two.
"""

import json
import zlib
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from msgspec import Struct, convert, field
from msgspec.structs import replace

from ...device.skeleton import BodyId

ALARM_TAIL = 2.0  # the most seconds by which an alarm's skeletons go on after its end
_FILES_CARRIED = 256  # for each cluster


class NameSettings(NamedTuple):
    """How a name is recognised. None leaves a choice to be made from its examples.

    A higher `sensitivity` fires more readily. It must be held for `hold` seconds before it starts, and one body does
    not start it again within `cooldown` seconds of a start. `other_hand` says whether its mirror image counts.
    """

    kind: Literal["gesture", "lasting"] | None = None
    sensitivity: float = 1.0
    hold: float = 0.0
    cooldown: float = 0.0
    other_hand: bool | None = None


class Label(NamedTuple):
    """What an edit can change of a cluster. `pinned` means that a person shaped it, so learning leaves it alone.

    A cluster that is `gone` has no name, and its episodes count for the cluster that it went `into`, if there is one.
    Only a cluster with a name has `settings` of its own.
    """

    name: str | None = None
    pinned: bool = False
    gone: bool = False
    into: int | None = None
    settings: NameSettings = NameSettings()


class Totals(NamedTuple):
    seconds: float = 0.0
    episodes: int = 0

    def plus(self, seconds: float, episodes: int) -> "Totals":
        return Totals(max(self.seconds + seconds, 0.0), max(self.episodes + episodes, 0))


class ClusterRecord(Struct, frozen=True):
    """`carried` sums the episodes that have left the ledger by age, the last of which began at `carried_until`.

    `carried_from` has the part of that which came from each of the latest files, by the `reading` of their rows.
    `configured` is to its settings what `changed` is to its name.
    """

    id: int
    uid: int
    label: Label = Label()
    changed: float = 0.0
    last_seen: float | None = None
    carried: Totals = Totals()
    carried_until: float = 0.0
    configured: float = 0.0
    carried_from: dict[int, Totals] = field(default_factory=dict)

    def carrying(self, share: Totals, utc: float, reading: int | None) -> "ClusterRecord":
        """With more that has left the ledger."""
        files = self.carried_from
        if reading is not None:
            files = dict([*(files | {reading: files.get(reading, Totals()).plus(*share)}).items()][-_FILES_CARRIED:])
        until = max(self.carried_until, utc)
        return replace(self, carried=self.carried.plus(*share), carried_until=until, carried_from=files)

    def row(self) -> tuple[Any, ...]:
        return (
            self.id, self.uid, *self.label[:-1], self.changed, self.last_seen, *self.carried, self.carried_until,
            json.dumps(self.label.settings._asdict()), self.configured, json.dumps([*self.carried_from.items()]),
        )  # fmt: skip

    @classmethod
    def of_row(cls, row: tuple[Any, ...]) -> "ClusterRecord":
        id, uid, name, pinned, gone, into, changed, last_seen, seconds, episodes, until, settings = row[:12]
        configured, files = row[12], convert(json.loads(row[13]), list[tuple[int, Totals]])
        label = Label(name, bool(pinned), bool(gone), into, convert(NameSettings(**json.loads(settings)), NameSettings))
        return cls(id, uid, label, changed, last_seen, Totals(seconds, episodes), until, configured, dict(files))


class Marks(NamedTuple):
    """What an edit can change of an episode. The fields are those of an EpisodeRecord."""

    cluster: int | None = None
    placed: bool = False
    rejected: tuple[int, ...] = ()
    withdrawn: bool = False
    acknowledged: float | None = None
    normal: bool = False


class Findings(NamedTuple):
    """What set off an alarm, as its event says. Its skeletons begin `lead` seconds before it does."""

    novelty: float
    description: str
    nearest: int | None = None
    difference: str | None = None
    position: tuple[float, float, float] | None = None
    lead: float = 0.0


class EpisodeRecord(Struct, frozen=True, gc=False):
    """A row of the ledger. It began at `utc`, which was `start` on its sensor's clock.

    Its `kind` is "episode", "presence" (a body was in view), "watch" (a sensor sent frames), or that of its `alarm`.
    What was read from a file has the identity of that `recording`. Presences and watches have negative ids.

    If it is `placed`, its cluster is a person's word rather than the recognizer's, and None means odds and ends.
    `rejected` holds the groups in which a person said that it does not belong. One that is `withdrawn` counts for
    nothing: the edit that added it was undone, or a demonstration covers the same seconds. An alarm has a cluster
    only while it is placed. It may have been `acknowledged` at some UTC, and called `normal`.
    """

    id: int
    uid: int
    sensor: str
    body: BodyId
    utc: float
    start: float
    seconds: float
    moving: bool
    has_clip: bool
    cluster: int | None
    placed: bool = False
    rejected: tuple[int, ...] = ()
    withdrawn: bool = False
    changed: float = 0.0
    kind: str = "episode"
    recording: int | None = None
    alarm: Findings | None = None
    acknowledged: float | None = None
    normal: bool = False

    @property
    def taught(self) -> bool:
        return self.placed or bool(self.rejected)

    @property
    def permanent(self) -> bool:
        """Whether it neither expires nor makes room."""
        return self.taught or self.normal

    @property
    def share(self) -> Totals:
        """What it adds to its cluster's totals. A named alarm's seconds stay with the episodes that lie under it."""
        if self.withdrawn or (self.kind != "episode" and not self.placed):
            return Totals()
        return Totals(0.0 if self.alarm else self.seconds, 1)

    @property
    def reading(self) -> int | None:
        """A checksum of the file from which it came and of its sensor's name, which is the same in every model."""
        return None if self.recording is None else self.recording ^ zlib.crc32(self.sensor.encode())

    @property
    def marks(self) -> Marks:
        return Marks(self.cluster, self.placed, self.rejected, self.withdrawn, self.acknowledged, self.normal)

    def row(self) -> tuple[Any, ...]:
        return (
            self.id, self.uid, self.sensor, _text(self.body), self.utc, self.start, self.seconds, self.moving,
            self.has_clip, self.cluster, self.placed, str(list(self.rejected)), self.withdrawn, self.changed, self.kind,
            self.recording, self.alarm and json.dumps(self.alarm._asdict()), self.acknowledged, self.normal,
        )  # fmt: skip

    @classmethod
    def of_row(cls, row: tuple[Any, ...]) -> "EpisodeRecord":
        id, uid, sensor, body, utc, start, seconds, moving, has_clip, cluster, placed, rejected, withdrawn = row[:13]
        changed, kind, recording, alarm, acknowledged, normal = row[13:]
        return cls(
            id, uid, sensor, body_of(body), float(utc), float(start), float(seconds), bool(moving), bool(has_clip),
            cluster, bool(placed), () if rejected == "[]" else tuple(json.loads(rejected)), bool(withdrawn), changed,
            kind, recording, alarm and convert(list(Findings(**json.loads(alarm))), Findings), acknowledged,
            bool(normal),
        )  # fmt: skip


def _text(body: BodyId) -> str:
    return json.dumps(body) if isinstance(body, str) else str(body)


@lru_cache(1024)
def body_of(text: str) -> BodyId:
    """A body's id from its column."""
    return json.loads(text)


class Snapshot(NamedTuple):
    """A cluster's descriptors as little-endian float32, the seconds behind each, and the features' fingerprint."""

    descriptors: bytes
    masses: list[float]
    fingerprint: str


class Step(Struct, frozen=True):
    """One edit, as the values that take it back. Once it is `undone`, they are the values that make it again."""

    id: int
    description: str
    utc: float
    labels: dict[int, Label]
    marks: dict[int, Marks]
    descriptors: dict[int, Snapshot]
    undone: bool = False
