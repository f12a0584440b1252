"""The policy file and its evaluation. Importing this loads CEL, YAML and pydantic."""

from agentotel.policies.decisions import Breach, Judgement
from agentotel.policies.file.document import Mistake, PolicyError
from agentotel.policies.file.schema import json_schema
from agentotel.policies.loading import load, parse
from agentotel.policies.policy import Policy, judge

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
