"""What is said of an example before it is taught."""

from ..episodes import Clip
from ..postures.describe import describe
from ..postures.summaries import summarize
from .interface import Reply
from .runner import OperationRunner


def review(runner: OperationRunner, name: str, clip: Clip) -> Reply:
    """The keys that an example of this name adds to a reply. The name may be new, and nothing is changed."""
    featurizer = runner.state.featurizer
    mean = summarize(clip.times, featurizer.cumulative_relevances(clip))[: featurizer.vocabulary.size]
    return {"description": describe(featurizer.vocabulary, mean)}
