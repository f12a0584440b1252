import pytest

from agentotel.analysis.rules import notation

RUN = 'user: Find it.\ncall: search(query="a -> b", limit=2) -> x: 1 -> 2\nagent: Here: x.'


def test_a_call_has_its_arguments_its_result_and_its_line():
    _, call, answer, _ = notation.read(RUN)
    assert call.input == '{"query":"a -> b","limit":2}'
    assert call.output == "x: 1 -> 2"
    assert call.message_index == 2
    assert answer.reply.text == "Here: x."


@pytest.mark.parametrize(
    "saved",
    [
        RUN.replace("\n", "\r\n"),
        "\ufeff" + RUN,
        RUN + "\n\n",
        RUN.replace("\n", "  \n\t"),
        RUN.replace("user:", "User :"),
    ],
)
def test_a_run_reads_the_same_however_it_was_saved(saved):
    assert notation.read(saved) == notation.read(RUN)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Hello", "a label and a colon"),
        ("assistant: Hello", "one of system:, user:"),
        ("call: search", r"as name\(...\)"),
        ("call: search(query=", r"as name\(...\)"),
        ('call: search("rivers")', r"name\(key=VALUE\)"),
        ("call: search(query=rivers)", "in quotes"),
        ("declare: renew(effect='read')", "`tools:` line first"),
        ("declare: search(effect='reads')", "a tool declares"),
        ("declare: search(requires='login')", "a tool declares"),
    ],
)
def test_an_error_names_the_line_and_the_cause(line, cause):
    with pytest.raises(notation.NotationError, match=f"^line 3 .*{cause}"):
        notation.read(f"tools: search(query)\n\n{line}\nagent: Hello")
