"""Tokens and cost, in words."""

from agentotel.model.step import Step, StepKind
from agentotel.model.usage import Usage
from agentotel.report.terminal import counted


def of_step(step: Step) -> list[str]:
    if step.kind is not StepKind.MODEL:
        return []
    return of_run(Usage(step.input_tokens, step.output_tokens, cost=step.cost))


def of_run(usage: Usage) -> list[str]:
    tokens = (usage.input_tokens or 0) + (usage.output_tokens or 0)
    facts = [counted(tokens, "token")] if tokens else []
    if usage.cost is not None:
        facts.append(("at least " if usage.unpriced_calls else "") + dollars(usage.cost))
    return facts


def dollars(cost: float) -> str:
    """Two significant digits at least, since most calls cost less than a cent."""
    places = next((n for n in range(2, 9) if cost >= 10 ** (1 - n)), 9 if cost else 2)
    return f"${cost:,.{places}f}"
