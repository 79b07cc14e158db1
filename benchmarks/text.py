"""The experiment of Basu et al. on the papers of AAAI 2014 that have one subject group. Draws docs/text.png.

The papers are from the UCI Machine Learning Repository. Their column `topics` spells out the group, and is never read.
"""

import os
from collections import Counter
from pathlib import Path

import numpy as np
from assisted import STARTS, experiment, plot, report

from posewords.device.formats.documents import Documents, read_documents
from posewords.models import ClassifierLearner, HybridLearner, MetricLearner
from posewords.models.text import text_items

ORDERS = 10  # as in the paper
FIELDS = {"the paper's fields": ("title", "authors", "abstract"), "default": ()}


def first_choices(papers: Documents, known: int = 100) -> None:
    """With so many of all papers in their groups: for what share of the rest is the first suggestion among theirs."""
    items, rng = text_items(papers.fields), np.random.default_rng(0)
    orders = [rng.permutation(len(items)).tolist() for _ in range(ORDERS)]
    for kind in (MetricLearner, ClassifierLearner, HybridLearner):
        right = []
        for order in orders:
            groups = {group: sorted(set(order[:known]) & set(rows)) for group, rows in papers.groups.items()}
            learner = kind().fit(items, groups)
            right += [row in papers.groups[learner.suggest_groups(row)[0]] for row in order[known:]]
        print(f"first choice, {kind.__name__}: {np.mean(right):.3f}")


def main() -> None:
    path = Path(os.environ.get("POSEWORDS_DATA", ""), "text", "aaai2014", "aaai14_accepted_papers.csv")
    if not path.is_file():
        raise SystemExit(f"{path} is missing: set POSEWORDS_DATA to the folder that holds text/")
    for title, fields in FIELDS.items():
        papers = read_documents(path, fields)
        memberships = Counter(row for rows in papers.groups.values() for row in rows)
        truth = {row: group for group, rows in papers.groups.items() for row in rows if memberships[row] == 1}
        rows = sorted(truth)
        items = text_items({name: [texts[row] for row in rows] for name, texts in papers.fields.items()})
        results = {start: experiment(items, [truth[row] for row in rows], n, ORDERS) for start, n in STARTS.items()}
        print(f"{title} ({', '.join(papers.fields)}): {len(rows)} papers, {len(results['cold'])} groups tested")
        report(results)
        if not fields:
            plot(results, Path(__file__).parents[1] / "docs" / "text.png")
            first_choices(papers)


if __name__ == "__main__":
    main()
