"""Two replicas under the printed RBAC, with many applications of ten objects."""

import json
import os
import re
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from harness import CAIRN, Project, duration, heading, project, row
from sync import cluster, objects

IDLE_SECONDS = 30
POLL = "10s"
ACCOUNT = "system:serviceaccount:cairn:cairn-controller"


def application(number: int, repository: Path) -> object:
    spec = {
        "source": {"repoURL": repository.as_uri(), "path": f"app{number}"},
        "destination": {"name": "in-cluster", "namespace": f"team{number % 50}"},
        "syncPolicy": {
            "automated": {"prune": True, "selfHeal": True},
            "syncOptions": ["CreateNamespace=true"],
        },
    }
    metadata = {"name": f"app{number}", "namespace": "cairn"}
    return {
        "apiVersion": "cairn.dev/v1alpha1",
        "kind": "Application",
        "metadata": metadata,
        "spec": spec,
    }


def install(it: Project, flags: str, kubeconfig: Path) -> Project:
    """Gives the project as the controller's account sees it."""
    it.run(CAIRN, f"controller manifests {flags}")
    it.write("../install.yaml", it.output())
    it.run("kubectl", "apply -f ../install.yaml")
    it.run("kubectl", "wait --for=condition=Established crd/applications.cairn.dev")
    it.run("kubectl", "create token cairn-controller -n cairn")
    it.write(
        "../account",
        re.sub(r"token: admin-\w+", f"token: {it.output().strip()}", kubeconfig.read_text()),
    )
    (it.folder.parent / "replicas/here").mkdir(parents=True)
    return Project(
        it.folder.parent / "replicas/here",
        it.variables | {"KUBECONFIG": str(it.folder.parent / "account")},
    )


def requests(audit: Path) -> list[dict[str, str]]:
    events = (
        json.loads(line)
        for line in audit.read_text().splitlines()
        if ACCOUNT in line and line.endswith("}")
    )
    return [{"verb": event["verb"], **event.get("objectRef", {})} for event in events]


def cpu_seconds(process: int) -> float:
    """With its children's."""
    fields = Path(f"/proc/{process}/stat").read_text().rsplit(")", 1)[1].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def megabytes(process: int, field: str) -> float:
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def count_ready(it: Project) -> int:
    it.run("kubectl", "get capp -n cairn")
    return len(re.findall(r" Synced +Healthy +Succeeded ", it.output()))


def converge(count: int) -> dict[str, str]:
    files = {f"app{n}/all.yaml": objects(f"app{n}", 10) for n in range(count)}
    with (
        cluster() as folder,
        project(files, KUBECONFIG=str(folder / "kubeconfig")) as it,
        ExitStack() as running,
    ):
        for words in [
            "init -q",
            "add -A",
            "-c user.name=b -c user.email=b@example.com commit -qm all",
        ]:
            it.run("git", words)
        flags = f"--allow-repository {it.folder.as_uri()} --allow-namespace team* --poll {POLL}"
        account = install(it, flags, folder / "kubeconfig")
        it.write(
            "../all.yaml",
            "".join(f"---\n{json.dumps(application(n, it.folder))}\n" for n in range(count)),
        )
        it.run("kubectl", "create -f ../all.yaml")
        started, replicas = time.perf_counter(), []
        for _ in range(2):
            replica = running.enter_context(
                account.start(CAIRN, "controller", "--listen=127.0.0.1:0", *flags.split())
            )
            running.callback(replica.terminate)
            replicas.append(replica.pid)
        while account.output().count(": Succeeded at ") < count or count_ready(it) < count:
            if time.perf_counter() - started > 900:
                raise SystemExit(account.output()[-3000:])
            time.sleep(1)
        seconds = time.perf_counter() - started
        time.sleep(5)
        busy, busy_cpu = len(requests(folder / "audit.log")), sum(map(cpu_seconds, replicas))
        time.sleep(IDLE_SECONDS)
        idle = Counter(
            f"{it['verb']} {it.get('resource')}"
            for it in requests(folder / "audit.log")[busy:]
            if it["verb"] != "watch"
        )
        return {
            "Time to converge": duration(seconds),
            "Requests to converge": f"{busy:,}",
            "CPU of both replicas to converge": duration(busy_cpu),
            f"Requests in {IDLE_SECONDS} idle seconds, but for watches": ", ".join(
                f"{n} {what}" for what, n in idle.items()
            ),
            "CPU of both in that time": duration(sum(map(cpu_seconds, replicas)) - busy_cpu),
            "Memory of the larger replica, idle": f"{max(megabytes(it, 'VmRSS') for it in replicas):.0f} MB",
            "And at its peak": f"{max(megabytes(it, 'VmHWM') for it in replicas):.0f} MB",
        }


def measure(_runs: int) -> None:
    few, many = converge(50), converge(500)
    heading("Applications", "50", "500")
    for name in many:
        row(name, few[name], many[name])
