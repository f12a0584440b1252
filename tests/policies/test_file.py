"""A mistake is reported at load, with its line, its cause and the nearest valid name."""

import codecs
import json
from importlib.resources import files
from pathlib import Path

import jsonschema_rs
import pytest
import yaml

from agentotel import policies
from agentotel.model.messages import ToolSpec
from tests.policies.support import one_rule

EXAMPLES = sorted((Path(__file__).parents[2] / "examples" / "policies").glob("*.yaml"))
HEAD = "families: {readers: [get_*]}\ntopics: {legal: [sue]}"
PLAIN = "version: 1\nrules:\n  - name: café\n    tools: [refund]\n    require: args.amount < 5\n"


def mistakes(load, *arguments, **options):
    with pytest.raises(policies.PolicyError) as raised:
        load(*arguments, **options)
    return raised.value.mistakes


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("tool: refund", "no key `tool`; the nearest is `tools`"),
        ("Severity: error", "the nearest is `severity`"),
        ("severity: warn", "the nearest is `warning`"),
        ("enforce: tool-error", "the nearest is `tool_error`"),
        ("tools: $reader", "the nearest is `$readers`"),
        ("tools: readers", "the nearest is `$readers`"),
        ("tools: refund, cancel", "as a list"),
        ("tools: refund.", "a stray"),
        ("tools:", "`tools` has no value"),
        ("tools: []", "at least 1 item"),
        ("tools: *_order", "quote a value"),
        ("topic: legl", "the nearest is `legal`"),
        ("when: arg.amount > 1", "no variable `arg`; the nearest is `args`"),
        ("when: caled('a')", "the nearest is `called`"),
        ("when: args.a and args.b", "CEL writes `&&`"),
        ("when: request.matches('(')", "not a regular expression: unclosed group"),
        ("when: !has(args.a) == true", "put the value in quotes"),
        ("deny: true", "`deny` is given twice"),
        ("per: order_id", "goes with `at_most`"),
        ("after: [{tool: a, sam: b}]", "the nearest is `same`"),
        ("sources: {to: {never: free_text}}", "the nearest is `result_text`"),
        ("phases: {tools: {nxt: a}}", "the nearest is `next`"),
        ("budget: {tokens: lots}", "`tokens`: input should be a valid integer"),
    ],
)
def test_a_mistake_in_a_rule(line, cause):
    (mistake,) = mistakes(one_rule, "deny: true", line, head=HEAD)
    assert cause in mistake.cause
    assert mistake.line == 7


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "begin with `version: 1`"),
        ("Never refund without asking.", "takes keys with values"),
        ("version: 2", "goes in `revision`"),
        ("version: 1\nrules:\n\t- name: a", "indent with spaces"),
        ("version: 1\nrules: [{name: a}]", "it has none"),
        ("version: 1\nrules: [{name: a, deny: true, confirmed: true}]", "deny and confirmed"),
        ("version: 1\nrules: [{name: repeated-call, deny: true}]", "another rule is named"),
        ("version: 1\nrules: [{name: a, phase: b, deny: true}]", None),
        ("version: 1\nrules: [{name: a, before_finish: 'true', enforce: true}]", "be enforced"),
        ("version: 1\nbuilt_in: {repeat-call: {suppress: true}}", "nearest is `repeated-call`"),
        ("version: 1\nlet: {a: b, b: a}", "no variable `b`"),
        ("version: 1\nname: café".encode("latin-1"), "not UTF-8"),
        ("a: &a [*a]", "at most"),
        ("- " * 2000, "nested too deeply"),
        ("#" * 2**21, "1 MiB"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_mistake_in_the_file(text, cause):
    if cause is None:  # Without declared phases, any that the application records will do.
        assert policies.parse(text).rules
    else:
        assert cause in mistakes(policies.parse, text)[0].cause


def test_aliases_cannot_blow_a_file_up():
    levels = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 10)}]" for n in range(1, 12)]
    assert "at most" in mistakes(policies.parse, "\n".join(["k0: &k0 x", *levels]))[0].cause


def test_names_are_checked_against_tools_when_they_are_given():
    tools = [ToolSpec("refund", parameters={"properties": {"amount": {}}})]
    assert policies.parse(PLAIN, tools=tools)
    for right, wrong in (("refund", "refnd"), ("amount", "amont")):
        (mistake,) = mistakes(policies.parse, PLAIN.replace(right, wrong), tools=tools)
        assert f"the nearest is `{right}`" in mistake.cause


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + PLAIN.replace("\n", "\r\n\r\n").encode(),
        PLAIN.encode("utf-16"),
        f"---\n# A comment\n{PLAIN}    severity: Error\n    enforce: No\n".replace(
            "[refund]", "refund"
        ),
        json.dumps(yaml.safe_load(PLAIN)),
    ],
    ids=range(4),
)
def test_the_version_is_of_what_a_policy_says_not_of_how_it_was_saved(saved):
    assert policies.parse(saved).version == policies.parse(PLAIN).version
    assert policies.parse(PLAIN.replace("5", "6")).version != policies.parse(PLAIN).version


def test_the_published_schema_is_current():
    """To renew it: python -m agentotel.policies > agentotel/policies/policy.schema.json"""
    published = (files(policies) / "policy.schema.json").read_text()
    assert json.loads(published) == policies.json_schema()


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_examples_load_and_fit_the_schema(path):
    assert policies.load(path).rules
    data = yaml.safe_load(path.read_text())
    jsonschema_rs.validate(policies.json_schema(), data)
    assert not jsonschema_rs.is_valid(policies.json_schema(), data | {"rule": []})
