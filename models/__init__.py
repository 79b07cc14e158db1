"""Postures, clusters, descriptions and the model file. Nothing here opens a socket."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .episodes import Clip
from .events import Activity, ClusterChange, Episode, Event, Novel, Posture, Presence, Unusual

if TYPE_CHECKING:
    from .evaluation import Evaluation, LabelledClip, evaluate
    from .explaining.descriptors import explain
    from .explaining.frames import explain_model, features_of
    from .explaining.results import Explanation
    from .model import Cluster, Model
    from .offline.fitting import Fit, fit
    from .offline.merging import merge
    from .online.recognizer import Recognizer
    from .online.warming import warm_up
    from .postures.clips import clips_of
    from .sorting.assisted import ClassifierLearner, HybridLearner, Items, MetricLearner
    from .storage.database import SaveError
    from .teaching.teacher import Teacher

__all__ = [
    "Activity", "ClassifierLearner", "Clip", "Cluster", "ClusterChange", "Episode", "Evaluation", "Event",
    "Explanation", "Fit", "HybridLearner", "Items", "LabelledClip", "MetricLearner", "Model", "Novel", "Posture",
    "Presence", "Recognizer", "SaveError", "Teacher", "Unusual", "clips_of", "evaluate", "explain", "explain_model",
    "features_of", "fit", "merge", "warm_up",
]  # fmt: skip

_ON_FIRST_USE = {
    "sorting.assisted": ("ClassifierLearner", "HybridLearner", "Items", "MetricLearner"),
    "storage.database": ("SaveError",),
    "postures.clips": ("clips_of",),
    "evaluation": ("Evaluation", "LabelledClip", "evaluate"),
    "explaining.descriptors": ("explain",),
    "explaining.frames": ("explain_model", "features_of"),
    "explaining.results": ("Explanation",),
    "model": ("Cluster", "Model"),
    "offline.fitting": ("Fit", "fit"),
    "offline.merging": ("merge",),
    "online.recognizer": ("Recognizer",),
    "teaching.teacher": ("Teacher",),
    "online.warming": ("warm_up",),
}


def __getattr__(name: str) -> Any:
    """Load Numba only for those who need it: a client wants the events alone."""
    for module, names in _ON_FIRST_USE.items():
        if name in names:
            return getattr(import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
