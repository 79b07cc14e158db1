"""Postures, clusters, descriptions and the model file. Nothing here opens a socket."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .episodes import Clip
from .events import Activity, ClusterChange, Episode, Event, Novel, Posture, Presence, Unusual

if TYPE_CHECKING:
    from .clips import clips_of
    from .model import Cluster, Model
    from .recognizer import Recognizer
    from .teacher import Teacher
    from .warming import warm_up

__all__ = [
    "Activity", "Clip", "Cluster", "ClusterChange", "Episode", "Event", "Model", "Novel", "Posture", "Presence",
    "Recognizer", "Teacher", "Unusual", "clips_of", "warm_up",
]  # fmt: skip

_HOMES = {
    "Cluster": "model", "Model": "model", "Recognizer": "recognizer", "Teacher": "teacher", "clips_of": "clips",
    "warm_up": "warming",
}  # fmt: skip


def __getattr__(name: str) -> Any:
    """Load Numba only for those who need it: a client wants the events alone."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
