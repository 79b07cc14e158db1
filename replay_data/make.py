"""Remakes the synthetic recordings beside this file, or in the folder that is given."""

import sys
from pathlib import Path

from posewords.device import save, synthesize, together

RECORDINGS = {
    "one_person.csv": synthesize([("stand", 4), ("wave", 5), ("sit", 5), ("wave", 4), ("drink", 5), ("stand", 3)]),
    "two_people.csv": together(
        synthesize([("stand", 5), ("wave", 6), ("stand", 4), ("clap", 6), ("wave", 4)], seed=1, fps=15, at=(0.9, 2.8)),
        synthesize(
            [("sit", 7), ("stand", 4), ("walk", 7), ("sit", 7)], seed=2, fps=15, body=2, at=(-0.4, 3.4), height=1.62
        ),
    ),
    "fall.csv": synthesize([("stand", 5), ("walk", 7), ("stand", 4), ("fall", 4)], seed=3),
}

if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
    for name, frames in RECORDINGS.items():
        save(frames, folder / name, overwrite=True)
