"""The public face of what has been learned. `state.py` holds it, and `transaction.py` changes it."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from typing_extensions import Self

from ..device.skeleton import InputError
from .episodes import Clip
from .postures.declared import read_declared
from .postures.describe import contrast, telling
from .postures.vocabulary import Vocabulary
from .state import ModelState
from .storage.remembered import Remembered


@dataclass(frozen=True, slots=True)
class Cluster:
    """One activity. `features` are those that most set it apart, with their relevance; `last_seen` is UTC.

    `difference` says how it differs from the cluster `nearest` to it. `examples` counts the episodes placed in it.
    `settings` are those that `configure` sets, if it has a name. Once that has been learned, `kind` is "gesture" or
    "lasting", and `parts` are those of the body by which it is recognised.
    """

    id: int
    name: str | None
    description: str
    seconds: float
    episodes: int
    last_seen: float | None
    features: dict[str, float]
    nearest: int | None
    difference: str | None
    examples: int
    settings: dict[str, Any] | None = None
    kind: str | None = None
    parts: list[str] = field(default_factory=list)


class Answer(NamedTuple):
    """The best known cluster for a whole clip, if there is any. A `novelty` above 1 means that it is a guess."""

    cluster: int | None
    name: str | None
    novelty: float


class Model:
    """Clusters and episodes.

    Without a `path`, nothing is written. With one, the file is only read, and what is learned stays in memory, unless
    `write` is set: that creates the file if need be, and holds its lock until `close`.

    `features` are the user's own, as a TOML file or its tables. They replace the stored ones; `{}` means none.
    With `keep_days`, untaught episodes and the history of events are erased at that age, on opening and at each `save`.
    """

    def __init__(
        self, path: str | Path | None = None, *, write: bool = False, granularity: int | None = None,
        features: str | Path | Mapping[str, Any] | None = None, keep_days: float | None = None,
    ) -> None:  # fmt: skip
        declared = None if features is None else read_declared(features)
        self._state = ModelState(None if path is None else Path(path), write, granularity, declared, keep_days)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def granularity(self) -> int:
        return self._state.featurizer.granularity

    @property
    def save_error(self) -> str | None:
        """Why the last save failed, if it did."""
        return self._state.store.error

    def clusters(self) -> list[Cluster]:
        return list(each_cluster(self._state))

    def classify(self, clip: Clip, threshold: float = 1.0) -> Answer:
        """One answer for a whole clip. A taught activity that is familiar comes before any other."""
        self._state.classifier.train()
        cluster, novelty = self._state.table.classify(clip)
        return Answer(cluster, self._state.catalog.name_of(cluster), novelty / threshold)

    def clip(self, episode: int) -> Clip:
        """The skeletons that were kept of an episode or an alarm."""
        if not (found := self._state.clips.read([episode], whole=True)):
            raise InputError(f"episode {episode}: no such episode is stored")
        return found[episode]

    def save(self, wait: bool = True) -> Future[None]:
        """Write what has changed. Without `wait`, another thread does it; a failure also shows in `save_error`."""
        saved = self._state.save(thorough=wait)
        if wait:
            saved.result()
        return saved

    def close(self) -> None:
        self._state.close()


def state_of(model: Model) -> ModelState:
    """For the modules of `models` that work on a model which a user has handed them. It is not public."""
    return model._state


def vocabulary_of(model: Model) -> Vocabulary:
    return state_of(model).featurizer.vocabulary


def remembered_by(model: Model) -> Remembered:
    """A service changes this in place, and the next save keeps it."""
    return state_of(model).remembered


def expiry_of(model: Model) -> tuple[float, float] | None:
    """For what is stored beside a model and expires with it: the time, and the seconds for which it is kept."""
    return state_of(model).expiry()


def hide_past(model: Model) -> None:
    """Leave all that a model holds so far out of its diary and its alarms, so that a recording is counted alone."""
    next_ids = state_of(model).catalog.next_ids
    state_of(model).past = range(1 - next_ids["presence"], next_ids["episode"])


def examples_to_learn(model: Model) -> int:
    """How many a model will learn from before its next answer, or when it is closed."""
    return len(state_of(model).catalog.taught) * state_of(model).classifier.due


def each_cluster(state: ModelState, unfinished: bool = False) -> Iterator[Cluster]:
    """The model may change between two. With `unfinished`, totals include the episodes that are going on."""
    catalog, table, vocabulary = state.catalog, state.table, state.featurizer.vocabulary
    examples, totals = Counter(e.cluster for e in catalog.taught.values() if e.placed), catalog.totals()
    parts_of, going_on = catalog.parts(), {}
    for row in (row for follower in state.followers for row in follower.unfinished() if row.kind == "episode"):
        cluster = catalog.resolve(row.cluster)
        if unfinished:
            totals[cluster] = totals[cluster].plus(*row.share)
        going_on[cluster] = max(going_on.get(cluster, 0), row.utc + row.seconds)
    for id in sorted(catalog.clusters):
        if id in catalog.clusters:
            mean, nearest, label = table.mean(id), table.nearest(id), catalog.clusters[id]
            kind, parts = table.spotting(id)
            last_seen = max(catalog.last_seen(parts_of[id]) or 0, going_on.get(id, 0))
            yield Cluster(
                id, label.name, table.describe(id), round(totals[id].seconds, 3), totals[id].episodes,
                min(last_seen, time.time()) or None, features=telling(vocabulary, mean, table.background()),
                nearest=nearest, difference=contrast(vocabulary, mean, table.mean(nearest)) if nearest else None,
                examples=examples[id], settings=label.settings._asdict() if label.name else None,
                kind=kind, parts=parts,
            )  # fmt: skip
