"""The --config file: YAML whose keys are the command's options."""

from collections.abc import Collection
from pathlib import Path
from urllib.parse import quote

import yaml

from agentotel.collector.settings import SetupError
from agentotel.text.suggestions import nearest


def read(path: Path, options: Collection[str]) -> dict[str, str]:
    """Each value as it would be typed after its flag, so that both are checked alike."""
    try:
        # BaseLoader keeps text as text: a token of digits stays as it was written.
        document = yaml.load(path.read_bytes(), yaml.BaseLoader) or {}
    except OSError as error:
        raise SetupError(f"cannot read {path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        # The whole message quotes the line, which may hold a key.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise SetupError(f"{path}, line {line}: {error.problem}") from None
    except (yaml.YAMLError, RecursionError):
        raise SetupError(f"{path} is not YAML in UTF-8 or UTF-16") from None
    if not isinstance(document, dict):
        raise SetupError(f"{path} must have lines such as `forward: http://localhost:4318`")
    values = {}
    for key, value in document.items():
        name = key.lower().lstrip("-").replace("-", "_")
        if name not in options:
            near = nearest(name, options)
            hint = f"; did you mean {near.replace('_', '-')}?" if near else ""
            raise SetupError(f"{path}: {key!r} is no option{hint}")
        if text := _as_typed(value):
            values[name] = text
        elif name == "strip_content":
            # Written like the flag, it would be off, and content would leave.
            raise SetupError(f"{path}: write `strip-content: true`, or false")
    return values


def _as_typed(value: object) -> str:
    if isinstance(value, dict):
        return ",".join(f"{name}={quote(str(text))}" for name, text in value.items())
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)
