"""Loads the compiled kernels before they are needed."""

from collections.abc import Callable

import numpy as np
from numba.core import event as numba_events

from ...device.skeleton import Body, Frame
from ..detectors.cluster_table import Rows
from ..detectors.normality import Learning, learn_clip
from ..detectors.spotting.learning import demonstration_of
from ..detectors.spotting.shapes import learn_name
from ..detectors.taught.detector import predict
from ..episodes import Clip
from ..model import Model, state_of
from .recognizer import Recognizer


class _FirstCompile(numba_events.Listener):
    def __init__(self, announce: Callable[[], None] | None) -> None:
        self.announce = announce

    def on_start(self, event: object) -> None:
        announce, self.announce = self.announce, None
        if announce:
            announce()

    def on_end(self, event: object) -> None:
        pass


def warm_up(announce: Callable[[], None] | None = None) -> None:
    """Load the compiled kernels, so that no frame waits for them. `announce` is called if they must be compiled."""
    with numba_events.install_listener("numba:compile", _FirstCompile(announce)), Model() as model:
        state, joints = state_of(model), np.zeros((2, 15, 3), np.float32)
        table, cluster = state.table, state.spawn(0)
        table.fit_clip(table.rows(cluster), Clip(np.arange(2.0), joints))
        table.absorbed(table.rows(cluster), Rows(np.zeros((2, 2 * table.size), np.float32), np.ones(2)))
        table.nearest(cluster)
        shown = demonstration_of(state.featurizer, Clip(np.arange(2.0), joints))
        learn_name([shown, shown], gesture=True)  # as reviewing an example does
        predict(table.classifier.whole, np.zeros_like(table.classifier.whole.gains), -1)
        learn_clip(np.zeros(0), np.zeros((0, table.size), np.float32), Learning(0, 0, 0.0, False), state.normal.arrays)
        Recognizer(model).readiness()
        Recognizer(model).update(Frame("", 0.0, [Body(0, joints[0])]))
