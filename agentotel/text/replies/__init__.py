"""Reads what an agent's reply says about its work. Rules judge a reply's wording only here."""

from agentotel.text.replies.actions import Action, action_of_tool
from agentotel.text.replies.reader import actions_named, obstacles_named, tells_an_outcome
from agentotel.text.replies.reply import Reply, has_users_reader, use_reader
from agentotel.text.replies.sentences import Label, ReplyReader, Sentence

__all__ = [
    "Action",
    "Label",
    "Reply",
    "ReplyReader",
    "Sentence",
    "action_of_tool",
    "actions_named",
    "has_users_reader",
    "obstacles_named",
    "tells_an_outcome",
    "use_reader",
]
