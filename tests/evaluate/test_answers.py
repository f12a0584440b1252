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
        ("True", "Yes, it is."),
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
