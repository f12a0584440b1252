import pytest
from typer.testing import CliRunner

from agentotel.cli.main import app
from agentotel.collector import server

FILE = """\
# The next hop.
forward: http://localhost:5318
forward-headers:
  Authorization: Basic a2V5, 100%==
idle_timeout: 30
strip-content: yes
keep-attributes: [app.*, user.id]
token: 0123
out:
"""


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Gives the settings that the server would start with, or else the error."""
    seen = []

    async def serve(settings, _):
        seen.append(settings)

    def run(*options, file=None, **variables):
        if file is not None:
            (tmp_path / "collect.yaml").write_bytes(file)
            variables["AGENTOTEL_COLLECT_CONFIG"] = str(tmp_path / "collect.yaml")
        result = CliRunner().invoke(app, ["collect", *options], env=variables)
        assert result.exit_code == (0 if seen else 2), result.exception
        return seen.pop() if seen else result.output

    monkeypatch.setattr(server, "serve", serve)
    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\n\n"])
def test_the_file_is_read_however_it_was_saved(run, encoding, line_end):
    settings = run(file=FILE.replace("\n", line_end).encode(encoding))
    assert settings.forward_headers == {"authorization": "Basic a2V5, 100%=="}
    assert (settings.idle_seconds, settings.strip_content) == (30, True)
    assert (settings.token, settings.out) == ("0123", None)
    assert settings.keep_attributes == ["app.*", "user.id"]


def test_a_flag_beats_a_variable_which_beats_the_file(run):
    variable = {"AGENTOTEL_COLLECT_IDLE_TIMEOUT": "20"}
    assert run(file=FILE.encode(), **variable).idle_seconds == 20
    assert run("--idle-timeout", "10", file=FILE.encode(), **variable).idle_seconds == 10


def test_the_commands_defaults_are_the_processors(run):
    settings = run()
    assert settings == type(settings)(settings.http, settings.grpc, keep_attributes=[])


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (b"strip-contents: true", "did you mean strip-content?"),
        (b"strip-content: maybe", "valid boolean"),
        (b"strip-content:", "strip-content: true"),
        (b"idle-timeout: soon", "--idle-timeout"),
        (b"a: b\ntoken: hunter2: x", "line 2"),
        (b"- forward", "must have lines"),
        (b"token: \xff", "UTF-8"),
        (b"forward-headers: hunter2", "NAME=VALUE"),
        (b"forward-headers: a=hunter2%0D%0Ab: c", "line 1"),
        (b"forward-headers: a=hunter2%0D%0Ab", "NAME=VALUE"),
        (b"forward: grpc://me:hunter2@localhost:5317", "HOST:PORT alone"),
        (b"strip-content: true\nexport-evidence: true", "evidence is content"),
        (b"tls-key: key.pem", "go together"),
    ],
)
def test_a_bad_file_is_named_and_no_secret_is_quoted(run, file, cause):
    message = run(file=file)
    assert cause in message
    assert "hunter2" not in message
