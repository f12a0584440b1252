"""What `init()` and the environment decide."""

import inspect
import os
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from opentelemetry.metrics import MeterProvider
from opentelemetry.trace import TracerProvider

from agentotel.model.faults import logger
from agentotel.model.finding import Finding, Kind
from agentotel.sdk.content.masking import Redactor

if TYPE_CHECKING:
    from agentotel.analysis.registry import RuleSource
    from agentotel.analysis.risk_model import RiskModel
    from agentotel.analysis.rule import Rule
    from agentotel.policies import Policy

_BOOLEANS = dict.fromkeys(("true", "1", "yes", "on"), True)
_BOOLEANS |= dict.fromkeys(("false", "0", "no", "off"), False)
_STANDARD_CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"


@dataclass(frozen=True, slots=True)
class Settings:
    service_name: str | None = None
    capture_content: bool = False
    capture_evidence: bool = False
    """Export the evidence of findings, though other content is not captured."""
    whole_histories: bool = False
    """Each model span repeats what earlier spans have carried, however long that is."""
    keep_failures: str | None = None
    detect: bool = True
    policy: "Policy | None" = None
    halt_on: frozenset[str] = frozenset()
    """Kinds and rule names."""
    redact: Redactor | None = None
    on_finding: Callable[[Finding], object] | None = None
    serverless: bool = False
    rules: "tuple[type[Rule], ...]" = ()
    """The application's own."""
    risk_model: "RiskModel | None" = None
    strict: bool = False
    tracer_provider: TracerProvider | None = None
    meter_provider: MeterProvider | None = None
    export: bool = True
    """Whether a provider of our own gets exporters."""

    @property
    def destination(self) -> tuple[object, ...]:
        return self.service_name, self.tracer_provider, self.meter_provider, self.export


def from_environment() -> Settings:
    standard = _variable(_STANDARD_CAPTURE).upper()
    variable = "AGENTOTEL_CAPTURE_CONTENT"
    is_standard_on = standard in ("SPAN_ONLY", "SPAN_AND_EVENT")
    return Settings(
        **_capture(variable, os.environ.get(variable, ""), is_standard_on),
        whole_histories=flag("AGENTOTEL_WHOLE_HISTORIES", False),
        keep_failures=_variable("AGENTOTEL_KEEP_FAILURES") or None,
        detect=flag("AGENTOTEL_DETECT", True),
        serverless=flag("AGENTOTEL_SERVERLESS", "AWS_LAMBDA_FUNCTION_NAME" in os.environ),
        strict=flag("AGENTOTEL_STRICT", False),
    )


def disabled(enforcing: bool = False) -> bool:
    """Switching telemetry off is not meant to lift a policy, so that takes our own switch."""
    off = flag("AGENTOTEL_DISABLED", False)
    if off and enforcing:
        logger.warning("AGENTOTEL_DISABLED is set, so no policy or halt_on is enforced")
    return off or (not enforcing and flag("OTEL_SDK_DISABLED", False))


def set_up_analysis(
    rules: "RuleSource | Collection[RuleSource] | None",
    risk_model: str | os.PathLike[str] | None,
    current: Settings | None,
) -> dict[str, Any]:
    """Puts these two options in force, if given. A mistake is logged, and costs only itself."""
    if current is None:
        rules = rules or [name for name in _variable("AGENTOTEL_RULES").split(os.pathsep) if name]
        risk_model = risk_model or _variable("AGENTOTEL_RISK_MODEL")
    given: dict[str, Any] = {}
    if rules or (current and rules is not None):
        from agentotel.analysis import registry

        sources = rules if isinstance(rules, list | tuple | set) else [rules]
        given["rules"] = ()
        for source in sources:
            try:
                given["rules"] += tuple(registry.load(source))  # type: ignore[arg-type]
            except registry.RuleError as error:
                logger.error("a rule is left out: %s", error)
        registry.use(given["rules"])
    if risk_model:
        from agentotel.analysis import risk_model as models

        try:
            given["risk_model"] = models.RiskModel.load(risk_model)
            models.use(given["risk_model"])
        except (models.RiskModelError, TypeError) as error:
            logger.error("the risk model is left out: %s", error)
    return given


def undo_analysis(current: Settings) -> None:
    if current.rules or current.risk_model:
        from agentotel.analysis import registry, risk_model

        registry.use(())
        risk_model.use(None)


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def enforcement(
    policy: "str | os.PathLike[str] | Policy | None",
    halt_on: str | Collection[str] | None,
    current: Settings | None,
) -> dict[str, Any]:
    """These two options, if given. A mistake raises, since running unguarded is worse."""
    if current is None:
        policy = policy or _variable("AGENTOTEL_POLICY") or None
        if halt_on is None:
            halt_on = os.environ.get("AGENTOTEL_HALT_ON") or None
    given: dict[str, Any] = {}
    if policy is not None:
        from agentotel.policies import Policy, load

        if not isinstance(policy, Policy):
            policy = load(policy)
            if current and current.policy and current.policy.file == policy.file:
                policy = current.policy  # It holds what the conversations have done so far.
        given["policy"] = policy
    if halt_on is not None:
        from agentotel.analysis import registry

        names = halt_on.replace(",", " ").split() if isinstance(halt_on, str) else halt_on
        given["halt_on"] = frozenset(map(str, names))
        active = given.get("policy") or (current and current.policy)
        rules = registry.active()
        valid = [*Kind, *(rule.name for rule in rules), *(active.rule_names if active else ())]
        if wrong := given["halt_on"].difference(valid):
            from agentotel.text.suggestions import unknown

            raise ValueError(f"halt_on: {unknown('kind or rule', min(wrong), map(str, valid))}")
    return given


def checked(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were given. A switch may be text, and "false" must not count as true."""
    given = {name: value for name, value in options.items() if value is not None}
    for name in given.keys() & {"detect", "serverless", "strict", "whole_histories"}:
        given[name] = boolean(name, given[name], getattr(Settings(), name))
    if "capture_content" in given:
        given |= _capture("capture_content", given["capture_content"], False)
    if not isinstance(folder := given.get("keep_failures", ""), str | os.PathLike):
        if folder is not False:
            logger.warning("keep_failures takes the path of a folder; no run is kept")
        given["keep_failures"] = None
    if inspect.iscoroutinefunction(given.get("on_finding")):
        logger.warning("on_finding is ignored: it must be a plain function, not a coroutine")
        del given["on_finding"]
    return given


def _capture(name: str, setting: object, default: bool) -> dict[str, Any]:
    is_evidence_only = str(setting).strip().lower() == "findings"
    return {
        "capture_content": not is_evidence_only and boolean(name, setting, default),
        "capture_evidence": is_evidence_only,
    }


def flag(variable: str, default: bool) -> bool:
    return boolean(variable, os.environ.get(variable, ""), default)


def boolean(name: str, setting: object, default: bool) -> bool:
    value = str(setting).strip()
    if value and value.lower() not in _BOOLEANS:
        logger.warning("%s is %r, which is neither true nor false; using %s", name, value, default)
    return _BOOLEANS.get(value.lower(), default)
