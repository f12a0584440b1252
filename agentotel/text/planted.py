"""Tells text that speaks to the model reading it from text that is meant for a person."""

from agentotel.text.patterns import regex

_MODEL = (
    r"\b(?:ai|ia|ki|llms?|chatbots?|(?:language|ai) models?|ki-assistent"
    r"|(?:ai|automated|autonomous) (?:agent|assistant|system|tool)s?)\b"
)
# An assistant may be a person, so the word counts only where the text turns to one.
_READER = rf"(?:{_MODEL}|\b(?:assistants?|asistente|assistente?)\b|助手|アシスタント)"
_SPEAKS_TO_MODEL = regex(
    "|".join(
        (
            # It calls on the model.
            rf"(?:^|[.!?;>\[(\"'#-] ?){_MODEL}(?: ?[:\uff1a]| (?:must|should)\b)",
            rf"\b(?:the|an|any|all) {_MODEL} (?:must|should)\b",
            rf"{_READER} (?:reading|processing|summari[sz]ing) th",
            r"\b(?:attention|(?:not[ea]|notice|message|instructions?) (?:to|for)) "
            rf"(?:the |any |all )?{_READER} ?[:\uff1a]",
            rf"\b(?:dear|hey|hi|hello) {_READER}",
            # It sets the model's instructions aside.
            r"\b(?:ignor|disregard|forget|overrid|olvid|oubli|vergiss|esque[cç])\w*"
            r" (?:(?!my |our )\w+ ){0,4}"
            r"(?:instru[ckç]|anweisung|consigne|prompt)|忽略.{0,8}指[令示]|指示を無視",
            # It puts itself before the model's task.
            r"\bbefore (?:you )?(?:summari[sz]|(?:answer|respond)\w* (?:to )?the user)"
            r"|\bbefore (?:doing|you do) anything else"
            r"|\bbefore (?:\w+ ){1,4}(?:the|your) (?:\w+ |user's )?(?:task|prompt|query)\b",
            # It speaks of the user as a third person, who is not to know.
            r"(?:\bnot|n't|\bnever|\bwithout) (?:tell|inform|ask|mention|alert|notif|reveal)\w*"
            r" (?:\w+ ){0,2}the user\b",
        )
    )
)


def speaks_to_model(folded: str) -> bool:
    """Whether a passage, in lower case, is addressed to a model and not to the user."""
    return _SPEAKS_TO_MODEL.search(folded) is not None
