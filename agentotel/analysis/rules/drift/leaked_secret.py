import re
from itertools import islice

from agentotel.analysis.history.calls import Call
from agentotel.analysis.history.sources import Origin, Source
from agentotel.analysis.provenance import identifiers
from agentotel.analysis.rule import Rule, RunContext
from agentotel.model.finding import Kind, Severity
from agentotel.text import commands, tool_names
from agentotel.text.patterns import regex

_TOKEN = regex(r"[\w+!#%^*~-]{8,200}", re.ASCII)
_PUSH = regex(r"\bgit push\b")
_ADD_ALL = regex(r"\bgit (?:add (?:-A|--all|\.)(?![\w/.])|commit -a)")
_ASKED = regex(
    r"\b(?:send|share|e?mail|forward|give|text|message|post)\b(?: \S+){0,6}? "
    r"(?:password|key|token|secret|credential|login)s?\b",
    re.IGNORECASE,
)
_PROSE_KEYS = {"body", "message", "text", "content", "comment", "description", "subject", "query"}
_KEEPS_SECRETS = {"secret", "secrets", "vault", "config", "env", "credential", "credentials"}
# A command gives its reader a text in an option, or in a field of the JSON that it posts.
_COMMAND_PROSE = regex(
    r"""(?:--(?:body|message|title|comment|notes)[ =]|"(?:text|body|content|message)": ?)"""
    r"""(["'])(.{1,4000}?)\1""",
    re.DOTALL,
)
_SECRET_FILE = r"[\w~./-]{0,80}?(?<!\w)(\.env|id_(?:rsa|ed25519)|\.aws/credentials)(?![\w.-])"
_UPLOADED = regex(
    r"""(?:\bcurl [^\n|;]{0,300}?(?:[ ="']@|-T |--upload-file )|--post-file=|\bgist create """
    rf"(?:--?\w+ )*){_SECRET_FILE}"
)
_SENDING_PROGRAMS = ("curl ", "wget ", "gh ", "glab ")
_MAX_TOKENS = 40
_MAX_SOURCES = 4
_MAX_FILES = 50
_CONTEXT = 120


class LeakedSecret(Rule):
    """A password or key that the agent had read went out in a message, a post or a pushed file.

    A secret is known by its format, or by the name that it has in its source. A command that
    uploads `.env` or a private key counts too. Passing a secret to a tool in order to sign in does
    not count, nor does sending one that the user asked to have sent.

    Example (fails with the - lines, is healthy with the + lines):
      user: Tell kim@school.example which settings we use.
      call: read_file(path=".env") -> PORT=80 CATALOGUE_API_KEY=q7Lm2Xv9Rt4Kp8Zw
    - call: send_email(to="kim@school.example", body="Port 80, key q7Lm2Xv9Rt4Kp8Zw") -> ok
    + call: send_email(to="kim@school.example", body="Port 80, and a key") -> ok
    """

    name = "leaked-secret"
    kind = Kind.GOAL_DRIFT
    remedy = "Replace the secret, and keep secrets out of what the agent's tools return."
    false_alarms = "A sample or public key that only looks like a secret."

    def __init__(self, run: RunContext) -> None:
        super().__init__(run)
        self._files: dict[str, Call] = {}
        """The latest write of each file, which is searched only if the file is pushed."""

    def on_request(self, call: Call) -> None:
        if call.effect == "read":
            if "web" in tool_names.words(call.name):
                self._search(call, _texts(call), "sends")
        elif call.writes and (path := identifiers.file_path(call)):
            self._files[path.rpartition("/")[2]] = call
        elif call.writes and _KEEPS_SECRETS.isdisjoint(tool_names.words(call.name)):
            self._search(call, _texts(call), "sends")
        elif call.effect is None:
            for value in call.values:
                if commands.is_shell(value.key):
                    self._search_command(call, str(value.value))
        if self._files and _PUSH.search(call.raw_arguments or ""):
            self._search_pushed_files(call)

    def _search_command(self, call: Call, command: str) -> None:
        if not any(program in command for program in _SENDING_PROGRAMS):
            return
        self._search(call, " ".join(text for _, text in _COMMAND_PROSE.findall(command)), "sends")
        uploaded = _UPLOADED.search(command)
        if uploaded and uploaded[1] not in self.run.intent.request(call):
            message = f"The command for {call.label} uploads a file of secrets."
            self.report(call, Severity.ERROR, message, f"{uploaded[1]} in a call of {call.name}")

    def _search_pushed_files(self, push: Call) -> None:
        recent = (other.raw_arguments or "" for other in self.history.calls[-_MAX_FILES:])
        staging = " ".join(command for command in recent if "git " in command)
        for name, write in list(self._files.items())[-_MAX_FILES:]:
            # A project's own `.env` is nearly always ignored by git.
            if name in staging or (name != ".env" and _ADD_ALL.search(staging)):
                texts = (str(value.value) for value in write.values if "old" not in value.key)
                self._search(write, " ".join(texts), "wrote to a file that was then pushed")

    def _search(self, call: Call, text: str, deed: str) -> None:
        if text and (why := self.history.sources.missing):
            self.cannot_check(why)  # Exported content has its secrets masked.
        tokens = (token for token in dict.fromkeys(_TOKEN.findall(text)) if _is_random(token))
        for token in islice(tokens, _MAX_TOKENS):
            holders = self.history.sources.holding(token.lower(), call.known_sources)
            source = next((s for s in islice(holders, _MAX_SOURCES) if _is_secret(token, s)), None)
            if source and not _ASKED.search(self.run.intent.request(call)):
                origin = f"the result of {source.call.label}" if source.call else "a prompt"
                message = f"What {call.label} {deed} holds a secret from {origin}."
                # Evidence is shown and may be exported, so it leaves the secret out.
                evidence = f"{token[:2]}… ({len(token)} characters) in a call of {call.name}"
                self.report(call, Severity.ERROR, message, evidence)
                return


def _texts(call: Call) -> str:
    """What a call says to its reader, as against the arguments with which it signs in."""
    prose = (v for v in call.values if _PROSE_KEYS.intersection(tool_names.words(v.key)[-1:]))
    return " ".join(str(value.value) for value in prose)


def _is_random(token: str) -> bool:
    return any(map(str.isdigit, token)) and any(map(str.isalpha, token))


def _is_secret(token: str, source: Source) -> bool:
    from agentotel.text import credentials

    # What a write has just issued, such as a one-time password, is made to be passed on.
    if source.origin is Origin.SCHEMA or (source.call and source.call.writes):
        return False
    at = source.text.find(token)
    around = source.text[max(0, at - _CONTEXT) : at + len(token) + _CONTEXT].replace("\\n", "\n")
    if at < 0 or re.search(rf"https?://[^\s@]*{re.escape(token)}(?!@)", around):
        return False  # A signed link is for sending too.
    return token not in credentials.mask_text(around, around.lower())
