"""Python and TypeScript programs, against Pulumi and against what they cost at the least."""

import os
from collections.abc import Iterator
from pathlib import Path

import terraform
from harness import (
    CAIRN,
    HELPER,
    ROOT,
    TOOLS,
    Comparison,
    Cost,
    duration,
    heading,
    medians,
    project,
    row,
)
from slow_bucket import slow_bucket

PULUMI = TOOLS / "conda/bin/pulumi"
NEWER = ROOT / "target/tools-go/pulumi"
STEPS = {
    "Create": "up --yes --skip-preview --parallel 8",
    "Preview": "preview --expect-no-changes --parallel 8",
    "Destroy": "destroy --yes --skip-preview --parallel 8",
}
FLOORS = ["Create", "Preview"]


def things(count: int) -> dict[str, str]:
    program = f"from things import Thing\nfor n in range({count}): Thing(f't{{n}}', value=n)\n"
    return {"Pulumi.yaml": "name: benchmark\nruntime: python\n", "__main__.py": program}


def cycle(name: str, engine: Path, **variables: str) -> dict[str, Cost]:
    with project(things(1000), **variables) as it:
        it.variables["PATH"] = f"{it.variables['PATH']}{os.pathsep}{engine.parent}"
        it.run(engine, "stack init dev")
        costs = {f"{name} {step}": it.run(engine, words) for step, words in STEPS.items()}
        floors = FLOORS if engine == CAIRN else []
        return costs | {f"floor {step}": it.run(HELPER, f"floor-{step.lower()}") for step in floors}


def python(runs: int) -> Iterator[Comparison]:
    unsafe = {"PULUMI_SKIP_CHECKPOINTS": "true", "PULUMI_EXPERIMENTAL": "true"}
    times = medians(runs, lambda: cycle("Cairn", CAIRN) | cycle("unsafe", PULUMI, **unsafe))
    # These take minutes, and so run once.
    durable = {"Pulumi 3.125": PULUMI} | ({"Pulumi 3.277": NEWER} if NEWER.exists() else {})
    for name, engine in durable.items():
        times |= {step: cost.seconds for step, cost in cycle(name, engine).items()}
    for step in STEPS:
        work, own = f"{step} 1,000, Python", times[f"Cairn {step}"]
        for name in durable:
            yield Comparison(work, own, name, times[f"{name} {step}"])
        if step in FLOORS:
            yield Comparison(work, own, "A monitor that only forwards", times[f"floor {step}"])
        if step != "Preview":
            yield Comparison(work, own, "Pulumi without checkpoints", times[f"unsafe {step}"])


def small(runs: int) -> Iterator[Comparison]:
    files = things(1)
    files["__main__.py"] += "import pulumi\npulumi.export('size', 1)\n"
    with project(files) as it:
        for words in ["stack init dev", "config set size 1", STEPS["Create"]]:
            it.run(CAIRN, words)
        times = medians(
            runs * 3,
            lambda: {tool.name: it.run(tool, STEPS["Preview"]) for tool in [CAIRN, PULUMI]},
        )
        yield Comparison("Preview 1, Python", times["cairn"], "Pulumi 3.125", times["pulumi"])
        commands = ["stack output", "config get size", "version"]
        times = medians(runs * 30, lambda: {words: it.run(CAIRN, words) for words in commands})
        for words in commands[:2]:
            yield Comparison(
                f"`{words.removesuffix(' size')}`",
                times[words],
                "`cairn version`",
                times["version"],
            )


def typescript(runs: int) -> Iterator[Comparison]:
    example = ROOT / "examples/gcp-typescript"
    files = {
        name: (example / name).read_text() for name in ["index.ts", "tsconfig.json", "Pulumi.yaml"]
    }
    with terraform.google_project(files) as (it, _):
        it.run("node", "../node_modules/typescript/bin/tsc --outDir built")
        runtime = "main: built\nruntime: {name: nodejs, options: {typescript: false}}"
        it.run(CAIRN, "up --yes")

        def preview(project_file: str) -> Cost:
            it.write("Pulumi.yaml", project_file)
            return it.run(CAIRN, "preview --expect-no-changes")

        forms = {
            "source": files["Pulumi.yaml"],
            "built": files["Pulumi.yaml"].replace("runtime: nodejs", runtime),
        }
        times = medians(runs * 3, lambda: {name: preview(text) for name, text in forms.items()})
        yield Comparison(
            "Repeat preview, TypeScript on `@pulumi/gcp`",
            times["source"],
            "Its JavaScript build",
            times["built"],
        )


def in_bucket(_runs: int) -> None:
    heading("Create 1,000 on S3", "Time", "Requests", "Uploaded", "In final checkpoints")
    for name, engine in {"Cairn": CAIRN, "Pulumi": PULUMI}.items():
        with slow_bucket() as bucket, project(things(1000), **bucket.variables) as it:
            it.run(engine, "stack init dev")
            bucket.take_uploads()
            seconds = it.run(engine, STEPS["Create"]).seconds
            uploads = bucket.take_uploads()
        total = sum(size for _, size in uploads)
        checkpoints = [
            size for path, size in uploads if path.endswith("/stacks/benchmark/dev.json") and size
        ]
        row(
            name,
            duration(seconds),
            len(uploads),
            f"{total / 1e6:.1f} MB",
            f"{total / checkpoints[-1]:.1f}",
        )
