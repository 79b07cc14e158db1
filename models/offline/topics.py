"""Topics of documents that have both a bag of words and a feature vector, by LDA or by k-means."""

import warnings
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.exceptions import ConvergenceWarning

from .aligning import orders
from .settling import settle

Method = Literal["kmeans", "lda"]

MOST_CHOSEN = 60  # topics, when their number is not given
_ALIKE = 0.5  # the cosine distance within which small clusters are counted as one topic
_SMOOTHING = 0.1  # added to each word's count in each topic


class Corpus(NamedTuple):
    """A row for each document. `counts` is sparse, with a column for each word."""

    counts: Any
    features: NDArray

    def rows(self, chosen: NDArray) -> "Corpus":
        return Corpus(self.counts[chosen], self.features[chosen])


class Topics(NamedTuple):
    """`theta` is (documents, topics) and `phi` is (topics, words). Each row sums to 1."""

    theta: NDArray
    phi: NDArray


def how_many(features: NDArray) -> int:
    """Make too many clusters, join those whose descriptors match, and count those that hold more than a stray."""
    small = _kmeans(features, min(MOST_CHOSEN, len(features)), 0, tries=1)
    sizes = np.unique(settle(features, small, np.ones(len(features)), _ALIKE), return_counts=True)[1]
    return int(np.count_nonzero(sizes >= len(features) / (2.5 * len(sizes))))


def learn_topics(corpus: Corpus, method: Method, count: int, seed: int) -> Topics:
    """One run."""
    if method == "lda":
        lda = LatentDirichletAllocation(count, topic_word_prior=_SMOOTHING, max_iter=15, random_state=seed)
        theta = lda.fit_transform(corpus.counts)
        return Topics(theta, _shares(lda.components_))
    theta = np.eye(count)[_kmeans(corpus.features, count, seed, tries=4)]
    return Topics(theta, _shares((corpus.counts.T @ theta).T + _SMOOTHING))


def combined(features: NDArray, runs: Sequence[Topics]) -> Topics:
    """The average of several runs, once their topics are aligned."""
    aligned = list(zip(runs, orders(features, [run.theta for run in runs]), strict=True))
    theta = np.mean([run.theta[:, order] for run, order in aligned], axis=0)
    return Topics(theta, np.mean([run.phi[order] for run, order in aligned], axis=0))


def held_out_likelihood(phi: NDArray, counts: Any) -> float | None:
    """Mean log-likelihood of every other distinct word of new documents, whose θ is inferred from the rest."""
    total = scored = 0.0
    for start, stop in zip(counts.indptr[:-1], counts.indptr[1:], strict=True):
        likely, times = phi[:, counts.indices[start:stop]], counts.data[start:stop]
        theta = np.full(len(phi), 1 / len(phi))
        for _ in range(20):
            theta = _shares(theta * (likely[:, ::2] @ (times[::2] / (theta @ likely[:, ::2]))) + 1 / len(phi))
        total, scored = total + times[1::2] @ np.log(theta @ likely[:, 1::2]), scored + times[1::2].sum()
    return float(total / scored) if scored else None


def _kmeans(features: NDArray, count: int, seed: int, tries: Any) -> NDArray:
    with warnings.catch_warnings():  # duplicates leave a cluster empty
        warnings.simplefilter("ignore", ConvergenceWarning)
        return KMeans(count, n_init=tries, max_iter=50, random_state=seed).fit_predict(features)


def _shares(amounts: NDArray) -> NDArray:
    return amounts / amounts.sum(axis=-1, keepdims=True)
