"""A confusion matrix as a picture."""

import warnings
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from .terminal import plain

_LONGEST = 45  # characters of a name
_CELL, _SMALLEST, _LARGEST = 0.4, 3.0, 24.0  # inches: a cell, and the whole matrix


def draw(activities: list[str], confusion: list[list[int]], title: str, path: Path) -> None:
    """Rows are numbered as in the report, which tells names apart when they are cut or the font lacks their letters."""
    counts = np.array(confusion)
    names = [plain(name if len(name) <= _LONGEST else name[: _LONGEST - 1] + "…") for name in activities]
    rows = [f"{name}  {number}" for number, name in enumerate(names, 1)]
    columns = [*rows, "(no answer)"] if counts[:, -1].any() else rows
    counts = counts[:, : len(columns)]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side = min(max(_CELL * len(rows), _SMALLEST), _LARGEST)
    points = min(10, 40 * side / len(rows))
    with rc_context({"text.parse_math": False, "text.usetex": False, "font.size": 10}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(figsize=(side, side))
        axes = figure.add_axes((0, 0, 1, 1))
        image = axes.imshow(100 * shares, cmap="Blues", vmin=0, vmax=100, aspect="auto")
        axes.set_yticks(range(len(rows)), rows, size=points)
        axes.set_xticks(range(len(columns)), columns, size=points, rotation=45, ha="right", rotation_mode="anchor")
        axes.set(ylabel="What it was", xlabel="What it was called")
        axes.set_title(title, pad=12)
        axes.hlines(np.arange(len(rows) - 1) + 0.5, -0.5, len(columns) - 0.5, "0.88", linewidth=0.6)
        axes.vlines(np.arange(len(columns) - 1) + 0.5, -0.5, len(rows) - 0.5, "0.88", linewidth=0.6)
        for row, column in np.argwhere(counts).tolist():
            colour = "white" if shares[row, column] > 0.6 else "black"
            axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour, size=0.9 * points)
        bar = figure.add_axes((1 + 0.15 / side, 0, 0.15 / side, 1))
        figure.colorbar(image, bar, label="% of the row's clips")
        figure.savefig(path, dpi=130, bbox_inches="tight", pad_inches=0.2)
