"""Accuracy on the four real sets as a camera without depth would see them, beside that in 3D: see docs/2d.md.

python benchmarks/flat.py [SET ...]
"""

import sys

import numpy as np
import sets

from posewords.models import Clip, LabelledClip, evaluation
from posewords.models.model import state_of
from posewords.models.postures.flat import in_metres

FOCAL = 525.0  # pixels, as in a picture of 640 by 480
FOLDS = 2


def projected(clip: Clip) -> Clip:
    """Through a pinhole where the sensor stood, in whole pixels, and then scaled as any recording is."""
    pixels = np.round(FOCAL * clip.joints / clip.joints[..., 2:]) * [1, 1, 0]
    return clip._replace(joints=in_metres(clip.times, pixels.astype(np.float32)))


def figures(name: str) -> list[float]:
    """Discovery in 3D and 2D; then whole clips and live frames, each in 3D, in 2D, and taught in 3D to serve 2D."""
    solid = [LabelledClip(take.activity, take.clip, str(take.person)) for take in sets.load(name)]
    views = solid, [each._replace(clip=projected(each.clip)) for each in solid]
    trials = evaluation._Trials(sorted({each.activity for each in solid}), 1.0, lambda _: None)
    parts = [evaluation._divide(view, FOLDS)[1] for view in views]
    whole, live = [[], [], []], [[], [], []]
    for fold in range(FOLDS):
        models = [evaluation._taught(evaluation._others(own, fold)) for own in parts]
        for column, (taught, asked) in enumerate([(0, 0), (1, 1), (0, 1)]):
            model, clips = models[taught], parts[asked][fold]
            ids = np.array([state_of(model).catalog.named(activity) for activity in trials.activities])
            whole[column] += [model.classify(each.clip).name == each.activity for each in clips]
            for own in evaluation._by_person(clips):
                truth, said = trials._live(model, own, frozen=True)
                live[column] += (ids[truth] == said).tolist()
    return [*(trials.discovery(view).matched for view in views), *(float(np.mean(own)) for own in whole + live)]


if __name__ == "__main__":
    print("| Set | Discover, 3D | 2D | Clip, 3D | 2D | 3D to 2D | Live, 3D | 2D | 3D to 2D |")
    for name in sys.argv[1:] or sets.NAMES:
        print(f"| {name} |", " | ".join(f"{value:.2f}" for value in figures(name)), "|", flush=True)
