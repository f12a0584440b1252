"""`agentotel doctor`."""

_COLOURS = {"ok": "green", "note": "cyan", "problem": "bold red"}


def doctor() -> None:
    """Say why no spans arrive: settings, endpoint and libraries."""
    from rich.text import Text

    from agentotel.report.terminal import counted, make_console, plain
    from agentotel.sdk.doctor import diagnose

    console, problems = make_console(), 0
    for level, text in diagnose():
        problems += level == "problem"
        console.print(Text(f"{level:8}", _COLOURS[level]) + plain(text), soft_wrap=True)
    console.print(f"\n{counted(problems, 'problem')} found." if problems else "\nNo problem found.")
    console.print(
        "Spans also need agentotel.init() or `agentotel run`. An application that has its own "
        "TracerProvider sends them to that provider's exporters instead.",
        style="dim",
    )
