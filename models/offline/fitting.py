"""Learning activities from recordings without labels. docs/offline.md gives the method."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, get_args

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from scipy.sparse import csr_array

from ...device.skeleton import BodyId, InputError
from ..detectors.cluster_table import Scene
from ..detectors.clusters import calm_threshold
from ..detectors.training import Trainer
from ..detectors.tuning import Tuning
from ..episodes import Clip
from ..model import Model, state_of
from ..postures.vocabulary import Vocabulary
from ..state import ModelState
from ..transaction import Transaction
from ..validation import within
from .documents import Document, documents_of, spelled
from .joining import counterparts, witness
from .space import vectors
from .topics import Corpus, Method, Topics, combined, held_out_likelihood, how_many, learn_topics

MOST_CLUSTERS, MOST_RUNS = 500, 100
_REPRESENTATIVES = 30  # episodes stored for each cluster
_TYPICAL = 0.9  # the share of its documents from which they are drawn
_FOLD = 5  # one part in so many is held out


class Stretch(NamedTuple):
    """A document: which of the clips it is from, its first and last second there, and its likeliest cluster."""

    clip: int
    start: float
    end: float
    cluster: int


@dataclass(frozen=True)
class Fit:
    """`theta` is (stretches, clusters) and `phi` is (clusters, words). Of the `clusters`, the model had `known` before.

    `held_out` is the mean log-likelihood of a word, in nats, or None if there is too little to hold any out.
    """

    clusters: list[int]
    known: list[int]
    stretches: list[Stretch]
    words: list[str]
    theta: NDArray
    phi: NDArray
    held_out: float | None


def fit(
    model: Model, clips: Iterable[Clip | Mapping[tuple[str, BodyId], Clip]], *, method: Method = "kmeans",
    clusters: int | None = None, runs: int = 1, seed: int = 0, progress: Callable[[str], object] = lambda _: None,
) -> Fit:  # fmt: skip
    """Add the activities of some clips, or of what `clips_of` gives, to a model as one step that can be undone.

    Featurizing and the `runs` go through joblib, so `joblib.parallel_config` says where they are done.

    >>> from posewords.device import synthesize
    >>> from posewords.models import clips_of
    >>> fit(Model(), [clips_of(synthesize([("sit", 20), ("wave", 20)]))], clusters=2).clusters
    [1, 2]
    """
    if method not in get_args(Method):
        raise InputError(f"method: expected kmeans or lda, got {method!r}")
    within("runs", runs, 1, MOST_RUNS)
    within("seed", seed, 0, 2**31)
    within("clusters", 1 if clusters is None else clusters, 1, MOST_CLUSTERS)
    state = state_of(model)
    sources = [pair for each in clips for pair in ({("", 0): each} if isinstance(each, Clip) else each).items()]
    progress(f"Featurizing {sum(len(clip.times) for _, clip in sources):,} frames.")
    found = list(Parallel()(delayed(documents_of)(state.featurizer, clip) for _, clip in sources))
    origins = np.repeat(np.arange(len(found)), [len(own or ()) for own in found])
    documents: list[Document] = [document for own in found for document in own or ()]
    if not any(len(document.words) for document in documents):
        raise InputError("nobody is seen well enough to learn from; it takes both shoulders and an arm")
    if clusters and clusters > len(documents):
        raise InputError(f"clusters: expected at most {len(documents)}, one for each stretch of the recordings")
    corpus, words = corpus_of(state.featurizer.vocabulary, documents)
    count = clusters or how_many(corpus.features)
    progress(f"Learning {count} topics from {len(documents):,} stretches and {len(words):,} posture words.")
    topics, held_out = _learn(corpus, _held(origins), method, count, range(seed, seed + runs), progress)
    progress("Storing each activity's typical episodes.")
    labels = topics.theta.argmax(axis=1)
    before = set(state.catalog.clusters)
    ids = _install(state, documents, [sources[origin] for origin in origins], corpus.features, labels)
    stretches = [
        Stretch(origin, document.start, document.start + document.seconds, ids[label])
        for origin, document, label in zip(origins.tolist(), documents, labels.tolist(), strict=True)
    ]
    theta = topics.theta[:, list(ids)]
    return Fit(
        list(ids.values()), sorted(before.intersection(ids.values())), stretches, list(map(spelled, words.tolist())),
        theta / theta.sum(axis=1, keepdims=True), topics.phi[list(ids)], held_out,
    )  # fmt: skip


def corpus_of(vocabulary: Vocabulary, documents: list[Document]) -> tuple[Corpus, NDArray]:
    """And the word of each column."""
    words, columns = np.unique(np.concatenate([each.words for each in documents]), return_inverse=True)
    starts = np.cumsum([0, *(len(each.words) for each in documents)])
    counts = csr_array((np.concatenate([each.counts for each in documents]).astype(float), columns, starts))
    return Corpus(counts, vectors(vocabulary, np.array([each.summary for each in documents]))), words


def _held(origins: NDArray) -> NDArray:
    """Whole clips if there are enough, since neighbouring stretches are much alike."""
    clips = np.unique(origins, return_inverse=True)[1]
    return (clips if clips[-1] >= _FOLD - 1 else np.arange(len(clips))) % _FOLD == _FOLD - 1


def _learn(
    corpus: Corpus, held: NDArray, method: Method, count: int, seeds: range, progress: Callable[[str], object]
) -> tuple[Topics, float | None]:
    """The runs combined, and the held-out likelihood from one more run."""
    jobs = [(corpus, seed) for seed in seeds]
    if testing := held.any() and np.count_nonzero(~held) >= count:
        jobs.append((corpus.rows(~held), seeds[0]))
    done = []
    for run in Parallel(return_as="generator")(delayed(learn_topics)(part, method, count, s) for part, s in jobs):
        done.append(run)
        if len(done) <= len(seeds) > 1:
            progress(f"Run {len(done)} of {len(seeds)} is done.")
    held_out = held_out_likelihood(done.pop().phi, corpus.counts[held]) if testing else None
    return combined(corpus.features, done), held_out


def _install(
    state: ModelState, documents: list[Document], sources: list[tuple[tuple[str, BodyId], Clip]], features: NDArray,
    labels: NDArray,
) -> dict[int, int]:  # fmt: skip
    """Returns the cluster of each topic that has a document. Nothing changes until all is worked out."""
    seconds = np.array([document.seconds for document in documents])
    moments = np.ma.masked_invalid([document.moment for document in documents])
    overall = np.ma.average(moments, axis=0, weights=seconds)
    apart = np.sqrt(np.ma.filled((moments - overall) ** 2, 0) @ state.table.arrays.weights)
    spread = float(np.average(apart, weights=seconds))
    members = {topic: np.flatnonzero(labels == topic) for topic in dict.fromkeys(labels.tolist())}
    chosen = {topic: _typical(features, rows) for topic, rows in members.items()}
    clips = {row: documents[row].cut(sources[row][1]) for rows in chosen.values() for row in rows}
    known = counterparts(state, {t: np.array([documents[row].summary for row in rows]) for t, rows in chosen.items()})
    radius = calm_threshold(spread, Tuning.threshold, Tuning.spread_power)
    learned = Trainer(state.featurizer).descriptors(([clips[row] for row in rows] for rows in chosen.values()), radius)

    ids = {}
    with Transaction(state, "fitting recordings") as edit:
        for (topic, rows), described in zip(chosen.items(), learned, strict=True):
            ids[topic] = id = known.get(topic) or edit.create(None)
            edit.catalog.name(id, name := edit.catalog.name_of(id))
            if topic not in known:
                edit.describe(id, described)
            elif name is None:
                edit.absorb(id, described)
            for row in dict.fromkeys([*rows, *members[topic].tolist()]):
                edit.add(id, clips.get(row), documents[row].start, documents[row].seconds, *sources[row][0])
    witness(state.table, Scene(np.ma.filled(overall, np.nan), spread, float(seconds.sum())))
    state.save().result()
    return ids


def _typical(features: NDArray, rows: NDArray) -> list[int]:
    """A sample of a cluster's documents, without the farthest. It is shuffled, since phases favour the latest."""
    ranked = rows[np.argsort(-features[rows] @ features[rows].mean(axis=0), kind="stable")]
    return np.random.default_rng(0).permutation(ranked[: round(_TYPICAL * len(rows))])[:_REPRESENTATIVES].tolist()
