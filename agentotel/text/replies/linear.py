"""Scores a sentence with linear classifiers whose weights are stored as data."""

import base64
import gzip
import json
import math
from array import array
from dataclasses import dataclass

from agentotel.text.replies.ngrams import WordClasses, ngrams

# For each classifier ("label", "action", "language"), the score of each of its classes.
Scores = dict[str, dict[str, float]]


@dataclass(frozen=True)
class Column:
    """One class of one classifier. Its weights are stored as multiples of `scale`."""

    classifier: str
    name: str
    scale: float
    intercept: float


class LinearModel:
    """Holds one signed byte for each n-gram and column, which keeps loading and scoring quick."""

    def __init__(self, gzipped_json: bytes) -> None:
        stored = json.loads(gzip.decompress(gzipped_json))
        self._columns = [Column(**column) for column in stored["columns"]]
        self.word_classes: WordClasses = stored["word_classes"]
        self._weights = base64.b64decode(stored["weights"])
        row_starts = range(0, len(self._weights), len(self._columns))
        self._row_starts: dict[str, int] = dict(zip(stored["ngrams"], row_starts, strict=True))

    def score(self, sentence: str) -> Scores:
        """Returns the log-odds of every class for the sentence."""
        found = ngrams(sentence, self.word_classes)
        width = len(self._columns)
        starts = [start for start in map(self._row_starts.get, found) if start is not None]
        rows = array("b", b"".join([self._weights[start : start + width] for start in starts]))
        value = ngram_value(len(found))
        scores: Scores = {}
        for index, column in enumerate(self._columns):
            total = sum(rows[index::width]) * column.scale * value + column.intercept
            scores.setdefault(column.classifier, {})[column.name] = total
        return scores


def ngram_value(count: int) -> float:
    """Returns what one of a sentence's n-grams counts for, so that length is no evidence."""
    return 1 / math.sqrt(count)


def probabilities(scores: dict[str, float]) -> dict[str, float]:
    """Turns the scores of classes that exclude each other into probabilities."""
    highest = max(scores.values())
    odds = {name: math.exp(score - highest) for name, score in scores.items()}
    total = sum(odds.values())
    return {name: value / total for name, value in odds.items()}
