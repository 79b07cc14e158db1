"""A damaged or unwritable cache costs a compilation. The kernel is a tiny one, in a folder of its own."""

import errno
import os
import runpy
import shutil
import subprocess
import sys

import numba
import pytest

from posewords.models import warm_up

SOURCE = "from posewords.models.compiling import kernel\n\n@kernel\ndef twice(x):\n    return 2 * x\n"

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Gives the kernel as a new process would have it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "tiny.py").write_text(SOURCE)
    return lambda: runpy.run_path(str(tmp_path / "tiny.py"), run_name=__name__)["twice"]


def compiles(twice, number=21):
    assert twice(number) == 2 * number
    return not twice.stats.cache_hits


def zeroed(share):
    return lambda data: data[: (at := int(share * len(data)))] + bytes(64) + data[at + 64 :]


DAMAGE = {
    "empty": lambda data: b"", "cut": lambda data: data[: len(data) // 2], "zeros": lambda data: bytes(len(data)),
    "early block": zeroed(0.1), "middle block": zeroed(0.5),
}  # fmt: skip


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("ending", ["nbi", "nbc"])
def test_a_damaged_file_costs_one_compilation(start, tmp_path, ending, damage):
    assert [compiles(start()), compiles(start())] == [True, False]
    (file,) = tmp_path.rglob(f"*.{ending}")
    file.write_bytes(DAMAGE[damage](file.read_bytes()))
    assert [compiles(start()), compiles(start())] == [True, False]


def test_the_code_for_other_types_is_never_taken(start, tmp_path):
    assert [compiles(start(), number) for number in (21, 0.75)] == [True, True]
    whole, fractional = sorted(tmp_path.rglob("*.nbc"))
    shutil.copy(whole, fractional)
    assert [compiles(start(), number) for number in (21, 0.75)] == [False, True]


def test_a_full_disk_or_a_lost_folder_costs_a_compilation(start, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as disk:
        disk.setattr(os, "replace", full)
        assert [compiles(start()), compiles(start())] == [True, True]
    twice = start()
    shutil.rmtree(tmp_path / "cache")
    (tmp_path / "cache").touch()
    assert compiles(twice)


def test_a_process_that_finds_its_kernels_cached_leaves_the_compiler_alone():
    warm_up()
    code = "import posewords.models as m, numba.core.runtime as r; m.warm_up(); assert not r.rtsys._init"
    subprocess.run([sys.executable, "-c", code], check=True)
