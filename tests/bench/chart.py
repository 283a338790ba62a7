"""Draws comparisons as an SVG file: a heading for each row, and under it a panel of bars for each quantity."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from figures import Comparison, rounded
from options import BARE, PEERS, PGBENCH, REEVE

MARGIN = 16
LINE = 18
LABEL_WIDTH = 110
BAR_WIDTH = 130
PANEL_WIDTH = 310
PANELS_ACROSS = 3


def _text(svg: Element, x: float, y: float, text: str, weight: str = "normal") -> None:
    SubElement(svg, "text", {"x": f"{x:.0f}", "y": f"{y:.0f}", "font-weight": weight, "fill": "#1f2328"}).text = text


def _panel(svg: Element, x: int, y: int, comparison: Comparison) -> None:
    _text(svg, x, y, comparison.name)
    for contender, median in comparison.medians.items():
        y += LINE
        width = max(BAR_WIDTH * comparison.bar(contender), 1)
        colour = "#9aa4af" if contender in (*PEERS, BARE, PGBENCH) else "#1f6feb"
        _text(svg, x, y, contender)
        SubElement(svg, "rect", x=str(x + LABEL_WIDTH), y=str(y - 11), width=f"{width:.1f}", height="13", fill=colour)
        _text(svg, x + LABEL_WIDTH + width + 5, y, rounded(median))


def draw(rows: Mapping[str, Sequence[Comparison]], file: Path) -> None:
    svg = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "font-family": "sans-serif", "font-size": "12"})
    SubElement(svg, "title").text = f"{REEVE}'s benchmarks: medians"
    SubElement(svg, "rect", width="100%", height="100%", fill="white")
    y = MARGIN + LINE
    for heading, comparisons in rows.items():
        if comparisons:
            _text(svg, MARGIN, y, heading[0].upper() + heading[1:], "bold")
            y += LINE
        for first in range(0, len(comparisons), PANELS_ACROSS):
            panels = comparisons[first : first + PANELS_ACROSS]
            for column, comparison in enumerate(panels):
                _panel(svg, MARGIN + column * PANEL_WIDTH, y, comparison)
            y += LINE * (2 + max(len(comparison.medians) for comparison in panels))
    width = 2 * MARGIN + PANELS_ACROSS * PANEL_WIDTH
    svg.attrib |= {"width": str(width), "height": str(y), "viewBox": f"0 0 {width} {y}"}
    indent(svg)
    ElementTree(svg).write(file, encoding="unicode")
