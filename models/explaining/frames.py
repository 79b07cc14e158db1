"""Frames as items to explain: those of a user's own clips, or of a model's stored episodes."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...device.skeleton import JOINTS, Floats
from ..catalog.records import EpisodeRecord
from ..episodes import Clip
from ..model import Model, state_of
from ..postures.featurizer import Featurizer
from ..postures.vocabulary import Vocabulary
from .descriptors import explain
from .results import Explanation

MOST_FRAMES = 20_000  # shared equally among a model's clusters
MOST_EPISODES = 40  # of one cluster, spread over its history
_IDLE = 0.4  # how readily what goes without saying is said


class Features(NamedTuple):
    """`values` has a row for each frame and a column for each of `names`; `clips` gives each row's clip, from 0."""

    values: Floats
    names: tuple[str, ...]
    clips: NDArray[np.intp]
    salience: NDArray[np.float64]


class StoredFrames(NamedTuple):
    """A sample of a model's frames, each with its cluster, its episode, and the seconds that it stands for."""

    values: Floats
    joints: Floats
    clusters: NDArray[np.int64]
    episodes: NDArray[np.int64]
    seconds: NDArray[np.float64]


def features_of(clips: Clip | Iterable[Clip], model: Model | None = None) -> Features:
    """The relevance of each named feature to each frame, NaN where unseen. A model adds its user's own features."""
    featurizer = Featurizer() if model is None else state_of(model).featurizer
    vocabulary = featurizer.vocabulary
    shares = [featurizer.cumulative_relevances(clip) for clip in ([clips] if isinstance(clips, Clip) else clips)]
    values = vocabulary.relevances(
        vocabulary.stated(np.concatenate([np.empty((0, vocabulary.size), np.float32), *shares]))
    )
    owners = np.repeat(np.arange(len(shares)), [len(own) for own in shares])
    return Features(values, vocabulary.features, owners, _salience(vocabulary))


def explain_model(model: Model, method: str = "expected", **options: Any) -> dict[int, Explanation]:
    """`explain` over the frames of a model's stored episodes, by cluster id. A cluster with none is left out."""
    return explain_frames(model, stored_frames(model), method, **options)


def explain_frames(model: Model, frames: StoredFrames, method: str, **options: Any) -> dict[int, Explanation]:
    vocabulary = state_of(model).featurizer.vocabulary
    options = {"weights": frames.seconds, "groups": frames.episodes, "salience": _salience(vocabulary)} | options
    found = explain(frames.values, frames.clusters, vocabulary.features, method, **options)
    for id, each in found.items():
        if each.confused_with is not None:
            name = state_of(model).catalog.name_of(each.confused_with)
            other = f"activity {each.confused_with}" if name is None else f"{name} (activity {each.confused_with})"
            found[id] = replace(each, warning=f"cannot be told apart from {other}")
    return found


def stored_episodes(model: Model) -> list[EpisodeRecord]:
    """Those that have their skeletons, the oldest first."""
    return [episode for _, episode in sorted(state_of(model).catalog.stored.items())]


def stored_frames(model: Model) -> StoredFrames:
    state, members = state_of(model), defaultdict(list)
    for episode in stored_episodes(model):
        if episode.cluster is not None:
            members[episode.cluster].append(episode)
    vocabulary, no_ids = state.featurizer.vocabulary, np.empty(0, np.int64)
    no_values = np.empty((0, len(vocabulary.features)), np.float32)
    no_joints = np.empty((0, len(JOINTS), 3), np.float32)
    parts: list[tuple] = [(no_values, no_joints, no_ids, no_ids, np.empty(0))]
    for cluster, episodes in members.items():
        budget = max(MOST_FRAMES // len(members), 10)
        chosen = [episodes[index] for index in _spread(len(episodes), min(MOST_EPISODES, budget // 5))]
        scale = len(episodes) / len(chosen)
        for id, clip in state.clips.read(episode.id for episode in chosen).items():
            rows = _spread(len(clip.times), budget // len(chosen))
            values = vocabulary.relevances(vocabulary.stated(state.featurizer.cumulative_relevances(clip)[rows]))
            each = (cluster, id, scale * max(state.catalog.stored[id].seconds, 1e-3) / max(len(rows), 1))
            parts.append((values, clip.joints[rows], *(np.full(len(rows), value) for value in each)))
    return StoredFrames(*map(np.concatenate, zip(*parts, strict=True)))


def _spread(count: int, most: int) -> NDArray[np.intp]:
    most = min(count, most)
    return ((np.arange(most) + 0.5) * count / max(most, 1)).astype(np.intp)


def _salience(vocabulary: Vocabulary) -> NDArray[np.float64]:
    return np.array([
        group.salience**0.5 * (_IDLE if name in group.idle else 1)
        for group in vocabulary.groups for name in group.features
    ])  # fmt: skip
