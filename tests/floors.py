"""Prints constraints for pip that hold every dependency in pyproject.toml to the lowest version that it allows."""

import re
from pathlib import Path

project = (Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8").partition("[project]")[2]
for name, floor in sorted(set(re.findall(r'"([\w.-]+)(?:\[\w+\])?>=([\d.]+)', project))):
    print(f"{name}=={floor}")
