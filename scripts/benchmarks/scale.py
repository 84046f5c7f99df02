"""How time and memory grow with a stack, with a provider that does nothing."""

from collections.abc import Callable
from functools import partial

from harness import CAIRN, Cost, duration, heading, medians, project, row

# For each resource, the one that it depends on.
SHAPES: dict[str, Callable[[int], int | None]] = {
    "flat": lambda _: None,
    "chain": lambda n: n - 1 if n else None,
    "star": lambda n: 0 if n else None,
}
SIZES = [10_000, 100_000]


def program(shape: str, size: int, value: str) -> str:
    def declare(n: int) -> str:
        earlier = SHAPES[shape](n)
        after = "" if earlier is None else f", after: '${{r{earlier}.id}}'"
        return (
            f"  r{n}: {{type: nothing:Item, properties: {{value: {'a' if n else value}{after}}}}}\n"
        )

    return "name: benchmark\nruntime: yaml\nresources:\n" + "".join(map(declare, range(size)))


def cycle(shape: str, size: int) -> dict[str, Cost]:
    with project({"Pulumi.yaml": program(shape, size, "a")}) as it:
        it.run(CAIRN, "stack init dev")
        costs = {
            "Create": it.run(CAIRN, "up --skip-preview"),
            "Preview": it.run(CAIRN, "preview --expect-no-changes"),
            "Refresh": it.run(CAIRN, "refresh --skip-preview"),
        }
        it.write("Pulumi.yaml", program(shape, size, "b"))
        costs["Update one"] = it.run(CAIRN, "up --skip-preview --target **::r0")
        return costs | {"Destroy": it.run(CAIRN, "destroy --skip-preview")}


def measure(runs: int) -> None:
    heading("Shape", "Work", *(f"{size:,}" for size in SIZES), "Growth", "Memory")
    for shape in SHAPES:
        small = medians(runs, partial(cycle, shape, SIZES[0]))
        # It takes minutes, and so runs once.
        for step, large in cycle(shape, SIZES[1]).items():
            less, more, memory = small[step], large.seconds, large.megabytes
            row(
                shape,
                step,
                duration(less),
                duration(more),
                f"{more / less:.1f}",
                f"{memory:.0f} MB",
            )
