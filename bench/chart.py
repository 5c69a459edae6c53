"""Draws each kernel's compile time, amdc's beside LLVM's, as an SVG."""

import math

LEFT, WIDTH, ROW, TOP = 120, 600, 18, 44
DECADES = range(-1, 4)
COLOURS = {"amdc": "#c2410c", "LLVM 22": "#475569"}


def position(milliseconds: float) -> float:
    return LEFT + WIDTH * (math.log10(milliseconds) - DECADES[0] + 0.5) / (len(DECADES) - 0.5)


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{words}</text>'


def line(x1: float, y1: float, x2: float, y2: float) -> str:
    return f'<path d="M{x1:.0f} {y1:.0f}L{x2:.0f} {y2:.0f}" stroke="#cbd5e1"/>'


def draw(times: dict[str, tuple[float, float]]) -> str:
    """`times` has amdc's and LLVM's milliseconds for each kernel."""
    bottom = TOP + ROW * len(times)
    parts = [text(LEFT, 18, "Milliseconds to compile one more kernel", 'font-weight="bold"')]
    for index, (name, colour) in enumerate(COLOURS.items()):
        parts.append(text(LEFT + 440 + 70 * index, 18, f"● {name}", f'fill="{colour}"'))
    for tick in (10.0**decade for decade in DECADES):
        parts.append(line(position(tick), TOP - ROW, position(tick), bottom - ROW / 2))
        parts.append(text(position(tick), bottom + 6, f"{tick:g}", 'text-anchor="middle"'))
    for index, (kernel, pair) in enumerate(sorted(times.items(), key=lambda item: item[1][1])):
        y = TOP + ROW * index
        parts.append(text(LEFT - 10, y + 4, kernel, 'text-anchor="end"'))
        parts.append(line(position(pair[0]), y, position(pair[1]), y))
        for time, colour in zip(pair, COLOURS.values(), strict=True):
            parts.append(f'<circle cx="{position(time):.0f}" cy="{y}" r="4" fill="{colour}"/>')
    size = f'width="{LEFT + WIDTH + 30}" height="{bottom + 20}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    return "\n".join([start, f'<rect {size} fill="white"/>', *parts, "</svg>", ""])
