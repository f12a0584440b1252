"""What a policy file may say. The docstrings become the descriptions in its JSON Schema."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from agentotel.model.attribution import Basis
from agentotel.model.finding import Severity
from agentotel.model.messages import Effect

T = TypeVar("T")
_ENFORCE = {"true": "raise", "yes": "raise", "on": "raise", "false": "off", "no": "off"}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _enforcement(value: Any) -> Any:
    word = str(value).strip().lower()
    return _ENFORCE.get(word, word)


def _paired(value: Any) -> Any:
    if isinstance(value, dict) or not all(isinstance(name, str) for name in as_list(value)):
        return value
    return {name: name for name in as_list(value)}


def _prerequisite(value: Any) -> Any:
    return {"tool": value} if isinstance(value, str) else value


Text = Annotated[str, Field(min_length=1)]
Name = Annotated[str, Field(pattern=r"^\w[\w.-]{0,79}$")]
Many = Annotated[list[T], Field(min_length=1), BeforeValidator(as_list)]
Choice = Annotated[T, BeforeValidator(_lowered)]
Names = Many[Text]
Expression = Annotated[str, Field(min_length=1, max_length=2000)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Count = Annotated[int, Field(ge=0)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class Prerequisite(Section):
    tool: Names
    """Any one of these must have succeeded."""
    same: Annotated[dict[Text, Text], BeforeValidator(_paired)] = {}
    """Arguments that must be equal in both calls: a list, or a map from this call's to its."""
    gives: Names = []
    """Arguments of this call whose values must be in its result."""


class Sources(Section):
    only: Many[Choice[Basis]] = []
    never: Many[Choice[Basis]] = []


class Budget(Section):
    steps: Count | None = None
    """Model calls and tool calls."""
    tokens: Count | None = None
    cost: Amount | None = None
    """US dollars."""
    seconds: Amount | None = None


class Phase(Section):
    tools: Annotated[list[Text], BeforeValidator(as_list)] | None = None
    """The only tools allowed in this phase. Default: all."""
    next: Annotated[list[Text], BeforeValidator(as_list)] | None = None
    """The phases that may follow. Default: the next in the file."""
    starts_after: Names = []
    """Tools whose success starts this phase. `agentotel.phase()` starts one too."""
    before_finish: Expression | None = None
    """CEL that must be true if the run finishes in this phase. `false` forbids that."""


class Rule(Section):
    """Says which calls it is about, and makes exactly one demand of them."""

    name: Name
    description: str = ""
    """The rule in a sentence. It is shown in findings, and to the model."""
    remedy: str = ""
    """What to do instead."""
    severity: Choice[Severity] = Severity.ERROR
    enforce: Annotated[Literal["off", "raise", "tool_error"], BeforeValidator(_enforcement)] = "off"
    """In the SDK, stop the call, and raise PolicyViolation or give the model a tool error."""

    tools: Names = []
    """Names, patterns with `*`, or `$family`. Default: every tool."""
    except_tools: Names = []
    effect: Choice[Effect] | None = None
    agent: Names = []
    phase: Names = []
    topic: Names = []
    when: Expression | None = None
    """CEL. The rule applies only if this is true."""

    deny: bool = False
    """Demand: no such call."""
    allow_only: Names = []
    """Demand: no tool but these."""
    require: Expression | None = None
    """Demand: this CEL is true."""
    after: Many[Annotated[Prerequisite, BeforeValidator(_prerequisite)]] = []
    """Demand: each of these came first."""
    confirmed: bool = False
    """Demand: the user's latest message is a plain yes to what the agent proposed."""
    approved: bool = False
    """Demand: `agentotel.approval()` recorded a person's approval, which serves for one call."""
    sources: dict[Text, Sources] = {}
    """Demand: where each argument, or `*` for all, may come from."""
    at_most: Count | None = None
    """Demand: no more successful calls than this in the conversation."""
    per: Names = []
    """With `at_most`: count separately for each value of these arguments."""
    budget: Budget | None = None
    """Demand: one run spends no more than this. Enforced, it halts the run."""
    refuse: bool = False
    """Demand: the request is declined, and no tool is called for it."""
    phases: dict[Name, Phase] = {}
    """Demand: the run keeps to these phases, and starts in the first."""
    before_finish: Expression | None = None
    """Demand: this CEL is true when the run finishes. It cannot be enforced."""


CHECKS = (
    *("deny", "allow_only", "require", "after", "confirmed", "approved", "sources"),
    *("at_most", "budget", "refuse", "phases", "before_finish"),
)
CHECKS_OF_RUNS = ("budget", "before_finish")


def checks_of(rule: Rule) -> list[str]:
    return [n for n in CHECKS if getattr(rule, n) or (n == "at_most" and rule.at_most == 0)]


class OverrideCase(Section):
    """A change to a built-in rule that holds only for some agents or tools."""

    agent: Names = []
    tools: Names = []
    severity: Choice[Severity] | None = None
    suppress: bool = False


class Override(Section):
    severity: Choice[Severity] | None = None
    suppress: bool = False
    except_tools: Names = []
    """Report nothing about calls to these."""
    threshold: Annotated[int, Field(ge=1)] = 1
    """Report only once the rule has fired this many times in a run."""
    cases: Many[OverrideCase] = []
    """The first case that fits a finding decides, in place of `severity` and `suppress`."""


class Effects(Section):
    read: Names = []
    write: Names = []


class PolicyFile(Section):
    """An agentotel policy."""

    version: Annotated[int, Field(ge=1, le=1)]
    """Of the file format."""
    name: Name = "policy"
    revision: Annotated[str, Field(max_length=80)] = ""
    """Your own version of this policy. Default: a hash of what it says."""
    spans: Choice[Literal["all", "breaches"]] = "all"
    """Which evaluations get a policy-check span. The span is most of the cost of one."""
    effects: Effects = Effects()
    families: dict[Name, Names] = {}
    """Groups of tools. Refer to one as `$name`."""
    topics: dict[Name, Names] = {}
    """Words and phrases that put a request on a topic. `*` stands for the rest of a word."""
    let: dict[Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")], Expression] = {}
    """Named CEL expressions. Each may use those above it."""
    rules: list[Rule] = []
    built_in: dict[Choice[Text], Override] = {}
    """Changes to the rules that `agentotel rules` lists."""


class _AsTyped(GenerateJsonSchema):
    """Adds the short forms that the validators above accept."""

    def function_before_schema(
        self, schema: core_schema.BeforeValidatorFunctionSchema
    ) -> JsonSchemaValue:
        full = super().function_before_schema(schema)
        text = {"type": "string"}
        short: dict[Any, list[Any]] = {
            as_list: [full.get("items")],
            _enforcement: [{"type": "boolean"}],
            _paired: [text, {"type": "array", "items": text}],
            _prerequisite: [text],
        }
        forms = short.get(schema["function"]["function"])
        return {"anyOf": [full, *forms]} if forms else full

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def json_schema() -> dict[str, Any]:
    schema = PolicyFile.model_json_schema(schema_generator=_AsTyped)
    return {"$schema": _AsTyped.schema_dialect, **schema}
