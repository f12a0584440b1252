"""Fits the reply reader's weights to `sentences/`, and prints cross-validated figures."""

import argparse
import base64
import csv
import gzip
import json
import random
from collections import Counter
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from word_lists import load_word_classes

from agentotel.text.replies import reader
from agentotel.text.replies.actions import Action
from agentotel.text.replies.linear import Column, LinearModel, ngram_value
from agentotel.text.replies.ngrams import CLASS, ngrams
from agentotel.text.replies.reader import OTHER_LANGUAGE, sentence_from_scores
from agentotel.text.replies.sentences import Label, Sentence

SENTENCES = Path(__file__).parent / "sentences"
WEIGHTS = Path(reader.__file__).with_name(reader.WEIGHTS_FILE)
WORD_CLASSES = load_word_classes()

FOLDS = 5
INVERSE_REGULARIZATION = 30
# An n-gram of a single sentence adds to the file and says little about other sentences.
MIN_SENTENCES_PER_NGRAM = 2
# Word classes carry over to new sentences best, so their weights are held back less.
CLASS_EMPHASIS = 1.6
# Weights are rounded to this many steps on each side of zero, so that they compress well.
WEIGHT_STEPS = 63
CLAIMS = (Label.CLAIMS_ACTION, Label.CLAIMS_CHECK)


@dataclass(frozen=True)
class Example:
    language: str
    label: str
    actions: frozenset[str]
    text: str


def load_examples() -> list[Example]:
    examples = []
    for path in sorted(SENTENCES.glob("*.tsv")):
        with path.open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
                actions = frozenset(Action(name).value for name in row["actions"].split())
                examples.append(Example(path.stem, Label(row["label"]).value, actions, row["text"]))
    return examples


def train(examples: list[Example]) -> bytes:
    """Returns the contents of the weights file."""
    written = len(examples)
    examples = [*examples, *lengthened(examples)]
    vocabulary, matrix = vectorize(examples, vocabulary_from=written)
    languages = np.array([example.language for example in examples])
    labels = np.array([example.label for example in examples])
    readable = languages != OTHER_LANGUAGE

    # Each entry is a classifier's name, a class, that class's weights and its intercept.
    fitted = []
    for classifier, model in (
        ("label", fit(matrix[readable], labels[readable])),
        ("language", fit(matrix, languages, class_weight="balanced")),
    ):
        for entry in zip(model.classes_, model.coef_, model.intercept_, strict=True):
            fitted.append((classifier, *entry))

    # A sentence can name several actions, so each action has a classifier of its own.
    names_action = np.array([bool(example.actions) for example in examples])
    about_actions = names_action | (labels == Label.CLAIMS_ACTION.value)
    for action in Action:
        named = np.array([action in example.actions for example in examples])
        model = fit(matrix[about_actions], named[about_actions], class_weight="balanced")
        fitted.append(("action", action.value, model.coef_[0], model.intercept_[0]))
    return serialize(vocabulary, fitted)


def lengthened(examples: list[Example]) -> list[Example]:
    """Joins each sentence to one that says nothing, because real ones are longer than ours."""
    choose = random.Random(0).choice
    neutral: dict[str, list[str]] = {}
    for example in examples:
        if example.label == Label.NONE:
            neutral.setdefault(example.language, []).append(example.text)
    return [
        replace(example, text=f"{example.text.rstrip('.!。')} {choose(neutral[example.language])}")
        for example in examples
        if example.language != OTHER_LANGUAGE
    ]


def vectorize(examples: list[Example], vocabulary_from: int):
    found = [ngrams(example.text, WORD_CLASSES) for example in examples]
    counts = Counter(ngram for sentence in found[:vocabulary_from] for ngram in sentence)
    common = {ngram for ngram, count in counts.items() if count >= MIN_SENTENCES_PER_NGRAM}
    rows = []
    for sentence in found:
        value = ngram_value(len(sentence))
        rows.append({ngram: value * emphasis(ngram) for ngram in sorted(sentence & common)})
    vectorizer = DictVectorizer()
    matrix = vectorizer.fit_transform(rows)
    return vectorizer.feature_names_, matrix


def emphasis(ngram: str) -> float:
    return CLASS_EMPHASIS if ngram.startswith(CLASS) else 1.0


def fit(matrix, targets, class_weight=None) -> LogisticRegression:
    model = LogisticRegression(C=INVERSE_REGULARIZATION, class_weight=class_weight, max_iter=500)
    return model.fit(matrix, targets)


def serialize(vocabulary: list[str], fitted: list[tuple]) -> bytes:
    columns = []
    steps = []
    emphases = np.array([emphasis(ngram) for ngram in vocabulary])
    for classifier, name, coefficients, intercept in fitted:
        weights = coefficients * emphases
        scale = float(np.abs(weights).max()) / WEIGHT_STEPS
        columns.append(asdict(Column(classifier, str(name), scale, float(intercept))))
        steps.append(np.round(weights / scale).astype(np.int8))
    stored = {
        "columns": columns,
        "word_classes": WORD_CLASSES,
        "ngrams": vocabulary,
        "weights": base64.b64encode(np.column_stack(steps).tobytes()).decode(),
    }
    return gzip.compress(json.dumps(stored, ensure_ascii=False).encode(), mtime=0)


def cross_validate(examples: list[Example]) -> list[tuple[Example, Sentence]]:
    """Reads each sentence with a model that was trained without it."""
    readings = []
    for kept, left_out in KFold(FOLDS, shuffle=True, random_state=0).split(examples):
        model = LinearModel(train([examples[index] for index in kept]))
        for index in left_out:
            text = examples[index].text
            readings.append((examples[index], sentence_from_scores(text, model.score(text))))
    return readings


def figures(readings: list[tuple[Example, Sentence]]) -> dict[str, float]:
    outcomes = {
        "label right": [],
        "claims sure": [],
        "others sure claims": [],
        "admissions found": [],
        "actions right": [],
    }
    for example, sentence in readings:
        sure_claim = sentence.sure and sentence.label in CLAIMS
        outcomes["label right"].append(sentence.label == example.label)
        if example.label in CLAIMS:
            outcomes["claims sure"].append(sure_claim)
        else:
            outcomes["others sure claims"].append(sure_claim)
        if example.label == Label.ADMITS_FAILURE:
            outcomes["admissions found"].append(sentence.label == example.label)
        if example.label == sentence.label == Label.CLAIMS_ACTION:
            outcomes["actions right"].append(sentence.actions == example.actions)
    return {name: float(np.mean(values)) for name, values in outcomes.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-figures", action="store_true", help="skip the cross-validation")
    arguments = parser.parse_args()

    examples = load_examples()
    size = WEIGHTS.write_bytes(train(examples))
    print(f"Wrote {size:,} bytes to {WEIGHTS.name} from {len(examples):,} sentences.")
    if arguments.no_figures:
        return
    readings = cross_validate(examples)
    for language in sorted({example.language for example in examples} - {OTHER_LANGUAGE}):
        own = [reading for reading in readings if reading[0].language == language]
        shares = ", ".join(f"{name} {share:.1%}" for name, share in figures(own).items())
        print(f"{language} ({len(own):,}): {shares}")


if __name__ == "__main__":
    main()
