"""Commands that show what a model file or a running service knows."""

from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any, get_args

import click

from ... import models
from ...device import InputError
from ...device.names import folded
from ...models.teaching.arguments import checked_name
from ...models.teaching.interface import Order
from ..options import common as options
from ..options.target import Target, chosen, which
from ..output.formatting import cluster_table, count, label
from ..output.terminal import note, say, say_json

_BAR = 20  # characters for a relevance of 1


@click.command()
@click.argument("words", nargs=-1)
@click.option(
    "--order", type=options.choice(*get_args(Order)), default="id",
    help="By id, most time, most episodes, last seen, newest or name.",
)  # fmt: skip
@options.as_json("activity")
@chosen
def clusters(words: tuple[str, ...], order: Order, as_json: bool, target: Target) -> None:
    """List the activities that a service or a model knows.

    With WORDS, only those whose name or description says them.
    """
    with target.open() as teacher:
        known = teacher.clusters(" ".join(words) or None, order=order)
    if as_json:
        say_json(*known)
    elif words and not known:
        say("No activity matches.")
    else:
        say(*cluster_table(known))


@click.command()
@click.argument("activities", metavar="[CLUSTER]...", nargs=-1)
@options.explaining
@click.option(
    "--top", type=options.Whole(1, 100),
    help="How many features to show for each activity, alternative or rule.  [default: 6 for expected, or else 3]",
)  # fmt: skip
@options.as_json("activity")
@chosen
def explain(
    activities: tuple[str, ...], explaining: tuple[str, str], top: int | None, as_json: bool, target: Target
) -> None:
    """Say what sets each activity apart.

    Give ids or names to choose among them. Beside each feature is its relevance, from 0 to 1. The methods other
    than expected need --model.
    """
    method, intersection = explaining
    if method == "expected":
        with target.open() as teacher:
            known = teacher.clusters()
        known = [cluster | {"features": dict(list(cluster["features"].items())[: top or 6])} for cluster in known]
    else:
        known = _explained(target.model, method, intersection, top or 3)
    if not known and not activities and not as_json:
        say("No activities are known yet.")
    for cluster in [_find(activity, known) for activity in activities] or known:
        (say_json if as_json else _show if method == "expected" else _show_alternatives)(cluster)


@click.command()
@click.argument("file", required=False, type=options.FILE)
@options.model("The model whose features to list, or to replace with those in FILE. It is made if absent.")
@click.option("--clear", is_flag=True, help="Remove your own features from the model.")
@options.as_json("group of features")
def features(file: Path | None, path: Path | None, clear: bool, as_json: bool) -> None:
    """List the features, or declare your own.

    Each line is a measure, its unit, and its features with the cuts between them. FILE is TOML such as the following;
    without --model it is only checked.

    \b
        [reach]
        measure = "hand forward"
        cuts = [0.45]
        features = ["hand on this side", "hand over the counter"]
        usual = "hand on this side"
    """
    from ...models.model import Model, vocabulary_of

    if clear and (file or not path):
        raise click.UsageError("--clear goes with --model, and without FILE.")
    if clear and path and not path.exists():
        raise InputError(f"{path}: no such model")
    declared = {} if clear else file
    with Model(path, write=declared is not None, features=declared) as model:
        groups = [group for group in vocabulary_of(model).groups if group.declared_as or declared is None]
    for group in groups:
        unit = group.measure.unit
        if as_json:
            table = {"measure": group.measure.name, "unit": unit, "cuts": group.cuts, "features": group.features}
            say_json({"group": group.declared_as, **table, "usual": sorted(group.idle)})
        else:
            steps = "".join(f" <{cut:g}< {name}" for cut, name in zip(group.cuts, group.features[1:], strict=True))
            yours = f"[{group.declared_as}] " if group.declared_as else ""
            say(f"{group.measure.name:<20} {unit:<10} {yours}{group.features[0]}{steps}")
    if declared is not None and path:
        note(f"{path} now has {count(sum(len(group.features) for group in groups), 'feature')} of your own.")


@click.command()
@click.argument("out", required=False, type=options.FILE)
@options.model("The model file.", required=True)
@options.overwrite
def report(out: Path | None, path: Path, overwrite: bool) -> None:
    """Write one web page about a model's activities.

    It shows each one's words, rules and likeliest postures, the timeline, the time spent on each, and the alarms. OUT
    is by default the model's name with .html. The page needs no network, and the model may be in use by a service.
    """
    from ..report.frame import write_page
    from ..report.page import page

    with models.Model(path) as model:
        write_page(out or path.with_suffix(".html"), page(model, path.stem), overwrite, [path])


def _explained(path: Path | None, method: str, intersection: str, top: int) -> list[dict[str, Any]]:
    if path is None:
        raise click.UsageError(f"--method {method} reads stored episodes: give --model, which may be a service's file.")
    with models.Model(path) as model:
        known, found = model.clusters(), models.explain_model(model, method, intersection=intersection, top=top)
    return [asdict(cluster) | {"method": method} | _as_data(found.get(cluster.id)) for cluster in known]


def _as_data(found: "models.Explanation | None") -> dict[str, Any]:
    alternatives = [
        {"text": each.text, "share": each.share, "precision": each.precision, "terms": [
            {"feature": term.name, "relevance": term.relevance, "above": term.above, "cut": term.cut}
            for term in each.terms
        ]} for each in (found.alternatives if found else ())
    ]  # fmt: skip
    scores = {key: getattr(found, key, None) for key in ("text", "precision", "recall", "confused_with")}
    warning = found.warning if found else "has no stored episodes to explain"
    return scores | {"warning": warning, "alternatives": alternatives}


def _find(activity: str, known: list[dict[str, Any]]) -> dict[str, Any]:
    """A file of format 1 may hold both "wave" and "wave.", so the closer spelling comes first."""
    wanted = which(activity)
    for fold in (str.casefold, folded):
        key = fold(checked_name(wanted)) if isinstance(wanted, str) else wanted
        for cluster in known:
            if key in (cluster["id"], cluster["name"] and fold(cluster["name"])):
                return cluster
    raise InputError(f"activity: expected an id or a name that `posewords clusters` lists, got {activity!r}")


def _show(cluster: dict[str, Any]) -> None:
    say(f"{label(cluster['id'], cluster['name'])}: {cluster['description']}")
    if cluster.get("difference"):
        say(f"  unlike {label(cluster['nearest'])}, its nearest: {cluster['difference']}")
    last = cluster["last_seen"]
    when = "" if last is None else f", last at {datetime.fromtimestamp(last):%Y-%m-%d %H:%M:%S}"
    if cluster["examples"]:
        say(f"  taught by {count(cluster['examples'], 'example')}")
    if cluster.get("kind"):
        kind = "a gesture" if cluster["kind"] == "gesture" else "a lasting activity"
        say(f"  recognised as {kind}, by {', '.join(cluster['parts'])}")
    say(f"  seen for {cluster['seconds']:.1f} s in {count(cluster['episodes'], 'episode')}{when}")
    for name, relevance in cluster["features"].items():
        say(f"  {relevance:5.2f} {'#' * round(_BAR * relevance):<{_BAR}} {name}")
    say()


def _show_alternatives(cluster: dict[str, Any]) -> None:
    say(f"{label(cluster['id'], cluster['name'])}: {cluster['text'] or cluster['description']}")
    if cluster["recall"] is not None:
        say(f"  precision {cluster['precision']:.2f}, recall {cluster['recall']:.2f} on held-out frames")
    for each in cluster["alternatives"]:
        if cluster["method"] == "tree":
            tests = (f"{t['feature']} {'>' if t['above'] else '<='} {t['cut']:.2f}" for t in each["terms"])
            tested = each["precision"] is not None
            scores = f"  (precision {each['precision']:.2f}, recall {each['share']:.2f})" if tested else ""
            say(f"  if {' and '.join(tests)}{scores}")
        else:
            terms = (f"{term['feature']} {term['relevance']:.2f}" for term in each["terms"])
            say(f"  {each['share']:4.0%} of the time: {', '.join(terms)}")
    if cluster["warning"]:
        say(f"  warning: it {cluster['warning']}")
    say()
