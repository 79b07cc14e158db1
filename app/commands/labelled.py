"""Commands for whole clips: teaching labelled ones, and classifying others."""

import math
from collections import Counter
from pathlib import Path
from typing import Any

import click

from ... import models
from ...device.files import located
from ...device.labels import Label, labelled_frames, read_labels
from ...device.names import folded
from ...models import Clip
from ...models.episodes import pieces
from ..options import common as options
from ..options import playing
from ..options.target import Target, chosen
from ..output.formatting import count, label, reviewed
from ..output.terminal import compile_first, say, say_json

labels_argument = click.argument("table", metavar="LABELS.csv", type=options.FILE)


def labelled_clips(table: Path, mounting: dict[str, Any], reading: dict[str, Any]) -> list[tuple[Label, Clip]]:
    """A clip for every row of a label table, or an error that names the first row which cannot be taught."""
    labels = read_labels(table)
    from ...models.postures.featurizer import Featurizer
    from ...models.teaching.arguments import check_seen, checked_name

    compile_first()
    featurizer, clips = Featurizer(), []
    for row, frames in labelled_frames(labels, **reading):
        [clip] = models.clips_of(frames, **mounting).values()
        with located(row.where):
            for piece in pieces(clip):
                check_seen(featurizer, checked_name(row.activity), piece)
        clips.append((row, clip))
    return clips


@click.command()
@labels_argument
@options.as_json("activity")
@chosen
@options.mounting
@options.reading
def teach(table: Path, as_json: bool, target: Target, mounting: dict[str, Any], reading: dict[str, Any]) -> None:
    """Teach activities from a table of labelled recordings.

    Its columns are file,activity[,start,end,body]. Files are relative to the table, and times are seconds as
    `recognize` prints them. The model is made if absent, and otherwise added to. One bad row, and nothing is taught.
    """
    clips = labelled_clips(table, mounting, reading)
    with target.open("create") as teacher:
        reviews = teacher.teach_all((row.activity, clip) for row, clip in clips)["reviews"]
        known = {folded(cluster["name"]): cluster for cluster in teacher.clusters() if cluster["name"]}
    rows = [row for row, clip in clips for _ in pieces(clip)]
    for group, added in Counter(folded(row.activity) for row, _ in clips).items():
        own = [(row, review) for row, review in zip(rows, reviews, strict=True) if folded(row.activity) == group]
        id, name, examples = (known[group][key] for key in ("id", "name", "examples"))
        if as_json:
            said = [{"file": str(row.file)} | review for row, review in own]
            say_json({"cluster": id, "name": name, "clips": added, "examples": examples, "reviews": said})
        else:
            say(f"Taught {label(id, name)} from {count(added, 'clip')}; it has {count(examples, 'example')}.")
            for row, review in own:
                source = row.file.name + (f" from {row.start:g} s" if row.start > -math.inf else "")
                say(*(f"  {line}" for line in reviewed(source, review)))


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@options.model("The model file.", required=True)
@options.threshold
@options.as_json("file")
@options.mounting
@playing.opening
def classify(
    files: tuple[str, ...], path: Path, threshold: float, as_json: bool, mounting: dict[str, Any], read: playing.Open
) -> None:
    """Give one answer for each whole recording.

    The answer is the best known activity, for the body that is seen longest. A novelty above 1 makes it a guess.
    """
    with models.Model(path) as model:
        compile_first()
        for file in files:
            clips = models.clips_of(read(file), **mounting)
            key = max(clips, key=lambda key: len(clips[key].times), default=None)
            cluster, name, novelty = (None, None, 0.0) if key is None else model.classify(clips[key], threshold)
            familiar = cluster is not None and novelty <= 1
            if as_json:
                answer = {"cluster": cluster, "name": name, "novelty": novelty, "familiar": familiar}
                say_json({"file": file, **answer, "body": key and key[1]})
            elif cluster is None:
                say(f"{file}: unknown, as {'the model knows nothing' if novelty else 'too little of anyone is seen'}")
            else:
                doubt = "" if familiar else "unfamiliar, nearest to "
                say(f"{file}: {doubt}{label(cluster, name)}, novelty {novelty:.2f}")
