"""`agentotel collect`. Each option is also a variable, and a key of the --config file."""

import logging
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from agentotel.cli import options

_KEEPING_SECONDS = 10.0


def _option(name: str, metavar: str | None, help: str, **more: Any) -> Any:
    variable = "AGENTOTEL_COLLECT_" + name.upper().replace("-", "_")
    return typer.Option(
        f"--{name}", metavar=metavar, help=help, envvar=variable, show_envvar=False, **more
    )


def _take_defaults(context: typer.Context, path: Path | None) -> None:
    if path:
        from agentotel.collector.settings import SetupError, read_config_file

        names = {str(option.name) for option in context.command.params} - {"config"}
        try:
            context.default_map = read_config_file(path, names)
        except SetupError as error:
            raise typer.BadParameter(str(error)) from None


def collect(
    http: Annotated[
        str | None,
        _option(
            "http",
            "HOST:PORT",
            "Where to take OTLP/HTTP and serve /healthz and /metrics.",
            show_default="127.0.0.1:4318",
        ),
    ] = None,
    grpc: Annotated[
        str | None,
        _option(
            "grpc",
            "HOST:PORT",
            "Where to take OTLP/gRPC.",
            show_default="127.0.0.1:4317, or off when only --http is given",
        ),
    ] = None,
    forward: Annotated[
        str | None,
        _option(
            "forward",
            "URL",
            "The next hop: http://, https://, grpc:// or grpcs://. "
            "Without one, findings are printed.",
        ),
    ] = None,
    forward_headers: Annotated[
        str, _option("forward-headers", "NAME=VALUE,...", "Sent to the next hop.")
    ] = "",
    forward_ca: Annotated[
        Path | None, _option("forward-ca", "FILE", "Trust these certificates for the next hop.")
    ] = None,
    out: Annotated[
        Path | None, _option("out", "FILE", "Append spans and findings here, as OTLP JSON lines.")
    ] = None,
    keep_failures: Annotated[
        Path | None,
        _option("keep-failures", "DIR", "Write each run with a finding here, with its content."),
    ] = None,
    policy: Annotated[Path | None, _option("policy", "FILE", "Apply this policy file too.")] = None,
    rules: Annotated[list[str] | None, _option("rules", "FILE|MODULE", options.RULES_HELP)] = None,
    risk_model: Annotated[
        Path | None, _option("risk-model", "MODEL.json", options.RISK_MODEL_HELP)
    ] = None,
    strip_content: Annotated[
        bool, _option("strip-content", None, "Remove prompts and all other content after checking.")
    ] = False,
    keep_attributes: Annotated[
        str, _option("keep-attributes", "PATTERN,...", "What --strip-content also leaves: app.*")
    ] = "",
    export_evidence: Annotated[
        bool, _option("export-evidence", None, "Put evidence, which is content, on finding spans.")
    ] = False,
    idle_timeout: Annotated[
        float,
        _option(
            "idle-timeout", "SECONDS", "Close a run whose root has not come after this silence."
        ),
    ] = 600,
    run_memory: Annotated[
        int, _option("run-memory", "MIB", "For open runs. Past it, the oldest close early.", min=1)
    ] = 1024,
    metrics_interval: Annotated[
        float, _option("metrics-interval", "SECONDS", "Send metrics to the next hop; 0 for never.")
    ] = 60,
    tls_cert: Annotated[
        Path | None, _option("tls-cert", "FILE", "Listen with TLS, with this PEM certificate.")
    ] = None,
    tls_key: Annotated[Path | None, _option("tls-key", "FILE", "The certificate's key.")] = None,
    token: Annotated[
        str | None,
        _option("token", "TOKEN", "Require this bearer token.", show_default=False),
    ] = None,
    insecure: Annotated[
        bool, _option("insecure", None, "Listen beyond loopback without TLS and a token.")
    ] = False,
    config: Annotated[
        Path | None,
        _option(
            "config",
            "FILE",
            "YAML with these options as keys.",
            callback=_take_defaults,
            is_eager=True,
        ),
    ] = None,
) -> None:
    """Receive OTLP, forward it, and add findings while runs are going.

    Each option is also a variable, such as AGENTOTEL_COLLECT_FORWARD_HEADERS.
    A flag beats a variable, which beats the file.
    """
    import asyncio

    from agentotel.collector import settings as setup
    from agentotel.collector.server import serve
    from agentotel.report.terminal import finding_printer
    from agentotel.runs.failure_folder import FailureFolder
    from agentotel.sdk.content.evidence import keep_assembled

    logging.basicConfig(format="%(message)s")
    logging.getLogger("agentotel").setLevel(logging.INFO)
    folder = FailureFolder(keep_failures) if keep_failures else None
    try:
        if folder:
            folder.create()
    except OSError as error:
        options.fail("collect", f"cannot keep failures in {keep_failures}: {error.strerror}")
    options.set_up_analysis("collect", rules, risk_model)
    try:
        settings = setup.Settings(
            *setup.listeners(http, grpc),
            tls_cert=tls_cert,
            tls_key=tls_key,
            token=token and token.strip(),
            insecure=insecure,
            forward=forward and forward.strip(),
            forward_headers=setup.parse_headers(forward_headers),
            forward_ca=forward_ca,
            out=out,
            keep_failure=partial(keep_assembled, folder) if folder else None,
            policy=options.load_policy(policy),
            idle_seconds=idle_timeout,
            max_run_bytes=run_memory * 2**20,
            metrics_seconds=metrics_interval,
            export_evidence=export_evidence,
            strip_content=strip_content,
            keep_attributes=setup.split_list(keep_attributes),
        )
        asyncio.run(serve(settings, None if forward else finding_printer()))
    except setup.SetupError as error:
        typer.echo(f"agentotel collect: {error}", err=True)
        raise typer.Exit(options.BAD_INPUT) from None
    if folder:
        folder.wait(_KEEPING_SECONDS)
