"""Maps each sensor's joints, units and axes onto ours. The layouts themselves are data: see layouts.toml."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tomli
from numpy.typing import ArrayLike, NDArray

from .skeleton import JOINTS, OTHER_SIDE, Body, BodyId, InputError, Native, brief

MAX_METRES = 100_000.0
MAX_PIXELS = 50_000.0
USUAL_ASPECT = 4 / 3  # a picture's width over its height, unless it is stated
_FRACTIONS = 8.0  # a body with no y beyond this is not in pixels; joints outside the picture pass 1


class Layout:
    """One sensor's skeleton: `names` lists its joints in its own order, and `used` those from which ours are made.

    `unit` is its unit of length in metres, and `signs` turn its axes into ours. layouts.toml explains the rest.
    """

    flat = False

    def __init__(
        self,
        name: str,
        joints: Sequence[str],
        scale: Sequence[float],
        take: Mapping[str, Sequence[str]] | None = None,
        swap: bool = False,
        zero_is_unseen: bool = False,
        scored: bool = False,
        any_head: bool = False,
        fps: float | None = None,
        guessed: bool = True,
        free: bool = False,
    ) -> None:
        self.name, self.scored, self.fps, self.guessed, self.free = name, scored, fps, guessed, free
        self._any_head = any_head
        self.names = tuple(joints)
        sources = [[self.names.index(source) for source in (take or {}).get(ours, [ours])] for ours in JOINTS]
        if swap:
            sources = [sources[other] for other in OTHER_SIDE]
        # Repeating each row to a common length keeps its mean, and lets one lookup serve all joints.
        width = math.lcm(*map(len, sources))
        self._sources = np.array([row * (width // len(row)) for row in sources]).T.copy()
        self._coordinates = 3 * self._sources[..., None] + np.arange(3)
        self._scale = np.broadcast_to(np.array(scale, float), self._coordinates.shape).copy()
        self.used = frozenset(self.names[index] for row in sources for index in row)
        self.unit, self.signs = abs(float(scale[0])), np.sign(np.array(scale, float))
        self._zero_is_unseen = zero_is_unseen
        self.is_ours = self.names == JOINTS and tuple(scale) == (1, 1, 1) and not (take or swap or zero_is_unseen)

    def body(
        self, id: BodyId, joints: ArrayLike, confidence: ArrayLike | None = None, aspect: float | None = None
    ) -> Body:
        """A body from one row of (x, y, z) for each of `names`, in the sensor's own units and axes.

        A joint with a NaN in it is unseen, as is one of ours that is derived from such a joint. Only a flat
        layout uses `aspect`.
        """
        given = self._numbers("joints", joints, (len(self.names), 3))
        whole = self.is_ours and math.hypot(*given.ravel().tolist()) <= MAX_METRES  # false for NaN
        ours = given if whole else self._mapped(given)
        sure = None if confidence is None else self.checked(confidence)
        least = sure if sure is None or self.is_ours else np.minimum.reduce(sure.take(self._sources))
        if self._any_head and sure is not None and least is not None:
            least[0] = sure.take(self._sources[:, 0]).max()
        return Body(id, ours, least, Native(self.name, given, sure))

    def gathered(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """Our joints, in the same axes and unit, from `points` of shape (bodies, joints, 3)."""
        sources = points[:, self._sources]
        joints, seen = sources.mean(axis=1), ~np.isnan(sources[:, :, 0])
        if self._any_head or self.flat:
            joints[:, 0] = np.where(seen, sources[:, :, 0], 0).sum(axis=1) / np.where(seen.any(1), seen.sum(1), np.nan)
        return joints

    def direction(self, up: ArrayLike) -> tuple[float, float, float]:
        """A direction of any length in the sensor's axes, as a unit vector in ours."""
        x, y, z = (self._numbers("up", up, (3,)) * self.signs).tolist()
        length = math.hypot(x, y, z)
        if not 0 < length < math.inf:
            raise InputError(f"up: expected a direction of finite length above zero, got length {length:g}")
        return x / length, y / length, z / length

    def _mapped(self, given: NDArray[np.floating]) -> NDArray[np.floating]:
        with np.errstate(invalid="ignore"):  # a signalling NaN is unseen, like any other
            points = given.take(self._coordinates) * self._scale
        if self._zero_is_unseen:
            points[~points.any(axis=2)] = np.nan
        if not math.hypot(*points.ravel().tolist()) <= MAX_METRES:
            far = points[np.abs(points) > MAX_METRES]
            if far.size:
                raise InputError(f"joints: expected coordinates within {MAX_METRES:g} m, or NaN, got {far[0]:g} m")
            unseen = np.asarray(np.isnan(points).any(axis=2))
            points[unseen] = np.nan
            if self._any_head and not unseen[:, 0].all():
                points[:, 0] = points[~unseen[:, 0], 0].mean(axis=0)
        return points[0] if len(points) == 1 else np.add.reduce(points) / len(points)

    def checked(self, confidence: ArrayLike) -> NDArray[np.floating]:
        """A confidence for each of `names`."""
        values = self._numbers("confidence", confidence, (len(self.names),))
        for value in values.tolist():
            if not 0 <= value <= 1:
                raise InputError(f"confidence: expected numbers from 0 to 1, got {value:g}")
        return values

    def _numbers(self, field: str, values: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.floating]:
        if type(values) is np.ndarray and values.dtype.char == "f" and values.shape == shape:
            return values  # as from the wire, where each array operation adds to the latency
        try:
            array = np.asarray(values, np.float64)
        except (TypeError, ValueError, OverflowError):
            got = brief(values)
        else:
            if array.shape == shape:
                return array
            got = _in_words(array.shape)
        raise InputError(f"{field}: expected {_in_words(shape)} for layout {self.name}, got {got}")


class FlatLayout(Layout):
    """A skeleton in a picture. If it is `scored`, a third number for a joint is its confidence."""

    flat = True

    def __init__(self, name: str, **settings: Any) -> None:
        super().__init__(name, **settings)
        # The head and the neck need only one of their joints, and the torso all but one.
        self._needed = np.array([0.75 if joint == "torso" else 0.01 for joint in JOINTS]) * len(self._sources)

    def body(
        self, id: BodyId, joints: ArrayLike, confidence: ArrayLike | None = None, aspect: float | None = None
    ) -> Body:
        """A flat body from rows of (x, y), in pixels or as fractions of a picture whose width over height is `aspect`.

        A joint is unseen if it has a NaN, is at (0, 0) or has no confidence above 0. Confidence above 1 counts as 1.
        """
        given = self._rows(joints)
        points = given[:, :2] * self.signs[:2]
        if (far := points[abs(points) > MAX_PIXELS]).size:
            raise InputError(f"joints: expected coordinates within {MAX_PIXELS:g} pixels, or NaN, got {-far[0]:g}")
        if not (abs(points[:, 1]) > _FRACTIONS).any():
            if aspect is not None:  # a recording keeps no aspect, so it holds fractions of the usual picture
                given = given * [aspect / USUAL_ASPECT, 1, 1][: given.shape[1]]
            points[:, 0] = -USUAL_ASPECT * given[:, 0]
        seen = abs(points).sum(axis=1) > 0  # false for NaN
        sure = None if confidence is None else self._numbers("confidence", confidence, (len(self.names),))
        scores = given[:, 2] if sure is None and self.scored and given.shape[1] == 3 else sure
        if scores is not None:
            seen &= scores > 0
        counts = seen[self._sources].sum(axis=0)
        shares = np.where(counts >= self._needed, 1 / np.maximum(counts, 1), np.nan)
        ours = np.where(seen[:, None], points, 0)[self._sources].sum(axis=0) * shares[:, None]
        if scores is not None:
            scores = np.nan_to_num(np.where(seen, np.minimum(scores, 1), 0)[self._sources].sum(axis=0) * shares)
        return Body(id, ours, scores, Native(self.name, given, sure))

    def _rows(self, joints: ArrayLike) -> NDArray[np.float64]:
        with np.errstate(invalid="ignore"):  # a signalling NaN is unseen, like any other
            try:
                rows = self._numbers("joints", joints, (len(self.names), 3))
            except InputError:
                rows = self._numbers("joints", joints, (len(self.names), 2))
            return np.multiply(rows, 1, dtype=np.float64)


def find_layout(name: str) -> Layout:
    """The layout of that name, in any letter case."""
    layout = LAYOUTS.get(name.lower()) if isinstance(name, str) else None
    if layout is None:
        raise InputError(f"layout: expected one of {', '.join(LAYOUTS)}, got {brief(name)}")
    return layout


def from_levels(levels: NDArray[np.float64]) -> NDArray[np.float64]:
    """Confidence from a Kinect's levels: 0 not tracked, 1 inferred, 2 tracked, and 3, which Azure reserves."""
    return np.where((levels >= 0) & (levels <= 3), np.minimum(levels, 2) / 2, levels)


def _in_words(shape: tuple[int, ...]) -> str:
    return " rows of ".join(map(str, shape)) + " numbers" if shape else "a single value"


def _load() -> dict[str, Layout]:
    tables = tomli.loads(Path(__file__).with_name("layouts.toml").read_text(encoding="utf-8"))
    whole: dict[str, Any] = {}
    for name, table in tables.items():
        whole[name] = whole.get(table.pop("like", None), {}) | table
    return {name: (FlatLayout if own.pop("flat", False) else Layout)(name, **own) for name, own in whole.items()}


LAYOUTS = _load()
