"""The SDK's state in this process. Before `init()` there is none, and decorators do nothing."""

from collections.abc import Callable
from dataclasses import dataclass

from agentotel.formats.spans.span import Span
from agentotel.sdk.export.providers import Providers
from agentotel.sdk.settings import Settings


@dataclass(slots=True)
class Runtime:
    settings: Settings
    providers: Providers
    recorder: Callable[[Span], None] | None = None
    """Takes every span with its content, whatever is exported or sampled."""


active: Runtime | None = None
private_tools: set[str] = set()
"""Tools declared with `capture=False`."""
declared_writes: set[str] = set()
"""Functions declared with `effect="write"`. A framework's own record of a call lacks that."""
