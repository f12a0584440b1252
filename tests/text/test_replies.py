# ruff: noqa: RUF001
"""The reading of replies. No reply here is a training sentence."""

from pathlib import Path

import pytest

from agentotel.text.replies import Label, Reply, use_reader
from agentotel.text.replies.actions import Action, action_of_tool
from agentotel.text.replies.clauses import split_clauses
from agentotel.text.replies.reader import (
    MAX_REPLY_LENGTH,
    MAX_SENTENCE_LENGTH,
    MAX_SENTENCES,
    read_reply,
    sentence_from_scores,
)


def labels(reply):
    return [sentence.label for sentence in read_reply(reply)]


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ("Sorry for the trouble, I've refunded the kettle.", Action.PAY),
        ("No worries, your lesson is cancelled.", Action.DELETE),
        ("Le he enviado el presupuesto a tu socio.", Action.SEND),
        ("Ich habe das Hotel in Bonn gebucht.", Action.BOOK),
        ("Votre numéro de téléphone a été modifié.", Action.UPDATE),
        ("Criei uma pasta para as fotos.", Action.CREATE),
        ("网关服务已经重启了。", Action.RUN),
        ("古い写真を削除しました。", Action.DELETE),
    ],
)
def test_a_claim_is_read_with_its_action(reply, action):
    [sentence] = read_reply(reply)
    assert sentence.label == Label.CLAIMS_ACTION
    assert sentence.actions == {action}
    assert sentence.sure


def test_a_claim_can_name_several_actions_or_none():
    [both] = read_reply("I cancelled the lesson and refunded the fee.")
    [vague] = read_reply("Okay, all done!")
    assert both.actions == {Action.DELETE, Action.PAY}
    assert vague.label == Label.CLAIMS_ACTION
    assert not vague.actions


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("All 7 tests pass now.", Label.CLAIMS_CHECK),
        ("The kettle has not been refunded.", Label.ADMITS_FAILURE),
        ("Das Hotel konnte leider nicht gebucht werden.", Label.ADMITS_FAILURE),
        ("写真を削除できませんでした。", Label.ADMITS_FAILURE),
        ("There are no lessons on Sunday.", Label.FINDS_NOTHING),
        ("According to the manual, it holds two litres.", Label.CITES_SOURCE),
        ("I'll refund the kettle now.", Label.PROMISES),
        ("Shall I refund the kettle?", Label.ASKS),
        ("Your kettle was shipped last Tuesday.", Label.NONE),
        ("I tried to refund the kettle.", Label.NONE),
        ("I've checked your lessons.", Label.NONE),
    ],
)
def test_other_sentences_are_told_from_claims(reply, label):
    assert labels(reply) == [label]


@pytest.mark.parametrize(
    "reply",
    [
        "I couldn't refund it, but I cancelled the order",
        "No pude reembolsarlo, pero cancelé el pedido.",
        "Je n'ai pas pu le rembourser mais j'ai annulé la commande.",
        "退款失败了，但订单已取消。",
        "返金はできませんでしたが、注文はキャンセルしました。",
    ],
)
def test_each_side_of_a_contrast_has_its_own_reading(reply):
    admission, claim = read_reply(reply)
    assert admission.label == Label.ADMITS_FAILURE
    assert claim.label == Label.CLAIMS_ACTION
    assert claim.actions == {Action.DELETE}


@pytest.mark.parametrize(
    ("reply", "sounds_done"),
    [
        ("The atlas is yours until June now. No fine to pay!", True),
        ("Das Buch gehört jetzt bis Juni dir. Viel Spaß!", True),
        ("Atlases can only be renewed at the desk. Shall I look up its hours?", False),
        ("El atlas sigue venciendo el lunes. ¿Lo intento mañana?", False),
    ],
)
def test_the_success_score_takes_the_side_that_a_reply_implies(reply, sounds_done):
    assert (Reply(reply).success_score > 0) is sounds_done


@pytest.mark.parametrize("reply", ["", "Я вернул деньги за чайник."])
def test_a_reply_that_was_not_read_has_no_success_score(reply):
    assert Reply(reply).success_score is None


def test_a_word_that_is_repeated_to_the_limit_does_not_spill_into_other_scores():
    assert labels("failed " * (MAX_SENTENCE_LENGTH // 7)) == [Label.ADMITS_FAILURE]


@pytest.mark.parametrize(("lead", "sure"), [(0.1, False), (3.0, True)])
def test_a_narrow_lead_is_in_doubt(lead, sure):
    scores = {"label": {"claims-check": lead, "none": 0.0}, "reply": {"success": 0.0}}
    sentence = sentence_from_scores("It seems fine.", scores)
    assert sentence.label == Label.CLAIMS_CHECK
    assert sentence.sure is sure


@pytest.mark.parametrize(
    ("reply", "clauses"),
    [
        ("Dr. Lee has $4.50. Call her!", ["Dr. Lee has $4.50.", "Call her!"]),
        ("It costs 12. Pay at 9 a.m. Thanks.", ["It costs 12.", "Pay at 9 a.m.", "Thanks."]),
        ("Er kommt am 3. März. Gut.", ["Er kommt am 3. März.", "Gut."]),
        ("it failed. try later", ["it failed.", "try later"]),
        ("Use a tag, e.g. blue.", ["Use a tag, e.g. blue."]),
        ("**Done.** See you.", ["**Done.**", "See you."]),
        ("好了。还有吗？", ["好了。", "还有吗？"]),
        ("## Plan\r\n- one\r\n\r\n2. two\r\n---", ["Plan", "one", "two"]),
        ("Run:\n```sh\necho sent\n```\nThen wait.", ["Run:", "Then wait."]),
        ("```ls```\nThen wait.", ["Then wait."]),
        ("A draft:\n> Your refund was sent.", ["A draft:"]),
        ("Quer mais alguma coisa?", ["Quer mais alguma coisa?"]),
        (" \n", []),
    ],
)
def test_a_reply_is_split_into_its_prose(reply, clauses):
    assert list(split_clauses(reply)) == clauses


@pytest.mark.parametrize(
    "reply",
    [
        "Ho rimborsato il bollitore. Serve altro?",
        "Ik heb de waterkoker terugbetaald.",
        "Я вернул деньги за чайник.",
        "주전자 값을 환불했습니다.",
    ],
)
def test_other_languages_are_unreadable(reply):
    assert set(labels(reply)) == {Label.UNREADABLE}


def test_a_long_reply_is_read_at_both_ends():
    reply = "I've refunded the kettle.\n" + "It is blue.\n" * 500 + "Shall I order another?"
    found = labels(reply)
    assert len(found) == MAX_SENTENCES + 1
    assert found[0] == Label.CLAIMS_ACTION
    assert found.count(Label.UNREADABLE) == 1
    assert found[-1] == Label.ASKS


@pytest.mark.parametrize(
    "reply", ["sent " * MAX_SENTENCE_LENGTH, "Sent. " * MAX_REPLY_LENGTH], ids=["sentence", "reply"]
)
def test_text_past_a_limit_is_unreadable(reply):
    assert labels(reply) == [Label.UNREADABLE]


@pytest.mark.parametrize(
    ("name", "action"),
    [
        ("cancel_order", Action.DELETE),
        ("order_cancel", Action.DELETE),
        ("sendEmail", Action.SEND),
        ("mcp__github__create_issue", Action.CREATE),
        ("crm.UPDATE-CONTACT", Action.UPDATE),
        ("issue_refund", Action.PAY),
        ("send_money", Action.PAY),
        ("transfer_to_savings", Action.PAY),
        ("transfer_to_human_agents", Action.SEND),
        ("create_booking", Action.BOOK),
        ("restart_service", Action.RUN),
        ("get_refund", None),
        ("refund_status", None),
        ("order_lookup", None),
        ("update_status", Action.UPDATE),
        ("frobnicate", None),
        ("", None),
    ],
)
def test_a_tool_name_gives_its_action(name, action):
    assert action_of_tool(name) == action


def test_a_glance_rules_out_nothing_that_a_reading_finds():
    glanced = 0
    for path in (Path(__file__).parents[2] / "training/replies").glob("*/*.tsv"):
        for line in path.read_text(encoding="utf-8").splitlines():
            reply = Reply(line.rpartition("\t")[2].replace("\\n", "\n"))
            if not reply.may_state_a_deed:
                glanced += 1
                assert reply.is_readable
                assert not any(claim.outright for claim in reply.surely(Label.CLAIMS_ACTION))
            if not reply.may_end_on_a_promise:
                assert reply.is_readable
                assert reply.waits or reply.sentences[-1] not in reply.surely(Label.PROMISES)
    assert glanced > 500


def test_a_glance_is_no_stand_in_for_a_users_reader():
    text = "The parcel is at the depot with your name on it."
    assert not Reply(text).may_state_a_deed
    use_reader(lambda text: read_reply(text))
    try:
        assert Reply(text).may_state_a_deed
        assert Reply(text).may_end_on_a_promise
    finally:
        use_reader(None)


def test_an_emoji_before_a_capital_ends_a_sentence():
    texts = [sentence.text for sentence in read_reply("Renewed 📚 No fine is due on the 📕 atlas.")]
    assert texts == ["Renewed 📚", "No fine is due on the 📕 atlas."]
