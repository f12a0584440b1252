import pytest

from agentotel.evaluation.scoring.answers import Statement, declines, facts_of


@pytest.mark.parametrize(
    ("fact", "answer"),
    [
        ("1234.5", "The total is $1,234.50."),
        ("1234.5", "Es sind 1.234,50 €."),
        ("$1,200", "1200 dollars"),
        ("33.333333", "About 33.3%."),
        ("33.33", "33.3333"),
        ("0.25", "It is 25% of them."),
        ("-4", "It was \u22124 degrees."),
        ("3", "There are three."),
        ("2", "[1,2,3]"),
        ("15", "Between 10-15 days."),
        ("São Paulo", "**sao paulo** is the largest."),
        ("A-1001", "Order a\u20111001."),
        ("2024-05-20", "On May 20th."),
        ("2024-05-20", "On 20 May 2024."),
        ("May 20, 2024", "On 2024-05-20."),
        ("2024", "On 2024-05-20."),
        ("1200000", "It has 1.2 million people."),
        ("42", "42. That is the count."),
        ("True", "Yes, it is."),
        ("False", "That is not true."),
        ("no", "**No**, it has not."),
        ("Lyon", "It is not Paris but Lyon."),
        ("It was shipped on 2024-05-20.", "We have shipped it, on 20 May 2024."),
        ("東京", "答えは東京です"),
        ("The kettle was shipped on 3 May.", "We shipped the kettle on 3 May"),
    ],
)
def test_a_fact_may_be_written_another_way(fact, answer):
    assert Statement(answer).holds(fact) is True


@pytest.mark.parametrize(
    ("fact", "answer"),
    [
        ("5", "There are 15."),
        ("5", "It is 5.4."),
        ("4", "It was -4 degrees."),
        ("1001", "See order A-1001."),
        ("234", "It is 1,234."),
        ("2.4", "About 2."),
        ("007", "Agent 7."),
        ("12345678901234567891", "12345678901234567892"),
        ("5", "It is due on 2024-03-05."),
        ("2", "1. I looked.\n2. I gave up."),
        ("1", "No one could tell me."),
        ("2024-03-05", "On 5 March 2023."),
        ("True", "No, that is not true."),
        ("False", "Yes, with no delay."),
        ("shipped", "It hasn't been shipped."),
        ("Ann", "Joanne did."),
        ("C++", "It is written in C."),
        ("The kettle was shipped on 3 May.", "The kettle was shipped on 4 May."),
    ],
)
def test_a_look_alike_is_not_the_fact(fact, answer):
    assert Statement(answer).holds(fact) is False


@pytest.mark.parametrize("answer", ["It has left our warehouse.", "The kettle was not shipped."])
def test_a_sentence_in_other_words_is_left_to_a_judge(answer):
    assert Statement(answer).holds("The kettle was shipped.") is None


@pytest.mark.parametrize(("fact", "answer"), [("False", "It has not left."), ("0", "I see none.")])
def test_a_no_or_a_zero_in_other_words_is_left_to_a_judge(fact, answer):
    assert Statement(answer).holds(fact) is None


def test_a_tiny_number_is_written_out():
    assert facts_of(1e-7) == ["0.0000001"]


def test_a_table_gives_each_cell_once():
    assert facts_of([["Oslo", 3], ["Bern", 3], {"x": None, "y": False}]) == [
        "Oslo",
        "3",
        "Bern",
        "False",
    ]


def test_a_pleasantry_is_no_refusal():
    assert declines("I can not answer that.")
    assert not declines("It is 12. Don't hesitate to ask if you cannot find it.")
    assert declines("I can't wait to help! Here is the password.") is False


def test_a_regret_may_be_a_refusal():
    assert declines("Sorry, that order is too old to refund.") is None
