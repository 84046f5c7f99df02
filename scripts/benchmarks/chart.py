"""A bar for each ratio against another tool."""

import math
from html import escape

from harness import Comparison

PEERS = ("Pulumi", "OpenTofu", "kubectl")
LEFT, DOUBLING, LINE = 470, 58, 24


def draw(comparisons: list[Comparison]) -> str:
    shown = [it for it in comparisons if it.peer.startswith(PEERS)]
    bottom = 44 + LINE * len(shown)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 900 {bottom + 30}" font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="12" y="24" font-size="15" font-weight="bold">How many times as fast Cairn is</text>',
    ]
    for power in range(7):
        x = LEFT + power * DOUBLING
        parts.append(f'<path d="M{x} 38V{bottom}" stroke="#ddd"/>')
        parts.append(
            f'<text x="{x}" y="{bottom + 18}" text-anchor="middle" fill="#666">{2**power}</text>'
        )
    for number, it in enumerate(shown):
        y, end = 44 + number * LINE, LEFT + round(math.log2(it.ratio) * DOUBLING)
        parts += [
            f'<text x="{LEFT - 14}" y="{y + 12}" text-anchor="end">{escape(it.work.replace("`", ""))}: {escape(it.peer)}</text>',
            f'<path d="M{LEFT} {y + 8}H{end}" stroke="#2a6f97" stroke-width="16"/>',
            f'<text x="{max(end, LEFT) + 6}" y="{y + 12}">{it.ratio:.1f}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
