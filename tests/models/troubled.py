"""Objects for a worker to host. They are here so that its process can import them."""

import time

from posewords.models.detectors.taught.classifier import QUICK
from posewords.models.detectors.training import Trainer


class Troubled(Trainer):
    """While the folder holds a file "starved" it runs out of memory, and a file "stuck" makes it hang once."""

    def __init__(self, folder, featurizer):
        super().__init__(featurizer)
        self.folder = folder

    def train(self, training_set, *arguments):
        if (self.folder / "starved").exists():
            raise MemoryError
        if training_set.effort >= QUICK and (self.folder / "stuck").exists():
            (self.folder / "stuck").unlink()
            time.sleep(60)
        return super().train(training_set, *arguments)


class Spinner:
    def spin(self, flag):
        flag.touch()
        for _ in range(6000):
            time.sleep(0.01)

    def double(self, value):
        return 2 * value
