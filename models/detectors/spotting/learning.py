"""Learns the spotter for all names together: which hand counts, what must get no name, and what was watched."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....device.skeleton import JOINTS, Floats
from ...episodes import Clip
from ...postures.featurizer import Featurizer
from .features import RATE, features_of, mirror_image
from .matching import Templates, trace
from .movements import Demonstration, analyse
from .shapes import MOST_PATHS, learn_name, with_rivals
from .templates import assemble

METHOD = 2  # raise this when the same examples would give other templates
ALL_PATHS = 300  # of all names together, unless that leaves one fewer than two
LOOSENING = 0.1  # a lasting name's threshold grows with this power of the names, since the classifier then knows more
_REAL, _TIGHTEST = 0.75, 0.85  # a nearer match in what was watched is the real thing; others lower a threshold so far
_TRAVEL = 1.0  # metres that someone walks in a demonstration which is no gesture


class Material(NamedTuple):
    """For one name. None leaves a choice to be made from the demonstrations."""

    demonstrations: list[Demonstration]
    negatives: Sequence[Floats] = ()
    gesture: bool | None = None
    other_hand: bool | None = None


def learn(materials: Sequence[Material], watched: Sequence[Sequence[Floats]] = ()) -> Templates:
    """`watched` holds, for each cluster without a name, the features of some of its episodes."""
    most = int(np.clip(ALL_PATHS // len(materials), 2, MOST_PATHS))
    names = [learn_name(own.demonstrations, own.gesture, own.other_hand is not False, most) for own in materials]
    one_handed = assemble([name._replace(both_hands=False) for name in names])
    for k, (name, own) in enumerate(zip(names, materials, strict=True)):
        twinned = own.other_hand is None and len(names) > 1 and _has_twin(k, own.demonstrations, one_handed)
        threshold = 1.0 if name.gesture else len(names) ** LOOSENING
        names[k] = with_rivals(
            name._replace(both_hands=name.both_hands and not twinned, threshold=threshold), own.negatives
        )
    known = assemble(names)
    known.names["threshold"] *= _tightening(known, watched)
    return known


def demonstration_of(featurizer: Featurizer, clip: Clip) -> Demonstration:
    found = analyse(features_of(featurizer, clip))
    places = clip.joints[:, JOINTS.index("torso"), ::2]
    places = places[~np.isnan(places).any(axis=1)]
    walks = not clip.moving and len(places) and np.hypot(*np.ptp(places, axis=0)) > _TRAVEL and found.striding
    return found._replace(gesture=False, kept=[(0, len(found.features))]) if walks else found


def kept_clips(clip: Clip, demonstration: Demonstration) -> list[Clip]:
    """The parts of a clip that show its activity."""
    ticks = (clip.times - clip.times[0]) * RATE
    parts = [slice(*ticks.searchsorted(span)) for span in demonstration.kept]
    return [Clip(clip.times[own], clip.joints[own], clip.moving) for own in parts if own.stop > own.start + 1] or [clip]


def distances_to(known: Templates, demonstration: Demonstration, mirrored: bool = False) -> Floats:
    """From a demonstration to each name: its best moment for a gesture, and its usual one for a lasting activity."""
    features = np.concatenate([demonstration.features, demonstration.features[-1:].repeat(3, axis=0)])
    distances = trace(mirror_image(features) if mirrored else features, known).distances
    kept = np.concatenate([distances[first:end] for first, end in demonstration.kept])
    return np.where(known.names["gesture"], distances.min(axis=0), np.median(kept, axis=0))


def _has_twin(k: int, demonstrations: list[Demonstration], known: Templates) -> bool:
    """Whether another name was taught as this one's mirror image, as left is of right."""
    distances = np.median([distances_to(known, each, mirrored=True) for each in demonstrations[-4:]], axis=0)
    rivals = distances[(known.names["gesture"] == known.names["gesture"][k]) & (np.arange(len(distances)) != k)]
    return bool((rivals < min(1, 0.6 * distances[k])).any())


def _tightening(known: Templates, watched: Sequence[Sequence[Floats]]) -> Floats:
    """A cluster that matches a name only now and then is something else, so those matches are look-alikes."""
    factors = np.ones(len(known.names), np.float32)
    for episodes in watched:
        nearest = np.array([trace(features, known).distances.min(axis=0) for features in episodes])
        alike = np.where((nearest > _REAL) & ((nearest < 1).mean(axis=0) <= 1 / 3), nearest, np.inf)
        factors = np.minimum(factors, 0.98 * alike.min(axis=0))
    return factors.clip(_TIGHTEST, 1)
