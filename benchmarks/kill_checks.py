"""For kills.py: what a service held in memory at each save and each answer, and whether its file agrees."""

import pickle
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from posewords.models.catalog.records import ClusterRecord, EpisodeRecord, Step
from posewords.models.state import ModelState
from posewords.models.storage.store import Store
from posewords.stream import protocol
from posewords.stream.server.commands import Commands

_SAVED_WHILE_OPEN = 2.0  # seconds, from which docs/model-file.md promises that


class Moment(NamedTuple):
    """A model's facts. It is the moment of the `answer` to an edit, or else one at which a save began."""

    clusters: dict[int, ClusterRecord]
    rows: dict[int, EpisodeRecord]
    steps: dict[int, Step]
    remembered: str
    events: set[int]
    open: set[int]
    time: float
    answer: str | None = None

    @classmethod
    def of(cls, state: ModelState, answer: str | None = None) -> "Moment":
        catalog, unfinished = state.catalog, [row for each in state.followers for row, _ in each.checkpoints()]
        return cls(
            dict(catalog.records), {row.id: row for row in catalog.ledger.select()}, dict(catalog.steps),
            state.remembered.encode(), set(state.log.find()),
            {row.id for row in unfinished if row.kind == "episode" and row.seconds >= _SAVED_WHILE_OPEN},
            time.monotonic(), answer,
        )  # fmt: skip

    def said(self) -> tuple:
        """What only a person changes."""
        labels = {id: record.label for id, record in self.clusters.items() if record.label.pinned}
        marks = {id: row.marks for id, row in self.rows.items() if row.permanent or row.acknowledged}
        return labels, marks, self.steps, self.remembered

    def episodes(self) -> set[int]:
        """And alarms."""
        return {id for id in self.rows if id > 0}


def spy(path: str, edits: Collection[str]) -> None:
    """In a service: note each moment in a file, before the save or the answer can be seen. It changes nothing else."""
    notes, states = Path(path).open("ab", buffering=0), []  # noqa: SIM115
    save, flush, answer = ModelState.save, Store.flush, Commands.answer

    def saving(state: ModelState, *arguments: Any, **options: Any) -> Any:
        states[:] = [state]
        return save(state, *arguments, **options)

    def flushing(store: Store) -> Any:
        if store.writable:
            notes.write(pickle.dumps(Moment.of(states[0])))
        return flush(store)

    def answering(commands: Commands, request: bytes, send: Callable[[bytes], object]) -> None:
        def sending(reply: bytes) -> None:
            if (op := protocol.decode(request).get("op")) in edits and protocol.decode_answer(reply)["ok"]:
                notes.write(pickle.dumps(Moment.of(states[0], op)))
            send(reply)

        answer(commands, request, sending)

    ModelState.save, Store.flush, Commands.answer = saving, flushing, answering


def unread(notes: BinaryIO) -> Iterator[Moment]:
    """The last may be written only in part, and is then left for later."""
    place = notes.tell()
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            moment, place = pickle.load(notes), notes.tell()
            yield moment
    notes.seek(place)


def judge(moments: list[Moment], state: ModelState) -> Moment:
    """The save that a file holds. The first moment is what the file held at the start. A fault is an AssertionError."""
    found = Moment.of(state)
    assert state.clips.read(state.catalog.stored).keys() == state.catalog.stored.keys(), "skeletons are missing"
    assert all(each.said() == moments[0].said() for each in moments[1:2]), "the restart changed what people had said"
    fitting = [n for n, moment in enumerate(moments) if not moment.answer and _holds(found, moment, moments[:n])]
    assert fitting, "the file holds no state that the service ever had"
    saved = moments[n := fitting[-1]]
    for answered in [moment for moment in moments[n:] if moment.answer]:
        erased = saved.episodes() - answered.episodes() or saved.events - answered.events
        kept = saved.said() == answered.said() and not erased
        assert kept, f"`{answered.answer}` was acknowledged, and is lost"
    changes = 0
    for before, moment in pairwise(moments):
        changes = (0 if before.answer else changes) + (before.said() != moment.said())
        assert changes <= 1, "an edit was saved in several parts"
    erased = {id for moment in moments[:n] for id in moment.episodes()} - found.episodes()
    left = [event for event in state.log.read(sorted(found.events)) if event.get("id") in erased] if erased else []
    assert not left, f"an episode was erased, and its events were not: {left[:1]}"
    return saved


def _holds(file: Moment, moment: Moment, earlier: list[Moment]) -> bool:
    """A file also has rows for what was open, but none that had left the ledger."""
    gone = {id for each in earlier for id in each.episodes()} - moment.rows.keys()
    if (file.clusters, file.events, file.said()) != (moment.clusters, moment.events, moment.said()):
        return False
    return moment.rows.items() <= file.rows.items() and moment.open <= file.rows.keys() and not gone & file.rows.keys()
