"""What a model holds to be normal: exemplars of what it has watched, of its examples, and of alarms called normal."""

import json
import math
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import zip_longest
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .catalog.catalog import Catalog
from .catalog.records import EpisodeRecord
from .detectors import anomalies, arrays, normality
from .detectors.normality import CALLED_NORMAL, CAPACITY, EXAMPLE, WATCHED, Experience, Learning
from .postures.featurizer import Featurizer
from .storage.clip_store import ClipStore
from .storage.store import Later, Store, storable

_ROW, _METHOD = 3, "exemplars 1"  # in the file's table of lessons; raise the second when exemplars change their meaning
_EXAMPLES_OF_EACH, _MOST_EXAMPLES = 20, 200
_RECALLED_SECONDS = 600.0  # of stored episodes, from which a model without exemplars makes its first
_RUN_UP = 0.5  # seconds before an alarm that belong to what it shows
_LINGERS = 1.0  # seconds after a moment in which the averages still show it
_SAVE_SHARE, _SAVE_SECONDS = 0.1, 600.0  # it is saved whenever it has learned this share more, or for so long


class Readiness(NamedTuple):
    """How far `unfamiliar` alarms can be trusted, after so many `seconds` of people in view.

    While it is "not ready", there are none. While it is "provisional", their rate may be far from `false_alarms` a day.
    `expected` is how many a day the present level would have raised lately, once that can be told.
    """

    state: Literal["not ready", "provisional", "calibrated"]
    false_alarms: float
    seconds: float
    expected: float | None


def sensor_key(sensor: str) -> int:
    return zlib.crc32(storable(sensor).encode())


class NormalMemory:
    """`arrays` are for the kernels. It is `due` if the next frame should wait for `catch_up`."""

    def __init__(self, catalog: Catalog, featurizer: Featurizer, clips: ClipStore, store: Store) -> None:
        self._catalog, self._featurizer, self._clips, self._store = catalog, featurizer, clips, store
        self.arrays = normality.nothing_seen()
        self._experience = self.arrays.experience[0]
        self._taught: dict[int, int] = {}  # the source of each episode that has been learned
        self._stale = False  # whether those must be learned again
        self._saved_at = self._offered_at = 0.0  # on the experience's clock; NaN if a save cannot wait
        self._redated = False  # whether dates have changed since the last save
        self._turn = 0  # counts the times that it has begun to catch up
        self.due = True

    @property
    def clock(self) -> float:
        return float(self._experience["clock"])

    def readiness(self, false_alarms: float, frozen: bool) -> Readiness:
        calibration, seconds = self._experience["calibration"], round(float(self._experience["watched"]), 1)
        level, calibrated = anomalies.level_for(false_alarms, calibration)
        if not calibrated:
            state = "not ready" if seconds < normality.LEAST_WATCHED + normality.YOUNG * (not frozen) else "provisional"
            return Readiness(state, false_alarms, seconds, None)
        expected = float(calibration["alarms"][level] / calibration["seconds"] * anomalies.DAY)
        return Readiness("calibrated", false_alarms, seconds, round(expected, 2))

    def catch_up(self) -> None:
        """Learn what people have taught since, and unlearn what they took back."""
        for _ in self.catching_up():
            pass

    def catching_up(self) -> Iterator[None]:
        """As `catch_up`, but it pauses at once and after each episode, and frames need not wait for it meanwhile.

        It stops if it falls due again, since the next frame then does all that is left.
        """
        if not self.due:
            return
        before, self.due, self._turn = self._taught, False, (turn := self._turn + 1)
        yield
        if self.due or turn != self._turn:
            return
        wanted = self._wanted()
        if not self._experience["watched"]:
            self._recall()
        if self._stale or not before.items() <= wanted.items():
            self._remove(self._exemplars["source"] != WATCHED)
            self._taught, self._stale = {}, False
        for id, source in sorted(wanted.items() - self._taught.items()):
            self._learn(id, source, counted=source == EXAMPLE and id not in before)
            self._taught[id] = source
            yield
            if self.due or turn != self._turn:
                return

    def absorb(self, other: "NormalMemory") -> None:
        """Take what another model has watched. The spread and the calibration are those of the more experienced."""
        other.catch_up()
        own, mine = other._exemplars["source"] == WATCHED, self._exemplars
        exemplars = np.concatenate([mine, other._exemplars[own]], dtype=mine.dtype)
        values = np.concatenate([self.arrays.values[: len(mine)], other.arrays.values[: len(own)][own]])
        distinct = np.unique(values, axis=0, return_index=True)[1]  # copies of one model have many in common
        kept = np.sort(distinct[np.argsort(-exemplars["used"][distinct], kind="stable")[:CAPACITY]])
        if other.clock > self.clock:
            self.arrays.experience[:] = other.arrays.experience
        self._hold(exemplars[kept], values[kept])

    def erase(self, spans: Iterable[tuple[str, float, float]], undated: bool) -> None:
        """Forget what each sensor saw between two UTCs, and if asked, all whose dates have expired."""
        exemplars = self._exemplars
        gone = (exemplars["source"] != WATCHED) | (undated & (exemplars["utc"] == 0))
        for sensor, first, last in spans:
            during = (first <= exemplars["utc"]) & (exemplars["utc"] <= last + _LINGERS)
            gone |= during & (exemplars["sensor"] == sensor_key(sensor))
        self._remove(gone)
        self._stale = self.due = True

    def clear(self) -> None:
        self._remove(np.ones(len(self._exemplars), bool))
        self.arrays.experience[:] = Experience.array()
        self._taught, self.due = {}, True

    def expire(self, before: float) -> None:
        """Exemplars stay, as descriptors do, but no longer tell when and where they were seen."""
        exemplars = self._exemplars
        if (old := (exemplars["utc"] > 0) & (exemplars["utc"] < before)).any():
            exemplars["utc"][old] = exemplars["sensor"][old] = 0
            self._redated = True

    def move_back(self, sensor: str, since: float, seconds: float) -> None:
        """Give an earlier date to what a sensor has seen since a reading of `clock`."""
        exemplars = self._exemplars
        own = (exemplars["sensor"] == sensor_key(sensor)) & (exemplars["born"] > since) & (exemplars["utc"] > 0)
        exemplars["utc"][own] -= seconds
        self._redated |= bool(own.any())

    def restore(self, stored: Mapping[tuple[int, str], bytes]) -> None:
        """From the file's rows, by id and key."""
        if blob := stored.get((_ROW, _METHOD)):
            taught, experience, exemplars, values = arrays.unpack(blob, 4)
            self.arrays.experience.view("u1")[:], count = experience, len(values)
            if count != self._experience["count"]:
                raise ValueError("its exemplars do not fit their count")
            size = self._exemplars.itemsize  # a stored one may have more after its fields
            self._exemplars.view("u1")[:] = exemplars.reshape(count, -1 if count else 0)[:, :size].ravel()
            normality.set_values(values, self.arrays)
            self._taught, self._saved_at = dict(taught.tolist()), self.clock
            self._stale = bool(self._taught) and not (self._exemplars["source"] != WATCHED).any()

    def stage(self, thorough: bool) -> None:
        """It is large, so while it learns it is seldom saved. It is saved as soon as learning pauses."""
        clock, paused = self.clock, self.clock == self._offered_at
        waiting, self._offered_at = clock - self._saved_at, clock
        if (waiting != 0 or self._redated) and (
            thorough or paused or not waiting < min(_SAVE_SHARE * clock, _SAVE_SECONDS)
        ):
            taught, exemplars = np.array(list(self._taught.items()), np.int64).reshape(-1, 2), self._exemplars
            own = taught, self.arrays.experience, exemplars, self.arrays.values[: len(exemplars)]
            self._store.put("lessons", _ROW, _METHOD, json.dumps([]), Later(arrays.pack, [a.copy() for a in own]))
            self._saved_at, self._redated = clock, False

    @property
    def _exemplars(self) -> NDArray:
        return self.arrays.exemplars[: self._experience["count"]]

    def _wanted(self) -> dict[int, int]:
        placed = (row for row in self._catalog.taught.values() if row.placed and row.cluster is not None)
        examples = _in_turn(placed, _EXAMPLES_OF_EACH)[:_MOST_EXAMPLES]
        alarms = {id: CALLED_NORMAL for id, row in self._catalog.alarms.items() if row.normal or row.placed}
        return {row.id: EXAMPLE for row in examples} | alarms

    def _recall(self) -> None:
        seconds, stored = 0.0, self._catalog.stored
        for row in _in_turn(row for row in stored.values() if not row.taught):
            if (seconds := seconds + self._learn(row.id, WATCHED, counted=True)) > _RECALLED_SECONDS:
                break

    def _learn(self, id: int, source: int, counted: bool) -> float:
        """Returns the seconds that it had."""
        row, clip = self._catalog.episode(id), self._clips.read([id], whole=True).get(id)
        if row is None or clip is None or not len(clip.times):
            return 0.0
        times = clip.times - (max(row.alarm.lead - _RUN_UP, 0) if row.alarm else 0)
        utc = row.utc + max(row.seconds - clip.times[-1], 0)
        how = Learning(source, sensor_key(row.sensor) * (source == WATCHED), float(utc), counted)
        normality.learn_clip(times, self._featurizer.cumulative_relevances(clip), how, self.arrays)
        self._saved_at = math.nan
        return float(times[-1])

    def _remove(self, gone: NDArray[np.bool_]) -> None:
        self._hold(self._exemplars[~gone], self.arrays.values[: len(gone)][~gone])

    def _hold(self, exemplars: NDArray, values: NDArray[np.uint8]) -> None:
        count, experience = len(exemplars), self._experience
        self.arrays.exemplars[:count] = exemplars
        normality.set_values(values, self.arrays)
        experience["count"], experience["typical_gap"] = count, exemplars["gap"].mean() if count else 0.0
        self._saved_at = math.nan


def _in_turn(rows: Iterable[EpisodeRecord], most_of_each: int | None = None) -> list[EpisodeRecord]:
    """Each cluster's newest episode, then each one's next, and so on."""
    members = defaultdict(list)
    for row in sorted(rows, key=lambda row: -row.id):
        members[row.cluster].append(row)
    return [row for turn in zip_longest(*(own[:most_of_each] for own in members.values())) for row in turn if row]
