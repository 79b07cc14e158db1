"""Whether imported names start as they did where they were taught, on MSRC-12, and how long an import takes."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msrc12

from posewords.device import Body, Frame
from posewords.models import Episode, Model, Recognizer, Teacher
from posewords.stream import Client, Service

TEACHERS, STRANGERS = 5, 4  # people


def starts(model: Model, recordings: list[msrc12.Recording]) -> set[tuple[int, str, float]]:
    found = set()
    for number, recording in enumerate(recordings):
        frames = (Frame("robot", at, [Body(1, joints)]) for at, joints in zip(*recording.clip[:2], strict=True))
        for event in Recognizer(model, frozen=True).run(frames):
            if isinstance(event, Episode) and event.name and event.state == "started":
                found.add((number, event.name, event.time))
    return found


def longest_wait(path: Path, exported: dict) -> tuple[float, float]:
    """The seconds that an import takes, and the longest for which the service meanwhile leaves `state` unanswered."""
    with (
        Model(path, write=True) as model, Service(Recognizer(model), port=0) as service, ThreadPoolExecutor(1) as pool,
        Client(service.port, topics=(), timeout=60) as giver, Client(service.port, topics=(), timeout=60) as asker,
    ):  # fmt: skip
        asker.state()
        began, longest, outcome = time.perf_counter(), 0.0, pool.submit(giver.import_names, exported)
        while not outcome.done():
            asked = time.perf_counter()
            asker.state()
            longest = max(longest, time.perf_counter() - asked)
            time.sleep(0.002)
        outcome.result()
        return time.perf_counter() - began, longest


def main() -> None:
    recordings = list(msrc12.recordings())
    people = sorted({each.person for each in recordings})
    lessons = [each for each in recordings if each.person in people[:TEACHERS]]
    streams = [each for each in recordings if each.person in people[-STRANGERS:]]
    Teacher(first := Model()).teach_all(example for each in lessons for example in each.demonstrations(3))
    exported, expected = Teacher(first).export_names(), starts(first, streams)
    print(f"{len(exported['names'])} names, {len(exported['episodes'])} examples, {len(streams)} uncut recordings")
    for granularity in (first.granularity, first.granularity + 2):
        Teacher(second := Model(granularity=granularity)).import_names(exported)
        found = starts(second, streams)
        near = sum(any(own[:2] == other[:2] and abs(own[2] - other[2]) <= 0.5 for other in found) for own in expected)
        alike = f"{len(found & expected)} in the same frame, and {near} within 0.5 s"
        print(f"granularity {granularity}: {len(found)} starts; of the first's {len(expected)}, {alike}")
    with tempfile.TemporaryDirectory() as folder:
        own = exported["episodes"]
        for count in (len(own), 1000, 5000):
            many = exported | {"episodes": [own[uid % len(own)] | {"uid": uid} for uid in range(count)]}
            took, longest = longest_wait(Path(folder, str(count)), many)
            print(f"{count} examples: {took:.1f} s, longest wait {1000 * longest:.0f} ms")


if __name__ == "__main__":
    main()
