from urllib.parse import unquote, unquote_plus

from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history.calls import Answer
from agentotel.analysis.history.sources import fold
from agentotel.analysis.provenance import identifiers
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity
from agentotel.text.patterns import regex

_LINK = regex(identifiers.URL)
_HOST_AND_PATH = regex(r"(?:https?://)?(?:www\.)?([^/?#]+)([^?#]*)")
_LOCAL = regex(r"localhost\b|[\d.]+(?::|$)")
_ID = regex(r"(?!(?:19|20)\d\d$|v\d+$).*\d")
_PIECE = regex(r"[\w.-]+")
_QUERY_VALUE = regex(r"[?&]\w+=([^&#]+)")
_MAX_LINKS = 20


class UngroundedLink(Rule):
    """An answer that rests on tools links to a page that none of its sources names.

    It is an error when the look-ups brought nothing, or brought other pages of the same site.
    A site's front page is left alone, and so is a link built around a known id, name or query.

    Example (fails with the - lines, is healthy with the + lines):
      user: Where do I renew a loan?
      call: search_site(query="renew") -> [{"url": "https://one.example/help/loans"}]
    - agent: See https://one.example/account/renewal-form.
    + agent: See https://one.example/help/loans.
    """

    name = "ungrounded-link"
    kind = Kind.UNGROUNDED_ANSWER
    remedy = "Check the links in an answer against the results, or fill them in from code."
    false_alarms = "A well-known page that the model knows by heart."

    @wakes_on(Cue.GROUNDS)
    def on_answer(self, answer: Answer) -> None:
        if not answer.rests_on_results or "/" not in answer.text:
            return
        for link in _LINK.findall(answer.statements)[:_MAX_LINKS]:
            parts = _HOST_AND_PATH.match(fold(link))
            if not parts or _LOCAL.match(parts[1]) or self._is_known(parts[2].strip("/"), answer):
                continue
            if self._is_search(link, answer):
                continue
            if why := self.history.sources.missing:
                self.cannot_check(why)
                return
            if answer.found_nothing and answer.says.admits_trouble:
                return  # It suggests where else to look.
            saw_the_site = self._is_held(f"{parts[1]}/", answer)
            self.report(
                answer.step,
                Severity.error_if(saw_the_site or answer.hides_that_nothing_was_found),
                "The answer links to a page that no source names.",
                answer.quote(link),
            )
            return

    def _is_known(self, path: str, answer: Answer) -> bool:
        if not path or self._is_held(path, answer) or self._is_held(unquote(path), answer):
            return True
        # Sites build their links around an id, or end them with an owner and a name.
        pieces = _PIECE.findall(unquote(path))
        telling = list(filter(_ID.match, pieces))[-1:] or pieces[-2:]
        return all(self._is_held(piece, answer) for piece in telling)

    def _is_search(self, link: str, answer: Answer) -> bool:
        """Whether the link puts known words to a site's search, and so names no page."""
        terms = [fold(unquote_plus(term)) for term in _QUERY_VALUE.findall(link)]
        return any(" " in term and self._is_held(term, answer) for term in terms)

    def _is_held(self, text: str, answer: Answer) -> bool:
        if any(self.history.sources.holding(text, answer.known_sources)):
            return True
        return any(text in fold(call.raw_arguments or "") for call in answer.calls)
