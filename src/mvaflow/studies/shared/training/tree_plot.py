"""Draws the top of a decision tree."""

from collections.abc import Callable
from typing import Any

from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.figure import Figure

from mvaflow.report.marks import plain_text
from mvaflow.report.plots.style import BACKGROUND, NEUTRAL, SIGNAL, new_figure, wrap
from mvaflow.studies.shared.training.learnt import TreeNode

_COLOURS = LinearSegmentedColormap.from_list("purity", [BACKGROUND, "white", SIGNAL])
_COLUMN, _ROW = 2.3, 0.46


def tree_figure(root: TreeNode, label: Callable[[str], str] = str, quantity: str = "purity") -> Figure:
    """From left to right, so that each leaf has a row of its own. Boxes are coloured by their value."""
    placed: list[tuple[TreeNode, int, float]] = []
    links: list[tuple[int, float, float, str]] = []
    ends: list[TreeNode] = []

    def place(node: TreeNode, depth: int) -> float:
        if node.below and node.above:
            rows = [place(branch, depth + 1) for branch in (node.below, node.above)]
            row = sum(rows) / 2
            links.extend((depth, row, end, answer) for end, answer in zip(rows, ("yes", "no"), strict=True))
        else:
            row = len(ends)
            ends.append(node)
        placed.append((node, depth, row))
        return row

    place(root, 0)
    columns = 1 + max(depth for _, depth, _ in placed)
    figure = new_figure(max(_COLUMN * columns, 4.0), max(_ROW * len(ends) + 0.6, 2.0))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.52, columns - 0.48), ylim=(len(ends) - 0.1, -0.9))
    figure.set_layout_engine("none")
    axes.set_axis_off()
    for depth, start, end, answer in links:
        axes.plot([depth, depth, depth + 1], [start, end, end], color=NEUTRAL, linewidth=0.8)
        side = "bottom" if answer == "yes" else "top"
        axes.text(depth + 0.5, end, answer, ha="center", va=side, fontsize=7, color=NEUTRAL)
    values = [node.value for node, _, _ in placed]
    shade = Normalize(0, 1) if quantity == "purity" else Normalize(min(values), max(values))
    for node, depth, row in placed:
        # The middle of the colour scale is pale enough for black text.
        box: dict[str, Any] = {
            "boxstyle": "round,pad=0.25",
            "facecolor": _COLOURS(0.22 + 0.56 * shade(node.value)),
        }
        box |= {"edgecolor": NEUTRAL, "linewidth": 0.8, "linestyle": "--" if _is_cut_short(node) else "-"}
        axes.text(depth, row, _text(node, label, quantity), ha="center", va="center", fontsize=7.5, bbox=box)
    return figure


def describe_tree(root: TreeNode, label: Callable[[str], str], quantity: str = "purity") -> str:
    """Its first two levels in words."""

    def box(node: TreeNode) -> str:
        return plain_text(_text(node, label, quantity)).replace("\n", ", ")

    answers = (("yes", root.below), ("no", root.above))
    branches = "".join(f" The answer {answer} leads to: {box(node)}." for answer, node in answers if node)
    return f"A decision tree with {root.leaves:,} leaves. Its root is: {box(root)}.{branches}"


def _is_cut_short(node: TreeNode) -> bool:
    return node.leaves > 1 and node.feature is None


def _text(node: TreeNode, label: Callable[[str], str], quantity: str) -> str:
    value = f"{node.value:.2f}" if quantity == "purity" else f"{node.value:.3g}"
    contents = f"{quantity} {value}, {100 * node.share:.3g}%"
    if node.feature is None:
        return f"{node.leaves:,} leaves\n{contents}" if _is_cut_short(node) else contents
    test = "is present" if node.threshold is None else f"≤ {node.threshold:.4g}"
    test += " or missing" * node.or_missing
    name = wrap(label(node.feature), 28, lines=2)
    return f"{name}{' ' if len(plain_text(name)) + len(test) < 28 else chr(10)}{test}\n{contents}"
