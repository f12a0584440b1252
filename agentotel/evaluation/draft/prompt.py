"""What the model that drafts a policy is told."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from agentotel.analysis.engine import Analysis
from agentotel.analysis.recorded import read_again
from agentotel.evaluation.draft.check import Sample
from agentotel.model import jsontext
from agentotel.model.messages import ToolSpec
from agentotel.text import fields

LEFT_OUT = "# Not expressed:"
_FIELD_NAME = re.compile(r"[A-Za-z_]{1,40}\d?")
_MAX_FIELDS = 60

EXAMPLE = f"""\
version: 1
name: library
effects:
  read: [get_loan, search_books]
  write: [renew_loan, waive_fee]
rules:
  - name: look-before-renewing
    description: A loan is looked up before it is renewed.
    tools: [renew_loan]
    after: [{{tool: get_loan, same: [loan_id]}}]
  - name: no-overdue-renewals
    description: An overdue loan is not renewed.
    tools: [renew_loan]
    require: "result('get_loan', {{'loan_id': args.loan_id}}).status != 'overdue'"
  - name: small-waivers
    description: No more than 10 is waived at once.
    tools: [waive_fee]
    require: "args.amount <= 10"
{LEFT_OUT} Be polite to members.
"""

INSTRUCTIONS = f"""\
You turn a written policy for an AI agent into a YAML file that a program checks against the \
agent's tool calls.

A rule has a `name`, a `description`, the calls that it is about, and exactly one demand.

Which calls (each is optional):
- `tools: [names]`, or `effect: write`
- `when: "CEL"`
- `topic: [name]`, with `topics: {{name: [words of the user's request]}}` at the top of the file

Demands:
- `deny: true`: the call is forbidden
- `allow_only: [names]`: any other tool is forbidden
- `require: "CEL"`: this must be true
- `after: [{{tool: name, same: [arguments that are equal in both calls]}}]`: that call came first
- `confirmed: true`: the user has just said yes
- `approved: true`: a member of staff approved the call
- `at_most: 1`, perhaps with `per: [argument]`: no more calls than this in a conversation
- `sources: {{argument: {{only: [user, result_field]}}}}`: where a value may come from
- `refuse: true`, with a `topic`: the request must be declined
- `budget: {{steps: 20}}`, or `tokens`, `cost`, `seconds`, with no `tools`
- `before_finish: "CEL"`, with no `tools`: this must be true at the end

CEL goes in double quotes, and writes `&&`, `||`, `!`, `==`, `in`, `size(list)`, `has(args.x)`, \
`list.all(x, ...)` and `list.exists(x, ...)`. It can read `args.NAME`, `request` (the user's \
latest message), and earlier successful calls: `called('tool')`, `result('tool')` (the latest) \
and `results('tool')`. These three also take the arguments to match, as in the example.

Use only the tools and arguments that you are given, and only what the written policy says. For \
each statement that tool calls cannot show, write a line that begins `{LEFT_OUT}`. Reply with the \
whole file in one ```yaml block. This example is for another business:

```yaml
{EXAMPLE}```
"""


def request(written: str, tools: Sequence[ToolSpec], results: Mapping[str, list[str]]) -> str:
    listed = "\n".join(jsontext.dump(_describe(spec, results.get(spec.name))) for spec in tools)
    return f"The tools:\n{listed}\n\nThe written policy:\n{written.strip()}"


def _describe(spec: ToolSpec, result_fields: list[str] | None) -> dict[str, object]:
    names = "name", "description", "effect", "parameters", "returns"
    described = {name: getattr(spec, name) for name in names} | {"result_fields": result_fields}
    return {name: value for name, value in described.items() if value}


def result_fields(samples: Iterable[Sample]) -> dict[str, list[str]]:
    """By tool, the paths in at least half of its results. A key that looks like data is `*`."""
    results: Counter[str] = Counter()
    paths: dict[str, Counter[str]] = defaultdict(Counter)
    histories = (read_again(sample.steps, Analysis(rules=())).history for sample in samples)
    for call in (call for history in histories for call in history.calls):
        if call.succeeded and call.result:
            results[call.name] += 1
            leaves = (f.path for f in fields.read(call.result) if f.path and not f.is_key)
            found = ("".join(map(_path_part, path)).lstrip(".") for path in leaves)
            paths[call.name].update(list(dict.fromkeys(found)))
    return {
        tool: [path for path, n in seen.most_common(_MAX_FIELDS) if 2 * n >= results[tool]]
        for tool, seen in paths.items()
    }


def _path_part(part: str | int) -> str:
    if isinstance(part, int):
        return "[]"
    return f".{part}" if _FIELD_NAME.fullmatch(part) else ".*"
