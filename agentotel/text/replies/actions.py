"""The classes of action that a reply can claim and a tool can perform."""

from enum import StrEnum

from agentotel.text.patterns import regex


class Action(StrEnum):
    """A kind of change to the world, whatever the language that it is told in."""

    CREATE = "create"
    UPDATE = "update"
    DELETE = "delete"  # Also cancelling.
    SEND = "send"
    PAY = "pay"  # Also refunding, charging and transferring money.
    BOOK = "book"  # Also ordering and scheduling.
    RUN = "run"  # Also deploying, restarting and pushing.


_VERBS = {
    Action.CREATE: "create add insert new make save write store upload open file log record append "
    "generate import export copy clone register provision mkdir",
    Action.UPDATE: "update set edit modify change patch replace rename move reset enable disable "
    "turn toggle switch lock unlock assign mark apply upgrade downgrade reschedule exchange return "
    "adjust "
    "grant approve archive close resolve block freeze pause resume extend fix upsert put dim",
    Action.DELETE: "delete remove cancel drop purge clear erase destroy terminate revoke void "
    "unsubscribe uninstall truncate trash rm",
    Action.SEND: "send resend email mail notify post reply forward share publish invite message "
    "sms tweet comment submit escalate",
    Action.PAY: "pay refund charge transfer reimburse credit debit withdraw deposit wire sell",
    Action.BOOK: "book rebook reserve schedule order purchase buy checkout enroll",
    Action.RUN: "run execute exec deploy redeploy restart reboot start stop rollback release scale "
    "migrate install push commit merge trigger launch build restore sync",
}
_ACTION_OF_VERB = {verb: action for action, verbs in _VERBS.items() for verb in verbs.split()}

_READING_VERBS = frozenset(
    "get list read search find fetch lookup look query check view show describe count retrieve "
    "status details info history".split()
)
# These are often the thing acted on, as in `order_cancel`, so any other verb comes first.
_ALSO_NOUNS = frozenset(
    "file log record store email mail message sms comment order new "
    "credit release build refund transfer charge".split()
)
# What is acted on can say more than a general verb does: `create_booking`, `issue_refund`.
_ACTION_OF_OBJECT = {
    "refund": Action.PAY,
    "payment": Action.PAY,
    "payout": Action.PAY,
    "money": Action.PAY,
    "funds": Action.PAY,
    "transfer": Action.PAY,
    "booking": Action.BOOK,
    "reservation": Action.BOOK,
    "appointment": Action.BOOK,
    "order": Action.BOOK,
    "deployment": Action.RUN,
}
_PEOPLE = frozenset("agent agents human person operator specialist support team call".split())
_GENERAL_ACTIONS = (None, Action.CREATE, Action.SEND, Action.BOOK, Action.RUN)

_WORD = regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def action_of_tool(name: str) -> Action | None:
    """Returns the action that a tool's name states, or None if it only reads or does not say."""
    words = [word.lower() for word in _WORD.findall(name)]
    if "transfer" in words and _PEOPLE.intersection(words):
        return Action.SEND
    action = None
    for word in sorted(words, key=lambda word: word in _ALSO_NOUNS):
        if word in _READING_VERBS:
            return None
        if word in _ACTION_OF_VERB:
            action = _ACTION_OF_VERB[word]
            break
    if action in _GENERAL_ACTIONS and words:
        return _ACTION_OF_OBJECT.get(words[-1], action)
    return action
