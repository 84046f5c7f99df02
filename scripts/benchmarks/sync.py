"""`cairn app sync` and `kubectl apply`, on a real control plane."""

import itertools
import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import CAIRN, HELPER, Comparison, Cost, medians, project


@contextmanager
def cluster() -> Iterator[Path]:
    """Its folder, which has its kubeconfig and its audit log."""
    with subprocess.Popen(
        [HELPER, "cluster"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        yield Path(next(server.stdout or iter([""])).strip())


def objects(prefix: str, count: int) -> str:
    """Ten ConfigMaps to each ServiceAccount."""

    def one(n: int) -> object:
        rest = (
            {"kind": "ServiceAccount"}
            if n % 11 == 9
            else {"kind": "ConfigMap", "data": {"n": str(n)}}
        )
        return {"apiVersion": "v1", "metadata": {"name": f"{prefix}-{n}"}, **rest}

    return "".join(f"---\n{json.dumps(one(n))}\n" for n in range(count))


def compare(runs: int) -> Iterator[Comparison]:
    numbers = itertools.count()
    with (
        cluster() as folder,
        project(
            {"deploy/all.yaml": objects("o", 1100)}, KUBECONFIG=str(folder / "kubeconfig")
        ) as it,
    ):

        def twice(name: str, tool: str | Path, words: str) -> dict[str, Cost]:
            namespace = f"n{next(numbers)}"
            it.run("kubectl", f"create namespace {namespace}")
            return {
                f"{name} {turn}": it.run(tool, f"{words.format(namespace)} -n {namespace}")
                for turn in ["first", "unchanged"]
            }

        times = medians(
            runs,
            lambda: (
                twice("cairn", CAIRN, "app sync deploy --yes --app {}")
                | twice("kubectl", "kubectl", "apply --server-side -f deploy")
            ),
        )
    for turn in ["first", "unchanged"]:
        yield Comparison(
            f"Sync 1,100 objects, {turn}",
            times[f"cairn {turn}"],
            "kubectl",
            times[f"kubectl {turn}"],
        )
