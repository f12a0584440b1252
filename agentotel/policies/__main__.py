"""Prints the policy file's JSON Schema."""

import json

from agentotel.policies.file.schema import json_schema

print(json.dumps(json_schema(), indent=2))
