"""The two exceptions that are raised on purpose. Their text holds declared names only."""


class PolicyViolation(Exception):
    """An enforced rule denied a call, which did not run."""

    __module__ = "agentotel"

    def __init__(self, rule: str, reason: str, remedy: str, for_model: bool = False) -> None:
        super().__init__(rule, reason, remedy, for_model)
        self.rule = rule
        self.reason = reason
        self.remedy = remedy
        self.for_model = for_model
        """The rule asks that the model get this as the call's result."""

    def __str__(self) -> str:
        return f"denied by the policy rule `{self.rule}`: {self.reason} {self.remedy}"


class RunHalted(Exception):
    """The run was stopped by `halt_on` or by a budget. Each of its later calls raises this too."""

    __module__ = "agentotel"

    def __init__(self, rule: str, reason: str) -> None:
        super().__init__(rule, reason)
        self.rule = rule
        self.reason = reason

    def __str__(self) -> str:
        return f"halted by the rule `{self.rule}`: {self.reason}"


BLOCKED = ("agentotel.PolicyViolation", "agentotel.RunHalted")
"""The `error` of a step that did not run."""


UNDEFINED_FUNCTION = "undefined_function"
"""The error type of a call, in a program that a model wrote, of a function that does not exist."""
