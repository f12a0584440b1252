"""What a task's runs should do and answer."""

from enum import StrEnum
from typing import Any, Self

from pydantic import (
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from agentotel.formats.spans.span import FormatError
from agentotel.model import jsontext
from agentotel.model.messages import Effect
from agentotel.model.trial import Reference

ANY = "*"
# Each is held against every call of a run.
MAX_CALLS = 200


class Convention(StrEnum):
    """Benchmarks differ in what their reference calls stand for."""

    OWN = "own"
    VAKRA = "vakra"
    """Every tool only reads."""
    TAU = "tau-bench"
    """Only the end state counts, so reads do not. An output may be in any reply."""


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)


class ExpectedCall(_Strict):
    name: str = Field(min_length=1)
    arguments: dict[str, Any] | None = Field(
        None, validation_alias=AliasChoices("arguments", "kwargs")
    )
    """`None` accepts any arguments, and a value of `*` any value."""
    result: Any = None
    effect: Effect | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_a_name(cls, given: Any) -> Any:
        return {"name": given} if isinstance(given, str) else given

    @field_validator("arguments", mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        return jsontext.parse(given) if isinstance(given, str) else given

    def __str__(self) -> str:
        return f"{self.name}({'…' if self.arguments is None else jsontext.dump(self.arguments)})"


class Task(_Strict):
    task_id: str = Field(min_length=1)
    suite: str | None = None
    question: str = ""
    calls: list[ExpectedCall] | None = None
    """`None` leaves the calls unchecked; an empty list forbids writes."""
    other_routes: list[list[ExpectedCall]] = []
    answer: Any = None
    refuse: bool = False
    forbidden_tools: list[str] = []
    instructions: str = ""
    """A tool-use policy in words."""
    domain: str = ""
    capability: str | None = None
    convention: Convention = Convention.OWN

    @field_validator("task_id", mode="before")
    @classmethod
    def _as_runs_spell_it(cls, given: Any) -> Any:
        return int(given) if isinstance(given, float) and given.is_integer() else given

    @model_validator(mode="after")
    def _expects_something(self) -> Self:
        if not (self.routes or self.refuse or self.forbidden_tools) and self.answer in (None, ""):
            raise ValueError("a reference needs `calls`, `answer`, `refuse` or `forbidden_tools`")
        if any(len(route) > MAX_CALLS for route in self.routes):
            raise ValueError(f"a reference may list {MAX_CALLS} calls")
        return self

    @property
    def routes(self) -> list[list[ExpectedCall]]:
        return ([] if self.calls is None else [self.calls]) + self.other_routes


def read(record: dict[str, Any]) -> Task:
    try:
        return Task.model_validate(record)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        if first["type"] == "extra_forbidden":
            keys = ", ".join((Task if len(first["loc"]) == 1 else ExpectedCall).model_fields)
            raise FormatError(f"`{place}` is not a known key; there are: {keys}") from None
        cause = first["msg"].removeprefix("Value error, ")
        raise FormatError(f"`{place}`: {cause}" if place else cause) from None


def from_tau_bench(task_id: str, reference: Reference, suite: str | None = None) -> Task:
    calls = [
        {"name": action.name, "arguments": action.arguments}
        for action in reference.actions
        if action.name != "respond"
    ]
    record = {"task_id": task_id, "suite": suite, "question": reference.instruction, "calls": calls}
    return read(record | {"answer": list(reference.outputs) or None, "convention": Convention.TAU})
