"""Commands for text: the same explanations and suggestions, with documents in place of episodes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from ... import models
from ...device import InputError
from ...device.formats.documents import Documents, read_concepts, read_documents
from ...models.sorting.assisted import ClassifierLearner, HybridLearner, Learner, MetricLearner
from ..options import common as options
from ..output.formatting import count
from ..output.terminal import note, say, say_json

MAX_GROUPS = 500
_LEARNERS = {"hybrid": HybridLearner, "metric": MetricLearner, "classifier": ClassifierLearner}
_TITLE = 100  # characters shown

_table = click.argument("table", metavar="DOCUMENTS.csv", type=options.FILE)
_fields = click.option(
    "--field",
    "fields",
    metavar="COLUMN",
    multiple=True,
    help="A column of text; repeat it for more.  [default: those with names such as title, abstract or text]",
)


@click.group()
def text() -> None:
    """Explain the topics of documents, or sort them into groups."""


@text.command()
@_table
@click.option(
    "--concepts",
    "articles",
    type=click.Path(path_type=Path),
    required=True,
    help="Articles, one for each concept: a JSON Lines file, or a folder.",
)
@click.option("--topics", "number", type=options.Whole(2), default=10, help="How many to find.")
@options.explaining
@_fields
@options.as_json("topic")
def topics(
    table: Path, articles: Path, number: int, explaining: tuple[str, str], fields: tuple[str, ...], as_json: bool
) -> None:
    """Find the topics of a table of documents, and explain each by concepts."""
    method, intersection = explaining
    documents, texts = read_documents(table, fields), read_concepts(articles)
    from ...models.text import Concepts, Topics
    from ...models.text.words import joined

    note(f"{_summary(documents)}; {count(len(texts), 'concept')}.")
    found = Topics(joined(documents.fields), number)
    explanations = found.explain(Concepts(texts), method, intersection=intersection)
    for topic, shares in enumerate(found.theta.T):
        words, typical, why = found.top_words(topic), int(shares.argmax()), explanations.get(topic)
        if as_json:
            about = {"topic": topic, "share": shares.mean(), "words": words, "typical": _document(documents, typical)}
            say_json(about | _explanation(why))
            continue
        say(f"Topic {topic} ({shares.mean():.0%}): {', '.join(words)}")
        for key, value in [("typical", _title(documents, typical)), *_lines(why, method == "tree")]:
            say(f"  {key:<8} {value}")


@text.command()
@_table
@_fields
@click.option("--groups", metavar="COLUMN", help="The column of groups.  [default: group, groups, category or label]")
@click.option(
    "--by",
    type=options.choice("group", "document"),
    default="group",
    help="List documents for each group, or groups for each unsorted document.",
)
@click.option("--count", "most", type=options.Whole(1), help="How many in a list.  [default: 10 documents, 2 groups]")
@click.option(
    "--learner", type=options.choice(*_LEARNERS), default="hybrid",
    help="Go by a learned distance, by a classifier, or by both.",
)  # fmt: skip
@options.as_json("list")
def suggest(
    table: Path, fields: tuple[str, ...], groups: str | None, by: str, most: int | None, learner: str, as_json: bool
) -> None:
    """Suggest where the documents without a group belong.

    Documents are numbered from 1, in the table's order. The table is not changed.
    """
    documents = read_documents(table, fields, groups)
    unsorted = sorted(set(range(len(documents.titles))).difference(*documents.groups.values()))
    if not documents.groups:
        raise InputError(f"{table}: expected a column group with some cells filled in; --groups names another column")
    if len(documents.groups) > MAX_GROUPS:
        raise InputError(f"{table}: expected at most {MAX_GROUPS} groups, got {len(documents.groups):,}")
    note(f"{_summary(documents)}; {count(len(documents.groups), 'group')}, {len(unsorted):,} unsorted.")
    if not unsorted:
        return
    from ...models.text import text_items

    fitted = _LEARNERS[learner]().fit(text_items(documents.fields), documents.groups)
    if by == "group":
        _by_group(documents, fitted, most or 10, as_json)
    else:
        _by_document(documents, fitted, unsorted, most or 2, as_json)


def _by_group(documents: Documents, learner: Learner, most: int, as_json: bool) -> None:
    for group, members in documents.groups.items():
        rows = learner.suggest_items(group, most)
        if as_json:
            say_json({"group": group, "examples": len(members), "suggested": [_document(documents, n) for n in rows]})
            continue
        say(f"{group} ({count(len(members), 'example')})")
        for row in rows:
            say(f"  {row + 1:>5}  {_title(documents, row)}")


def _by_document(documents: Documents, learner: Learner, rows: list[int], most: int, as_json: bool) -> None:
    for row in rows:
        groups = learner.suggest_groups(row, most)
        if as_json:
            say_json(_document(documents, row) | {"groups": groups})
        else:
            say(f"{row + 1:>5}  {_title(documents, row)}")
            say(f"         {', or else '.join(map(str, groups))}")


def _lines(why: "models.Explanation | None", rules: bool) -> Iterator[tuple[str, str]]:
    every = why.alternatives if why else ()
    shown = [option for option in every if option.share] or every
    if not shown:
        yield "concepts", "none sets it apart"
    for index, option in enumerate(shown):
        share = f" [{option.share:.0%}]" if option.share < 0.995 else ""
        terms = (f"{t.name} {'>' if t.above else '<='} {t.cut:.2g}" if rules else t.name for t in option.terms)
        yield "or" if index else "concepts", "; ".join(terms) + share
    if failed := len(every) - len(shown):
        yield "or", f"{count(failed, 'rule')} that found nothing in the held-out documents"
    if why and why.recall is not None:
        yield "held out", f"precision {why.precision:.2f}, recall {why.recall:.2f}"
    if why and why.warning:
        yield "warning", why.warning.replace("cluster", "topic")


def _explanation(why: "models.Explanation | None") -> dict[str, Any]:
    alternatives = [
        {"share": option.share, "concepts": [term._asdict() for term in option.terms]}
        for option in (why.alternatives if why else ())
    ]
    facts = {key: getattr(why, key, None) for key in ("text", "precision", "recall", "warning")}
    return facts | {"alternatives": alternatives}


def _summary(documents: Documents) -> str:
    return f"{count(len(documents.titles), 'document')} with {', '.join(documents.fields)}"


def _document(documents: Documents, row: int) -> dict[str, Any]:
    return {"document": row + 1, "title": documents.titles[row]}


def _title(documents: Documents, row: int) -> str:
    title = documents.titles[row] or "(no title)"
    return title if len(title) <= _TITLE else title[: _TITLE - 3] + "..."
