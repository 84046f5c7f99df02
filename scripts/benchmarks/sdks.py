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
    bare = files | {"index.ts": "import * as pulumi from '@pulumi/pulumi';\npulumi.getStack();\n"}
    with project(files) as part, project(files) as whole, project(bare) as floor:
        part.run(CAIRN, "package add gcp --only GdcApplicationEnvironment")
        shutil.copy(example / "package.json", whole.folder)
        peers = {"On `@pulumi/gcp`": whole, "On no provider's SDK": floor}
        times = medians(
            runs,
            lambda: {name: it.run("node", TSC) for name, it in {"part": part, **peers}.items()},
        )
    for peer in peers:
        yield Comparison("Type check on an `--only` SDK", times["part"], peer, times[peer])
