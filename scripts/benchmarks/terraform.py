"""The same Terraform provider under Cairn and under OpenTofu."""

import json
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from harness import CAIRN, FIXTURES, MIRROR, Comparison, Cost, Project, medians, project

TOFU = "tofu"


def configure_tofu(it: Project, provider: str, body: Mapping[str, object]) -> None:
    required = {provider: {"source": f"registry.terraform.io/hashicorp/{provider}"}}
    it.write("main.tf.json", json.dumps({"terraform": {"required_providers": required}, **body}))
    it.run(TOFU, f"init -plugin-dir={MIRROR}")


def integers(runs: int) -> Iterator[Comparison]:
    limits = {f"n{n}": {"min": 1, "max": n + 2} for n in range(1000)}
    resources = {
        name: {"type": "random:RandomInteger", "properties": it} for name, it in limits.items()
    }
    files = {
        "Pulumi.yaml": json.dumps({"name": "benchmark", "runtime": "yaml", "resources": resources})
    }

    def round() -> dict[str, Cost]:
        with project(files) as it:
            it.run(CAIRN, "stack init dev")
            configure_tofu(it, "random", {"resource": {"random_integer": limits}})
            return {
                "up": it.run(CAIRN, "up --yes --skip-preview"),
                "preview": it.run(CAIRN, "preview --expect-no-changes"),
                "apply": it.run(TOFU, "apply -auto-approve"),
                "plan": it.run(TOFU, "plan -detailed-exitcode"),
            }

    times = medians(runs, round)
    yield Comparison("Create 1,000 `random_integer`", times["up"], "OpenTofu", times["apply"])
    yield Comparison("Preview 1,000 `random_integer`", times["preview"], "OpenTofu", times["plan"])


@contextmanager
def google_project(files: Mapping[str, str]) -> Iterator[tuple[Project, dict[str, str]]]:
    """A stack whose provider reaches only a mock of Dataproc. Also gives Terraform's settings."""
    command = [sys.executable, "-B", str(FIXTURES / "clouds/dataproc.py")]
    with (
        project(files) as it,
        subprocess.Popen(
            command, cwd=it.folder.parent, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as mock,
    ):
        url = next(mock.stdout or iter([""])).strip()
        user = {
            "type": "authorized_user",
            "client_id": "x",
            "client_secret": "x",
            "refresh_token": "x",
        }
        it.write("../google.json", json.dumps(user))
        it.variables |= {
            "GOOGLE_APPLICATION_CREDENTIALS": str(it.folder.parent / "google.json"),
            "GCE_METADATA_HOST": url.removeprefix("http://"),
            "HTTP_PROXY": url,
            "HTTPS_PROXY": url,
            "NO_PROXY": "127.0.0.1",
        }
        settings = {
            ("accessToken", "access_token"): "fake-access-token",
            ("project", "project"): "main",
            ("dataprocGdcCustomEndpoint", "dataproc_gdc_custom_endpoint"): f"{url}/v1/",
            ("universeDomain", "universe_domain"): "mock.invalid",
        }
        flags = " ".join(f"--plaintext gcp:{key}={value}" for (key, _), value in settings.items())
        it.run(CAIRN, "stack init dev")
        it.run(CAIRN, f"config set-all {flags} --plaintext serviceInstance=one")
        yield it, {key: value for (_, key), value in settings.items()}


def google(runs: int) -> Iterator[Comparison]:
    shared = {"serviceinstance": "one", "location": "us-west2", "namespace": "default"}
    own = {
        "type": "gcp:dataproc:GdcApplicationEnvironment",
        "properties": shared | {"applicationEnvironmentId": "a"},
    }
    program = {"name": "benchmark", "runtime": "yaml", "resources": {"a": own}}
    with google_project({"Pulumi.yaml": json.dumps(program)}) as (it, settings):
        theirs = {
            "google_dataproc_gdc_application_environment": {
                "b": shared | {"application_environment_id": "b"}
            }
        }
        configure_tofu(it, "google", {"provider": {"google": settings}, "resource": theirs})
        it.run(TOFU, "apply -auto-approve")
        it.run(CAIRN, "up --yes")
        commands = {str(CAIRN): "preview --expect-no-changes", TOFU: "plan -detailed-exitcode"}
        times = medians(
            runs * 3, lambda: {tool: it.run(tool, words) for tool, words in commands.items()}
        )
    yield Comparison("Preview 1 Google resource", times[str(CAIRN)], "OpenTofu", times[TOFU])
