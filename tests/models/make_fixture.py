"""Makes a model that holds everything that the format can, from synthetic motion.

Each format-N.posewords was made so, and stays as it is once its format is released:
it stands for the files that users have.
"""

import math
import sys

from posewords.device import synthesize
from posewords.models import Model, Recognizer, Teacher, clips_of
from posewords.stream import Client, Service

REACH = {"measure": "hand forward", "cuts": [0.45], "features": ["hand near", "hand far"], "usual": "hand near"}


def make(path):
    with Model(path, write=True, features={"reach": REACH}) as model:
        with Service(Recognizer(model), port=0) as service, Client(service.port, topics=()) as client:
            service.feed(synthesize([("stand", 4), ("wave", 4), ("sit", 4), ("wave", 4)], fps=10), math.inf)
            client.run(until_end=True)
        teacher = Teacher(model)
        teacher.name(2, "waving")
        teacher.teach("clapping", *clips_of(synthesize([("clap", 3)], fps=10)).values())
        teacher.reject(3, "waving")
        teacher.reject(1)
        recognizer = Recognizer(model)
        for frame in synthesize([("sit", 4)], fps=10, seed=1):  # its episode is left open
            recognizer.update(frame)


if __name__ == "__main__":
    make(sys.argv[1])
