"""The policy file and its evaluation. Importing this loads CEL, YAML and pydantic."""

from agentotel.policies.document import Mistake, PolicyError
from agentotel.policies.loading import load, parse
from agentotel.policies.policy import Policy, judge
from agentotel.policies.schema import json_schema
from agentotel.policies.verdicts import Breach, Judgement

__all__ = [
    "Breach",
    "Judgement",
    "Mistake",
    "Policy",
    "PolicyError",
    "json_schema",
    "judge",
    "load",
    "parse",
]
