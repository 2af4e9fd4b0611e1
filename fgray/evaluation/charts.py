"""The report's charts, as SVG."""

import io
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

_PHASES = {
    "warm_up": ("warm-up", "#8a5a00"),
    "stage1": ("stage 1", "#1f6fb2"),
    "stage2": ("stage 2", "#1b7f4b"),
}
_POINTS = 500  # at most, so that a long run makes no large page


def _axes(x: str, y: str) -> Any:
    axes = Figure(figsize=(4.8, 3.2), layout="constrained").subplots()
    axes.set(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.2)
    return axes


def _svg(axes: Any) -> str:
    with io.StringIO() as file, matplotlib.rc_context({"svg.hashsalt": "fgray"}):
        axes.figure.savefig(file, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
        return file.getvalue()


def loss_chart(steps: Sequence[dict[str, Any]], figure: str) -> str:
    """Faint for each step, and bold for the means of a fortieth of the run."""
    axes = _axes("step", "nats a token")
    for phase, group in groupby(steps, lambda step: step["phase"]):
        points, (label, colour) = np.array([(step["step"], step[figure]) for step in group]), _PHASES[phase]
        parts = np.array_split(points, max(1, min(len(points), 40 * len(points) // len(steps))))
        axes.plot(*points[:: 1 + len(steps) // _POINTS].T, color=colour, alpha=0.25, linewidth=0.8)
        axes.plot(*np.array([part.mean(0) for part in parts]).T, ".-", color=colour, label=label)
    axes.legend(frameon=False)
    return _svg(axes)


def roc_chart(points: Sequence[Sequence[float]]) -> str:
    axes = _axes("share of human texts accused", "share of machine texts caught")
    axes.plot([0, 1], [0, 1], color="grey", linewidth=0.8, linestyle=":")
    axes.plot(*np.array(points).T, color="#1f6fb2", linewidth=2)
    return _svg(axes)
