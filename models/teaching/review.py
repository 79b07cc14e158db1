"""What is said of examples before they are taught: what they show, what is kept of them, and what may be wrong."""

from collections import defaultdict
from functools import partial

import numpy as np

from ...device.names import folded
from ..catalog.records import NameSettings
from ..detectors.spotting.features import MOTION, RATE
from ..detectors.spotting.learning import demonstration_of, distances_to, kept_clips
from ..detectors.spotting.movements import Demonstration
from ..detectors.spotting.shapes import learn_name
from ..detectors.spotting.templates import Learned, assemble
from ..episodes import Clip
from ..postures.describe import describe
from ..postures.summaries import summarize
from .interface import Reply
from .runner import OperationRunner
from .steps import IF_DUE, Steps

_COMPARED = 5  # the newest examples of each name
_DISAGREES = 1.6  # the distance from the name's other examples
_LIVELIER = 1.5  # times the speed in what is kept
_AS_NEAR = 1.25  # another name is resembled if it matches, and is at most this much farther than those


def review(runner: OperationRunner, examples: list[tuple[str, Clip]], without: int | None = None) -> Steps[list[Reply]]:
    """The keys that each example adds to a reply. Names may be new. One that has just been taught is `without`."""
    catalog, featurizer = runner.catalog, runner.state.featurizer
    labels = {folded(name): catalog.clusters[id] for id, name in catalog.names().items()}
    newest = {
        folded(name): [each.id for each in catalog.members(id) if each.placed and each.id != without][-_COMPARED:]
        for id, name in catalog.names().items()
    }
    earlier = yield runner.state.store.later(
        partial(runner.state.clips.read, [id for ids in newest.values() for id in ids])
    )
    stored = [(key, earlier[id]) for key, ids in newest.items() for id in ids if id in earlier]
    shown: dict[str, list[Demonstration]] = defaultdict(list)
    analysed = []
    for key, clip in [*stored, *((folded(name), clip) for name, clip in examples)]:
        analysed.append(demonstration_of(featurizer, clip))
        shown[key].append(analysed[-1])
        yield None

    def learned(key: str, demonstrations: list[Demonstration]) -> Learned:
        kind = (labels[key].settings if key in labels else NameSettings()).kind
        return learn_name(demonstrations[-_COMPARED:], None if kind is None else kind == "gesture")

    names = {}
    for key, demonstrations in shown.items():
        names[key] = learned(key, demonstrations)
        yield None
    spelled = {folded(name): name for name, _ in examples} | {key: label.name for key, label in labels.items()}
    known, reviews = assemble(list(names.values())), []
    for (name, clip), own in zip(examples, analysed[len(stored) :], strict=True):
        key = folded(name)
        others = [each for each in shown[key][-_COMPARED - 1 :] if each is not own]
        apart = distances_to(assemble([learned(key, others)]), own)[0] if others else None
        yield IF_DUE
        distances = dict(zip(names, distances_to(known, own).tolist(), strict=True))
        limit = min(1.0, _AS_NEAR * apart) if apart else 1.0
        conflicts = [
            spelled[other]
            for other in sorted(names, key=distances.__getitem__)
            if other != key and distances[other] < limit
        ]
        posed = key in labels and labels[key].settings.kind == "lasting"
        if names[key].gesture and own.movements:  # a gesture is learned from these, whatever this take seems alone
            own = own._replace(kept=[(each.first, each.end) for each in own.movements], gesture=True)
        features = np.concatenate([featurizer.cumulative_relevances(part) for part in kept_clips(clip, own)])
        mean = summarize(np.arange(len(features), dtype=float), features)[: featurizer.vocabulary.size]
        reviews.append({
            "description": describe(featurizer.vocabulary, mean),
            "kind": "gesture" if names[key].gesture else "lasting",
            "kept": [[round(first / RATE, 2), round((end - 1) / RATE, 2)] for first, end in own.kept],
            "warnings": _warnings(name, own, posed, apart, conflicts), "conflicts": conflicts,
        })  # fmt: skip
        yield None
    return reviews


def _keeps_the_pauses(own: Demonstration) -> bool:
    """Whether the body is livelier between the kept spans than in them."""
    speed, kept = np.linalg.norm(own.features[:, MOTION], axis=1), np.zeros(len(own.features), bool)
    for first, end in own.kept:
        kept[first:end] = True
    between = slice(own.kept[0][0], own.kept[-1][1])
    dropped = speed[between][~kept[between]]
    return bool(len(dropped) and dropped.mean() > _LIVELIER * speed[kept].mean())


def _warnings(name: str, own: Demonstration, posed: bool, apart: float | None, conflicts: list) -> list[str]:
    found = [f'It resembles "{other}".' for other in conflicts]
    if apart and apart > _DISAGREES:
        found.insert(0, f'It disagrees with the other examples of "{name}".')
    if not (own.gesture or posed) and _keeps_the_pauses(own):
        found.insert(0, "Only the pauses between its movements are learned. For a gesture, begin and end at rest.")
    if own.motionless and not posed:
        what = "only someone who stands still" if own.idle else "one pose"
        found.insert(0, f"It holds no movement: it shows {what}.")
    return found
