"""Commands that learn offline: from recordings, from a model's stored episodes, and from other models."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from ... import models
from ...device import InputError
from ..options import common as options
from ..options import playing
from ..options.target import Target, chosen, contents
from ..output.formatting import cluster_table, count
from ..output.terminal import compile_first, note, say, say_json


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@options.model("The model file, which is made if absent.", required=True)
@click.option(
    "--method", type=options.choice("kmeans", "lda"), default="kmeans",
    help="Cluster by features, or find topics among posture words.",
)  # fmt: skip
@click.option("--clusters", type=options.Whole(1, 500), help="How many activities.  [default: chosen from the data]")
@click.option("--runs", type=options.Whole(1, 100), default=1, help="Train so many times in parallel, and combine.")
@click.option("--seed", type=options.Whole(0, 2**31), default=0, help="The first run's random seed.")
@click.option("--dask", metavar="ADDRESS", help="Spread the work over the Dask cluster with this scheduler.")
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON, with all of theta and phi.")
@options.granularity
@options.mounting
@playing.opening
def fit(
    files: tuple[str, ...], path: Path, dask: str | None, as_json: bool, granularity: int | None,
    mounting: dict[str, Any], read: playing.Open, **settings: Any,
) -> None:  # fmt: skip
    """Learn activities from recordings, without labels.

    A model that exists is added to: it keeps its ids, names and examples, and `posewords undo` takes the step back.
    """
    with (
        _workers(dask, settings["runs"]),
        _created(path),
        models.Model(path, write=True, granularity=granularity) as model,
    ):
        recordings = []
        for number, file in enumerate(files, 1):
            note(f"Reading {file} ({number} of {len(files)}).")
            recordings.append(models.clips_of(read(file), **mounting))
        compile_first()
        found = models.fit(model, recordings, progress=note, **settings)
        clusters = [asdict(cluster) for cluster in model.clusters() if cluster.id in found.clusters]
    sources = [(file, *key) for file, clips in zip(files, recordings, strict=True) for key in clips]
    if as_json:
        say_json(_as_json(found, sources))
    else:
        say(*cluster_table(clusters), *_in_words(found, sources))


@click.command()
@options.as_json("change")
@chosen
def recluster(as_json: bool, target: Target) -> None:
    """Revisit the stored episodes, so that activities settle.

    Episodes move to the activity that fits best, and activities that are alike are joined. What a person taught stays.
    """
    with target.open("write") as teacher:
        reply = teacher.recluster()
    if as_json:
        say_json(contents(reply))
    elif not reply["episodes"]:
        say("The activities are settled: nothing moved.")
    else:
        for cluster, into in reply["joined"]:
            say(f"Joined activity {cluster} to activity {into}.")
        moved, left = count(len(reply["episodes"]), "episode"), count(reply["remaining"], "activity", "activities")
        say(f"Moved {moved}, which leaves {left}. `posewords undo` takes it back.")


@click.command()
@click.argument("paths", metavar="MODEL...", type=options.FILE, nargs=-1, required=True)
@click.option("--model", "out", type=options.FILE, required=True, help="The new model file.")
@options.as_json("activity of each model")
def merge(paths: tuple[Path, ...], out: Path, as_json: bool) -> None:
    """Join the models of several robots in a new one.

    The first keeps its ids, and none is altered. To make two activities of one model one, see `posewords combine`.
    """
    compile_first()
    for path, ids in zip(paths, models.merge(paths, out), strict=True):
        if as_json:
            say_json(*({"model": str(path), "cluster": old, "into": new} for old, new in ids.items()))
        elif changes := [f"{old} is now {new}" for old, new in ids.items() if old != new]:
            say(f"{path}: activity {', '.join(changes)}.")
    if not as_json:
        with models.Model(out) as model:
            say(*cluster_table([asdict(cluster) for cluster in model.clusters()]))


@contextmanager
def _created(path: Path) -> Iterator[None]:
    """A failure leaves no empty model behind."""
    new = not path.exists()
    try:
        yield
    except BaseException:
        if new and path.exists():
            with models.Model(path, write=True) as model:  # refused if it is another writer's
                empty = not model.clusters()
            if empty:
                path.unlink()
        raise


@contextmanager
def _workers(address: str | None, runs: int) -> Iterator[None]:
    from joblib import cpu_count, parallel_config

    if address is None:
        with parallel_config(n_jobs=min(runs, cpu_count())):
            yield
        return
    try:
        from distributed import Client  # pyright: ignore[reportMissingImports]
    except ImportError:
        raise InputError("--dask needs Dask: install posewords[dask]") from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"--dask {address}: no scheduler answers there ({error})") from None
    with client:
        if not client.nthreads():
            raise InputError(f"--dask {address}: the cluster has no workers")
        with parallel_config("dask", n_jobs=-1):
            yield


def _as_json(found: "models.Fit", sources: list[tuple]) -> dict[str, Any]:
    stretches = [
        dict(zip(("file", "sensor", "body", "start", "end", "cluster"), (*sources[clip], *rest), strict=True))
        for clip, *rest in found.stretches
    ]
    arrays = {"theta": found.theta.round(4).tolist(), "phi": found.phi.round(8).tolist()}
    return vars(found) | arrays | {"stretches": stretches}


def _in_words(found: "models.Fit", sources: list[tuple]) -> Iterator[str]:
    yield from ("", "Each recording's activities (theta):")
    mixtures: dict[str, Any] = {}
    for (clip, start, end, _), theta in zip(found.stretches, found.theta, strict=True):
        mixtures[sources[clip][0]] = mixtures.get(sources[clip][0], 0) + (end - start) * theta
    for file, seconds in mixtures.items():
        yield f"  {file}: {_greatest(seconds / seconds.sum(), [f'activity {id}' for id in found.clusters], 5)}"
    yield from ("", "Each activity's likeliest posture words (phi):")
    for id, phi in zip(found.clusters, found.phi, strict=True):
        yield f"  activity {id}: {_greatest(phi, found.words, 3)}"
    yield ""
    if found.known:
        yield f"The model already knew activity {', '.join(map(str, found.known))}."
    if found.held_out is None:
        yield "There is too little to measure held-out likelihood."
    else:
        yield f"Held-out log-likelihood: {found.held_out:.2f} nats a word, among {len(found.words):,} words."


def _greatest(shares: Any, names: list[str], most: int) -> str:
    return ", ".join(f"{names[n]} ({shares[n]:.0%})" for n in (-shares).argsort()[:most] if shares[n] >= 0.005)
