"""Trying a model's names on recordings, or on its stored episodes, before anything is wired to them."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ..device.names import folded
from ..device.skeleton import Body, Frame, InputError
from .episodes import BREAK_SECONDS
from .events import Episode
from .model import Model, state_of
from .online.recognizer import Recognizer

MARGIN = 1.0  # seconds before and after a labelled stretch in which a start still belongs to it


@dataclass
class Trial:
    """How one name fared in `seconds` of skeletons. Of the `labelled` stretches that show it, it fired in `found`.

    Its other starts are counted in `confused_with` by the label of their stretch, or else in `unlabelled` by their
    recording, or by the activity under which their episode is stored.
    """

    name: str
    starts: int = 0
    per_hour: float = 0.0
    seconds: float = 0.0
    labelled: int = 0
    found: int = 0
    confused_with: dict[str, int] = field(default_factory=Counter)
    unlabelled: dict[str, int] = field(default_factory=Counter)


class _Stretch(NamedTuple):
    activity: str
    start: float = -math.inf
    end: float = math.inf
    body: str | None = None
    sensor: str | None = None

    def holds(self, start: Episode, margin: float) -> bool:
        body = self.body is None or str(start.body) in (self.body, self.body.removesuffix(".0"))
        during = self.start - margin <= start.time <= self.end + margin
        return body and during and self.sensor in (None, start.sensor)


_Run = tuple[str, Recognizer, Iterable[Frame], Sequence[_Stretch]]


def try_names(
    path: str | Path, recordings: Mapping[Any, Iterable[Frame]] | None = None, labels: Iterable[Any] = (),
    **options: Any,
) -> list[Trial]:  # fmt: skip
    """Run a Recognizer with these `options` on a model file, which is only read, and count each name's starts.

    `recordings` gives the frames of each file, and `labels`, as from `read_labels`, say what parts of them show.
    Without recordings, each stored episode is played by itself, and labelled by what a person said of it.
    """
    if not isinstance(path, str | Path):
        raise InputError("path: expected a model file, which may be that of an open model or of a running service")
    stretches: dict[Path, list[_Stretch]] = {Path(str(file)).resolve(): [] for file in recordings or ()}
    for label in labels:
        if (own := stretches.get(label.file.resolve())) is None:
            raise InputError(f"labels: {label.file} is not among the recordings")
        own.append(_Stretch(label.activity, label.start, label.end, label.body, label.sensor))
    with Model(path) as model:
        trials = {folded(name): Trial(name) for _, name in sorted(state_of(model).catalog.names().items())}
        if not trials:
            raise InputError(f"{path}: it has no names to try; teach one first")
        runs: Iterable[_Run] = _stored(model, options) if recordings is None else (
            (str(file), Recognizer(model, **options), frames, stretches[Path(str(file)).resolve()])
            for file, frames in recordings.items()
        )  # fmt: skip
        seconds = sum(_play(trials, *run) for run in runs)
    for trial in trials.values():
        trial.seconds, trial.per_hour = round(seconds, 3), round(3600 * trial.starts / seconds, 2) if seconds else 0.0
        trial.confused_with = dict(Counter(trial.confused_with).most_common())
        trial.unlabelled = dict(Counter(trial.unlabelled).most_common())
    return list(trials.values())


def _play(
    trials: Mapping[str, Trial], source: str, recognizer: Recognizer, frames: Iterable[Frame],
    stretches: Sequence[_Stretch],
) -> float:  # fmt: skip
    """Add what happens in one recording to the trials. Returns its seconds, without the breaks in it."""
    seconds, clocks, found = 0.0, {}, set()

    def timed() -> Iterator[Frame]:
        nonlocal seconds
        for frame in frames:
            step, clocks[frame.sensor] = frame.time - clocks.get(frame.sensor, frame.time), frame.time
            seconds += step if 0 < step <= BREAK_SECONDS else 0
            yield frame

    for event in recognizer.run(timed()):
        if isinstance(event, Episode) and event.state == "started" and event.name:
            trial = trials[name := folded(event.name)]
            trial.starts += 1
            near = [each for margin in (0, MARGIN) for each in stretches if each.holds(event, margin)]
            if right := [each for each in near if folded(each.activity) == name]:
                found.add(right[0])
            elif near:
                trial.confused_with[near[0].activity] += 1
            else:
                trial.unlabelled[source] += 1
    for stretch in stretches:
        if trial := trials.get(folded(stretch.activity)):
            trial.labelled, trial.found = trial.labelled + 1, trial.found + (stretch in found)
    return seconds


def _stored(model: Model, options: Mapping[str, Any]) -> Iterator[_Run]:
    """The skeletons of episodes are level already, and each says whether its sensor was moving."""
    state, catalog = state_of(model), state_of(model).catalog
    recognizers = {moving: Recognizer(model, **{**options, "tilt": 0, "moving": moving}) for moving in (False, True)}
    titles = {id: catalog.name_of(id) or f"activity {id} ({state.table.describe(id)})" for id in catalog.clusters}
    for id, episode in sorted(catalog.stored.items()):
        if clip := state.clips.read([id]).get(id):
            title = titles.get(episode.cluster or 0)
            label = (title or "odds and ends") if episode.placed else "rejected starts" if episode.rejected else None
            frames = (Frame("", time, [Body(0, joints)]) for time, joints in zip(clip.times, clip.joints, strict=True))
            source = f"episodes of {title}" if title else "unsorted episodes"
            yield source, recognizers[clip.moving], frames, [_Stretch(label)] if label else []
