"""How well discovery, recognition and novelty do on labelled clips. docs/accuracy.md gives the method."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..device.names import folded
from ..device.skeleton import Floats, InputError
from .episodes import Clip
from .model import Model, state_of
from .online.recognizer import Recognizer
from .teaching.arguments import checked_name
from .teaching.teacher import Teacher
from .validation import within

FOLDS = 4
_BRIDGE = np.linspace(0, 1, 16)[1:-1]  # how far each made-up frame has come from one clip to the next
_BRIDGE_SECONDS = 0.5
_FEW = 30  # clips, below which a share is uncertain by well over ten points

HeldOut = Literal["people", "recordings", "clips"]


class LabelledClip(NamedTuple):
    """A clip, what it shows, and if known who did it and which recording it was cut from."""

    activity: str
    clip: Clip
    person: str | None = None
    recording: str | None = None


@dataclass(frozen=True)
class Discovery:
    """Without labels. `matched` is the share of frames that are right when each activity is given one cluster."""

    matched: float
    clusters_per_activity: float
    streams: int


@dataclass(frozen=True)
class Recognition:
    """The shares of whole clips and of live frames that are named rightly.

    `confusion[a][b]` counts the clips of activity a that were called b. Its last column is for no answer.
    """

    clip: float
    live: float
    clips: int
    confusion: list[list[int]]


@dataclass(frozen=True)
class Novelty:
    """The shares of `new` clips `caught` as unfamiliar, and of `known` ones that raised `false_alarms`."""

    auroc: float
    caught: float
    false_alarms: float
    new: int
    known: int


@dataclass(frozen=True)
class Evaluation:
    """A part that the clips cannot measure is None, and `notes` says why."""

    activities: list[str]
    clips: int
    people: int
    held_out: HeldOut | None
    folds: int
    discovery: Discovery | None
    recognition: Recognition | None
    novelty: Novelty | None
    notes: list[str]


def evaluate(
    clips: Iterable[LabelledClip], *, folds: int = FOLDS, threshold: float = 1.0,
    progress: Callable[[str], object] = lambda _: None,
) -> Evaluation:  # fmt: skip
    """Measure on models that are made for the purpose and thrown away. The same clips give the same figures."""
    within("folds", folds, 2, 100)
    spelling: dict[str, str] = {}
    named = [(checked_name(each.activity), each) for each in clips]
    data = [each._replace(activity=spelling.setdefault(folded(name), name)) for name, each in named]
    if not data:
        raise InputError("expected at least one labelled clip, got none")
    trials = _Trials(list(spelling.values()), threshold, progress)
    held_out, parts = _divide(data, folds)
    discovery = recognition = novelty = None
    if len(spelling) < 2:
        trials.notes.append("Nothing can be measured with one activity: label at least two.")
    else:
        discovery = trials.discovery(data)
        if held_out is None:
            trials.notes.append("Recognition and novelty cannot be measured: no activity has a second clip to test.")
        else:
            trials.notes += _about_holding_out(data, held_out)
            recognition, novelty = trials.recognition(parts), trials.novelty(parts)
    people = len({each.person for each in data} - {None})
    return Evaluation(
        trials.activities, len(data), people, held_out, len(parts), discovery, recognition, novelty, trials.notes
    )


class _Trials:
    def __init__(self, activities: list[str], threshold: float, progress: Callable[[str], object]) -> None:
        self.activities, self.threshold, self.progress = activities, threshold, progress
        self.notes: list[str] = []

    def discovery(self, data: list[LabelledClip]) -> Discovery:
        from scipy.optimize import linear_sum_assignment

        self.progress("Discovering without labels.")
        varied = [own for own in _by_person(data) if len({each.activity for each in own}) > 1]
        figures = []
        for own in varied or [data]:
            truth, said = self._live(Model(), own, frozen=False)
            clusters, columns = np.unique(said, return_inverse=True)
            counts = np.zeros((len(self.activities), len(clusters)))
            np.add.at(counts, (truth, columns), 1)
            counts = counts[:, clusters >= 0]
            matched = counts[linear_sum_assignment(counts, maximize=True)].sum()
            figures.append((matched / len(truth), counts.shape[1] / len(np.unique(truth))))
        matched, clusters = np.mean(figures, axis=0).tolist()
        return Discovery(matched, clusters, len(figures))

    def recognition(self, parts: list[list[LabelledClip]]) -> Recognition | None:
        count = len(self.activities)
        confusion, live, untested = np.zeros((count, count + 1), int), [], set()
        for fold, part in enumerate(parts):
            self.progress(f"Teaching and recognising, fold {fold + 1} of {len(parts)}.")
            taught = _others(parts, fold)
            known = {each.activity for each in taught}
            asked = [each for each in part if each.activity in known and len(known) > 1]
            untested |= {each.activity for each in part if each.activity not in known or len(known) < 2}
            if not asked:
                continue
            model = _taught(taught)
            index = {state_of(model).catalog.named(name): self.activities.index(name) for name in known}
            for each in asked:
                cluster = model.classify(each.clip).cluster
                confusion[self.activities.index(each.activity), -1 if cluster is None else index[cluster]] += 1
            for own in _by_person(asked):
                truth, said = self._live(model, own, frozen=True)
                live.append(truth == [index.get(cluster, -1) for cluster in said.tolist()])
        if not live:
            self.notes.append("Recognition cannot be measured: no fold has two activities to teach and one to test.")
            return None
        if untested:
            names = ", ".join(sorted(untested))
            self.notes.append(f"Some clips went untested, since holding them out left too little to teach: {names}.")
        if (clips := int(confusion.sum())) < _FEW:
            self.notes.append(f"With only {clips} tested, one clip moves a share by {100 / clips:.0f} points or more.")
        whole, frames = int(confusion.trace()) / clips, float(np.concatenate(live).mean())
        return Recognition(whole, frames, clips, confusion.tolist())

    def novelty(self, parts: list[list[LabelledClip]]) -> Novelty | None:
        from sklearn.metrics import roc_auc_score

        groups = min(FOLDS, len(self.activities))
        rounds, scores, new = max(groups, len(parts)), [], []
        for number in range(rounds):
            fold, left_out = number % len(parts), self.activities[number % groups :: groups]
            taught = [each for each in _others(parts, fold) if each.activity not in left_out]
            if len(known := {each.activity for each in taught}) > 1:
                self.progress(f"Leaving activities out, round {number + 1} of {rounds}.")
                model = _taught(taught)
                scores += [model.classify(each.clip, self.threshold).novelty for each in parts[fold]]
                new += [each.activity not in known for each in parts[fold]]
        if len(set(new)) < 2:
            self.notes.append("Novelty cannot be measured: it takes two activities to teach and a third to leave out.")
            return None
        alarms, is_new = np.array(scores) > 1, np.array(new)
        caught, false_alarms = float(alarms[is_new].mean()), float(alarms[~is_new].mean())
        return Novelty(float(roc_auc_score(new, scores)), caught, false_alarms, sum(new), len(new) - sum(new))

    def _live(self, model: Model, clips: list[LabelledClip], frozen: bool) -> tuple[NDArray, NDArray]:
        """For each frame of the clips, shuffled and played as one stream: its activity's index, and its cluster."""
        order = [clips[index] for index in np.random.default_rng(0).permutation(len(clips))]
        stream, source = _joined([each.clip for each in order])
        recognizer = Recognizer(model, threshold=self.threshold, frozen=frozen, moving=stream.moving)
        said, real = recognizer.label(stream.times, stream.joints).cluster, source >= 0
        return np.array([self.activities.index(each.activity) for each in order])[source[real]], said[real]


def _divide(data: list[LabelledClip], folds: int) -> tuple[HeldOut | None, list[list[LabelledClip]]]:
    """Folds of whole people, or failing that of whole recordings, or of clips; each activity spread among them."""
    units: dict[HeldOut, Sequence[object]] = {
        "people": [each.person for each in data],
        "recordings": [each.recording for each in data],
        "clips": range(len(data)),
    }
    for kind, keys in units.items():
        members = defaultdict(list)
        for key, each in zip(keys, data, strict=True):
            members[key].append(each)
        ordered = sorted(members.values(), key=lambda own: sorted({each.activity for each in own}))
        count = min(folds, len(ordered))
        parts = [[each for own in ordered[fold::count] for each in own] for fold in range(count)]
        shown = [{each.activity for each in part} for part in parts]
        if None not in members and sum(map(len, shown)) > len(set().union(*shown)):  # some activity is in two folds
            return kind, parts
    return None, []


def _about_holding_out(data: list[LabelledClip], held_out: HeldOut) -> list[str]:
    if held_out == "people":
        return []
    people = {each.person for each in data}
    if len(people) == 1:
        cause = "no person is given" if None in people else "there is only one person"
    else:
        cause = "some clips have no person" if None in people else "no activity is done by two people"
    return [f"A new person cannot be tested, since {cause}. {held_out.title()} are held out instead, which is easier."]


def _others(parts: list[list[LabelledClip]], fold: int) -> list[LabelledClip]:
    return [each for other, part in enumerate(parts) if other != fold for each in part]


def _by_person(data: list[LabelledClip]) -> list[list[LabelledClip]]:
    own = defaultdict(list)
    for each in data:
        own[each.person].append(each)
    return list(own.values())


def _taught(data: list[LabelledClip]) -> Model:
    model = Model()
    Teacher(model).teach_all((each.activity, each.clip) for each in data)
    return model


def _joined(clips: list[Clip]) -> tuple[Clip, NDArray[np.int64]]:
    """One stream in which each clip starts where the last ended, and each frame's clip: -1 on the way between two."""
    times, joints, source = [clips[0].times - clips[0].times[0]], [clips[0].joints], [0] * len(clips[0].times)
    for number, clip in enumerate(clips[1:], 1):
        now, last = times[-1][-1], joints[-1][-1]
        moved = clip.joints + (_place(joints[-1][::-1]) - _place(clip.joints)) * [1, 0, 1]
        times += [now + _BRIDGE_SECONDS * _BRIDGE, now + _BRIDGE_SECONDS + (clip.times - clip.times[0])]
        joints += [last + _BRIDGE[:, None, None] * (moved[0] - last), moved]
        source += [-1] * len(_BRIDGE) + [number] * len(moved)
    moving = any(clip.moving for clip in clips)
    return Clip(np.concatenate(times), np.concatenate(joints).astype(np.float32), moving), np.array(source)


def _place(joints: Floats) -> Floats:
    """Where the shoulders are first seen."""
    middles = joints[:, [3, 6]].mean(axis=1)
    return np.nan_to_num(middles[np.isfinite(middles).all(axis=1).argmax()])
