"""What `agentotel collect` is asked to do."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import urlsplit

LOOPBACK = "127.0.0.1"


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


@dataclass(frozen=True, slots=True)
class Settings:
    http: Address
    grpc: Address | None
    idle_seconds: float
    forward: str | None = None
    out: Path | None = None
    export_evidence: bool = False

    def __post_init__(self) -> None:
        if not self.idle_seconds > 0:
            raise SetupError("--idle-timeout must be a positive number of seconds")
        if self.forward is not None and _leads_to(_target(self.forward), self.http):
            raise SetupError(
                f"--forward points at this processor's own address, {self.http}; "
                "listen elsewhere with --http HOST:PORT"
            )


def _target(forward: str) -> Address:
    try:
        url = urlsplit(forward)
        if url.scheme in ("http", "https") and url.hostname:
            return Address(url.hostname, url.port or (443 if url.scheme == "https" else 80))
    except ValueError:
        pass
    raise SetupError("--forward takes an OTLP/HTTP address, such as http://localhost:4318")


def _leads_to(target: Address, own: Address) -> bool:
    here = {"localhost", LOOPBACK, "0.0.0.0"}
    return target.port == own.port and (target.host == own.host or {target.host, own.host} <= here)
