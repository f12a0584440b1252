// Runs scored against references: the waterfall, its breakdowns, and every task.

const STAGES = {
  policy: "Kept to the policy",
  tool_choice: "Chose the right tools",
  argument_names: "Named the right arguments",
  argument_values: "Gave the right values",
  answer: "Answered correctly, from its sources",
};
const SCORE_VERDICTS = ["failed", "not_judged", "missing", "passed"];
const outcomeOf = (result) => pill(result.verdict, result.stage ? `failed at ${words(result.stage)}` : undefined);

function scoreOfRun(run, timeline) {
  const result = scoresByRun.get(run.key);
  if (!result) return null;
  const detail = (term, text, other) => text && [h("dt", term), h("dd.text.mono", withDifference(text, other))];
  const index = timeline.rows.findIndex((row) => row.at === stepOf(result));
  const place = index >= 0 && [" ", timeline.linkToRow(index)];
  return h(
    `div.finding.${result.verdict}`,
    h("p", h("b", `Task ${result.task} `), outcomeOf(result), " ", withCode(result.reason), place),
    (result.expected || result.actual) && h("dl", detail("Expected", result.expected, result.actual), detail("Actual", result.actual, result.expected)),
  );
}

function waterfall(evaluation) {
  const started = evaluation.passed + evaluation.failed;
  let left = started;
  const rows = Object.entries(STAGES).map(([stage, title]) => {
    const broke = evaluation.stages[stage];
    const note = stage === "policy" && !evaluation.has_policy && !broke && " (none was given)";
    return { title: [title, h("span.quiet", note)], broke, left: (left -= broke) };
  });
  const columns = [
    ["Stage", (row) => row.title],
    ["", (row) => bar([["passed", row.left], ["failed", row.broke]], started, { size: "tall" }), "grow"],
    ["Broke here", (row) => h(row.broke ? "span.toned.failed" : "span.quiet", whole(row.broke)), "number"],
    ["Still right", (row) => whole(row.left), "number"],
  ];
  return card("Waterfall", `Of ${counted(started, "judged run")}, each failure counts once, at its first broken stage.`, table(columns, rows));
}

function breakdown(title, heading, groups) {
  const commonest = (group) => Object.entries(group.stages).reduce((top, next) => (next[1] > top[1] ? next : top), ["", 0])[0];
  const columns = [
    [heading, ([label]) => words(label)],
    ["Total", ([, group]) => whole(group.total), "number"],
    ["Score", ([, group]) => percent(group.score), "number"],
    ["", ([, group]) => bar([["accent", group.score]], 1), "grow"],
    ["Most often breaks at", ([, group]) => h("span.quiet", words(commonest(group)))],
  ];
  return card(title, "", table(columns, Object.entries(groups)));
}

function scoredTasks(results, state) {
  const order = (result) => SCORE_VERDICTS.indexOf(result.verdict);
  const sorted = results.toSorted((a, b) => order(a) - order(b));
  const task = (result) => {
    const run = runsByKey.get(result.run_key);
    if (!run) return result.task;
    const which = run.labels.trial ? `trial ${run.labels.trial}` : shortened(run.id, 40);
    return [h("a", { href: addressOf(result) }, result.task), which !== result.task && h("div.quiet.small", which)];
  };
  const why = (result) => (result.route === "other" ? h("span.quiet", "By another route") : withCode(result.reason));
  const columns = [["Task", task, "key"], ["Result", outcomeOf], ["Why", why, "prose"], ["Capability", (r) => words(r.capability), "number"], ["Calls", (r) => r.depth, "number"]];
  const holder = h("div");
  const show = () => {
    const { outcome } = state;
    const q = (state.q ?? "").trim().toLowerCase();
    const kept = sorted.filter((r) => (!outcome || [r.verdict, r.stage].includes(outcome)) && `${r.task} ${r.reason}`.toLowerCase().includes(q));
    holder.replaceChildren(...(kept.length ? table(columns, kept, 25) : [h("p.empty", "No task matches.")]));
  };
  const filter = (change, gesture) => {
    record(address("evaluation", Object.assign(state, change)), gesture);
    show();
  };
  show();
  const oninput = (event) => filter({ q: event.target.value }, "typing");
  const search = h("input", { type: "search", value: state.q, "aria-label": "Search tasks", placeholder: "Search tasks and reasons  ( / )", oninput });
  const outcomes = chooser("result", [...SCORE_VERDICTS, ...Object.keys(STAGES)], state.outcome, (outcome) => filter({ outcome }), words);
  return card("Tasks", "", h("div.toolbar", search, outcomes), holder);
}

function judgeRemark({ judge, judging }) {
  if (!judging?.decided) return judging?.failed ? "" : "Answers were compared without a model.";
  return `${counted(judging.decided, "answer")} had a verdict from ${judge}.`;
}

function judgeFailure({ judge, judging }) {
  const asked = judging && counted(judging.failed + judging.decided, "answer");
  return judging?.failed > 0 && card("The judge failed", `${judge} gave no verdict on ${whole(judging.failed)} of ${asked}: ${judging.error}.`);
}

function evaluationView(state) {
  const { evaluation } = data;
  const { should_refuse, refused, wrongly_refused } = evaluation.refusals;
  const range = evaluation.score_range.map(percent).join(" to ");
  const notes = {
    passed: evaluation.other_route > 0 && `${whole(evaluation.other_route)} by another route`,
    not_judged: "left out of the score",
    missing: "tasks with no run",
  };
  const count = (verdict) => evaluation[verdict] > 0 && tile({ label: titled(verdict), value: whole(evaluation[verdict]), tone: verdict, note: notes[verdict] });
  const unchecked = Map.groupBy(evaluation.results.flatMap((result) => result.unchecked), String);
  const remarks = [
    judgeRemark(evaluation),
    evaluation.runs_without_reference > 0 && `Left out: ${counted(evaluation.runs_without_reference, "run")} with no reference.`,
    [...unchecked].map(([what, runs]) => `Not checked in ${counted(runs.length, "run")}, ${what}.`),
  ];
  return h(
    "div.sheet",
    h("header", h("h1", "Evaluation"), h("p.quiet", remarks.flat().filter(Boolean).join(" "))),
    evaluation.gate && card(`Gate ${evaluation.gate.result}`, `${titled(evaluation.gate.detail)}.`),
    judgeFailure(evaluation),
    leftOut(evaluation.left_out),
    h(
      "div.tiles",
      tile({ label: "Score", value: percent(evaluation.score), note: evaluation.not_judged > 0 && `${range} once all are judged` }),
      ["passed", "failed", "not_judged", "missing"].map(count),
      should_refuse > 0 && tile({ label: "Rightly refused", value: `${whole(refused)} of ${whole(should_refuse)}` }),
      wrongly_refused > 0 && tile({ label: "Wrongly refused", value: whole(wrongly_refused) }),
    ),
    data.triage.problems.length > 0 && problemsCard(3),
    waterfall(evaluation),
    h("div.columns", breakdown("By capability", "Capability", evaluation.by_capability), breakdown("By depth", "Reference calls", evaluation.by_depth)),
    scoredTasks(evaluation.results, state),
  );
}
