"""Installs posewords as users do, from a wheel and from a git URL, and runs the demo outside the checkout."""

import os
import shutil
import subprocess
import tempfile
import venv
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
PLACEMENT = """
import importlib.metadata, importlib.util, pathlib, sys
tops = {file.parts[0] for file in importlib.metadata.files("posewords")} - {".."}
assert all(top.startswith("posewords") for top in tops), f"installed outside the package: {tops}"
for name in ("app", "device", "models", "stream"):
    origin = pathlib.Path(importlib.import_module("posewords." + name).__file__).resolve()
    assert origin.is_relative_to(pathlib.Path(sys.prefix).resolve()), origin
    assert origin.with_name("py.typed").exists(), origin
page = pathlib.Path(importlib.import_module("posewords.app.console").__file__).with_name("static")
missing = set(sys.argv[1:]) - {file.relative_to(page).as_posix() for file in page.rglob("*")}
assert not missing, f"the console's page lacks {missing}"
"""
PAGE = ["git", "-C", CHECKOUT, "ls-tree", "-r", "--name-only", "HEAD:app/console/static"]


def main(scratch):
    def run(*command):
        return subprocess.run(command, cwd=scratch, env=ENVIRONMENT, check=True, stdout=subprocess.PIPE, timeout=600)

    venv.create(scratch / "venv", with_pip=True)
    programs = scratch / "venv" / ("Scripts" if os.name == "nt" else "bin")
    pip = (programs / "python", "-m", "pip", "--quiet", "--disable-pip-version-check")
    # Built from a copy, since setuptools would pack whatever an earlier build left in the checkout.
    shutil.copytree(
        CHECKOUT, scratch / "copy", ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__")
    )
    run(*pip, "wheel", "--no-deps", "--wheel-dir", scratch, scratch / "copy")
    for kind, origin in {"wheel": next(scratch.glob("*.whl")), "git URL": f"git+{CHECKOUT.as_uri()}"}.items():
        run(*pip, "install", "--no-compile", origin)
        run(programs / "python", "-c", PLACEMENT, *run(*PAGE).stdout.decode().split())
        lines = run(programs / "posewords", "demo").stdout.splitlines()
        assert any(b"Console at" in line for line in lines), f"installed from a {kind}, the demo had no console"
        print(f"installed from a {kind}: the demo printed {len(lines)} lines", flush=True)
        run(*pip, "uninstall", "--yes", "posewords")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
