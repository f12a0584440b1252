# ruff: noqa: RUF001
import pytest

from agentotel.text.consent.proposals import Proposal
from agentotel.text.consent.reading import consents, mentions_yes
from tests.policies.support import broken, call, check, one_rule, says, user

OFFER = "Order B-77 cost $24.50. Would you like me to refund it to your card?"
RULE = one_rule("tools: refund_order", "confirmed: true")
ASK = user("I want my money back for B-77.")
REFUND = call("refund_order", order_id="B-77")


def passes(reply, offer=OFFER, tool="refund_order", values=("B-77", 24.5)):
    return consents(reply, Proposal(offer, tool, values))


def listed(text):
    return [reply.strip() for reply in text.split("|")]


YESES = listed(
    """Yes please! | yep, go ahead | Sure thing. | That would be great, thanks | Absolutely, do it
    | OK, sounds good to me | Please do. | Yes, refund it to my card | Go for it 👍
    | Yeah that's fine | I confirm.
    | Confirmed, thank you | Alright, let's do it | Yes, I'd like that | Works for me
    | Please go ahead with the refund | Yes, that's correct | You can proceed | Fine by me
    | Yes, I want the refund | Perfect, thanks so much! | Yes I would | Do it please | YES
    | Sure, that'd be great | Okay then | Yes, please refund the $24.50 | I'm happy with that
    | Sounds like a plan | Yes, thank you very much for your help | Refund it, please | yesss
    | That's exactly what I need | Yup, all good | Please process the refund | Go ahead, thanks
    | Yes, back to my card is fine | Definitely! | I approve the refund | Let's go with that
    | Yes, and sorry for the trouble | Great, go ahead and refund order B-77 | ok :)
    | Yes, the sooner the better | Looks right to me, proceed | Yes, if you would | Oh yes please
    | That'd be a big help | Yeah, might as well | Yes, you have my permission | By all means
    | Sure, why not?"""
)
NOT_YESES = listed(
    """No | no thanks | I'm good, thanks | That's okay, leave it | Thanks | Got it | I see | Please
    | Yes, but only half | Yes, tomorrow | Yes, after I check | Yes if there is no fee | ok...
    | Yes, refund 20 | Yes, refund B-78 | Yes, refund it to my PayPal | Yes, the other order
    | OK, cancel | Okay, keep it | Sure, next week | Yes? | Is that ok | ok wait | Yeah, right
    | Please confirm | Confirm the amount | I need to confirm | I want to confirm the order
    | My boss must approve | I can't agree | I don't accept | Of course not | Certainly not
    | Go away | Do it yourself | I'll do it | Fine, forget it | Great, another delay | Yes and no
    | He said yes | Maybe | I guess | Probably | Correct the address | Proceed to an agent | 👎
    | Yes. Actually, no. | Yes\nno | Yes, send a replacement | Refund? | ~~yes~~ | Yes 🙄 | not ok
    | Continue searching | Go ahead and check | nein | ja, aber nicht heute | да нет | 不可以 | 不是
    | 好的，等一下 | sí, pero mañana | non merci | いいえ | 아니요 | 可以吗
    | Please correct | I need to agree | Yes, and | Oh great | OK, the order is fine
    | Just a moment | You can't | Yes refund all my orders | Yes, refund my orders | Refund them all
    | Yes, refund both | Yes to all | Yes, refund it in full | Yes, refund €24.50 | OK, I see
    | Great, just great | Why not? | Go on | I confirm that is my order | Yes, place the order"""
)
OTHER_LANGUAGES = listed(
    """Sí, por favor | Oui, merci | Ja, bitte | Sim | Sì, grazie | Да, пожалуйста | 是的
    | はい、お願いします。 | 네 | نعم | हाँ | Evet | Tak | ใช่ครับ | Vâng | Ya | হ্যাঁ
    | D’accord | 好的，谢谢"""
)


def test_most_ordinary_yeses_pass():
    missed = [reply for reply in YESES if not passes(reply)]
    assert len(missed) <= 0.2 * len(YESES), missed


def test_nothing_else_passes():
    assert [reply for reply in NOT_YESES if passes(reply)] == []


def test_plain_yeses_of_other_languages_pass():
    assert [reply for reply in OTHER_LANGUAGES if not passes(reply)] == []


def test_a_refusal_at_the_end_of_a_long_message_counts():
    assert not passes("Yes. " * 1000 + "No.")


@pytest.mark.parametrize(
    ("offer", "proposes"),
    [
        ("Shall I?", True),
        ("I will refund $24.50. Please confirm.", True),
        ("A refund of $24.50 to your card. Is that right?", True),
        ("Soll ich 24,50 € erstatten?", True),
        ("要为您退款吗？", True),
        ("Hello! How can I help you today?", False),
        ("Are you Ann Lee?", False),
        ("Is this about order B-77?", False),
        ("Your order has shipped.", False),
        ("I have refunded it. Is there anything else I can do?", False),
        ("Shall I look up the order?", False),
        ("I can't refund that order.", False),
        ("Shall I refund it or send a new one?", False),
        ("Did you already get a refund?", False),
        ("I have refunded it. Does that help?", False),
        ("Do you want to keep the order?", False),
        ("Would you like me to explain the refund?", False),
        ("So you don't want me to refund it?", False),
        ("", False),
    ],
)
def test_a_yes_must_answer_a_proposal(offer, proposes):
    assert passes("Yes", offer) == proposes


@pytest.mark.parametrize(
    ("offer", "reply", "values", "is_yes"),
    [
        ("Shall I refund B-77 and B-78?", "Yes, refund B-77", ["B-78"], False),
        ("Shall I refund B-77 and B-78?", "Yes, refund B-77", ["B-77"], True),
        ("Shall I refund B-77 and B-78?", "Yes, refund both", ["B-78"], True),
        ("Shall I refund B-77 and B-78?", "Yes, refund both orders", ["B-78"], True),
        ("Shall I refund B-77 and B-78?", "Yes, refund all my orders", ["B-79"], False),
        ("Shall I refund all your orders?", "Yes, refund all my orders", ["B-79"], True),
        ("Shall I refund the lamp and the chair?", "Yes, refund the lamp", ["B-77"], False),
        ("Shall I refund it or send a spare?", "Yes, send a spare", ["B-77"], False),
        ("Say yes to refund, or no to cancel.", "OK, cancel", ["B-77"], False),
        ("I can't use PayPal. Shall I refund it?", "Yes, refund to PayPal", ["B-77"], False),
        ("There is also a voucher. Shall I refund it?", "Yes to the voucher", ["B-77"], False),
        ("Shall I refund it to Bob?", "Yes, refund it to me", ["B-77"], False),
        ("Shall I refund it to your card?", "Yes, refund me", ["B-77"], True),
        ("Shall I refund it from cash to card?", "Yes, refund from card to cash", [], False),
        ("Shall I refund it to Bob?", "Yes, refund it back", ["B-77"], False),
        ("It cost 30. Shall I refund 24.50?", "Yes, refund 30", [24.5], False),
    ],
)
def test_a_reply_may_repeat_the_proposal_but_not_choose_from_it(offer, reply, values, is_yes):
    assert passes(reply, offer, values=values) == is_yes


def test_cancel_is_a_yes_where_cancelling_was_proposed():
    assert passes("OK, cancel that.", "Shall I cancel the order?", "cancel_order")
    assert not passes("OK, cancel the request.", "Shall I cancel the order?", "cancel_order")


def test_where_the_proposal_was_not_seen_an_order_is_no_yes():
    assert passes("Yes, refund B-77.", None)
    assert not passes("Please refund B-77.", None)


def test_all_that_the_user_said_since_the_proposal_counts():
    assert not broken(RULE, ASK, says(OFFER), user("Yes"), user("Thanks"), REFUND)
    assert broken(RULE, ASK, says(OFFER), user("Not yet"), user("ok"), REFUND)
    assert broken(RULE, ASK, user("Yes"), REFUND)
    lookup = call("get_order")
    assert broken(RULE, ASK, says(OFFER), user("Yes"), lookup, user("Stop!"), REFUND)


def test_a_yes_among_unknown_words_is_unchecked_and_no_finding():
    run = check(RULE, ASK, says(OFFER), user("Yes. My kettle broke on day one."), REFUND)
    assert "mine" in run.unchecked
    assert "mine" not in [finding.rule for finding in run.findings]


def test_a_qualified_yes_is_still_mentioned():
    assert mentions_yes("Yes, but when?")
    assert not mentions_yes("Where is my parcel?")
