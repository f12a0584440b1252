"""`agentotel calibrate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from agentotel.cli import options


def calibrate(
    files: options.FilesArgument,
    out: Annotated[
        Path, typer.Option("-o", "--out", metavar="MODEL.json", help="Where to write the model.")
    ],
    policy: options.PolicyOption = None,
    rules: options.RulesOption = None,
    format: options.ObjectFormatOption = options.Format.TEXT,
) -> None:
    """Fit `risk` to runs that have an outcome."""
    from agentotel.analysis.risk_model import is_replaceable
    from agentotel.cli.progress import ReadingProgress
    from agentotel.report import calibration as report
    from agentotel.runs.files import Recordings

    try:
        from agentotel.evaluation import calibration
    except ModuleNotFoundError:
        options.fail("calibrate", "it needs scikit-learn; install the extra, agentotel[calibrate]")
    if not is_replaceable(out):
        options.fail("calibrate", f"{out} would be replaced, and it is not a risk model")
    options.set_up_analysis("calibrate", rules)
    recordings = Recordings(files, options.load_policy(policy), ReadingProgress())
    try:
        result = calibration.calibrate(recordings.map(calibration.sample_of))
        out.write_text(result.model.as_text())
    except calibration.TooFewRunsError as error:
        options.fail("calibrate", str(error))
    except OSError as error:
        options.fail("calibrate", f"cannot write {out}: {error.strerror}")
    if format is options.Format.JSON:
        print(json.dumps(report.as_data(result)))
    else:
        print(report.as_text(result))
    options.say("calibrate", f"the model is in {out}")
    if recordings.bad_input:
        raise typer.Exit(options.BAD_INPUT)
