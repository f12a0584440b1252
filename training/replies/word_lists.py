"""Expands the word lists into the tables that ship with the weights."""

import tomllib
from pathlib import Path

from agentotel.text.replies.ngrams import WordClasses, tokenize

WORDS = Path(__file__).parent / "words"
OBSTACLES = Path(__file__).parent / "obstacles.toml"
NO_ENDING = "-"


def load_word_classes() -> WordClasses:
    tables = {}
    for path in sorted(WORDS.glob("*.toml")):
        tables[path.stem] = expand(tomllib.loads(path.read_text(encoding="utf-8")))
    return tables


def load_obstacles() -> dict[str, str]:
    """Returns one table for all languages, since a reply and an error may differ in theirs."""
    kinds = tomllib.loads(OBSTACLES.read_text(encoding="utf-8"))
    return expand({"words": {kind: " ".join(words.values()) for kind, words in kinds.items()}})


def expand(lists: dict[str, dict[str, str]]) -> dict[str, str]:
    table = {}
    for meaning, stems in lists.get("verbs", {}).items():
        for form, endings in lists["endings"].items():
            # A failure is one in every tense.
            word_class = meaning if meaning == "fail" else f"{meaning}.{form}"
            for stem in stems.split():
                for ending in endings.split():
                    table[stem + ending.removeprefix(NO_ENDING)] = word_class
    for form, endings in lists.get("guesses", {}).items():
        for ending in endings.split():
            table[f"-{ending}"] = f"other.{form}"
            for start in range(1, len(ending)):
                table.setdefault(f"-{ending[start:]}", "")
    for word_class, phrases in lists["words"].items():
        for phrase in phrases.split():
            tokens = tokenize(phrase.replace("_", " "))
            table[" ".join(tokens)] = word_class
            for length in range(1, len(tokens)):
                table.setdefault(" ".join(tokens[:length]), "")
    return table
