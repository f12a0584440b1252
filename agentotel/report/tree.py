"""One run as a tree, with each finding under the step at fault."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, takewhile

from rich.console import Console, Group
from rich.text import Text
from rich.tree import Tree

from agentotel.model.finding import Finding
from agentotel.model.run import Ending, Run, UncheckedReason
from agentotel.model.step import Step, StepKind
from agentotel.report.outline import (
    ResultsOnSteps,
    duration,
    outline,
    place_of,
    spending,
    step_spending,
)
from agentotel.report.terminal import counted, describe, plain

VERDICT_STYLES = {
    "failed": "red",
    "warning": "yellow",
    "incomplete": "cyan",
    "unchecked": "cyan",
    "clean": "green",
}
_ENDINGS = {Ending.SILENT: "it never finished", Ending.INCOMPLETE: "part of it was not seen"}
_EXCERPT = 120
_UNFOLDED_STEPS = 30
_CONTEXT_STEPS = 3
_MAX_DEPTH = 12


def print_run(console: Console, run: Run, fold: bool = True) -> None:
    """With `fold`, a long run shows only its ends and the steps that lead up to each finding."""
    console.print(run_view(run, fold))


def run_view(run: Run, fold: bool) -> Group:
    lines: list[Tree | Text] = [_RunTree(run, fold).build()]
    if run.hides_calls:
        lines.append(Text("Tool calls were not recorded.", "cyan"))
    unchecked: dict[UncheckedReason, list[str]] = defaultdict(list)
    for rule, why in sorted(run.unchecked.items()):
        unchecked[why].append(rule)
    for why, rules in unchecked.items():
        lines.append(plain(f"Not checked ({', '.join(rules)}): {why.advice}.", "cyan"))
    return Group(*lines, Text())


class _RunTree:
    def __init__(self, run: Run, fold: bool) -> None:
        self._run = run
        self._remedies: set[str] = set()
        self._findings: dict[str, list[Finding]] = defaultdict(list)
        for finding in run.findings:
            self._findings[finding.span_id].append(finding)
        self._rows = outline(run.steps, keep=set(self._findings))
        self._places = {
            step.span_id: place_of(step, number) for number, (step, _) in enumerate(self._rows, 1)
        }
        self._fold = fold and len(self._rows) > _UNFOLDED_STEPS
        self._results_on_steps = ResultsOnSteps(run)

    def build(self) -> Tree:
        tree = Tree(self._heading(), guide_style="dim")
        nodes: dict[str | None, tuple[Tree, int]] = {None: (tree, 0)}
        visible = self._visible()
        for shown, stretch in groupby(self._rows, lambda row: row[0].span_id in visible):
            rows = list(stretch)
            if not shown:
                note = f"... {counted(len(rows), 'step')} with no finding (--all shows them)"
                nodes[rows[0][1]][0].add(Text(note, "dim"))
                continue
            for step, parent_id in rows:
                parent, depth = nodes[parent_id]
                node = self._add_step(parent, step)
                nodes[step.span_id] = (node, depth + 1) if depth < _MAX_DEPTH else (parent, depth)
        for span_id in [span_id for span_id in self._findings if span_id not in self._places]:
            self._add_findings(tree, span_id)
        return tree

    def _heading(self) -> Text:
        run = self._run
        facts = [f"risk {run.risk:.2f}", counted(len(run.findings), "finding")]
        facts += spending(run.usage)
        if run.ending in _ENDINGS:
            facts.append(_ENDINGS[run.ending])
        heading = Text.assemble(
            plain(f"Run {run.id}:", "bold", 4 * _EXCERPT),
            (f" {run.verdict}", f"bold {VERDICT_STYLES[run.verdict]}"),
            f", {', '.join(facts)} ",
            plain(f"({run.source})" if run.source else "", "dim"),
        )
        heading.rstrip()
        return heading

    def _visible(self) -> set[str]:
        parents = {step.span_id: parent_id for step, parent_id in self._rows}
        if not self._fold:
            return set(parents)
        ids = list(parents)
        wanted = ids[:_CONTEXT_STEPS] + ids[-_CONTEXT_STEPS:]
        for index, span_id in enumerate(ids):
            if span_id in self._findings:
                wanted += ids[max(0, index - _CONTEXT_STEPS) : index + 2]
        visible: set[str] = set()
        link: str | None
        for link in wanted:
            while link is not None and link not in visible:
                visible.add(link)
                link = parents[link]
        return visible

    def _add_step(self, parent: Tree, step: Step) -> Tree:
        if step.is_chat:
            for line in self._new_messages(step):
                parent.add(line)
        node = parent.add(_label(step, self._places[step.span_id]))
        self._add_findings(node, step.span_id)
        return node

    def _new_messages(self, step: Step) -> Iterator[Text]:
        """What a model was told since it last spoke."""
        latest = reversed(step.input_messages or ())
        for message in reversed(list(takewhile(lambda m: m.role != "assistant", latest))):
            is_new_result = message.role == "tool" and message not in self._results_on_steps
            if message.role == "user" or is_new_result:
                label = "user " if message.role == "user" else "result "
                yield _one_line(Text(label, "dim"), plain(message.text, limit=_EXCERPT))

    def _add_findings(self, node: Tree, span_id: str) -> None:
        for finding in self._findings.get(span_id, ()):
            shown = replace(finding, remedy="") if finding.remedy in self._remedies else finding
            self._remedies.add(finding.remedy)
            node.add(describe(shown, self._root_cause(finding)))

    def _root_cause(self, finding: Finding) -> str:
        earlier = {other.id: other for other in self._run.findings}
        first = finding
        while first.cause in earlier:
            first = earlier.pop(first.cause)
        if first is finding:
            return ""
        place = self._places.get(first.span_id)
        return f"{first.rule} at {place}" if place else first.rule


def _label(step: Step, place: str) -> Text:
    kind = "span" if step.kind is StepKind.OTHER else step.kind.replace("_", " ")
    pieces = [Text(f"{place} {kind} ", "dim"), plain(step.name, "bold", _EXCERPT)]
    if step.message_index is None:
        pieces.append(Text(f" {duration(step.end - step.start)}", "dim"))
    pieces += [Text(f", {fact}", "dim") for fact in step_spending(step)]
    if step.input and not (step.kind is StepKind.TOOL and step.message_index is not None):
        pieces += [Text(" "), plain(step.input, limit=_EXCERPT)]
    if outcome := _outcome(step):
        pieces += [Text(" -> ", "dim"), plain(outcome, "red" if step.error else "", _EXCERPT)]
    return _one_line(*pieces)


def _outcome(step: Step) -> str:
    if step.error:
        detail = step.error_text or step.output
        return f"{step.error}: {detail}" if detail else step.error
    if step.allowed is not None:
        return "allowed" if step.allowed else f"denied {step.reason or ''}"
    if step.reply:
        calls = ", ".join(f"{call.name}({call.arguments})" for call in step.reply.tool_calls)
        return calls or step.reply.text
    return step.interruption or step.decision or step.output or ""


def _one_line(*pieces: Text) -> Text:
    return Text.assemble(*pieces, no_wrap=True, overflow="ellipsis")
