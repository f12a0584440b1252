"""Scores a sentence with linear classifiers whose weights are stored as data."""

import base64
import gzip
import json
import math
import struct
from dataclasses import dataclass
from functools import lru_cache

from agentotel.text.replies.ngrams import (
    WordClasses,
    Words,
    ngram_value,
    ngrams_across,
    ngrams_within,
)

# For each classifier ("label", "action", "language", "reply"), the score of each of its classes.
Scores = dict[str, dict[str, float]]

# A weight is stored as one byte, with this added so that it is not negative.
WEIGHT_OFFSET = 128
_FIELD_BYTES = 4
_FIELD_MIDDLE = 2**31
_CACHED_TOKENS = 8192


@dataclass(frozen=True)
class Column:
    """One class of one classifier. Its weights are stored as multiples of `scale`."""

    classifier: str
    name: str
    scale: float
    intercept: float


class LinearModel:
    """Scores all classes at once.

    An n-gram's weights are packed into one long integer, with a field of 32 bits for each column.
    Adding two such integers adds every column, which is many times quicker than a loop.
    """

    def __init__(self, gzipped_json: bytes) -> None:
        stored = json.loads(gzip.decompress(gzipped_json))
        self._columns = [Column(**column) for column in stored["columns"]]
        self._classifiers = {column.classifier for column in self._columns}
        self.word_classes: WordClasses = stored["word_classes"]
        self.obstacles: dict[str, str] = stored["obstacles"]
        self._fields = struct.Struct(f"<{len(self._columns)}I")
        rows = self._packed_rows(base64.b64decode(stored["weights"]))
        self._rows: dict[str, int] = dict(zip(stored["ngrams"], rows, strict=True))
        # Sums start from the middle of each field's range, so that none borrows from the next.
        self._start = self._in_every_field(_FIELD_MIDDLE)
        self._sum_within = lru_cache(_CACHED_TOKENS)(lambda token: self._sum(ngrams_within(token)))

    def score(self, words: Words) -> Scores:
        """Returns the log-odds of every class for a sentence."""
        packed = self._start + sum(map(self._sum_within, words.tokens))
        packed += self._sum(ngrams_across(words))
        totals = self._fields.unpack(packed.to_bytes(self._fields.size, "little"))
        value = ngram_value(words)
        scores: Scores = {classifier: {} for classifier in self._classifiers}
        for column, total in zip(self._columns, totals, strict=True):
            weight = (total - _FIELD_MIDDLE) * column.scale
            scores[column.classifier][column.name] = weight * value + column.intercept
        return scores

    def _sum(self, ngrams: list[str]) -> int:
        return sum(filter(None, map(self._rows.get, ngrams)))

    def _packed_rows(self, weights: bytes) -> list[int]:
        widened = bytearray(len(weights) * _FIELD_BYTES)
        widened[::_FIELD_BYTES] = weights
        offsets = self._in_every_field(WEIGHT_OFFSET)
        rows = struct.iter_unpack(f"{self._fields.size}s", widened)
        return [int.from_bytes(row, "little") - offsets for (row,) in rows]

    def _in_every_field(self, number: int) -> int:
        return int.from_bytes(self._fields.pack(*[number] * len(self._columns)), "little")


def probabilities(scores: dict[str, float]) -> dict[str, float]:
    """Turns the scores of classes that exclude each other into probabilities."""
    highest = max(scores.values())
    odds = {name: math.exp(score - highest) for name, score in scores.items()}
    total = sum(odds.values())
    return {name: value / total for name, value in odds.items()}
