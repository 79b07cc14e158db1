"""The experiment of Basu et al. on the papers of AAAI 2014 that have one subject group. Draws docs/text.png.

The papers are from the UCI Machine Learning Repository. Their column `topics` spells out the group, and is never read.
"""

import os
from collections import Counter
from pathlib import Path

from assisted import STARTS, experiment, plot, report

from posewords.device.documents import read_documents
from posewords.models.text import text_items

ORDERS = 10  # as in the paper
FIELDS = {"the paper's fields": ("title", "authors", "abstract"), "default": ()}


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


if __name__ == "__main__":
    main()
