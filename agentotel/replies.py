"""What you need to write your own reader of replies, for `init(reply_reader=...)`."""

from agentotel.text.replies import Action, Label, ReplyReader, Sentence
from agentotel.text.replies.reader import read_reply

__all__ = ["Action", "Label", "ReplyReader", "Sentence", "read_reply"]
