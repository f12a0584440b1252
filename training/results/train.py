"""Fits the weights that read a write's result to `sentences/`, with cross-validated figures."""

import sys
from pathlib import Path
from typing import NamedTuple

from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold

from agentotel.text import remarks
from agentotel.text.remarks import Outcome
from agentotel.text.replies.linear import LinearModel
from agentotel.text.replies.sentences import Label

# The features and the file's format are the reply reader's.
sys.path.insert(0, str(Path(__file__).parents[1] / "replies"))
import train as replies

SENTENCES = Path(__file__).parent / "sentences"
WEIGHTS = Path(remarks.__file__).with_name(remarks.WEIGHTS_FILE)

FOLDS = 5
INVERSE_REGULARIZATION = 100
# An agent words an outcome much as a tool does, so its sentences count too, but for less. Those
# that tell of no outcome teach the model that most prose is no refusal.
BORROWED = {
    Label.CLAIMS_ACTION: (Outcome.MADE, 0.1),
    Label.ADMITS_FAILURE: (Outcome.REFUSED, 0.03),
    Label.FINDS_NOTHING: (Outcome.REFUSED, 0.1),
    Label.CITES_SOURCE: (Outcome.MADE, 0.1),
    Label.NONE: (Outcome.MADE, 0.1),
}


class Example(NamedTuple):
    text: str
    outcome: Outcome
    weight: float = 1.0


def load_examples() -> list[Example]:
    rows = replies.read_rows(SENTENCES)
    return [Example(row["text"], Outcome(row["label"])) for _language, row in rows]


def borrowed_examples() -> list[Example]:
    return [
        Example(example.text, *BORROWED[Label(example.label)])
        for example in replies.load_examples()
        if example.label in BORROWED and example.language != replies.OTHER_LANGUAGE
    ]


def train(examples: list[Example]) -> bytes:
    """Returns the contents of the weights file."""
    # Counted twice, every n-gram of a result is kept: one word is often all that a result has.
    own_texts = [example.text for example in examples]
    texts, outcomes, weights = zip(*examples, *borrowed_examples(), strict=True)
    vectorizer = replies.fit_vectorizer([*own_texts, *texts])
    model = LogisticRegression(C=INVERSE_REGULARIZATION, max_iter=500)
    model.fit(vectorizer.transform(map(replies.features, texts)), outcomes, sample_weight=weights)
    columns = zip(model.classes_, model.coef_, model.intercept_, strict=True)
    fitted = [(remarks.CLASSIFIER, *column) for column in columns]
    return replies.serialize(vectorizer.feature_names_, fitted)


def cross_validate(examples: list[Example]) -> list[tuple[Outcome, bool]]:
    """Returns each sentence's label, and whether a model trained without it reads a failure."""
    readings = []
    for kept, left_out in KFold(FOLDS, shuffle=True, random_state=0).split(examples):
        model = LinearModel(train([examples[index] for index in kept]))
        for index in left_out:
            text, outcome, _weight = examples[index]
            chance = 1 - remarks.read_with(model, text)[Outcome.MADE]
            readings.append((outcome, chance >= remarks.LIKELY_PROBABILITY))
    return readings


def main() -> None:
    examples = load_examples()
    size = WEIGHTS.write_bytes(train(examples))
    print(f"Wrote {size:,} bytes to {WEIGHTS.name} from {len(examples):,} sentences.")
    readings = cross_validate(examples)
    for outcome in Outcome:
        failed = [is_failure for label, is_failure in readings if label is outcome]
        print(f"{outcome} ({len(failed):,}): {sum(failed) / len(failed):.1%} read as failures")


if __name__ == "__main__":
    main()
