import math

import numpy as np
import pytest
from corpus import ARTICLES, documents
from hypothesis import given
from hypothesis import strategies as st

from posewords.device import InputError
from posewords.device.formats.documents import read_concepts, read_documents
from posewords.models import HybridLearner
from posewords.models.sorting.assisted import MetricLearner
from posewords.models.text import Concepts, Topics, text_items
from posewords.models.text.words import count_words, joined

WORDS = ["oak", "elm", "ash", "yew", "fir"]
SUBJECTS, TEXTS = zip(*documents(), strict=True)


@given(st.lists(st.lists(st.sampled_from(WORDS)), min_size=1, max_size=5))
def test_word_vectors_follow_the_formula(texts):
    texts = [*texts, ["birch"]]
    concepts = Concepts({str(number): " ".join(words) for number, words in enumerate(texts)})
    for words, found in zip(texts, concepts.vectors(WORDS).toarray().T, strict=True):
        weights = {
            word: (1 + math.log(words.count(word))) * math.log(len(texts) / sum(word in text for text in texts))
            for word in words
        }
        assert found == pytest.approx([weights.get(word, 0) / (math.hypot(*weights.values()) or 1) for word in WORDS])


def test_case_accents_plurals_and_stop_words_make_no_difference():
    counts, words = count_words(["The Cafés, a cafe and 12 cafes", "stories of a story, stories of class"])
    assert (words, counts.toarray().tolist()) == (["cafes", "class", "stories"], [[3, 0, 0], [0, 1, 3]])
    known, plural, unknown = Concepts({"Tea": "café", "Oak": "tree"}).vectors(["cafe", "Cafés", "zebra"]).toarray()
    assert known[0] == plural[0] > 0
    assert not unknown.any()


@pytest.mark.parametrize("method", ["expected", "agglomerative", "tree"])
def test_each_topic_is_explained_by_its_own_concept(method):
    topics = Topics(TEXTS, 3)
    assert np.allclose([*topics.theta.sum(axis=1), *topics.phi.sum(axis=1)], 1)
    found = topics.explain(Concepts(ARTICLES), method)
    assert [found[topic].text for topic in topics.theta.argmax(axis=1)] == list(SUBJECTS)
    assert set(topics.top_words(topics.theta[0].argmax(), 6)) == set(ARTICLES["Wine"].split())


def test_one_example_finds_its_like_despite_an_empty_field():
    items = text_items({"title": [""] * len(TEXTS), "text": TEXTS})
    assert {SUBJECTS[row] for row in HybridLearner().fit(items, {"mine": [1]}).suggest_items("mine")} == {"Chess"}


def test_a_blank_document_is_no_better_a_match_than_a_slight_one():
    items = text_items({"text": ["oak elm ash yew fir", "", "oak pawn rook bishop gambit"]})
    assert MetricLearner().fit(items, {"trees": [0]}).suggest_items("trees") == [2, 1]


@pytest.mark.parametrize(
    ("call", "problem"),
    [
        (lambda: Concepts({"Tea": "leaves"}), "two or more articles"),
        (lambda: Concepts({}), "two or more articles"),
        (lambda: Topics(["the", "of"]), "share some words"),
        (lambda: Topics(TEXTS, 50), "expected 2 to 18"),
        (lambda: Topics(TEXTS, 3).explain(Concepts({"Tea": "leaf", "Oak": "tree"})), "share words"),
        (lambda: text_items({"title": ["", "42"]}), "expected words"),
        (lambda: text_items({"title": ["tea"], "text": []}), "every document"),
    ],
)
def test_useless_text_is_refused(call, problem):
    with pytest.raises(InputError, match=problem):
        call()


def test_wikipedia_explains_the_aaai_papers_on_games(data):
    papers = read_documents(data / "text/aaai2014/aaai14_accepted_papers.csv")
    assert (len(papers.titles), list(papers.fields)) == (398, ["title", "authors", "keywords", "abstract"])
    topics = Topics(joined(papers.fields))
    games = topics.phi[:, topics.words.index("equilibrium")].argmax()
    assert "Game theory" in topics.explain(Concepts(read_concepts(data / "text/wikipedia")))[games].text
