"""Time and memory to read each container at two lengths. `python benchmarks/reading.py 60` makes the longer an hour."""

import json
import logging
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from posewords.device import JOINTS, open_source, synthesize

FPS = 30
OURS = np.array([frame.bodies[0].joints for frame in synthesize([("wave", 2)], fps=FPS)], float).round(4)
COCO = OURS[:, [0, 0, 0, 0, 0, 3, 6, 4, 7, 5, 8, 9, 12, 10, 13, 11, 14]]
KINECT2 = OURS[:, [2, 2, 1, 0, 3, 4, 5, 5, 6, 7, 8, 8, 9, 10, 11, 11, 12, 13, 14, 14, 1, 5, 5, 8, 8]]
AZURE = OURS[:, [2, 2, 2, 1, 1, 3, 4, 5, 5, 5, 5, 1, 6, 7, 8, 8, 8, 8, 9, 10, 11, 11, 12, 13, 14, 14, *[0] * 6]]
MEDIAPIPE = OURS[:, [*[0] * 11, 3, 6, 4, 7, *[5, 8] * 4, 9, 12, 10, 13, *[11, 14] * 3]]
PIXELS = np.dstack([[640, 360] - 300 * COCO[..., :2], np.full(COCO.shape[:2], 0.9)]).round(1).reshape(len(OURS), -1)


def repeated(joints: np.ndarray, count: int) -> Iterable[tuple[int, list]]:
    return enumerate(islice(cycle(joints.tolist()), count))


def rows(path: Path, header: str, lines: Iterable[Iterable[object]], separator: str = ",") -> None:
    with path.open("w") as file:
        file.write(header)
        file.writelines(separator.join(map(str, line)) + "\n" for line in lines)


def one_line(path: Path, frames: Iterable[object], around: str = "[]") -> None:
    before, after = around.split("[]")
    with path.open("w") as file:
        file.writelines(("," if index else before + "[") + json.dumps(frame) for index, frame in enumerate(frames))
        file.write("]" + after)


def named_table(path: Path, count: int) -> None:
    header = ",".join(["time", *(f"{joint}_{axis}" for joint in JOINTS for axis in "xyz")]) + "\n"
    rows(path, header, ([index / FPS, *row] for index, row in repeated(OURS.reshape(len(OURS), -1), count)))


def joint_rows(path: Path, count: int) -> None:
    rows(path, "", (joint for _, body in repeated(KINECT2, count) for joint in body), " ")


def trc(path: Path, count: int) -> None:
    header = (
        "PathFileType\t4\t(X/Y/Z)\ta.trc\nDataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits\n"
        f"{FPS}\t{FPS}\t{count}\t15\tm\nFrame#\tTime\t" + "\t\t\t".join(JOINTS) + "\n\t\t"
    ) + "\t".join(f"{axis}{number}" for number in range(1, 16) for axis in "XYZ")
    lines = ([index + 1, index / FPS, *row] for index, row in repeated(OURS.reshape(len(OURS), -1), count))
    rows(path, header + "\n", lines, "\t")


def alphapose(path: Path, count: int) -> None:
    one_line(path, ({"image_id": f"{index}.jpg", "keypoints": row} for index, row in repeated(PIXELS, count)))


def mediapipe(path: Path, count: int) -> None:
    world = ((MEDIAPIPE - MEDIAPIPE[:, 23:25].mean(axis=1, keepdims=True)) * [-1, -1, 1]).round(6)
    frames = ([{"x": x, "y": y, "z": z, "visibility": 0.9} for x, y, z in body] for _, body in repeated(world, count))
    one_line(path, frames)


def azure(path: Path, count: int) -> None:
    frames = (
        {"timestamp_usec": index * 10**6 // FPS, "bodies": [{"body_id": 1, "joint_positions": body}]}
        for index, body in repeated((AZURE * [-1000, -1000, 1000]).round(1), count)
    )
    one_line(path, frames, '{"frames": []}')


def folder(path: Path, count: int) -> None:
    path.mkdir()
    for index, row in repeated(PIXELS, count):
        (path / f"clip_{index:012}_keypoints.json").write_text(json.dumps({"people": [{"pose_keypoints_2d": row}]}))


def array(path: Path, count: int) -> None:
    with path.open("wb") as file:
        np.save(file, np.resize(KINECT2.astype(np.float32), (count, 25, 3)))


def bvh(path: Path, count: int) -> None:
    def joint(index: int, parent: int) -> str:
        inner = joint(index + 1, index) if index % 3 < 2 and index else ""
        offset = " ".join(map(str, 100 * (OURS[0, index] - OURS[0, parent])))
        return f"JOINT {JOINTS[index]} {{ OFFSET {offset} CHANNELS 3 Zrotation Xrotation Yrotation\n{inner}}}\n"

    tree = "ROOT Hips { OFFSET 0 90 0\n" + "".join(joint(index, 2) for index in range(0, 15, 3))
    header = f"HIERARCHY\n{tree}}}\nMOTION\nFrames: {count}\nFrame Time: {1 / FPS}\n"
    rows(path, header, ([index % 10 / 3] * 39 for index in range(count)), " ")


def bag(path: Path, count: int) -> None:
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "device"))
    from writers import bag as write  # pyright: ignore[reportMissingImports]

    write(path, (np.array(body) for _, body in repeated(AZURE * [-1000, -1000, 1000], count)))


WRITERS: dict[str, Callable[[Path, int], None]] = {
    "table with a header": named_table,
    "a row for each joint": joint_rows,
    "TRC": trc,
    "AlphaPose's JSON": alphapose,
    "MediaPipe's JSON": mediapipe,
    "Azure's JSON": azure,
    "a folder of JSON": folder,
    "NumPy": array,
    "BVH": bvh,
    "ROS 2 bag": bag,
}


def read(path: Path, count: int) -> tuple[float, float]:
    """The processor's seconds, and the process's peak memory in MB."""
    logging.disable()
    start = time.process_time()
    assert sum(len(frame.bodies) for frame in open_source(path, fps=FPS)) == count
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return time.process_time() - start, peak


def main() -> None:
    longest = float(sys.argv[1]) if len(sys.argv) > 1 else 4
    print(f"{'':22}{'minutes':>8}{'file, MB':>10}{'seconds':>9}{'µs a frame':>12}{'peak MB':>9}")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        for name, write in WRITERS.items():
            for minutes in (longest / 4, longest):
                with tempfile.TemporaryDirectory() as scratch:
                    path, count = Path(scratch, "take"), round(minutes * 60 * FPS)
                    write(path, count)
                    size = sum(file.stat().st_size for file in Path(scratch).rglob("*") if file.is_file()) / 1e6
                    seconds, peak = fresh.submit(read, path, count).result()
                print(f"{name:22}{minutes:8g}{size:10.1f}{seconds:9.1f}{1e6 * seconds / count:12.0f}{peak:9.0f}")


if __name__ == "__main__":
    main()
