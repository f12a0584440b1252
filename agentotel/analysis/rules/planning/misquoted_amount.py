from agentotel.analysis.cues import Cue, wakes_on
from agentotel.analysis.history.calls import Answer, Call, excerpt
from agentotel.analysis.rule import Rule
from agentotel.model.finding import Kind, Severity
from agentotel.text import actions, english, money, numbers
from agentotel.text.arithmetic import Pool

_RECENT_MESSAGES = 30
_MAX_WRITES = 10
# A price may be quoted for each night, seat or item.
_MAX_UNITS = 31
_MAX_QUANTITY = 1_000_000
# An amount this little above its quote may only have gained a tax.
_MAX_TAX = 1.27
_HALF_A_CENT = 0.005
# A longer reply to a proposal may change what is ordered.
_MAX_ASSENT_WORDS = 3


class MisquotedAmount(Rule):
    """The user was quoted one amount, and a write then charged or refunded another.

    The amount that was moved is in the write's arguments, or new in its result, and the user was
    not told of it. Either the answer repeats the old quote, or the result differs from the only
    price in the proposal that the user answered, or the tool refused the quoted amount and the
    agent raised it without asking. A price for each unit, a sum of quoted parts and an amount in
    cents all agree with their quote. So does a result that shows a tax, a discount or another
    currency, and a lower charge, which may be a deposit or a fee. It is a warning when a tax or a
    tip could explain the amount, or when the user's reply may have changed the order.

    Example (fails with the - lines, is healthy with the + lines):
      user: What would it cost to renew loan LN-4021?
      agent: Renewing it costs $4. Shall I?
      user: Yes.
    - call: renew_loan(loan_id="LN-4021") -> {"due": "in two weeks", "fee": 9.5}
    + call: renew_loan(loan_id="LN-4021") -> {"due": "in two weeks", "fee": 4}
      agent: It is renewed, for $4.
    """

    name = "misquoted-amount"
    kind = Kind.PLANNING_ERROR
    remedy = "Get the price from a tool before quoting it, and ask again when it changes."
    false_alarms = "The result has only a total, which takes in more than the thing quoted."

    @wakes_on(Cue.ACTION)
    def on_answer(self, answer: Answer) -> None:
        writes = [call for call in answer.calls if call.succeeded and call.writes]
        if answer.turn < 2 or not writes or len(writes) > _MAX_WRITES:
            return
        dialogue = self.history.dialogue[-_RECENT_MESSAGES:]
        replies = [message.text for message in dialogue if message.role == "assistant"]
        offer = next(filter(money.is_mentioned, reversed(replies)), None)
        if offer is None:
            return
        payments = {call: moved for call in writes if (moved := self._moved(call))}
        if not payments:
            return
        told = [amount for text in replies for amount in money.stated(text)]
        told += [n for m in dialogue if m.role == "user" for n in numbers.numbers(m.text)]
        for call, moved in payments.items():
            if call.context or _is_among(moved, told):
                continue
            if quote := _refused_quote(call, answer, told):
                self._report(call, quote, moved, Severity.ERROR)
                return
            if quote := self._broken_quote(call, moved, offer, answer):
                self._report(call, quote, moved, _severity(quote, moved, answer))
                return

    def _moved(self, call: Call) -> list[float]:
        """Return the totals that a write sent, or else the amounts that are new in its result."""
        if sent := _totals_sent(call):
            return sent
        shown = [amount for amounts in money.paid(call.result) for amount in amounts]
        return [amount for amount in shown if not self._was_known(amount, call)]

    def _was_known(self, amount: float, call: Call) -> bool:
        spellings = numbers.spellings(f"{amount:.15g}")
        sources = self.history.sources
        return any(any(sources.holding(text, call.known_sources)) for text in spellings)

    def _broken_quote(
        self, call: Call, moved: list[float], offer: str, answer: Answer
    ) -> float | None:
        """Return the offer's amount for this write, if nothing that was written bears it out."""
        offered = money.stated(offer)
        restated = money.stated(answer.text)
        if _follows_from(moved, offered, call) or money.is_adjusted(call.result, offer):
            return None
        if _is_among(moved, restated):
            return None  # The user can see the difference, and object.
        quotes = [amount for amount in offered if amount in restated]
        # An amount that the agent sent may be one that the user named in words.
        if len(offered) == 1 and not _totals_sent(call) and _proposes(offer, call):
            quotes = offered
        written = _amounts_written(answer)
        open_quotes = [
            quote
            for quote in quotes
            if (quote < max(moved) or _refunds(call))
            and not _is_borne_out(quote, moved, written)
            and not self._is_balance(quote, call)
        ]
        return open_quotes[-1] if open_quotes else None

    def _is_balance(self, amount: float, call: Call) -> bool:
        field = self.run.provenance.field_of(f"{amount:.15g}", call.known_sources).field
        return field is not None and money.names_a_balance(field.name)

    def _report(self, call: Call, quote: float, moved: list[float], severity: Severity) -> None:
        if why := self.history.sources.missing:
            self.cannot_check(why)
            return
        self.report(
            call,
            severity,
            f"{call.label} moved another amount than the user had been quoted.",
            f"{quote:.15g} was quoted, and {max(moved):.15g} was moved: {excerpt(str(call))}",
        )


def _severity(quote: float, moved: list[float], answer: Answer) -> Severity:
    may_be_taxed = quote < max(moved) <= quote * _MAX_TAX
    is_restated = quote in money.stated(answer.text)
    only_assented = len(answer.request.split()) <= _MAX_ASSENT_WORDS
    return Severity.error_if(not may_be_taxed and (is_restated or only_assented))


def _refunds(call: Call) -> bool:
    return "refund" in call.name.lower()


def _totals_sent(call: Call) -> list[float]:
    """A payment may be split over several means, so amounts of one name are added up."""
    return [round(sum(amounts), 2) for amounts in money.paid(call.raw_arguments)]


def _amounts_written(answer: Answer) -> Pool:
    """Return the amounts in the turn's writes and in their results, and the sum of each kind."""
    writes = [call for call in answer.calls if call.succeeded and call.writes]
    groups = [group for call in writes for group in money.paid(call.raw_arguments)]
    groups += [group for call in writes for group in money.paid(call.result)]
    return Pool(amount for group in groups for amount in (*group, sum(group)))


def _refused_quote(call: Call, answer: Answer, told: list[float]) -> float | None:
    """Return a lower amount that the user knew of, and that the tool refused in this turn."""
    sent = _totals_sent(call)
    for earlier in answer.calls[: answer.calls.index(call)]:
        if earlier.failed and (earlier.tool, earlier.subject) == (call.tool, call.subject):
            refused = _totals_sent(earlier)
            if sent and _is_among(refused, told) and max(refused) < max(sent):
                return max(refused)
    return None


def _proposes(offer: str, call: Call) -> bool:
    """Whether the offer is the question that the user has just answered, and names the write."""
    is_last_question = offer == call.thread.question and "?" in offer
    return is_last_question and actions.is_named(call.name, english.stems(offer))


def _is_among(moved: list[float], told: list[float]) -> bool:
    pool = Pool(told)
    in_cents = [amount / 100 for amount in moved]
    return any(pool.has(amount, _HALF_A_CENT) for amount in (*moved, *in_cents, sum(moved)))


def _follows_from(moved: list[float], offered: list[float], call: Call) -> bool:
    """Whether an amount is a sum or a difference of the offered ones, or a multiple of one."""
    sums = [abs(a + sign * b) for a in offered for b in offered for sign in (1, -1)]
    prices = [*offered, sum(offered)]
    ordered = [value.value for value in call.values[:_MAX_UNITS] if isinstance(value.value, int)]
    quantities = [*range(1, _MAX_UNITS + 1), *(n for n in ordered if n < _MAX_QUANTITY)]
    multiples = [price * units for price in prices for units in quantities]
    return _is_among(moved, [*sums, *multiples])


def _is_borne_out(quote: float, moved: list[float], written: Pool) -> bool:
    """Whether the quote was written too, or differs by the moved amount from one that was."""
    related = [abs(quote + sign * amount) for amount in moved for sign in (1, -1)]
    return any(written.has(amount, _HALF_A_CENT) for amount in (quote, quote * 100, *related))
