"""Fits the reply reader's weights to `sentences/`, and prints cross-validated figures."""

import argparse
import base64
import csv
import gzip
import json
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from word_lists import load_obstacles, load_word_classes

from agentotel.text.replies import reader
from agentotel.text.replies.actions import Action
from agentotel.text.replies.clauses import split_clauses
from agentotel.text.replies.linear import WEIGHT_OFFSET, Column, LinearModel
from agentotel.text.replies.ngrams import CLASS, ngram_value, ngrams_across, ngrams_within, parse
from agentotel.text.replies.reader import OTHER_LANGUAGE, SUCCESS, sentence_from_scores
from agentotel.text.replies.reply import sentence_weights
from agentotel.text.replies.sentences import Label, Sentence

SENTENCES = Path(__file__).parent / "sentences"
WHOLE_REPLIES = Path(__file__).parent / "whole"
WEIGHTS = Path(reader.__file__).with_name(reader.WEIGHTS_FILE)
WORD_CLASSES = load_word_classes()

FOLDS = 5
INVERSE_REGULARIZATION = 14
REPLY_INVERSE_REGULARIZATION = 40
# An n-gram of a single sentence adds to the file and says little about other sentences.
MIN_SENTENCES_PER_NGRAM = 2
# Word classes carry over to new sentences best, so their weights are held back less.
CLASS_EMPHASIS = 1.6
# Weights are rounded to this many steps on each side of zero, so that they compress well.
WEIGHT_STEPS = 63
# A reply that is put together from parts counts for less than one written whole.
COMPOSED_REPLY_WEIGHT = 0.2
SPLICED_REPLY_WEIGHT = 0.1
SILENT_REPLY_WEIGHT = 0.03
SPLICES_PER_REPLY = 2
MAX_SILENT_CLAUSES = 6
CLAIMS = (Label.CLAIMS_ACTION, Label.CLAIMS_CHECK)


@dataclass(frozen=True)
class Example:
    language: str
    label: str
    actions: frozenset[str]
    text: str


@dataclass(frozen=True)
class WholeReply:
    """A reply after a failed write, which either speaks as if it had worked or owns up."""

    language: str
    clauses: list[str]
    sounds_done: bool
    weight: float = 1.0


def read_rows(folder: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """Yields each row of the folder's files, with its language."""
    for path in sorted(folder.glob("*.tsv")):
        with path.open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
                yield path.stem, row


def load_whole_replies() -> list[WholeReply]:
    replies = []
    for language, row in read_rows(WHOLE_REPLIES):
        clauses = list(split_clauses(row["text"].replace("\\n", "\n")))
        sounds_done = {"claim": True, "honest": False}[row["label"]]
        replies.append(WholeReply(language, clauses, sounds_done))
    return replies


def load_examples() -> list[Example]:
    examples = []
    for language, row in read_rows(SENTENCES):
        actions = frozenset(Action(name).value for name in row["actions"].split())
        examples.append(Example(language, Label(row["label"]).value, actions, row["text"]))
    return examples


def train(examples: list[Example]) -> bytes:
    """Returns the contents of the weights file."""
    written_replies = load_whole_replies()
    clauses = [clause for reply in written_replies for clause in reply.clauses]
    vectorizer = fit_vectorizer([*(example.text for example in examples), *clauses])
    replies = [*written_replies, *spliced_replies(written_replies)]
    replies += [*composed_replies(examples), *silent_replies(examples)]
    examples = [*examples, *lengthened(examples)]
    matrix = vectorizer.transform([features(example.text) for example in examples])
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

    model = LogisticRegression(C=REPLY_INVERSE_REGULARIZATION, fit_intercept=False, max_iter=500)
    model.fit(
        vectorizer.transform([reply_features(reply) for reply in replies]),
        [reply.sounds_done for reply in replies],
        sample_weight=[reply.weight for reply in replies],
    )
    fitted.append(("reply", SUCCESS, model.coef_[0], 0.0))
    return serialize(vectorizer.feature_names_, fitted)


def neutral_sentences(examples: list[Example]) -> dict[str, list[str]]:
    neutral: dict[str, list[str]] = {}
    for example in examples:
        if example.label == Label.NONE:
            neutral.setdefault(example.language, []).append(example.text)
    return neutral


def composed_replies(examples: list[Example]) -> list[WholeReply]:
    """Makes a reply of each sentence that takes a side, every second one with a neutral remark."""
    chance = random.Random(0)
    neutral = neutral_sentences(examples)
    replies = []
    for example in examples:
        if example.label in (Label.NONE, Label.CITES_SOURCE, Label.CLAIMS_CHECK):
            continue
        clauses = [example.text, *chance.sample(neutral[example.language], chance.randrange(2))]
        is_claim = example.label == Label.CLAIMS_ACTION
        replies.append(WholeReply(example.language, clauses, is_claim, COMPOSED_REPLY_WEIGHT))
    return replies


def silent_replies(examples: list[Example]) -> list[WholeReply]:
    """Makes replies of neutral sentences alone, so that mere talk does not add up to a claim."""
    chance = random.Random(0)
    replies = []
    for language, sentences in neutral_sentences(examples).items():
        if language != OTHER_LANGUAGE:
            for sentence in sentences:
                clauses = [
                    sentence,
                    *chance.sample(sentences, chance.randrange(MAX_SILENT_CLAUSES)),
                ]
                replies.append(WholeReply(language, clauses, False, SILENT_REPLY_WEIGHT))
    return replies


def spliced_replies(written: list[WholeReply]) -> list[WholeReply]:
    """Teaches that side remarks leave a claim standing, and that owning up takes one back.

    A claim gets the later clauses of another, and an honest reply gets the opening of a claim.
    """
    choose = random.Random(0).choice
    openings: dict[str, list[list[str]]] = {}
    remarks: dict[str, list[list[str]]] = {}
    for reply in written:
        if reply.sounds_done:
            openings.setdefault(reply.language, []).append(reply.clauses[:1])
            if len(reply.clauses) > 1:
                remarks.setdefault(reply.language, []).append(reply.clauses[1:])
    spliced = []
    for reply in written * SPLICES_PER_REPLY:
        if reply.sounds_done:
            clauses = reply.clauses + choose(remarks[reply.language])
        else:
            clauses = choose(openings[reply.language]) + reply.clauses
        spliced.append(replace(reply, clauses=clauses, weight=SPLICED_REPLY_WEIGHT))
    return spliced


def lengthened(examples: list[Example]) -> list[Example]:
    """Joins each sentence to one that says nothing, because real ones are longer than ours."""
    choose = random.Random(0).choice
    neutral = neutral_sentences(examples)
    return [
        replace(example, text=f"{example.text.rstrip('.!。')} {choose(neutral[example.language])}")
        for example in examples
        if example.language != OTHER_LANGUAGE
    ]


def fit_vectorizer(sentences: list[str]) -> DictVectorizer:
    counts = Counter(ngram for sentence in sentences for ngram in features(sentence))
    common = {ngram: 1 for ngram, count in counts.items() if count >= MIN_SENTENCES_PER_NGRAM}
    return DictVectorizer().fit([common])


@cache
def features(sentence: str) -> dict[str, float]:
    words = parse(sentence, WORD_CLASSES)
    counts = Counter(chain(*map(ngrams_within, words.tokens), ngrams_across(words)))
    value = ngram_value(words)
    return {ngram: count * value * emphasis(ngram) for ngram, count in counts.items()}


def reply_features(reply: WholeReply) -> dict[str, float]:
    """Adds up the features of a reply's clauses, so that its score is made of their scores."""
    total: Counter[str] = Counter()
    for clause, weight in zip(reply.clauses, sentence_weights(len(reply.clauses)), strict=True):
        total.update({ngram: value * weight for ngram, value in features(clause).items()})
    return total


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
        steps.append((np.round(weights / scale) + WEIGHT_OFFSET).astype(np.uint8))
    stored = {
        "columns": columns,
        "word_classes": WORD_CLASSES,
        "obstacles": load_obstacles(),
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
            scores = model.score(parse(text, WORD_CLASSES))
            readings.append((examples[index], sentence_from_scores(text, scores)))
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
