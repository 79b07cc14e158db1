"""Falls, a taught movement and speed, on real videos. It needs the extra `camera`, and POSEWORDS_DATA.

python benchmarks/video.py [falls] [taught] [speed]
"""

import os
import pickle
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import permutations
from pathlib import Path
from time import process_time
from types import SimpleNamespace
from typing import Any

from posewords.device import Source, open_source
from posewords.device.camera.landmarker import environment, load
from posewords.device.camera.worker import run
from posewords.device.supervised.framing import Framer
from posewords.device.supervised.job import Tracked
from posewords.models import Activity, Clip, Model, Recognizer, Teacher, Unusual, clips_of

VIDEOS = Path(os.environ["POSEWORDS_DATA"], "video")
POSE_MODEL = VIDEOS / "pose_landmarker_full.task"


def falls() -> None:
    """A fall counts as found if its video has any report of one, and each report in another video is false."""
    reports = {}
    for path in sorted(VIDEOS.glob("falls/*.mp4")):
        events = Recognizer().run(_open(path))
        reports[path.stem] = [event.time for event in events if isinstance(event, Unusual) and event.kind == "fall"]
        print(f"{path.stem:<12}", ", ".join(f"{time:.1f} s" for time in reports[path.stem]) or "no fall")
    real = [times for name, times in reports.items() if "fall" in name]
    other = [times for name, times in reports.items() if "fall" not in name]
    print(f"Found {sum(map(bool, real))} of {len(real)}; {sum(map(len, other))} false in {len(other)} other videos.")


def taught() -> None:
    """A novelty of up to 1 is familiar. The squat is another movement, and should not be."""
    sources = {name: _open(VIDEOS / f"{name}.mp4") for name in ("balance_view1", "balance_view2", "squat")}
    for shown, tried in permutations(sources, 2):
        if shown != "squat":
            model = Model()
            Teacher(model).teach("balance", _longest(sources[shown]))
            novelty = model.classify(_longest(sources[tried]))[2]
            names = [event.name for event in Recognizer(model).run(sources[tried]) if isinstance(event, Activity)]
            print(f"Taught {shown}: {tried} has novelty {novelty:.2f}; {names.count('balance')} of {len(names)} named")


def speed() -> None:
    """Processor time on one core. The child's work is done in this process, so that its parts can be timed."""
    variables = environment()
    os.environ.clear()
    os.environ.update(variables)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    spent: Counter[str] = Counter()
    landmarker = load("mediapipe").tasks.vision.PoseLandmarker
    landmarker.detect_for_video = _timed(landmarker.detect_for_video, spent, "MediaPipe")
    load("mediapipe").Image = _timed(load("mediapipe").Image, spent, "MediaPipe")
    landmarker.create_from_options = _timed(landmarker.create_from_options, spent, "start")
    for name in ("falls/s1_fall_15", "falls/s3_adl_18", "squat", "balance_view1"):
        path = VIDEOS / f"{name}.mp4"
        spent.clear()
        frames = _timed(_track, spent, "all")(path)
        _timed(_decode, spent, "FFmpeg")(path)
        total = spent["all"] - spent["start"]
        shares = {part: spent[part] / total for part in ("MediaPipe", "FFmpeg")}
        shares["ours"] = 1 - sum(shares.values())
        print(f"{name}: {frames / total:.0f} frames a second;", *(f"{part} {x:.1%}" for part, x in shares.items()))


def _track(path: Path) -> int:
    """All that is done to make a video's frames, with the copy from child to parent."""
    framer, frames = Framer("video"), []

    def send(message: object) -> None:
        if isinstance(message, Tracked):
            frames.append(framer.frame(pickle.loads(pickle.dumps(message)), 1 / 30))

    run(path, False, POSE_MODEL, 0, SimpleNamespace(send=send, gone=SimpleNamespace(is_set=bool)), True)
    return len(frames)


def _decode(path: Path) -> None:
    with load("av").open(path) as file:
        for _ in file.decode(video=0):
            pass


def _timed(function: Callable[..., Any], spent: Counter[str], part: str) -> Callable[..., Any]:
    def timed(*arguments: Any) -> Any:
        began = process_time()
        result = function(*arguments)
        spent[part] += process_time() - began
        return result

    return timed


def _longest(source: Source) -> Clip:
    return max(clips_of(source).values(), key=lambda clip: len(clip.times))


_open = partial(open_source, pose_model=POSE_MODEL)

if __name__ == "__main__":
    for part in (falls, taught, speed):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
