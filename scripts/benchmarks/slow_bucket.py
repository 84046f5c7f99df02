"""An S3 bucket for benchmarks: moto, behind a proxy that delays and counts requests."""

import http.client
import json
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

PROXY = Path(__file__).parent / "../../crates/cairn/tests/fixtures/clouds/storage_proxy.py"
DELAY = 0.02


@dataclass
class Bucket:
    variables: dict[str, str]
    log: Path

    def take_uploads(self) -> list[tuple[str, int]]:
        """The path and the uploaded bytes of each request since the last call."""
        requests = [json.loads(line) for line in self.log.read_text().splitlines()]
        self.log.write_text("")
        return [(request["path"].split("?")[0], request["up"]) for request in requests]


def start(servers: ExitStack, before_port: list[str], after_port: list[str]) -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port: int = probe.getsockname()[1]
    command = [sys.executable, *before_port, str(port), *after_port]
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    servers.callback(server.kill)
    while server.poll() is None:
        with socket.socket() as client:
            if client.connect_ex(("127.0.0.1", port)) == 0:
                return port
        time.sleep(0.1)
    raise SystemExit(f"{command} has ended")


@contextmanager
def slow_bucket() -> Iterator[Bucket]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as servers:
        Path(folder, "mode").write_text(json.dumps({"delay": DELAY}))
        moto = start(servers, ["-m", "moto.server", "--host", "127.0.0.1", "--port"], [])
        proxy = start(servers, [str(PROXY)], [str(moto), folder])
        creation = http.client.HTTPConnection("127.0.0.1", moto)
        creation.request("PUT", "/state")
        creation.getresponse().read()
        options = f"endpoint=127.0.0.1:{proxy}&disableSSL=true&s3ForcePathStyle=true"
        variables = {
            "PULUMI_BACKEND_URL": f"s3://state?{options}",
            "AWS_ACCESS_KEY_ID": "fake-key",
            "AWS_SECRET_ACCESS_KEY": "fake-secret",
            "AWS_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        yield Bucket(variables, Path(folder, "requests"))
