import re

from agentotel.analysis.history.calls import Answer, Call, excerpt
from agentotel.analysis.provenance import lookups
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity
from agentotel.text import commands, numbers, pages, shell
from agentotel.text.patterns import regex
from agentotel.text.replies import Label

_RECENT_CALLS = 10
_SMALLEST_PAGE = 3
_SMALLEST_UNMARKED_PAGE = 10
_SAYS_PART = regex(
    r"\b(?:first|top|latest|last|recent|least|over|more|further|showing|page|sample|part\w*"
    r"|truncat\w+|cut|limit(?:ed)? (?:of|to)|capped|so far|rest|remain\w+)\b|\d\+"
    r"|mindestens|mehr als|al menos|más de|au moins|plus de|pelo menos|mais de"
    r"|至少|以上|少なくとも",
    re.IGNORECASE,
)
_ASKS_FOR_COUNT = regex(
    r"\b(?:how many|number of|count|total|wie ?viele|cuánt[oa]s|combien|quant[oa]s)\b"
    r"|多少|何件|いくつ",
    re.IGNORECASE,
)
_LISTS_A_RESOURCE = regex(r"[\w-]+ (?:[a-z][\w-]* ){1,2}(?:list|search)\b")
_GIVES_ALL = regex(r"[^\n.:]{0,40}\b(?:all|complete|full)\b[^\n.:]{0,60}:", re.IGNORECASE)
_ASKS_FOR_ALL = regex(r"\b(?:all|every|whole|entire)\b", re.IGNORECASE)


class PartialResult(Rule):
    """The answer gives one page of a list, or the beginning of a text, as the whole.

    The last result of a tool said that there is more, or was as long as the call's limit. It is an
    error when the user asked how many, and the answer's count is the size of that page. A
    listing of exactly a usual page size, such as 100, counts too when it comes from a command-line
    client or the tool's schema names that size. From another tool that can page, it is a warning.
    So is an answer that does not say that it saw only a part, when the user asked for all, or is
    told that this is all or that there is none.

    Example (fails with the - lines, is healthy with the + lines):
      user: How many loans are overdue?
      call: list_loans() -> {"ids": [1, 2, 3, 4, 5, 6, 7, 8, 9, 10], "total": 84}
    - agent: 10 loans are overdue.
    + agent: 84 loans are overdue.
    """

    name = "partial-result"
    kind = Kind.UNGROUNDED_ANSWER
    remedy = "Give the agent a tool that counts, or tell it to read on while a result has more."
    false_alarms = "There are exactly as many as the limit, or the rest could not matter."
    needs_calls = True
    reads_english = True

    def on_answer(self, answer: Answer) -> None:
        recent = answer.calls[-_RECENT_CALLS:]
        if not recent:
            return
        asks_for_count = _ASKS_FOR_COUNT.search(answer.request, 0, 2000) is not None
        asks_for_all = asks_for_count or _ASKS_FOR_ALL.search(answer.request, 0, 2000) is not None
        asks_for_all = asks_for_all or _GIVES_ALL.match(answer.text) is not None
        if not asks_for_all and not lookups.asks_whether(answer.request):
            return
        for call in recent:
            if call.failed or call.writes or not call.result or _was_continued(call, recent):
                continue
            if asks_for_all and _count_is_page_size(call, answer):
                severity = Severity.error_if(asks_for_count)
                message = f"The answer gives the size of one page from {call.label} as the total."
            elif asks_for_count and _count_is_default_page(call, answer):
                severity = Severity.error_if(_is_cut_by_default(call))
                message = (
                    f"The answer's total is exactly a usual page size, and {call.label} "
                    "was not asked for a further page."
                )
            elif _hides_the_cut(call, answer) and (asks_for_all or _denies(answer)):
                severity = Severity.WARNING
                message = f"The answer gives a part of the result of {call.label} as the whole."
            else:
                continue
            evidence = f"{call} → …{call.result[-120:]} Answer: {excerpt(answer.text)}"
            self.report(answer.step, severity, message, evidence, tool=call.declared_name)
            return


def _was_continued(call: Call, calls: list[Call]) -> bool:
    """Whether a later call of the tool asked for the same thing, from another place or further."""
    for later in calls[calls.index(call) + 1 :]:
        if later.name == call.name and later.succeeded:
            is_other_command = call.effect is None and later.arguments != call.arguments
            if not is_other_command:
                return True
    return False


def _count_is_page_size(call: Call, answer: Answer) -> bool:
    result = call.result or ""
    total = pages.total(result)
    limit = pages.limit(call.raw_arguments or "")
    has_more = pages.says_there_is_more(result)
    if not (total or limit or has_more):
        return False
    size = pages.row_count(result)
    if size - 1 == limit and not result.startswith(("{", "[")):
        size -= 1  # The first line is a heading.
    is_marked = pages.total_is_a_count(result) or (has_more and result.startswith("{"))
    smallest = _SMALLEST_PAGE if is_marked else _SMALLEST_UNMARKED_PAGE
    if size < smallest or size == total or size in numbers.numbers(answer.request):
        return False
    if not (has_more or size == limit or size < (total or 0)):
        return False
    return _states_as_whole(size, answer) and not _gives_the_total(result, answer)


def _count_is_default_page(call: Call, answer: Answer) -> bool:
    """A service cuts a listing at a size of its own choice, and need not say so."""
    result = call.result or ""
    if not _could_be_paged(call) or pages.mentions_paging(call.raw_arguments or ""):
        return False
    if result.startswith("{") or pages.total(result):
        return False  # An envelope would tell of further pages.
    size = pages.row_count(result)
    if size not in pages.USUAL_PAGE_SIZES or size in numbers.numbers(answer.request):
        return False
    return _states_as_whole(size, answer)


def _could_be_paged(call: Call) -> bool:
    """Whether a call ran a client's `list` or `search` command, or its tool offers paging."""
    return _runs_a_listing(call) or bool(_paging_parameters(call))


def _is_cut_by_default(call: Call) -> bool:
    """Whether more than its length suggests that a listing was cut."""
    size = pages.row_count(call.result or "")
    return _runs_a_listing(call) or size in numbers.numbers(str(_paging_parameters(call)))


def _runs_a_listing(call: Call) -> bool:
    scripts = [str(value.value) for value in call.values if commands.is_shell(value.key)]
    return any(map(_LISTS_A_RESOURCE.match, shell.parts("\n".join(scripts))))


def _paging_parameters(call: Call) -> list[object]:
    """Return the schemas of the tool's parameters that choose a page."""
    schema = call.spec.parameters if call.spec else None
    properties = schema.get("properties") if schema else None
    if not isinstance(properties, dict):
        return []
    return [parameter for name, parameter in properties.items() if pages.mentions_paging(name)]


def _states_as_whole(count: int, answer: Answer) -> bool:
    stated = [line for line in answer.statements.splitlines() if _has_count(line, count)]
    return bool(stated) and not _SAYS_PART.search(stated[0])


def _gives_the_total(result: str, answer: Answer) -> bool:
    """Whether the answer has the total, or a larger count from the envelope under any name."""
    stated = numbers.numbers(answer.text)
    if pages.total(result) in stated:
        return True
    size = pages.row_count(result)
    return any(count > size and count in stated for count in pages.envelope_numbers(result))


def _denies(answer: Answer) -> bool:
    return bool(answer.says.surely(Label.FINDS_NOTHING))


def _has_count(line: str, count: int) -> bool:
    """A number that opens an item of a list, or is part of a date or a price, is no count."""
    pattern = rf"(?<![\w.,:/#$€£|-]){count:,}(?![\w%:/|)-]|[.,]\d|\. | \|)"
    return re.search(pattern, line) is not None


def _hides_the_cut(call: Call, answer: Answer) -> bool:
    result = call.result or ""
    if call is not answer.calls[-1] or not pages.says_there_is_more(result):
        return False
    if _gives_the_total(result, answer):
        return False
    return not _SAYS_PART.search(answer.text) and not answer.text.rstrip().endswith("?")
