"""Runs Cairn and its peers side by side on the same work, and prints medians and ratios."""

import argparse
from pathlib import Path

import chart
import controller
import programs
import scale
import sdks
import sync
import terraform
from harness import duration, heading, row

COMPARISONS = {
    "python": programs.python,
    "small": programs.small,
    "typescript": programs.typescript,
    "terraform": terraform.integers,
    "google": terraform.google,
    "sync": sync.compare,
    "sdk": sdks.compare,
}
TABLES = {"scale": scale.measure, "controller": controller.measure, "s3": programs.in_bucket}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help=f"of {', '.join([*COMPARISONS, *TABLES])}; all by default"
    )
    parser.add_argument("--runs", type=int, default=3, help="for each median")
    parser.add_argument("--chart", type=Path, help="an SVG file for the ratios against peers")
    options = parser.parse_args()
    parts = options.parts or [*COMPARISONS, *TABLES]
    if unknown := set(parts) - {*COMPARISONS, *TABLES}:
        parser.error(f"there is no part {min(unknown)}")
    found = []
    if compared := [COMPARISONS[part] for part in parts if part in COMPARISONS]:
        heading("Work", "Cairn", "Against", "Its time", "Ratio")
    for compare in compared:
        for it in compare(options.runs):
            row(
                it.work, duration(it.seconds), it.peer, duration(it.peer_seconds), f"{it.ratio:.2f}"
            )
            found.append(it)
    if options.chart:
        options.chart.write_text(chart.draw(found))
    for part in parts:
        if part in TABLES:
            TABLES[part](options.runs)


if __name__ == "__main__":
    main()
