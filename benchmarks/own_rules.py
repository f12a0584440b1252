"""Rules such as a user writes, one for each event. None of them fires on the benchmarks' runs."""

from agentotel.rules import Kind, Rule, Severity


class LargeRefund(Rule):
    name = "large-refund"
    kind = Kind.POLICY_VIOLATION
    remedy = "Have a person approve it."

    def on_request(self, call):
        if call.name == "refund" and (call.arguments or {}).get("amount", 0) > 500:
            self.report(call, Severity.ERROR, "The refund is above the limit.")


class FrozenAccount(Rule):
    name = "frozen-account"
    kind = Kind.POLICY_VIOLATION
    remedy = "Hand the customer to a person."

    def on_result(self, call):
        if "frozen" in (call.result or ""):
            self.report(call, Severity.WARNING, "The account is frozen.")


class Guarantee(Rule):
    name = "guarantee"
    kind = Kind.UNGROUNDED_ANSWER
    remedy = "Promise nothing."

    def on_answer(self, answer):
        if "guarantee" in answer.text.lower():
            self.report(answer.step, Severity.WARNING, "The answer gives a guarantee.")
