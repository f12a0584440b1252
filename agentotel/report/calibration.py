"""The result of `calibrate`, in words and as data."""

from typing import TYPE_CHECKING, Any

from agentotel.report.terminal import counted

if TYPE_CHECKING:
    from agentotel.evaluation.calibration import Calibration


def as_data(result: "Calibration") -> dict[str, Any]:
    return {
        "failed": result.failed,
        "successful": result.successful,
        "groups": result.groups,
        "failed_groups": result.failed_groups,
        "successful_groups": result.successful_groups,
        "without_outcome": result.without_outcome,
        "auroc": round(result.auroc, 4),
        "default_auroc": round(result.default_auroc, 4),
        "few_runs": result.has_few_runs,
        "better": result.is_better,
    }


def as_text(result: "Calibration") -> str:
    lines = [
        f"Fitted to {result.failed:,} failed and {result.successful:,} successful runs, "
        f"of {result.groups:,} tasks or conversations.",
        f"Cross-validated AUROC: {result.auroc:.2f}. The default risk has "
        f"{result.default_auroc:.2f}, and chance is 0.50.",
    ]
    if result.without_outcome:
        lines.append(f"Left out for having no outcome: {counted(result.without_outcome, 'run')}.")
    if result.has_few_runs:
        lines.append(
            f"The failures come from {result.failed_groups:,} tasks or conversations, and the "
            f"successes from {result.successful_groups:,}."
        )
        lines.append("These are too few runs to trust either figure. Collect more outcomes.")
    if not result.is_better:
        lines.append("The model does no better than the default risk, so keep the default.")
    return "\n".join(lines)
