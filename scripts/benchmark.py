"""Times Cairn and Pulumi on the same Python program, plugin and kind of store."""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TOOLS = ROOT / "target/tools"
FIXTURES = ROOT / "crates/cairn/tests/fixtures"
ENGINES = {"Cairn": ROOT / "target/release/cairn", "Pulumi": TOOLS / "conda/bin/pulumi"}
STEPS = {
    "create": ["up", "--yes", "--skip-preview"],
    "preview": ["preview", "--expect-no-changes"],
    "destroy": ["destroy", "--yes", "--skip-preview"],
}


def measure(engine: Path, resources: int, parallel: int) -> dict[str, float]:
    """Seconds for each step. The state lies under target/, since /tmp may never reach a disk."""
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
        }

        def run(arguments: list[str]) -> float:
            started = time.perf_counter()
            command = [str(engine), *arguments, "--non-interactive"]
            subprocess.run(command, cwd=name, env=environment, stdout=subprocess.PIPE, check=True)
            return time.perf_counter() - started

        run(["stack", "init", "dev"])
        return {step: run([*words, f"--parallel={parallel}"]) for step, words in STEPS.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--resources", type=int, default=1000)
    parser.add_argument("--parallel", type=int, default=4 * (os.cpu_count() or 1))
    options = parser.parse_args()
    cairn, pulumi = (
        measure(path, options.resources, options.parallel) for path in ENGINES.values()
    )
    print(f"| {options.resources} resources | Cairn | Pulumi | Ratio |\n|---|---|---|---|")
    for step in STEPS:
        ratio = pulumi[step] / cairn[step]
        print(f"| {step} | {cairn[step]:.1f} s | {pulumi[step]:.1f} s | {ratio:.1f} |")


if __name__ == "__main__":
    main()
