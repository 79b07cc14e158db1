"""Starts a service and its workers as forks of this process, so that none of them loads Python or the kernels again."""

import gc
import importlib
import os
import subprocess
import sys
import traceback
from functools import partial
from typing import Any, NoReturn

from posewords.app.output.terminal import compile_first
from posewords.device.process import Child
from posewords.models import Model
from posewords.models.detectors.training import Trainer
from posewords.models.model import state_of
from posewords.models.teaching import worker

_LOADED_LATE = (
    "filelock", "posewords.app.commands.serving", "posewords.models.offline.settling", "sklearn.cluster",
    "sklearn.decomposition", "posewords.stream.server.service",
)  # fmt: skip


class Fork(subprocess.Popen):
    """Takes a command of the form `python -c CODE ARGUMENT...`. The child runs the code at the point of its `exec`."""

    def __init__(self, command: list[str], **options: Any) -> None:
        super().__init__(command, preexec_fn=partial(_run, *command[2:]), restore_signals=False, **options)


class _ForkedChild(Child, Fork):
    """It keeps our priority, or else a busy machine would make each command wait for it."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options | {"niceness": 0})


def prepare() -> None:
    """Load all that the forks will use. Whoever forks a service afterwards must have no other thread at that moment."""
    compile_first()
    for module in _LOADED_LATE:
        importlib.import_module(module)
    with Model() as model:
        Trainer(state_of(model).featurizer).warm_up()
    worker.Child = _ForkedChild
    gc.freeze()


def _run(code: str, *arguments: str) -> NoReturn:
    gc.freeze()  # so that nothing of the parent's is collected, and closes a descriptor that has a new use
    gc.enable()
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))  # as `exec` would, and by this Popen knows that it has started
    sys.argv = ["-c", *arguments]
    try:
        exec(code, {})
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(1)
