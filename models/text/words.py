"""Texts as counts of words, and as items for the assisted-clustering learners."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack, identity
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from ...device.skeleton import InputError
from ..sorting.assisted import Items

_WORD = r"\b[^\W\d_]\w+"  # two or more characters, of which the first is a letter
_PLURAL = re.compile(r"(?<=\w\w)(ies)$|(?<=\w\w[^sui])s$")


def stem(word: str) -> str:
    """What an English word and its regular plural have in common."""
    return _PLURAL.sub(lambda ending: "y" if ending[1] else "", word)


def count_words(texts: Sequence[str]) -> tuple[Any, list[str]]:
    """Sparse (texts, stems) counts, and each stem's commonest word. Case, accents and English stop words go."""
    counter: Any = CountVectorizer(strip_accents="unicode", stop_words="english", token_pattern=_WORD)
    if not any(map(counter.build_analyzer(), texts)):
        return csr_array((len(texts), 0)), []
    counts, words = csr_array(counter.fit_transform(texts)), counter.get_feature_names_out()
    spellings = {stem(word): word for word in words[np.argsort(counts.sum(axis=0), kind="stable")]}
    columns = {each: column for column, each in enumerate(sorted(spellings))}
    folding = csr_array((np.ones(len(words)), (np.arange(len(words)), [columns[stem(word)] for word in words])))
    return counts @ folding, [spellings[each] for each in columns]


def joined(fields: Mapping[str, Sequence[str]]) -> list[str]:
    """Each document's fields as one text."""
    if len(set(map(len, fields.values()))) != 1:
        raise InputError("fields: expected one or more lists, each with a text for every document")
    return ["\n".join(parts) for parts in zip(*fields.values(), strict=True)]


def text_items(fields: Mapping[str, Sequence[str]]) -> Items:
    """Documents to be sorted (Basu et al.). The components are TF-IDF vectors of each field, and of all together.

    >>> from posewords.models import HybridLearner
    >>> items = text_items({"title": ["red wine", "chess openings", "white wines"]})
    >>> HybridLearner().fit(items, {"drinks": [0]}).suggest_items("drinks", 1)
    [2]
    """
    parts = fields if len(fields) == 1 else {**fields, "whole text": joined(fields)}
    counts = {name: count_words(texts)[0] for name, texts in parts.items()}
    vectors = {name: _tf_idf(each) for name, each in counts.items() if each.nnz}
    if not vectors:
        raise InputError(f"{', '.join(fields)}: expected words, got none")
    return Items(vectors)


def _tf_idf(counts: Any) -> Any:
    """Rows of length 1. A blank text gets a word of its own: at the origin, it would be near every group."""
    blanks = csr_array(identity(counts.shape[0]))[:, np.flatnonzero(counts.sum(axis=1) == 0)]
    return TfidfTransformer(sublinear_tf=True).fit_transform(hstack([counts, blanks], "csr"))
