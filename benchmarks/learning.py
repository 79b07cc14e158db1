"""The memory that teaching takes, and how soon a new name is in effect. It needs Linux, and KARD in POSEWORDS_DATA.

The clips are one person's three takes of 18 activities. Memory is the sum of each process's own peak resident size, so
shared libraries count once for each process, and peaks count as if they came together.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil
import rig
import sets

from posewords.device.skeleton import JOINTS
from posewords.models import Clip, Model, Recognizer, Teacher, warm_up
from posewords.models.model import state_of
from posewords.stream import Client, Service

ROUNDS = 5
Examples = list[tuple[str, Clip]]


def wait_until(condition: Callable[[], object], pause: float = 0.005) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "nothing was learned in two minutes"
        time.sleep(pause)


def write_table(examples: Examples, folder: Path) -> Path:
    header = ",".join(["time", *(f"{joint}_{axis}" for joint in JOINTS for axis in "xyz")])
    for n, (_, clip) in enumerate(examples):
        rows = np.column_stack([clip.times, clip.joints.reshape(len(clip.times), -1)])
        np.savetxt(folder / f"{n}.csv", rows, "%.4f", ",", header=header, comments="")
    table = folder / "labels.csv"
    table.write_text("file,activity\n" + "".join(f"{n}.csv,{name}\n" for n, (name, _) in enumerate(examples)))
    return table


def peak_megabytes(pid: int) -> float:
    [kilobytes] = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text()) or [0]
    return int(kilobytes) * 1024 / 1e6


def teach_a_file(table: Path) -> None:
    command = [sys.executable, "-m", "posewords.app", "teach", table, "--model", table.with_name("taught")]
    peak = 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            peak = max(peak, peak_megabytes(process.pid))
            time.sleep(0.005)
        seconds = sum(psutil.Process(process.pid).cpu_times()[:2])
    assert process.returncode == 0
    print(f"posewords teach on a file: {peak:.0f} MB, {seconds:.1f} s of a core")


def teach_a_service(examples: Examples, folder: Path) -> None:
    Model(folder / "empty", write=True).close()
    with rig.service(folder / "empty") as line, Client(line.port, topics=()) as client:
        client.teach_all(examples)
        path = line.process.cmdline()[line.process.cmdline().index("--model") + 1]

        def learned() -> bool:
            with Model(path) as model:
                return state_of(model).classifier.current

        wait_until(learned, 0.5)
        peaks = [peak_megabytes(each.pid) for each in (line.process, *line.process.children(recursive=True))]
    print(f"a service and its children: {' + '.join(f'{peak:.0f}' for peak in peaks)} = {sum(peaks):.0f} MB")


def delay(client: Client, model: Model, name: str, clip: Clip) -> tuple[float, float]:
    """The seconds until `teach` is answered, and from then until the recognizer's classifier knows the name."""
    asked = time.monotonic()
    group, answered = client.teach(name, clip)["cluster"], time.monotonic()
    wait_until(lambda: group in state_of(model).classifier.learned.groups)
    return answered - asked, time.monotonic() - answered


def delays(examples: Examples, folder: Path) -> dict[str, tuple[float, float]]:
    found = {}
    for known, earlier in (("first", []), ("18th", examples[:-3])):
        with Model(folder / known, write=True) as model:
            if earlier:
                Teacher(model).teach_all(earlier)
                model.classify(earlier[0][1])
            with Service(Recognizer(model), port=0) as service, Client(service.port, topics=()) as client:
                found[f"the {known} name, when the worker has to start"] = delay(client, model, *examples[-1])
                found[f"another at once, which interrupts learning the {known}"] = delay(
                    client, model, "other", examples[-2][1]
                )
    return found


def main() -> None:
    warm_up()
    examples = [(take.activity, take.clip) for take in sets.load("kard") if take.person == 1]
    print(f"{len(examples)} clips, {sum(clip.times[-1] for _, clip in examples):.0f} s in all")
    rounds = []
    for _ in range(ROUNDS):
        with tempfile.TemporaryDirectory() as folder:
            rounds.append(delays(examples, Path(folder)))
    for case in rounds[0]:
        answer, effect = np.array([each[case] for each in rounds]).T
        print(f"{case}: answered in {np.median(answer):.2f} s", end=", ")
        print(f"in effect {np.median(effect):.2f} s later (worst {effect.max():.2f} s)")
    with tempfile.TemporaryDirectory() as folder:
        teach_a_file(write_table(examples, Path(folder)))
        teach_a_service(examples, Path(folder))


if __name__ == "__main__":
    main()
