import re
from pathlib import Path

from agentotel.model import attributes
from agentotel.sdk.export import metrics


def test_every_attribute_and_metric_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "attributes.md").read_text()
    documented = set(re.findall(r"`([\w.]+)(?:\{name\})?`", page))
    names = {v for name, v in vars(attributes).items() if name.isupper() and isinstance(v, str)}
    names |= {*metrics.DURATIONS.values(), metrics.TOKEN_USAGE, metrics.FINDINGS}
    assert sorted(names - documented) == []
