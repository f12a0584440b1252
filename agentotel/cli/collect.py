"""`agentotel collect`."""

import logging
from functools import partial
from pathlib import Path
from typing import Annotated

import typer


def collect(
    http: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT",
            help="Where to take OTLP/HTTP and serve /healthz and /metrics.",
            show_default="127.0.0.1:4318",
        ),
    ] = None,
    grpc: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT",
            help="Where to take OTLP/gRPC.",
            show_default="127.0.0.1:4317, or off when only --http is given",
        ),
    ] = None,
    forward: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="The next hop, over OTLP/HTTP. Without one, findings are printed."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Append spans and findings here, as OTLP JSON lines."),
    ] = None,
    idle_timeout: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            help="Close a run whose root has not come after this much silence.",
            show_default="600",
        ),
    ] = None,
    export_evidence: Annotated[
        bool,
        typer.Option("--export-evidence", help="Put evidence, which is content, on finding spans."),
    ] = False,
) -> None:
    """Receive OTLP, forward it unchanged, and add findings while runs are going."""
    import asyncio

    from agentotel.analysis.table import IDLE_SECONDS
    from agentotel.collector.server import serve
    from agentotel.collector.settings import Settings, SetupError, listeners
    from agentotel.report.terminal import make_console, print_finding

    logging.basicConfig(format="%(message)s")
    logging.getLogger("agentotel").setLevel(logging.INFO)
    try:
        settings = Settings(
            *listeners(http, grpc),
            idle_seconds=IDLE_SECONDS if idle_timeout is None else idle_timeout,
            forward=forward,
            out=out,
            export_evidence=export_evidence,
        )
        asyncio.run(serve(settings, None if forward else partial(print_finding, make_console())))
    except SetupError as error:
        typer.echo(f"agentotel collect: {error}", err=True)
        raise typer.Exit(2) from None
