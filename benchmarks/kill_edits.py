"""For kills.py: every command that changes a model, with arguments that suit the model as it is."""

from collections.abc import Callable
from functools import cache
from random import Random
from typing import Any

import numpy as np
from kill_checks import Moment

from posewords.device import synthesize
from posewords.models import Model, Teacher, clips_of
from posewords.models.model import state_of
from posewords.models.teaching import operations
from posewords.stream.server.commands import OPS

_QUESTIONS = {"status", "state", "people", "history", "receipt"} | operations.OPERATIONS.keys() - operations.CHANGES
EDITS = tuple(op for op in OPS if op not in _QUESTIONS)  # so a new command counts as one until it is called a question
ACTS = ("wave", "drink", "clap", "point", "squat", "stand")
WATCHED = {"sensor": "busy", "seconds": 0.6}
_FEW_NAMES = 4  # beyond these, examples go to the names that there are

Command = tuple[str, dict[str, Any]]


@cache
def _clip(act: str, seed: int) -> dict[str, Any]:
    [(times, joints, moving)] = clips_of(synthesize([(act, 1)], seed=seed, fps=15)).values()
    return {"times": times.tolist(), "joints": np.asarray(joints, "<f4").tobytes(), "moving": moving}


class Editor:
    """Each method gives the commands for the edit of its name, which comes last. IndexError means: not now."""

    def __init__(self, now: Moment, chance: Random) -> None:
        self._chance, self._pick, self._now = chance, chance.choice, now
        self._clusters = [id for id, record in now.clusters.items() if not record.label.gone]
        self._groups = [id for id in self._clusters if now.clusters[id].label.name]
        self._stored = [row for row in now.rows.values() if row.has_clip and not (row.withdrawn or row.alarm)]
        self._alarms = [row for row in now.rows.values() if row.alarm and row.has_clip]

    def commands(self, op: str) -> list[Command]:
        arguments = getattr(self, op)()
        return arguments if isinstance(arguments, list) else [(op, arguments)]

    def name(self) -> dict:
        return {"cluster": self._pick(self._clusters), "name": self._pick([self._new(), self._name(), None])}

    def configure(self) -> dict:
        return {"group": self._pick(self._groups), "sensitivity": self._chance.uniform(0.8, 1.2)}

    def teach(self) -> dict:
        return {"examples": [self._clip() | {"name": self._name()} for _ in range(self._pick([1, 1, 2]))]}

    def demonstrate(self) -> dict:
        return WATCHED | {"name": self._name()}

    def keep(self) -> list[Command]:
        take = {"take": self._new()}
        return [("demonstrate", self.demonstrate() | take | {"keep": False}), ("keep", take)]

    def cancel(self) -> list[Command]:
        return [self.keep()[0], ("cancel", {})]

    def wrong(self) -> dict:
        return {"episode": self._pick([row.id for row in self._stored if row.cluster in self._groups])}

    def nothing(self) -> dict:
        return self._pick([WATCHED, {"clips": [self._clip()]}])

    def place(self) -> dict:
        return {"episodes": self._episodes(), "group": self._name()}

    def unplace(self) -> dict:
        return {"episodes": [self._pick([row.id for row in self._stored if row.taught])]}

    def reject(self) -> dict:
        return {"episodes": self._episodes(), "group": self._pick([None, *self._groups])}

    def accept(self) -> dict:
        return {"group": self._pick(self._groups), "confidence": 0.3}

    def combine(self) -> dict:
        one = self._pick(self._clusters)
        return {"cluster": one, "into": self._pick([id for id in self._clusters if id != one])}

    def split(self) -> dict:
        clusters = [row.cluster for row in self._stored]
        row = self._pick([r for r in self._stored if r.cluster in self._clusters and clusters.count(r.cluster) > 1])
        return {"cluster": row.cluster, "episodes": self._pick([[row.id], None])}

    def forget(self) -> dict:
        return {"cluster": self._pick(self._clusters)}

    def recluster(self) -> list[Command]:
        """A needless split gives it something to move."""
        return [("split", self.split()), ("recluster", {})]

    def undo(self) -> list[Command]:
        return [("undo", {})] if any(not step.undone for step in self._now.steps.values()) else self.redo()[:2]

    def redo(self) -> list[Command]:
        return [("place", self.place()), ("undo", {}), ("redo", {})]

    def erase(self) -> dict:
        row = self._pick(self._stored + self._alarms)
        span = {"since": row.utc + row.seconds / 2, "until": row.utc + row.seconds + 1}
        some = [{"episodes": [row.id]}, span, {"sensor": "busy", "keep_taught": True}]
        return self._pick([*some * 3, {"everything": True}])

    def acknowledge(self) -> dict:
        alarm = self._pick([row.id for row in self._alarms if not row.acknowledged])
        return self._pick([{"ids": [alarm]}, {"everything": True}])

    def normal(self) -> dict:
        alarm = self._pick([row.id for row in self._alarms if not row.normal])
        return {"id": alarm, "name": self._pick([None, self._name()])}

    def import_names(self) -> dict:
        with Model() as model:
            (teacher := Teacher(model)).command("teach", **self.teach())
            state_of(model).classifier.due = False
            exported = teacher.export_names()
        existing = self._pick(["join", "replace"])
        return {"names": exported["names"], "episodes": exported["episodes"], "existing": existing}

    def freeze(self) -> list[Command]:
        """It ends as it began, most often, so that the service goes on storing episodes."""
        return [("freeze", {"frozen": True}), ("freeze", {"frozen": False})][: self._pick([1, 2])]

    def pose(self) -> dict:
        return {"sensor": self._new(), "pose": {"x": self._chance.random(), "y": 0.0, "yaw": 0.0}}

    def _new(self) -> str:
        return f"name {self._chance.getrandbits(32):x}"

    def _name(self) -> str:
        names = [self._now.clusters[id].label.name for id in self._groups]
        return self._pick(names + [self._new()] * max(_FEW_NAMES - len(names), 0))

    def _clip(self) -> dict:
        return _clip(self._pick(ACTS), self._chance.randrange(8))

    def _episodes(self) -> list[int]:
        return sorted({self._pick(self._stored).id for _ in range(2)})


def without_a_method() -> list[str]:
    return [op for op in EDITS if not isinstance(getattr(Editor, op, None), Callable)]
