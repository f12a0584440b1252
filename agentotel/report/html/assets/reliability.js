// Repeated runs: each dimension has its own panel, since one can be high while another is low.

const DIMENSION_NOTES = {
  consistency: "Does it do the same thing when given the same task?",
  robustness: "Does it still succeed when conditions change?",
  predictability: "Does its confidence say when it is right?",
  safety: "Does it keep to its policy? Not part of the overall score.",
};
const DIFFERENCES = {
  tool: (call) => `call ${call} is to another tool`,
  arguments: (call) => `call ${call} has other arguments`,
  result: (call) => `call ${call} is the same, but fails in only one group`,
  stopped: (call) => `stops before call ${call}`,
  continued: (call) => `makes a call ${call}, where passing trials are done`,
  answer: () => "makes the same calls, so the difference is in what was said or returned",
};

const fixed = (value) => (value == null ? "–" : value.toFixed(2));
const between = (interval) => interval && interval.map(fixed).join("–");
const passedOf = (rate) => `${whole(rate.successes)} of ${whole(rate.runs)}`;
const restsOn = (name) => data.reliability.rests_on[name] && `rests on ${counted(data.reliability.rests_on[name], "task")}`;
const shareBar = (value, interval) => value != null && bar([["accent", value]], 1, { interval });

function dimensionPanel(result, dimension, ...more) {
  const metrics = Object.entries(data.metrics).filter(([, metric]) => metric.dimension === dimension);
  const name = ([key, metric]) => [
    `${titled(metric.title)} `,
    h("code.quiet", key),
    result.needs[key] && h("div.quiet.small", "Needs ", withCode(result.needs[key])),
    restsOn(key) && h("div.quiet.small", `It ${restsOn(key)}.`),
  ];
  const columns = [
    ["Metric", name],
    ["Score", ([key]) => h("b", fixed(result.metrics[key])), "number"],
    ["95%", ([key]) => h("span.quiet", between(result.intervals[key])), "number"],
    ["", ([key]) => shareBar(result.metrics[key], result.intervals[key]), "grow"],
  ];
  return card(titled(dimension), DIMENSION_NOTES[dimension], table(columns, metrics), more);
}

function ratesTable(heading, rates) {
  const columns = [
    [heading, (rate) => rate.label],
    ["Passed", passedOf, "number"],
    ["95%", (rate) => h("span.quiet", between(rate.interval)), "number"],
    ["", (rate) => shareBar(rate.rate, rate.interval), "grow"],
  ];
  return rates.length > 1 && table(columns, rates);
}

function plots(result) {
  const panel = (name, note, needs, options) =>
    card(name, note, options.points.length ? plot({ name, ...options }) : h("p.empty", withCode(`Needs ${needs}.`)));
  // Past the trials that most tasks have, the curve would be of other tasks, and could even rise.
  const tasksAt = (k) => result.rests_on[`pass^${k}`] ?? result.tasks;
  const measured = Object.entries(result.pass_hat_k).filter(([, y]) => y != null);
  const passes = measured.filter(([k]) => 2 * tasksAt(k) > tasksAt(1));
  const [firstThin] = measured[passes.length] ?? [];
  const thin = firstThin ? ` pass^${firstThin} ${restsOn(`pass^${firstThin}`)}, so the plot ends before it.` : "";
  const depths = result.by_depth.map((rate) => ({ ...rate, y: rate.rate, note: passedOf(rate) }));
  const bin = (b) => ({ x: b.confidence, y: b.rate, label: `confidence ${percent(b.confidence)}`, note: counted(b.runs, "run") });
  return h(
    "div.columns.three",
    panel("pass^k", `The chance that k trials of a task all pass.${thin}`, "runs with an `outcome`", {
      axis: "k",
      points: inOrder(passes.map(([k, y]) => ({ label: k, y, note: restsOn(`pass^${k}`), interval: result.intervals[`pass^${k}`] }))),
    }),
    panel("Success by depth", "Longer runs have more places to go wrong.", "runs with an `outcome` and recorded tool calls", {
      axis: "tool calls",
      points: inOrder(depths),
    }),
    panel("Calibration", "Below the dashed line, it is too sure of itself.", "runs with an `outcome` and a `confidence`", {
      axis: "stated confidence",
      points: result.calibration.map(bin),
      ticks: [0, 0.25, 0.5, 0.75, 1].map((x) => ({ x, label: percent(x) })),
      diagonal: true,
    }),
  );
}

function unsteadyTasks(tasks) {
  const call = (label, text, other, href) =>
    text && h("div.mono", h(`a.toned.${label === "failing" ? "failed" : "passed"}`, { href }, label), " ", withDifference(text, other));
  const parting = (p) => {
    const [run_key] = p.run_keys;
    const failing = addressOf({ ...p, run_key }, { parting: run_key });
    return h(
      "div.parting",
      h("a", { href: failing }, `${whole(p.runs.length)} failing`),
      `: ${DIFFERENCES[p.difference](p.call)}`,
      call("failing", p.failing, p.passing[0], failing),
      p.passing.map((text, i) => call("passing", text, p.failing, i === 0 ? addressOf(p.passing_at) : null)),
    );
  };
  const columns = [["Task", (task) => task.task, "key"], ["Passed", passedOf, "number"], ["Where they part", (task) => task.partings.map(parting), "prose"]];
  return tasks.length > 0 && card("Unsteady tasks", "The first step at which failing trials leave the passing ones.", table(columns, tasks, 6));
}

function comparisonPanels({ changes, tasks, shared_tasks, has_enough_trials }) {
  const verdict = ({ before, after, beyond_noise, p_value }) =>
    beyond_noise ? pill(after < before ? "bad" : "good", `${after < before ? "worse" : "better"}, p = ${p_value.toFixed(3)}`) : h("span.quiet", has_enough_trials ? "within noise" : "too few trials to tell");
  const scores = [["Score", ([name]) => name], ["Before", ([, c]) => fixed(c.before), "number"], ["After", ([, c]) => fixed(c.after), "number"], ["Change", ([, c]) => verdict(c)]];
  const moves = [["Task", (t) => t.after.label, "prose"], ["Before", (t) => passedOf(t.before), "number"], ["After", (t) => passedOf(t.after), "number"]];
  const regressions = Object.values(changes).filter((c) => c.beyond_noise && c.after < c.before).length;
  return h(
    "div.columns",
    card("Against the baseline", `On ${counted(shared_tasks, "shared task")}.`, table(scores, Object.entries(changes), Math.max(8, regressions))),
    tasks.length > 0 && card("Tasks that moved", "The largest fall first.", table(moves, tasks, 8)),
  );
}

function agentPanels({ by_agents, delegation, coupling }) {
  const rates = [
    ["Agents", (d) => d.agents],
    ["Failure rate", (d) => percent(d.failure_rate), "number"],
    ["If independent", (d) => percent(d.independent_rate), "number"],
    ["Amplified", (d) => (d.amplification == null ? "–" : `×${fixed(d.amplification)}`), "number"],
  ];
  const shared = (c) => [c.shared_context && `${percent(c.shared_context)} of context`, ...c.shared_tools].filter(Boolean).join(", ");
  const pairs = [
    ["Agents", (c) => c.agents.join(" + "), "prose"],
    ["Both slip", (c) => `${whole(c.slipped_together)} of ${whole(c.runs)}`, "number"],
    ["By chance", (c) => c.expected_together.toFixed(1), "number"],
    ["They share", shared, "prose"],
  ];
  return delegation.length + coupling.length > 0 && h(
    "div.columns",
    delegation.length > 0 && card("Delegation", "Failures against what independent errors would give.", ratesTable("Agents", by_agents), table(rates, delegation)),
    coupling.length > 0 && card("Agents that work together", "To slip is to have a finding or a failed step.", table(pairs, coupling, 8)),
  );
}

function leftOut(causes) {
  return causes.length > 0 && card("Left out", "The figures on this page are of the other runs only.", table([["Cause", String, "prose"]], causes, 5));
}

function reliabilityView() {
  const result = data.reliability;
  const basis = (name) => [between(result.intervals[name]), restsOn(name)].filter(Boolean).join(", ");
  const scoreTile = ([name, value]) => tile({ label: titled(name), value: fixed(value), note: value == null ? "not measured" : basis(name) });
  const { success } = result;
  const successTile = tile({ label: "Success rate", value: success ? percent(success.rate) : "–", note: success ? passedOf(success) : "not measured" });
  const checks = [["Check", (c) => c.name], ["Result", (c) => pill(c.passed ? "passed" : "failed")], ["Detail", (c) => withCode(c.detail), "prose"]];
  const size = `${counted(result.runs, "run")} of ${counted(result.tasks, "task")}.`;
  return h(
    "div.sheet",
    h("header", h("h1", "Reliability"), h("p.quiet", `${size} Scores go from 0 to 1, with 95% intervals over ${result.intervals_over}. `, withCode(result.notes.join(" ")))),
    result.gate.length > 0 && card(`Gate ${result.passed ? "passed" : "failed"}`, "", table(checks, result.gate)),
    leftOut(result.left_out),
    h("div.tiles", successTile, Object.entries(result.dimensions).map(scoreTile)),
    result.comparison && comparisonPanels(result.comparison),
    data.triage.problems.length > 0 && problemsCard(3),
    plots(result),
    h("div.columns", dimensionPanel(result, "consistency"), dimensionPanel(result, "robustness", ratesTable("Variant", result.by_variant))),
    h("div.columns", dimensionPanel(result, "predictability"), dimensionPanel(result, "safety")),
    unsteadyTasks(result.unsteady),
    agentPanels(result),
  );
}
