"""Synthetic documents on three subjects, and an article on each."""

import random

ARTICLES = {
    "Wine": "grape barrel vineyard cork cellar harvest",
    "Chess": "pawn rook bishop gambit checkmate knight",
    "Sailing": "mast keel rudder harbour anchor breeze",
}


def documents(each=20):
    """Each document's subject and text."""
    rng = random.Random(0)
    return [(name, " ".join(rng.choices(text.split(), k=12))) for _ in range(each) for name, text in ARTICLES.items()]
