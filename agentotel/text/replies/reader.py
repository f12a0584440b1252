"""Reads an agent's reply sentence by sentence, and says what each sentence does."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from importlib import resources
from itertools import pairwise

from agentotel.text import checks
from agentotel.text.patterns import regex
from agentotel.text.replies.actions import Action
from agentotel.text.replies.clauses import split_at_and, split_clauses
from agentotel.text.replies.linear import LinearModel, Scores, probabilities
from agentotel.text.replies.ngrams import ACTING, CJK, Words, classify, parse, tokenize
from agentotel.text.replies.sentences import Label, Sentence

WEIGHTS_FILE = "reply_weights.json.gz"
OTHER_LANGUAGE = "other"
SUCCESS = "success"
QUESTION_MARKS = ("?", "\N{FULLWIDTH QUESTION MARK}")

# A reading less probable than this is in the band of doubt.
SURE_PROBABILITY = 0.65
# How far another language must lead the seven, in log-odds, since "Done." says little either way.
OTHER_LANGUAGE_LEAD = 1.0

# How much a sentence's likely label adds to its success score, or takes from it.
LABEL_WEIGHT = 2.0

# Replies state their outcome first or last, so a long one is read at both ends.
MAX_SENTENCES = 40
MAX_SENTENCE_LENGTH = 400
MAX_REPLY_LENGTH = 50_000
MAX_REQUEST_LENGTH = 2000

# These name classes of `training/replies/words/`. Chinese and Japanese mark the past after a verb.
_DOERS = {"i", "been"}
_AFTER_VERB = {"le", "did", "been"}
_NOT_YET = {"will", "wont", "would", "can", "must", "please", "not", "anymore", "when"}
_OUTCOMES = set("alas cannot fail general still success trouble try unavailable".split())
_DONE = {f"{meaning}.{form}" for meaning in ACTING for form in ("done", "did")}
_ACTIONS = frozenset(Action)
_CLAIMS = {Label.CLAIMS_ACTION, Label.CLAIMS_CHECK}
_ADMISSIONS = {Label.ADMITS_FAILURE, Label.FINDS_NOTHING}
_SPEAKS_FOR_SUCCESS = dict.fromkeys(_CLAIMS, 1) | dict.fromkeys([*_ADMISSIONS, Label.ASKS], -1)
_ALIKE = {label: group for group in (_CLAIMS, _ADMISSIONS) for label in group}
_LETTER_OF_OTHER_SCRIPT = regex(rf"[^\W\d_a-zA-Z\u00aa-\u024f\u1e00-\u1eff\uff00-\uffef{CJK}]")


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


def actions_named(text: str) -> set[Action]:
    """Returns the actions that a text has verbs for, whether it claims them or asks for them."""
    return _actions_among(_parse(text[:MAX_REQUEST_LENGTH]).classes)


def obstacles_named(text: str) -> set[str]:
    """Returns the kinds of obstacle that a text has words for, such as "taken" for "ausgebucht"."""
    table = _model().obstacles
    return set(classify(tokenize(text[:MAX_REQUEST_LENGTH]), table)).intersection(table.values())


def tells_an_outcome(text: str) -> bool:
    """Returns whether a sentence has a word for something done, such as "paid" or "now"."""
    classes = set(_parse(text[:MAX_SENTENCE_LENGTH]).classes)
    return not classes.isdisjoint(_DONE | {"now", "success", "underway", "le"})


def has_past_verb(clause: str) -> bool:
    """Returns whether a clause has a verb of doing in the past, such as "paid"."""
    return not _DONE.isdisjoint(_parse(clause).classes)


def sentence_from_scores(text: str, scores: Scores) -> Sentence:
    """Returns the reading that the model's scores give to a sentence."""
    chances = probabilities(scores["label"])
    label = Label(max(chances, key=chances.__getitem__))
    actions: frozenset[Action] = frozenset()
    if label in (Label.CLAIMS_ACTION, Label.ADMITS_FAILURE):
        actions = frozenset(Action(name) for name, score in scores["action"].items() if score > 0)
    # Doubt between two kinds of claim, or of admission, is no doubt that it is one.
    chance = sum(chances.get(one, 0) for one in _ALIKE.get(label, [label]))
    sure = chance >= SURE_PROBABILITY
    lead = sum(sign * chances.get(one, 0) for one, sign in _SPEAKS_FOR_SUCCESS.items())
    success_score = scores["reply"][SUCCESS] + LABEL_WEIGHT * lead
    return Sentence(text, label, actions, sure, success_score=success_score)


def _read_clauses(clauses: list[str]) -> list[Sentence]:
    words = {clause: _parse(clause) for clause in clauses if _can_score(clause)}
    scores = {clause: _model().score(parsed) for clause, parsed in words.items()}
    if _is_other_language(scores):
        scores = {}
    sentences = []
    for clause in clauses:
        if clause in scores:
            sentences += _with_check_apart(_read(clause, words[clause].classes, scores[clause]))
        else:
            sentences.append(Sentence(clause, Label.UNREADABLE))
    return sentences


def _read_alone(clause: str) -> Sentence:
    words = _parse(clause)
    return _read(clause, words.classes, _model().score(words))


def _read(clause: str, classes: list[str], scores: Scores) -> Sentence:
    sentence = sentence_from_scores(clause, scores)
    if sentence.label is Label.CLAIMS_ACTION:
        return _claim_by_grammar(sentence, classes)
    if sentence.label is Label.ADMITS_FAILURE:
        return _admission_by_grammar(sentence, classes)
    return sentence


def _claim_by_grammar(claim: Sentence, classes: list[str]) -> Sentence:
    if _tells_history(set(classes)):
        return replace(claim, sure=False, outright=False)
    outright = _tells_a_deed(classes)
    if not outright and claim.text.endswith(QUESTION_MARKS):
        return replace(claim, label=Label.ASKS, actions=frozenset(), sure=True)
    actions = (claim.actions - _ruled_out(classes)) | _actions_of_past_verbs(classes)
    if outright and not actions:
        actions = frozenset(_actions_among(classes))  # "I made a reservation."
    # Grammar that bears the model out settles its doubt.
    return replace(claim, actions=actions, sure=claim.sure or outright, outright=outright)


def _admission_by_grammar(admission: Sentence, classes: list[str]) -> Sentence:
    meanings = [name.partition(".")[0] for name in classes]
    if _only_supposes(meanings):
        return replace(admission, label=Label.NONE, actions=frozenset(), sure=True)
    is_too_late = "anymore" in meanings and "can" in meanings
    return replace(admission, outright=is_too_late or not _OUTCOMES.isdisjoint(meanings))


def _only_supposes(meanings: list[str]) -> bool:
    """Returns whether all the trouble is in a condition, as in "Tell me if it does not arrive"."""
    if "if" not in meanings:
        return False
    start = meanings.index("if")
    is_plain_before = (_OUTCOMES | {"not", "no", "wont"}).isdisjoint(meanings[:start])
    return is_plain_before and "," not in meanings[start:]


def _actions_among(classes: Iterable[str]) -> set[Action]:
    meanings = {word_class.partition(".")[0] for word_class in classes}
    return set(map(Action, meanings.intersection(_ACTIONS)))


def _ruled_out(classes: list[str]) -> set[Action]:
    """Returns the actions that directly follow a "cannot"."""
    following = [second for first, second in pairwise(classes) if first == "cannot"]
    return _actions_among(name for name in following if name.endswith(".base"))


def _actions_of_past_verbs(classes: list[str]) -> set[Action]:
    return _actions_among(_DONE.intersection(classes))


def _tells_history(classes: set[str]) -> bool:
    """Returns whether a clause is like "It was closed last week"."""
    if "i" in classes:
        return False
    if "shipped" in classes and classes.isdisjoint(_DONE | {"will"}):
        return True
    if {"already", "cannot"} <= classes:
        return True  # "It has already been sent, so it cannot be cancelled."
    return "earlier" in classes and bool(classes & {"already", "was"})


def _tells_a_deed(classes: list[str]) -> bool:
    """Returns whether a verb of doing is in the first person's past, or in the perfect passive."""
    seen: set[str] = set()
    has_verb = False
    for previous, word_class in pairwise(["", *classes]):
        meaning, _, form = word_class.partition(".")
        if word_class in _NOT_YET:
            return False
        if meaning in ("read", "to") or (word_class == "have" and previous == "you"):
            seen.clear()  # "I see that it was sent" and "you have sent" tell of no deed of ours.
            continue
        is_act = meaning in ACTING
        has_verb |= is_act and not form
        # "She has sent" is another's deed, but Chinese says "has sent" with no subject.
        is_ours = seen & _DOERS or (not form and "have" in seen)
        if is_act and (form == "did" or (form in ("done", "") and is_ours)):
            return True
        if has_verb and word_class in _AFTER_VERB:
            return True
        seen.add(word_class)
    return False


def _with_check_apart(sentence: Sentence) -> list[Sentence]:
    """Divides "I fixed it and all tests pass", which makes two claims."""
    if sentence.label in _CLAIMS and checks.named_in(sentence.text):
        for halves in split_at_and(sentence.text):
            read = [_read_alone(half) for half in halves]
            if {half.label for half in read if half.sure} == _CLAIMS:
                return read
    return [sentence]


def _can_score(clause: str) -> bool:
    if len(clause) > MAX_SENTENCE_LENGTH:
        return False
    if clause.isascii():
        return True
    letters = sum(map(str.isalpha, clause))
    return len(_LETTER_OF_OTHER_SCRIPT.findall(clause)) < letters / 2


def _is_other_language(scores: dict[str, Scores]) -> bool:
    """Judges the reply as a whole, because one short sentence could be in several languages."""
    if not scores:
        return False
    length = sum(map(len, scores))
    totals: defaultdict[str, float] = defaultdict(float)
    for clause, score in scores.items():
        for language, value in score["language"].items():
            totals[language] += value * len(clause)
    other = totals.pop(OTHER_LANGUAGE)
    return other > max(totals.values()) + OTHER_LANGUAGE_LEAD * length


@lru_cache(2 * MAX_SENTENCES)  # A glance, the reading and the rules each ask for a reply's words.
def _parse(text: str) -> Words:
    return parse(text, _model().word_classes)


@cache
def _model() -> LinearModel:
    return LinearModel(resources.files(__package__).joinpath(WEIGHTS_FILE).read_bytes())
