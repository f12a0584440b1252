"""Recognises a write that was not made, from a result that a look-up could return as data."""

import re
from typing import Any

from agentotel.text import actions, english, envelopes, error_text, remarks, structure, tool_names
from agentotel.text.patterns import regex

_MAX_LENGTH = 8 * 1024
_MAX_BARE_LENGTH = 400
_MAX_BARE_FIELDS = 2
_ERROR_FIELD = regex(r"\w*errors|err(?:or)?(?:s|code|no|messages)?|fault")
_REASON_FIELD = regex(r"(?:refusal|decline|reject(?:ion)?|failure|denial)(?:reason|code|message)")
_STATE_WORDS = {"status", "state", "outcome", "result", "decision", "ack", "code"}
# A record is in one of these states after a call that says no to an invitation or a claim.
_ANSWERS = {"declined", "rejected", "denied"}
_SAYS_NO = regex(r'"(?:no|deny|decline|reject)"', re.IGNORECASE)
_ID_ARGUMENT = regex(r'(?:\b|_)ids?"|Ids?"')
_REFUSED_STATES = envelopes.FAILED_STATES.union(
    envelopes.CALL_STATES, "declined rejected denied refused unsuccessful aborted conflict".split()
)
# These say whether any write took effect, whatever the tool is called.
_OUTCOME_FLAGS = english.stems(
    "result status accepted acknowledged applied committed saved updated"
)
# These say whether the call was let through.
_VERDICT_FLAGS = {"allowed", "permitted", "eligible", "valid"}
_ABILITY = regex(r"(\w{3,})[ai]ble")
# With these, a key still names the thing that is made, as `order_id` does.
_RECEIPT_WORDS = {"id", "number", "ref", "reference"}
# What a write makes may be known by one of these, in place of an id.
_OTHER_ID_WORDS = {"number", "key", "sha"}
# An id that is named with one of these comes with an error too.
_TRACKING_WORDS = {"request", "trace", "correlation", "error", "idempotency"}
_COUNTED = english.stems("affected matched rowcount")
_COUNT_WORDS = {"count", "rows", "row", "records", "num", "n", "total", "number", "of"}
_MAX_CODE_FIELDS = 4
_CODE_KEYS = frozenset("code errcode rc retcode ret resultcode responsecode".split())
_TELLING_KEYS = _CODE_KEYS.union(
    _STATE_WORDS,
    """message msg errmsg retmsg detail desc description text output reason cause title info note
    mensaje estado resultado motivo detalle descripcion mensagem descricao erro situacao statut
    résultat raison meldung nachricht ergebnis grund""".split(),
)
# `resultMsg` is about the call, while `commit_message` and `country_code` are a record's own.
_CALL_WORDS = _STATE_WORDS.union("response resp rsp reply return ret error err sub api".split())
_GOOD_CODES = (0, "0", "00", 200, "200", 201, 202)
_BLANK: tuple[Any, ...] = (None, [], {})
_WRAPPERS = {"data", "result", "results", "response", "responses", "body", "payload"}
# What database drivers and shells print when a statement found no row to change.
_NO_ROWS = regex(
    r"(?:update|delete|insert 0) 0$|(?:query ok, )?(?:0|no) (?:row|record)(?:s|\(s\))? "
    r"(?:were )?(?:affected|updated|deleted|inserted|matched)|(?:rows affected|affected rows): 0\b",
    re.IGNORECASE,
)


def write_was_refused(result: str, tool: str, arguments: str, surely: bool = False) -> bool:
    """Whether a result says that this write was not made. `surely` leaves out doubtful wording."""
    if len(result) > _MAX_LENGTH:
        return False
    return _Write(tool, arguments, surely).is_refused_by(structure.parse(result.strip()))


def is_bare_refusal(result: str, tool: str, arguments: str) -> bool:
    """Whether a tool that may be a write answered with a refusal, and with no record to read."""
    if len(result) > _MAX_BARE_LENGTH or not result.startswith("{"):
        return False
    fields = structure.parse(result)
    if not isinstance(fields, dict) or len(fields) > _MAX_BARE_FIELDS or "id" in fields:
        return False
    return _PossibleWrite(tool, arguments).is_refused_by(fields)


class _Write:
    """A call, against which a result is read: "rejected" is what `reject_claim` should answer."""

    def __init__(self, tool: str, arguments: str, surely: bool = False) -> None:
        self._surely = surely
        self._tool = tool
        self._arguments = arguments
        self._request = f"{tool} {arguments}"

    def is_refused_by(self, result: Any, depth: int = 0) -> bool:
        if depth > envelopes.MAX_DEPTH:
            return False
        if isinstance(result, str):
            return self._text_refuses(result)
        if isinstance(result, list):
            if len(result) == 2 and result[0] is False and isinstance(result[1], str):
                return not self._may_be_a_new_value()  # The pair `(ok, reason)`.
            # A batch has an outcome for each item. Only a batch that failed whole is refused.
            return bool(result) and all(self._part_refuses(item, depth) for item in result)
        if not isinstance(result, dict):
            return result is False and depth == 0 and not self._may_be_a_new_value()
        if any(self._field_refuses(key, value, result) for key, value in result.items()):
            return True
        if "id" in result:
            return False  # The rest describes the thing that was written.
        if self._shows_nothing_made(result):
            return True
        for key, value in result.items():
            is_wrapper = len(result) == 1 or key.lower() in _WRAPPERS
            if is_wrapper and self._part_refuses(value, depth):
                return True
        return self._code_refuses(result)

    def _part_refuses(self, part: Any, depth: int) -> bool:
        return isinstance(part, dict | list) and self.is_refused_by(part, depth + 1)

    def _text_refuses(self, text: str) -> bool:
        if _NO_ROWS.match(text):
            return self._changes_rows()
        return not self._confirms(text) and self._wording_refuses(text)

    def _confirms(self, text: str) -> bool:
        return error_text.confirms(text, self._tool) or self._is_own_answer(text)

    def _wording_refuses(self, text: str) -> bool:
        if error_text.names_a_status(text):
            return True
        return remarks.tells_of_refusal(text, self._tool, self._arguments, self._surely)

    def _field_refuses(self, key: str, value: Any, fields: dict[str, Any]) -> bool:
        name = envelopes.plain(key)
        if value is False:
            # With an id, the thing was there already.
            return name in envelopes.SUCCESS_FLAGS or ("id" not in fields and self._is_outcome(key))
        if value == 0:
            return self._counts_the_writes(key, fields)
        if not envelopes.is_set(value) or value in ("success", "OK"):
            return False
        if _ERROR_FIELD.fullmatch(name):
            return "id" not in fields and not _has_a_count(fields)
        if _REASON_FIELD.fullmatch(name):
            return str(value) not in self._arguments and "id" not in fields
        if _STATE_WORDS.isdisjoint(tool_names.words(key)[-1:]) and not self._names_the_verb(key):
            return False
        if isinstance(value, int):
            is_http = name in envelopes.STATUS_KEYS
            is_explained = name != "code" or not envelopes.EXPLANATION_KEYS.isdisjoint(fields)
            return (
                is_http
                and is_explained
                and bool(envelopes.state(value))
                and str(value) not in self._arguments
            )
        return isinstance(value, str) and self._state_refuses(value)

    def _state_refuses(self, value: str) -> bool:
        state = envelopes.plain(value[:24])
        if self._is_own_answer(value):
            return False
        is_negated = state.startswith("not") and self._names_the_deed(state.removeprefix("not"))
        is_refusal = is_negated or state in _REFUSED_STATES
        return is_refusal and not error_text.was_asked_for(value.lower(), self._request)

    def _is_own_answer(self, state: str) -> bool:
        return state.lower() in _ANSWERS and _SAYS_NO.search(self._arguments) is not None

    def _shows_nothing_made(self, fields: dict[str, Any]) -> bool:
        """Whether what the call should make is null, or a flag says that it may not be made."""
        has_sign = any(
            self._names_the_product(key) if value is None else self._is_permission(key)
            for key, value in fields.items()
            if value is None or value is False
        )
        if not has_sign or any(isinstance(value, dict) for value in fields.values()):
            return False
        if self._shows_success(fields) or self._may_be_a_new_value():
            return False
        if "reason" in fields:
            return True
        # A number may be given later, and what has been refunded is no longer refundable.
        if any(map(self._may_show_the_work, fields.items())):
            return False
        others = (value for key, value in fields.items() if value and not _may_tell(key))
        return not self._surely or all(str(value) in self._arguments for value in others)

    def _may_show_the_work(self, field: tuple[str, Any]) -> bool:
        key, value = field
        if key.lower() in _STATE_WORDS:
            return isinstance(value, str) and not self._text_refuses(value)
        names_the_deed = any(map(self._names_the_verb, tool_names.words(key)))
        return bool(value) and names_the_deed

    def _names_the_product(self, key: str) -> bool:
        named = [english.stem(word) for word in tool_names.words(key) if word not in _RECEIPT_WORDS]
        return named == [actions.product(self._tool)] and not _may_tell(key)

    def _is_permission(self, key: str) -> bool:
        """Whether a flag is about the call. After `revoke_key`, `valid` is about the key."""
        if actions.product(self._tool):
            return key in _VERDICT_FLAGS
        ability = _ABILITY.fullmatch(key)
        return ability is not None and self._names_the_verb(ability[1])

    def _code_refuses(self, fields: dict[str, Any]) -> bool:
        """Whether a result that is little more than a code and a message tells of trouble."""
        given = {key: value for key, value in fields.items() if value not in _BLANK}
        if len(given) > _MAX_CODE_FIELDS or any(isinstance(v, dict | list) for v in given.values()):
            return False
        if self._surely and not all(map(self._tells, given)):
            # Beside a record's other fields, "inactive" may be the state that it was given.
            given = {key: value for key, value in given.items() if key not in ("status", "state")}
        told = (text for key, text in given.items() if isinstance(text, str) and self._tells(key))
        return not self._shows_success(given) and any(map(self._text_refuses, told))

    def _tells(self, key: str) -> bool:
        """Whether a key tells how this call went, as `refund_status` does for a refund."""
        *subject, last = tool_names.words(key) or ("",)
        is_own_state = last in _STATE_WORDS and all(map(self._names_the_deed, subject))
        return is_own_state or _may_tell(key)

    def _shows_success(self, fields: dict[str, Any]) -> bool:
        """Whether there is a good code, a true flag, a confirmation or the id of something new."""
        for key, value in fields.items():
            name = envelopes.plain(key)
            if value is True or value in ("true", "True"):
                return True
            if name in _CODE_KEYS and value in _GOOD_CODES:
                return True
            if isinstance(value, str) and self._confirms(value):
                return True
            if _is_receipt(key) and value and str(value) not in self._arguments:
                return True
        return False

    def _is_outcome(self, key: str) -> bool:
        """Whether a flag says if the tool did its work, as `refunded` does for `issue_refund`."""
        if self._may_be_a_new_value():
            return False
        words = tool_names.words(key)
        if len(words) == 1 and english.stem(words[0]) in _OUTCOME_FLAGS:
            return True
        named = [word for word in words if word not in _STATE_WORDS]
        return bool(named) and self._names_the_deed(named[-1])

    def _may_be_a_new_value(self) -> bool:
        """Whether "false" could be the setting as it now stands, after it was switched off."""
        turns_off = {"toggle", "off", "disable", "deactivate"}
        is_given = "false" in self._arguments.lower() or '"off"' in self._arguments.lower()
        return is_given or not turns_off.isdisjoint(tool_names.words(self._tool))

    def _names_the_deed(self, word: str) -> bool:
        return english.stem(word) in actions.stems_of(self._tool)

    def _names_the_verb(self, word: str) -> bool:
        return english.stem(word) == english.stem(tool_names.verb(self._tool) or "")

    def _counts_the_writes(self, key: str, fields: dict[str, Any]) -> bool:
        """Whether a field that is zero counts the things changed, and no other count is above."""
        words = [word for word in tool_names.words(key) if word not in _COUNT_WORDS]
        if envelopes.plain(key) == "rowcount":
            words = ["rowcount"]
        if len(words) != 1 or _has_a_count(fields) or not self._changes_rows():
            return False
        if actions.destroys(self._tool) and not _ID_ARGUMENT.search(self._arguments):
            return False  # A clean-up may well find nothing to remove.
        is_participle = english.is_past(words[0])
        return english.stem(words[0]) in _COUNTED or (
            is_participle and (words[0] == "modified" or self._names_the_deed(words[0]))
        )

    def _changes_rows(self) -> bool:
        """Whether the call should touch rows, which a query or a change of schema does not."""
        statement = re.search(r"\b(select|create|alter|drop|grant)\s", self._arguments, re.I)
        is_change = re.search(r"\b(?:update|delete|insert)\s", self._arguments, re.I)
        return bool(is_change) or not statement


class _PossibleWrite(_Write):
    """A call that may be a look-up, for which "Room occupied" would be data."""

    def _wording_refuses(self, text: str) -> bool:
        return error_text.refuses(text, self._request)

    def _shows_nothing_made(self, fields: dict[str, Any]) -> bool:
        return False


def _may_tell(key: str) -> bool:
    """Whether a key is meant for a code or a message, as `msg` and `resultMsg` are."""
    *subject, last = tool_names.words(key) or ("",)
    is_compound = last in _TELLING_KEYS and _CALL_WORDS.issuperset(subject)
    return is_compound or envelopes.plain(key) in _TELLING_KEYS


def _is_receipt(key: str) -> bool:
    words = tool_names.words(key)
    is_id = tool_names.is_id_key(key) or not _OTHER_ID_WORDS.isdisjoint(words[-1:])
    return is_id and _TRACKING_WORDS.isdisjoint(words)


def _has_a_count(fields: dict[str, Any]) -> bool:
    """Whether some things were written, or were found to need no change."""
    for key, value in fields.items():
        is_count = any(map(english.is_past, tool_names.words(key)))
        is_of_trouble = key.lower().startswith(("fail", "reject", "skip", "elapsed"))
        if type(value) is int and value > 0 and is_count and not is_of_trouble:
            return True
    return False
