"""No container is run. The files are checked by their own tools."""

import json
from pathlib import Path

import pytest

from tests.stack.support import CONFIGS, succeeds

pytestmark = pytest.mark.stack


@pytest.mark.parametrize("file", ["compose.jaeger.yaml", "compose.grafana.yaml"])
def test_compose_files_are_valid_name_real_files_and_publish_only_on_loopback(file):
    config = succeeds("docker-compose", "-f", CONFIGS / file, "config", "--format", "json")
    services = json.loads(config)["services"]
    build = services["processor"]["build"]
    assert Path(build["context"], build["dockerfile"]).is_file()
    for service in services.values():
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ()))
        assert all(Path(volume["source"]).exists() for volume in service.get("volumes", ()))
        mounted = [
            word.split("/config/")[1] for word in service.get("command") or () if "/config/" in word
        ]
        assert all((CONFIGS / name).is_file() for name in mounted)


def test_the_kubernetes_manifest_fits_the_schemas():
    report = succeeds("kubernetes-validate", "--strict", CONFIGS / "kubernetes.yaml")
    assert report.count("passed for resource") == 3
