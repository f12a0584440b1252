"""Reads sums of money from a reply, and from the fields of a call or its result."""

from collections import defaultdict

from agentotel.text import fields, numbers, tool_names
from agentotel.text.patterns import regex

_CURRENCY = r"(?:[$€£¥₹]|USD|EUR|GBP|CHF|euros?|dollars?)"
_ANY_CURRENCY = regex(_CURRENCY)
_ENDS_ON_CURRENCY = regex(rf"{_CURRENCY}\s?\Z")
_STARTS_ON_CURRENCY = regex(rf"\s?{_CURRENCY}")
_CURRENCY_LENGTH = len("dollars ")
_MAX_TEXT = 8000
_PAID = frozenset("amount total price cost fee charge charged paid refund refunded".split())
_OF_THIS_PAYMENT = frozenset("payment transaction transfer order grand final in".split())
_HELD = frozenset("balance remaining available limit max min".split())
_ADJUSTMENTS = frozenset(
    """tax taxes vat shipping delivery postage tip gratuity surcharge subtotal discount coupon promo
    deposit prorated fx""".split()
)
_SYMBOLS = {"USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹"}
_UNITS = frozenset("cents minor usd eur gbp chf value".split())


def is_mentioned(text: str) -> bool:
    return _ANY_CURRENCY.search(text, 0, _MAX_TEXT) is not None


def stated(text: str) -> list[float]:
    """Return the amounts that a text gives with a currency."""
    return [figure.value for figure in numbers.amounts(text) if _has_currency(figure.text, text)]


def _has_currency(digits: str, text: str) -> bool:
    """A pattern for each amount would be slow to compile."""
    text = text[:_MAX_TEXT]
    at = text.find(digits)
    while at >= 0:
        end = at + len(digits)
        before, after = text[max(0, at - _CURRENCY_LENGTH) : at], text[end : end + _CURRENCY_LENGTH]
        if _ENDS_ON_CURRENCY.search(before) and not after[:1].isdecimal():
            return True
        if _STARTS_ON_CURRENCY.match(after) and not before[-1:].isdecimal():
            return True
        at = text.find(digits, at + 1)
    return False


def paid(text: str | None) -> list[list[float]]:
    """Return the amounts in the fields that say what is paid or refunded, grouped by name."""
    amounts: dict[str, list[float]] = defaultdict(list)
    for field in fields.read((text or "")[:_MAX_TEXT]):
        if field.is_key or not _names_a_payment(field.name):
            continue
        if amount := numbers.as_number(field.text.lstrip("$€£¥₹")):
            amounts[field.name].append(round(abs(amount), 2))
    return list(amounts.values())


def is_adjusted(result: str | None, quote: str) -> bool:
    """Whether a result shows a tax, a discount or a currency that the quote did not have."""
    for field in fields.read((result or "")[:_MAX_TEXT]):
        if field.is_key:
            continue
        words = tool_names.words(field.name)
        is_amount = any(numbers.numbers(field.text[:20]))
        if is_amount and not _ADJUSTMENTS.isdisjoint(words):
            return True
        if "currency" in words and not _is_in_currency(quote, field.text.upper()):
            return True
    return False


def _is_in_currency(text: str, code: str) -> bool:
    return code in text.upper() or _SYMBOLS.get(code, code) in text


def instalments(request: str, arguments: str | None) -> int:
    """Return how many payments like this one make up a total that the request names with it."""
    named = [figure.value for figure in numbers.amounts(request)]
    parts = [amount for amounts in paid(arguments) for amount in amounts if amount in named]
    counts = [round(total / part, 6) for total in named for part in parts]
    return max((int(count) for count in counts if count.is_integer()), default=1)


def names_a_balance(name: str) -> bool:
    """Whether a field says how much is left or allowed."""
    return not _HELD.isdisjoint(tool_names.words(name))


def _names_a_payment(name: str) -> bool:
    words = [word for word in tool_names.words(name) if word not in _UNITS]
    # Any other word may make it the amount of something else, as in `folio_total`.
    is_plain = all(word in _PAID or word in _OF_THIS_PAYMENT for word in words)
    return bool(words) and words[-1] in _PAID and is_plain
