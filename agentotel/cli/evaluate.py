"""`agentotel evaluate`."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from agentotel.cli import options

if TYPE_CHECKING:
    from agentotel.evaluation.scoring.judge import Judge


def evaluate(
    files: options.FilesArgument,
    references: Annotated[
        list[str] | None,
        typer.Option(
            "--references",
            "-r",
            metavar="FILE",
            help="What each task should do and answer: a file or a folder. May be repeated.",
        ),
    ] = None,
    policy: options.PolicyOption = None,
    judge: Annotated[
        str | None,
        typer.Option(
            metavar="URL", help="Send answers and results to this OpenAI-compatible endpoint."
        ),
    ] = None,
    judge_model: Annotated[str | None, typer.Option(metavar="NAME", help="Its model.")] = None,
    cache: Annotated[bool, typer.Option(help="Keep and reuse the judge's verdicts.")] = True,
    fail_under: Annotated[
        float | None,
        typer.Option(metavar="SCORE", min=0, max=1, help="Exit with 1 below this score."),
    ] = None,
    format: options.ObjectFormatOption = options.Format.TEXT,
    html: options.HtmlOption = None,
    everything: Annotated[bool, typer.Option("--all", help="Show every failure.")] = False,
) -> None:
    """Score runs against references, and name the stage at which each one broke."""
    from agentotel.cli.output import HtmlFile
    from agentotel.cli.progress import ReadingProgress
    from agentotel.evaluation.references.files import Inputs
    from agentotel.evaluation.scoring.scorer import Scorer
    from agentotel.report.evaluation import print_evaluation
    from agentotel.report.terminal import make_console
    from agentotel.runs.files import whole

    grader = _judge(judge, judge_model, cache)
    rules = options.load_policy(policy)
    inputs = Inputs(files, rules, ReadingProgress())
    page = HtmlFile(html, "evaluate")
    tasks = inputs.tasks(references or ())
    if inputs.bad_input:
        raise typer.Exit(options.BAD_INPUT)  # A score over some of the tasks would mislead.
    scorer = Scorer(tasks, inputs.complain, grader, rules)
    evaluation = scorer.evaluate(page.including(inputs, whole))
    if not any(score.run for score in evaluation.scores):
        if evaluation.runs_without_reference and tasks:
            example = tasks[0].task_id
            inputs.complain(f"no run's `task_id` or id is that of a reference, such as {example!r}")
        elif evaluation.runs_without_reference:
            inputs.complain("these runs hold no references; name them with --references")
        raise typer.Exit(options.BAD_INPUT)
    evaluation.left_out = inputs.complaints
    evaluation.fail_under = fail_under
    data = evaluation.as_data()
    try:
        if format is options.Format.JSON:
            print(json.dumps(data))
        else:
            print_evaluation(make_console(), data, everything)
    finally:  # A reader such as `head` may have closed the pipe.
        page.write(evaluation=data)
    if inputs.bad_input:
        raise typer.Exit(options.BAD_INPUT)
    gate = data["gate"]
    if gate and gate["result"] != "passed":
        typer.echo(f"agentotel: {gate['detail']}", err=True)
        raise typer.Exit(options.CHECK_FAILED if gate["result"] == "failed" else options.BAD_INPUT)


def _judge(endpoint: str | None, model: str | None, cache: bool) -> "Judge | None":
    from agentotel.evaluation.chat_client import ChatClient, ChatError
    from agentotel.evaluation.scoring.judge import Judge

    if endpoint is None and model is None:
        return None
    if not (endpoint and model):
        raise typer.BadParameter("a judge needs both --judge URL and --judge-model NAME")
    try:
        return Judge(ChatClient(endpoint, model), cache)
    except ChatError as error:
        raise typer.BadParameter(str(error), param_hint="--judge") from None
