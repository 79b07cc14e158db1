"""Explicit Semantic Analysis (Gabrilovich and Markovitch), as in section 2.1 of Freedman and Zilberstein."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack
from sklearn.feature_extraction.text import strip_accents_unicode
from sklearn.preprocessing import normalize

from ...device.skeleton import InputError
from .words import count_words, stem


class Concepts:
    """Feature vectors for words, from articles by their titles. Each article is one feature, named in `names`.

    A word's relevance to a concept is its TF-IDF in that article, whose words have a vector of length 1.
    """

    def __init__(self, articles: Mapping[str, str]) -> None:
        self.names = list(articles)
        counts, words = count_words([f"{title}\n{text}" for title, text in articles.items()])
        rarity = np.log(len(articles) / (counts > 0).sum(axis=0))
        if not rarity.any():
            raise InputError("concepts: expected two or more articles with different words")
        counts.data = (1 + np.log(counts.data)) * rarity[counts.indices]
        counts.eliminate_zeros()
        self._rows = {stem(word): row for row, word in enumerate(words)}
        self._vectors = csr_array(vstack([csr_array(normalize(counts)).T, csr_array((1, len(articles)))]))

    def vectors(self, words: Sequence[str]) -> Any:
        """Sparse (words, concepts) relevances, from 0 to 1. A word that no article uses has a row of zeros."""
        return self._vectors[[self._rows.get(stem(strip_accents_unicode(word.lower())), -1) for word in words]]
