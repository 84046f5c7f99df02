"""Times Cairn and Pulumi on the same Python program, plugin and kind of store."""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from slow_bucket import slow_bucket

Runner = Callable[[list[str]], float]

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / "target/tools"
FIXTURES = ROOT / "crates/cairn/tests/fixtures"
ENGINES = {"Cairn": ROOT / "target/release/cairn", "Pulumi": TOOLS / "conda/bin/pulumi"}
STEPS = {
    "create": ["up", "--yes", "--skip-preview"],
    "preview": ["preview", "--expect-no-changes"],
    "destroy": ["destroy", "--yes", "--skip-preview"],
}


@contextmanager
def project(engine: Path, resources: int, variables: dict[str, str]) -> Iterator[Runner]:
    """A new stack. It lies under target/, since /tmp may never reach a disk."""
    with tempfile.TemporaryDirectory(dir=ROOT / "target") as name:
        folder = Path(name)
        (folder / "Pulumi.yaml").write_text("name: benchmark\nruntime: python\n")
        (folder / "__main__.py").write_text(
            f"from things import Thing\nfor n in range({resources}): Thing(f't{{n}}', value=n)\n"
        )
        search_path = [FIXTURES / "bin", TOOLS / "python/bin", Path("/usr/bin"), Path("/bin")]
        environment = {
            "PATH": os.pathsep.join(map(str, search_path)),
            "HOME": name,
            "USER": "benchmark",
            "PYTHONPATH": str(FIXTURES),
            "PULUMI_HOME": str(folder / "home"),
            "PULUMI_BACKEND_URL": folder.as_uri(),
            "PULUMI_CONFIG_PASSPHRASE": "benchmark",
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
            **variables,
        }

        def run(arguments: list[str]) -> float:
            started = time.perf_counter()
            command = [str(engine), *arguments, "--non-interactive"]
            subprocess.run(command, cwd=name, env=environment, stdout=subprocess.PIPE, check=True)
            return time.perf_counter() - started

        run(["stack", "init", "dev"])
        yield run


def in_folder(resources: int, parallel: int) -> None:
    seconds = {}
    for name, engine in ENGINES.items():
        with project(engine, resources, {}) as run:
            for step, words in STEPS.items():
                seconds[name, step] = run([*words, f"--parallel={parallel}"])
    print(f"| {resources} resources | Cairn | Pulumi | Ratio |\n|---|---|---|---|")
    for step in STEPS:
        cairn, pulumi = (seconds[name, step] for name in ENGINES)
        print(f"| {step} | {cairn:.1f} s | {pulumi:.1f} s | {pulumi / cairn:.1f} |")


def in_bucket(resources: int, parallel: int) -> None:
    print(f"| Create {resources} | Time | Requests | Uploaded | In final checkpoints |")
    print("|---|---|---|---|---|")
    for name, engine in ENGINES.items():
        with slow_bucket() as bucket, project(engine, resources, bucket.variables) as run:
            bucket.take_uploads()
            seconds = run([*STEPS["create"], f"--parallel={parallel}"])
            uploads = bucket.take_uploads()
        total = sum(size for _, size in uploads)
        last = [
            size for path, size in uploads if path.endswith("/stacks/benchmark/dev.json") and size
        ][-1]
        cells = [
            f"{seconds:.1f} s",
            str(len(uploads)),
            f"{total / 1e6:.1f} MB",
            f"{total / last:.1f}",
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--resources", type=int, default=1000)
    parser.add_argument("--parallel", type=int, default=4 * (os.cpu_count() or 1))
    parser.add_argument("--store", choices=["folder", "s3"], default="folder")
    options = parser.parse_args()
    (in_bucket if options.store == "s3" else in_folder)(options.resources, options.parallel)


if __name__ == "__main__":
    main()
