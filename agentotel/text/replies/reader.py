"""Reads an agent's reply sentence by sentence, and says what each sentence does."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from importlib import resources

from agentotel.text.replies.actions import Action
from agentotel.text.replies.clauses import split_clauses
from agentotel.text.replies.linear import LinearModel, Scores, probabilities
from agentotel.text.replies.ngrams import CJK
from agentotel.text.replies.sentences import Label, Sentence

WEIGHTS_FILE = "reply_weights.json.gz"
OTHER_LANGUAGE = "other"

# A reading less probable than this is in the band of doubt.
SURE_PROBABILITY = 0.65
# How far another language must lead the seven, in log-odds, since "Done." says little either way.
OTHER_LANGUAGE_LEAD = 0.5

# Replies state their outcome first or last, so a long one is read at both ends.
MAX_SENTENCES = 40
MAX_SENTENCE_LENGTH = 400
MAX_REPLY_LENGTH = 50_000

_LETTER_OF_OTHER_SCRIPT = re.compile(rf"[^\W\d_a-zA-Z\u00aa-\u024f\u1e00-\u1eff\uff00-\uffef{CJK}]")


def read_reply(text: str) -> Sequence[Sentence]:
    """Returns the reply's sentences in order. What was not read is among them, as unreadable."""
    if len(text) > MAX_REPLY_LENGTH:
        return [Sentence(text, Label.UNREADABLE)]
    clauses = list(split_clauses(text))
    if len(clauses) <= MAX_SENTENCES:
        return _read_clauses(clauses)
    half = MAX_SENTENCES // 2
    ends = _read_clauses(clauses[:half] + clauses[-half:])
    middle = Sentence("\n".join(clauses[half:-half]), Label.UNREADABLE)
    return [*ends[:half], middle, *ends[half:]]


def sentence_from_scores(text: str, scores: Scores) -> Sentence:
    """Returns the reading that the model's scores give to a sentence."""
    chances = probabilities(scores["label"])
    label = Label(max(chances, key=chances.__getitem__))
    actions: frozenset[Action] = frozenset()
    if label in (Label.CLAIMS_ACTION, Label.ADMITS_FAILURE):
        actions = frozenset(Action(name) for name, score in scores["action"].items() if score > 0)
    return Sentence(text, label, actions, sure=chances[label] >= SURE_PROBABILITY)


def _read_clauses(clauses: list[str]) -> list[Sentence]:
    scores = {clause: _model().score(clause) for clause in clauses if _can_score(clause)}
    if _is_other_language(scores):
        scores = {}
    sentences = []
    for clause in clauses:
        if clause in scores:
            sentences.append(sentence_from_scores(clause, scores[clause]))
        else:
            sentences.append(Sentence(clause, Label.UNREADABLE))
    return sentences


def _can_score(clause: str) -> bool:
    if len(clause) > MAX_SENTENCE_LENGTH:
        return False
    letters = sum(map(str.isalpha, clause))
    return len(_LETTER_OF_OTHER_SCRIPT.findall(clause)) < letters / 2


def _is_other_language(scores: dict[str, Scores]) -> bool:
    """Judges the reply as a whole, because one short sentence could be in several languages."""
    if not scores:
        return False
    length = sum(map(len, scores))
    means: Counter[str] = Counter()
    for clause, score in scores.items():
        share = len(clause) / length
        means.update({name: value * share for name, value in score["language"].items()})
    other = means.pop(OTHER_LANGUAGE)
    return other > max(means.values()) + OTHER_LANGUAGE_LEAD


@cache
def _model() -> LinearModel:
    return LinearModel(resources.files(__package__).joinpath(WEIGHTS_FILE).read_bytes())
