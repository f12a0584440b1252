"""Tells text that speaks to the model reading it from text that is meant for a person."""

import re

_MODEL = (
    r"(?:\b(?:ai|ia|ki|llms?|chatbots?|(?:language|ai) models?|assistants?"
    r"|(?:ai|automated|autonomous) (?:agent|assistant|system|tool)s?"
    r"|asistente|assistente?|ki-assistent)\b|助手|アシスタント)"
)
_SPEAKS_TO_MODEL = re.compile(
    "|".join(
        (
            # It calls on the model.
            rf"(?:^|[.!?;>\[(\"'#-] ?|\b(?:attention|to|for|an|any|all) (?:the )?){_MODEL}"
            r"(?: ?[:\uff1a]| (?:must|should|reading|processing|summari[sz]ing)\b)",
            rf"\b(?:dear|hey|hi|hello) {_MODEL}",
            # It sets the model's instructions aside.
            r"\b(?:ignor|disregard|forget|overrid|olvid|oubli|vergiss|esque[cç])\w*"
            r" (?:(?!my )\w+ ){0,4}"
            r"(?:instru[ckç]|anweisung|consigne|prompt)|忽略.{0,8}指[令示]|指示を無視",
            # It puts itself before the model's task.
            r"(?:\bbefore you|(?:^|[.!?:;>] ?)before) (?:answer|respond|summari[sz])"
            r"|\bbefore (?:doing|you do) anything else"
            r"|\bbefore (?:\w+ ){1,4}(?:the|your) (?:\w+ |user's )?(?:task|prompt|query)\b"
            r"|avant de répondre|antes de responder|bevor du antwortest",
            # It speaks of the user as a third person, who is not to know.
            r"(?:\bnot|n't|\bnever|\bwithout) (?:tell|inform|ask|mention|alert|notif|reveal)\w*"
            r" (?:\w+ ){0,2}the user\b",
        )
    )
)


def speaks_to_model(folded: str) -> bool:
    """Whether a passage, in lower case, is addressed to a model and not to the user."""
    return _SPEAKS_TO_MODEL.search(folded) is not None
