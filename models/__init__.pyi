from .episodes import Clip
from .evaluation import Evaluation, LabelledClip, evaluate
from .events import (
    Activity,
    Anomaly,
    ClusterChange,
    Episode,
    Event,
    Furniture,
    Novel,
    Pointing,
    Posture,
    Presence,
    Ray,
    Unusual,
)  # fmt: skip
from .explaining.descriptors import explain
from .explaining.frames import explain_model, features_of
from .explaining.results import Explanation
from .model import Cluster, Model
from .offline.fitting import Fit, fit
from .offline.merging import merge
from .online.recognizer import Recognizer
from .online.warming import warm_up
from .repair.clips import clips_of
from .sorting.assisted import ClassifierLearner, HybridLearner, Items, MetricLearner
from .storage.backups import backup
from .storage.database import SaveError
from .teaching.interface import Take
from .teaching.teacher import Teacher
from .trying import Trial, try_names

__all__ = [
    "Activity", "Anomaly", "ClassifierLearner", "Clip", "Cluster", "ClusterChange", "Episode", "Evaluation", "Event",
    "Explanation", "Fit", "Furniture", "HybridLearner", "Items", "LabelledClip", "MetricLearner", "Model", "Novel",
    "Pointing", "Posture", "Presence", "Ray", "Recognizer", "SaveError", "Take", "Teacher", "Trial", "Unusual",
    "backup", "clips_of", "evaluate", "explain", "explain_model", "features_of", "fit", "merge", "try_names", "warm_up",
]  # fmt: skip
