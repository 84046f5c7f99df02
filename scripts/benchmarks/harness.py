"""Runs commands in throwaway projects, and prints what they cost."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / "target/tools"
FIXTURES = ROOT / "crates/cairn/tests/fixtures"
CAIRN = ROOT / "target/release/cairn"
HELPER = ROOT / "target/release/cairn-test-bench"
MIRROR = TOOLS / "conda/plugins"


@dataclass
class Cost:
    seconds: float
    # Of the largest process among the command and its children.
    megabytes: float


@dataclass
class Comparison:
    work: str
    seconds: float
    peer: str
    peer_seconds: float

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds


@dataclass
class Project:
    folder: Path
    variables: dict[str, str]

    def write(self, path: str, text: str) -> None:
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text)

    def start(self, *command: str | Path) -> subprocess.Popen[bytes]:
        with open(self.folder.parent / "output", "ab") as output:
            return subprocess.Popen(
                command,
                cwd=self.folder,
                env=self.variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    def run(self, program: str | Path, arguments: str = "") -> Cost:
        (self.folder.parent / "output").write_text("")
        started = time.perf_counter()
        process = self.start(program, *arguments.split())
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if process.returncode:
            raise SystemExit(f"{program} {arguments} failed:\n{self.output()[-3000:]}")
        return Cost(seconds, usage.ru_maxrss / 1024)

    def output(self) -> str:
        """What the last command printed."""
        return (self.folder.parent / "output").read_text()


@contextmanager
def project(files: Mapping[str, str], **variables: str) -> Iterator[Project]:
    """It lies under target/, since /tmp may never reach a disk."""
    with tempfile.TemporaryDirectory(dir=ROOT / "target") as name:
        home = Path(name)
        for folder in ["project", "bin", "tmp"]:
            (home / folder).mkdir()
        (home / "bin/pulumi-resource-nothing").symlink_to(HELPER)
        (home / "node_modules").symlink_to(TOOLS / "node/node_modules")
        path = [
            home / "bin",
            FIXTURES / "bin",
            TOOLS / "python/bin",
            TOOLS / "conda/bin",
            "/usr/bin",
            "/bin",
        ]
        usual = {
            "PATH": os.pathsep.join(map(str, path)),
            "HOME": name,
            "PULUMI_HOME": str(home / ".pulumi"),
            "USER": "benchmark",
            "PYTHONPATH": str(FIXTURES),
            "PULUMI_BACKEND_URL": home.as_uri(),
            "PULUMI_CONFIG_PASSPHRASE": "benchmark",
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
            "CAIRN_TF_MIRROR": str(MIRROR),
            "CAIRN_TF_REGISTRY": "http://127.0.0.1:1",
        }
        made = Project(home / "project", usual | variables)
        for file, text in files.items():
            made.write(file, text)
        yield made


def medians(runs: int, round: Callable[[], Mapping[str, Cost]]) -> dict[str, float]:
    """Seconds by name. Each round runs all that is compared, so a slow spell hits all alike."""
    rounds = [round() for _ in range(runs)]
    return {name: statistics.median(it[name].seconds for it in rounds) for name in rounds[0]}


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms" if seconds < 0.1 else f"{seconds:.2f} s"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")
