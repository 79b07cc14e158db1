import re
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO

import pytest

from posewords.app import cli
from posewords.device import save, synthesize, together

COMMAND = [sys.executable, "-m", "posewords.app"]


def _run_here(words):
    """Through the real entry point, but for what that sets up for a whole process."""
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(StringIO()) as out, redirect_stderr(StringIO()) as err:
        patch.setattr(sys, "argv", ["posewords", *words])
        patch.setattr(cli, "_take_over_process", lambda: None)
        with pytest.raises(SystemExit) as ended:
            cli.main()
    return subprocess.CompletedProcess(words, ended.value.code or 0, out.getvalue(), err.getvalue())


@pytest.fixture(scope="session")
def run():
    """Runs a command to its end, and checks its exit status. Only options, such as `cwd`, make it a process."""

    def run(*arguments, status=0, **options):
        words = list(map(str, arguments))
        if options:
            done = subprocess.run([*COMMAND, *words], capture_output=True, text=True, **options)
        else:
            done = _run_here(words)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def start():
    """Starts a command, which is killed after the test if it still runs."""
    started = []

    def start(*arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes, **options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def serve(start):
    """Starts `serve` on free ports, and gives the process and its port."""

    def serve(*arguments, **options):
        process = start("serve", "--port", 0, *arguments, **options)
        for line in process.stderr:
            if found := re.match(r"Serving on 127.0.0.1:(\d+)", line):
                return process, int(found[1])
        pytest.fail(f"serve exited with {process.wait()}")

    return serve


@pytest.fixture(scope="session")
def recording(tmp_path_factory):
    """A CSV file of two people, each with three activities."""
    path = tmp_path_factory.mktemp("recordings") / "kitchen.csv"
    first = synthesize([("stand", 5), ("wave", 5), ("sit", 5)], seed=1)
    second = synthesize([("sit", 6), ("stand", 4), ("clap", 5)], seed=2, body=2, at=(1, 3))
    save(together(first, second), path)
    return path
