"""Generating Google's TypeScript SDK, and type checking a program on a part of it."""

import shutil
from collections.abc import Iterator

from harness import CAIRN, ROOT, Comparison, Cost, medians, project

TSC = "../node_modules/typescript/bin/tsc --noEmit"


def compare(runs: int) -> Iterator[Comparison]:
    def cold(words: str) -> Cost:
        with project({}) as it:
            return it.run(CAIRN, f"package {words}")

    commands = {"sdk": "gen-sdk gcp --language nodejs", "schema": "get-schema gcp"}
    times = medians(runs, lambda: {name: cold(words) for name, words in commands.items()})
    yield Comparison(
        "Generate Google's TypeScript SDK", times["sdk"], "`get-schema`", times["schema"]
    )

    example = ROOT / "examples/gcp-typescript"
    files = {
        name: (example / name).read_text() for name in ["index.ts", "tsconfig.json", "Pulumi.yaml"]
    }
    with project(files) as part, project(files) as whole:
        part.run(CAIRN, "package add gcp --only GdcApplicationEnvironment")
        shutil.copy(example / "package.json", whole.folder)
        times = medians(
            runs, lambda: {"part": part.run("node", TSC), "whole": whole.run("node", TSC)}
        )
    yield Comparison(
        "Type check on an `--only` SDK", times["part"], "On `@pulumi/gcp`", times["whole"]
    )
