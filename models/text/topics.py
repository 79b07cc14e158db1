"""A corpus's LDA topics, and their explanation by concepts."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack
from scipy.special import digamma
from sklearn.decomposition import NMF, LatentDirichletAllocation
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from ...device.skeleton import InputError
from ..explaining.descriptors import explain
from ..explaining.results import Explanation
from .concepts import Concepts
from .words import count_words

MOST_TOPICS = 100
MOST_WORDS = 20_000  # the commonest are kept
COMMON = 0.3  # a word in more than this share of the documents, and in more than FEW, tells nothing
FEW = 20
PASSES = 10
WORDS = 20  # the most telling of each topic are agglomerated
PASSAGES = 300  # the documents with most of a topic explain it...
LEAST_SHARE = 0.25  # ...if they have this much
CONCEPTS = 100  # a passage keeps its most relevant
CANDIDATES = 8  # for each topic: among thousands of concepts, a few passages share many by chance


class Topics:
    """LDA's topics, largest first. `theta` is (documents, topics) and `phi` is (topics, `words`); rows sum to 1."""

    def __init__(self, texts: Sequence[str], count: int = 10) -> None:
        counts, words = count_words(texts)
        spread = (counts > 0).sum(axis=0)
        kept = np.flatnonzero((spread > 1) & (spread <= max(COMMON * len(texts), FEW)))
        kept = kept[np.argsort(-spread[kept], kind="stable")[:MOST_WORDS]]
        if (most := min(MOST_TOPICS, len(texts), len(kept))) < 2:
            raise InputError("documents: expected several that share some words and differ in others")
        if not 2 <= count <= most:
            raise InputError(f"topics: expected 2 to {most} for these documents, got {count}")
        self.words, self._counts = [words[column] for column in kept], counts[:, kept]
        theta, phi = _fit(self._counts, count)
        order = np.argsort(-theta.sum(axis=0), kind="stable")
        self.theta, self.phi = theta[:, order], phi[order]
        self._telling = self.phi**2 / self.phi.sum(axis=0)

    def top_words(self, topic: int, count: int = 8) -> list[str]:
        """Those that are both likely in the topic and particular to it."""
        return [self.words[column] for column in np.argsort(-self._telling[topic], kind="stable")[:count]]

    def explain(
        self, concepts: Concepts, method: str = "expected", *, intersection: str = "soft", top: int = 4
    ) -> dict[int, Explanation]:
        """By topic; one with nothing to explain it is left out. The options are those of `explaining.explain`."""
        vectors = concepts.vectors(self.words)
        if not vectors.nnz:
            raise InputError("concepts: expected articles that share words with the documents, got none")
        items, topics, documents = self._passages(vectors)
        weights = self.theta[documents, topics]
        leading = explain(items, topics, concepts.names, weights=weights, top=max(top, CANDIDATES)).values()
        candidates = [term.column for each in leading for option in each.alternatives for term in option.terms]
        for matrix in (items, vectors):
            matrix.data[~np.isin(matrix.indices, candidates)] = 0
        if method == "agglomerative":  # a topic's words fall into senses, where its passages are all alike
            words = np.argsort(-self._telling, kind="stable")[:, :WORDS]
            topics, documents = np.repeat(np.arange(len(words)), words.shape[1]), None
            items = vectors[words.ravel()]
            weights = self._telling[topics, words.ravel()] * items.max(axis=1).toarray().ravel()
        return explain(
            items, topics, concepts.names, method, weights=weights, groups=documents, intersection=intersection, top=top
        )

    def _passages(self, vectors: Any) -> tuple[Any, list[int], list[int]]:
        """Features, topics and documents. A passage is the words that one document owes to one topic."""
        features, topics, documents = [csr_array((0, vectors.shape[1]))], [], []
        rarity = np.log1p(len(self.theta) / (self._counts > 0).sum(axis=0))
        for topic, shares in enumerate(self.theta.T):
            for row in np.argsort(-shares, kind="stable")[:PASSAGES].tolist():
                if shares[row] < LEAST_SHARE:
                    break
                counts = self._counts[[row]]
                words = counts.indices
                owed = shares[row] * self.phi[topic, words] / (self.theta[row] @ self.phi[:, words])
                weights = np.log1p(counts.data) * rarity[words] * owed
                cosines = weights / (np.linalg.norm(weights) or 1) @ vectors[words]
                cosines[np.argsort(-cosines, kind="stable")[CONCEPTS:]] = 0
                features.append(csr_array(cosines[None]))
                topics.append(topic)
                documents.append(row)
        return csr_array(vstack(features)), topics, documents


def _fit(counts: Any, count: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Theta and phi. From a random start LDA mixes the subjects of a small corpus, so it starts from NMF's parts."""
    parts = NMF(init="nndsvd", random_state=0).set_params(n_components=count)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        parts.fit(TfidfTransformer(sublinear_tf=True).fit_transform(counts))
    size = counts.shape[0]
    lda: Any = LatentDirichletAllocation(count, learning_decay=0, batch_size=size, total_samples=size, random_state=0)
    lda.partial_fit(counts[:1])  # makes the attributes that are replaced here
    start = lda.topic_word_prior_ + normalize(parts.components_, "l1") * counts.sum() / count
    lda.components_ = start
    lda.exp_dirichlet_component_ = np.exp(digamma(start) - digamma(start.sum(axis=1, keepdims=True)))
    for _ in range(PASSES):  # with no decay and one batch, each is a step of batch learning
        lda.partial_fit(counts)
    return lda.transform(counts), lda.components_ / lda.components_.sum(axis=1, keepdims=True)
