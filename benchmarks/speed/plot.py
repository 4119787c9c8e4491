"""Draws time against vertices as a small SVG."""

import math
from pathlib import Path

WIDTH, HEIGHT = 480, 280
LEFT, RIGHT, TOP, BOTTOM = 56, 452, 16, 236
LINE, GRID = "#2a6fd0", "#ddd"


def write_plot(path: Path, curve: list[tuple[int, float]]) -> None:
    """Both axes are linear, so a cost that is linear in the vertices is a straight line."""
    across, upward = (_ticks(max(values)) for values in zip(*curve, strict=True))

    def x(vertices: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * vertices / across[-1], 1)

    def y(seconds: float) -> float:
        return round(BOTTOM + (TOP - BOTTOM) * seconds / upward[-1], 1)

    spots = [(x(vertices), y(seconds)) for vertices, seconds in curve]
    line = " ".join(f"{a},{b}" for a, b in spots)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{HEIGHT}" '
        'font-family="sans-serif" font-size="12" text-anchor="middle">',
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        *(f'<path d="M{LEFT} {y(tick)}H{RIGHT}" stroke="{GRID}"/>' for tick in upward),
        *(f'<text x="{LEFT - 18}" y="{y(tick) + 4}">{tick:g}</text>' for tick in upward),
        *(f'<text x="{x(tick)}" y="{BOTTOM + 18}">{tick:,g}</text>' for tick in across),
        f'<text x="{(LEFT + RIGHT) / 2}" y="{HEIGHT - 8}">Vertices</text>',
        f'<text transform="translate(16 {(TOP + BOTTOM) / 2}) rotate(-90)">Seconds</text>',
        f'<polyline points="{line}" fill="none" stroke="{LINE}" stroke-width="2"/>',
        *(f'<circle cx="{a}" cy="{b}" r="3.5" fill="{LINE}"/>' for a, b in spots),
        "</svg>\n",
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(parts))


def _ticks(most: float) -> list[float]:
    """Round numbers from 0, in at most five steps."""
    power = 10.0 ** math.floor(math.log10(most / 5))
    step = next(factor * power for factor in (1, 2, 5, 10) if 5 * factor * power >= most)
    return [count * step for count in range(math.ceil(most / step) + 1)]
