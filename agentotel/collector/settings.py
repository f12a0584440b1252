"""The settings of `agentotel collect`, and the --config file whose keys are its options."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import quote, unquote, urlsplit

import yaml

from agentotel.analysis.rule import Policy
from agentotel.model.run import Run
from agentotel.runs.table import IDLE_SECONDS, MAX_BYTES
from agentotel.text.suggestions import nearest

LOOPBACK = "127.0.0.1"
_DEFAULT_PORTS = {"http": 80, "https": 443, "grpc": 4317, "grpcs": 443}
_HEADER = re.compile(r"([\w.-]+)\s*=\s*([ -~]*)", re.ASCII)
_TOKEN = re.compile(r"[!-~]+")


class SetupError(Exception):
    """The processor cannot start. The message names the cause."""


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """A port alone is on loopback."""
        host, _, port = text.strip().rpartition(":")
        if "/" in host or not port.isdecimal() or int(port) > 65535:
            raise SetupError(f"{text!r} is not HOST:PORT, such as {DEFAULT_HTTP}")
        return cls(host.strip("[]") or LOOPBACK, int(port))

    @classmethod
    def of_url(cls, forward: str) -> Self:
        try:
            url = urlsplit(forward)
            if url.scheme in _DEFAULT_PORTS and url.hostname:
                return cls(url.hostname, url.port or _DEFAULT_PORTS[url.scheme])
        except ValueError:
            pass
        raise SetupError(
            "--forward takes an OTLP address, such as http://localhost:4318 or "
            "grpc://localhost:4317; https:// and grpcs:// use TLS"
        )

    @property
    def is_loopback(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host.lower() == "localhost"

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


DEFAULT_HTTP = Address(LOOPBACK, 4318)
DEFAULT_GRPC = Address(LOOPBACK, 4317)


def listeners(http: str | None, grpc: str | None) -> tuple[Address, Address | None]:
    """Whoever moves HTTP alone has the standard ports in use, so gRPC's is left alone too."""
    default_grpc = None if http else DEFAULT_GRPC
    return (
        Address.parse(http) if http else DEFAULT_HTTP,
        Address.parse(grpc) if grpc else default_grpc,
    )


def split_list(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def parse_headers(text: str) -> dict[str, str]:
    """Reads headers as in OTEL_EXPORTER_OTLP_HEADERS. They hold keys, so no error quotes them."""
    pairs = [_HEADER.fullmatch(unquote(item)) for item in split_list(text)]
    if not all(pairs):
        raise SetupError("--forward-headers takes NAME=VALUE,NAME=VALUE in printable ASCII")
    return {pair[1].lower(): pair[2] for pair in pairs if pair}


@dataclass(frozen=True, slots=True)
class Settings:
    """What the collector is asked to do. A combination that cannot work raises `SetupError`."""

    http: Address
    grpc: Address | None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    token: str | None = field(default=None, repr=False)
    insecure: bool = False

    forward: str | None = field(default=None, repr=False)
    forward_headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    forward_ca: Path | None = None
    out: Path | None = None
    keep_failure: Callable[[Run, dict[str, Any]], None] | None = None
    """Is given each run that closes with a finding, and its resource."""

    policy: Policy | None = None
    idle_seconds: float = IDLE_SECONDS
    max_run_bytes: int = MAX_BYTES
    metrics_seconds: float = 60
    export_evidence: bool = False
    strip_content: bool = False
    keep_attributes: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not self.idle_seconds > 0:
            raise SetupError("--idle-timeout must be a positive number of seconds")
        if not self.metrics_seconds >= 0:
            raise SetupError("--metrics-interval must be a number of seconds, or 0 for never")
        if self.strip_content and self.export_evidence:
            raise SetupError("evidence is content: give --strip-content or --export-evidence")
        self._check_listeners()
        if self.forward is not None:
            self._check_next_hop(self.forward)

    def _check_listeners(self) -> None:
        if bool(self.tls_cert) != bool(self.tls_key):
            raise SetupError("--tls-cert and --tls-key go together")
        if self.token is not None and not _TOKEN.fullmatch(self.token):
            raise SetupError("--token must be printable ASCII with no spaces, and not empty")
        for address in filter(None, (self.http, self.grpc)):
            if not (address.is_loopback or self.insecure or (self.tls_cert and self.token)):
                raise SetupError(
                    f"other machines can reach {address}, so it needs --tls-cert, --tls-key and "
                    "--token; or give --insecure, on a network that you trust"
                )

    def _check_next_hop(self, forward: str) -> None:
        target = Address.of_url(forward)
        url = urlsplit(forward)
        for own in filter(None, (self.http, self.grpc)):
            if _leads_to(target, own):
                raise SetupError(
                    f"--forward points at this processor's own address, {own}; "
                    "listen elsewhere with --http HOST:PORT"
                )
        if self.forward_ca and not url.scheme.endswith("s"):
            raise SetupError("--forward-ca needs a next hop at https:// or grpcs://")
        if url.scheme.startswith("grpc") and (url.username or url.path.strip("/") or url.query):
            raise SetupError("a gRPC next hop is HOST:PORT alone; send keys with --forward-headers")
        if url.username and "authorization" in self.forward_headers:
            raise SetupError("give a user in --forward or an authorization header, not both")


def _leads_to(target: Address, own: Address) -> bool:
    here = {"localhost", LOOPBACK, "0.0.0.0"}
    return target.port == own.port and (target.host == own.host or {target.host, own.host} <= here)


def read_config_file(path: Path, options: Collection[str]) -> dict[str, str | list[str]]:
    """Returns each value as it would be typed after its flag, so that both are checked alike."""
    try:
        # BaseLoader keeps text as text: a token of digits stays as it was written.
        document = yaml.load(path.read_bytes(), yaml.BaseLoader) or {}
    except OSError as error:
        raise SetupError(f"cannot read {path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        # The whole message quotes the line, which may hold a key.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise SetupError(f"{path}, line {line}: {error.problem}") from None
    except (yaml.YAMLError, RecursionError):
        raise SetupError(f"{path} is not YAML in UTF-8 or UTF-16") from None
    if not isinstance(document, dict):
        raise SetupError(f"{path} must have lines such as `forward: http://localhost:4318`")
    values: dict[str, str | list[str]] = {}
    for key, value in document.items():
        name = key.lower().lstrip("-").replace("-", "_")
        if name not in options:
            near = nearest(name, options)
            hint = f"; did you mean {near.replace('_', '-')}?" if near else ""
            raise SetupError(f"{path}: {key!r} is no option{hint}")
        if name == "rules" and value:  # Its flag is repeated, where the others take commas.
            values[name] = list(map(_as_typed, value if isinstance(value, list) else [value]))
        elif text := _as_typed(value):
            values[name] = text
        elif name == "strip_content":
            # Written like the flag, it would be off, and content would leave.
            raise SetupError(f"{path}: write `strip-content: true`, or false")
    return values


def _as_typed(value: object) -> str:
    if isinstance(value, dict):
        return ",".join(f"{name}={quote(str(text))}" for name, text in value.items())
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)
