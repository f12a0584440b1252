// What all the runs come to, by kind, agent and tool. Each name leads to its runs.

/** Counts under each name that `present(run)` gives, or that a finding has as its `key`. */
function tally(key, present = () => []) {
  const groups = new Map();
  const group = (name) => {
    if (!groups.has(name)) {
      const sets = { runs: new Set(), flagged: new Set(), rules: new Set(), tools: new Set() };
      groups.set(name, { name, error: 0, warning: 0, calls: 0, failures: 0, ...sets });
    }
    return groups.get(name);
  };
  for (const run of data.runs) {
    for (const [name, calls = 0, failures = 0] of present(run)) {
      group(name).runs.add(run);
      group(name).calls += calls;
      group(name).failures += failures;
    }
    for (const finding of run.findings.filter((finding) => finding[key])) {
      const its = group(finding[key]);
      its[finding.severity] += 1;
      its.flagged.add(run);
      its.rules.add(finding.rule);
      if (finding.tool) its.tools.add(finding.tool);
    }
  }
  return [...groups.values()].sort((a, b) => b.flagged.size - a.flagged.size || b.runs.size - a.runs.size);
}

function findingColumns(groups) {
  const most = groups.reduce((top, group) => Math.max(top, group.error + group.warning), 0);
  const count = (severity) => (group) => h(group[severity] ? `span.toned.${severity}` : "span.quiet", whole(group[severity]));
  return [
    ["Errors", count("error"), "number"],
    ["Warnings", count("warning"), "number"],
    ["", (group) => bar([["error", group.error], ["warning", group.warning]], most), "grow"],
  ];
}

function byKind() {
  const groups = tally("kind");
  if (!groups.length) return null;
  const toolLink = (kind) => (tool) => [h("a.mono", { href: address("runs", { kind, tool }) }, tool), " "];
  const tools = (group) => [...group.tools].sort().map(toolLink(group.name));
  const name = (group) => [
    h("a", { href: address("runs", { kind: group.name }) }, titled(group.name)),
    h("div.quiet.small", [...group.rules].join(", ")),
  ];
  const columns = [["Kind", name, "prose"], ["Tools", tools, "prose"], ["Runs", (group) => whole(group.flagged.size), "number"]];
  return card("Findings by kind", "", table([...columns, ...findingColumns(groups)], groups));
}

/** A name leads to the runs with a finding about it. `presence` is the filter for all of its runs. */
function byName(key, presence, groups, columns) {
  const link = (filter, group, text) => h("a", { href: address("runs", { [filter]: group.name }) }, text);
  const name = (group) => h("span.mono", group.flagged.size ? link(key, group, group.name) : group.name);
  const runs = (group) => (group.runs.size ? link(presence, group, whole(group.runs.size)) : 0);
  return table([[titled(key), name], ["Runs", runs, "number"], ...columns, ...findingColumns(groups)], groups, 8);
}

function byTool() {
  const tools = tally("tool", (run) => run.tools);
  const columns = [["Calls", (g) => whole(g.calls), "number"], ["Failed calls", (g) => whole(g.failures), "number"]];
  const unseen = data.runs.filter((run) => run.hides_calls).length;
  const gap = unseen > 0 && `In ${counted(unseen, "run")}, tool calls were not recorded: there is no tool span, and no reply of a model to read them from.`;
  if (!tools.length) return card("By tool", "", h("p.empty", gap || "No tool was called."));
  return card("By tool", gap, byName("tool", "called", tools, columns));
}

function notChecked() {
  const reasons = Object.entries(data.advice)
    .map(([why, advice]) => ({ why, advice, runs: data.runs.filter((run) => run.blind.includes(why)).length }))
    .filter((reason) => reason.runs)
    .sort((a, b) => b.runs - a.runs);
  const columns = [
    ["Runs", ({ why, runs }) => h("a", { href: address("runs", { blind: why }) }, whole(runs)), "number"],
    ["Why, and what to change", ({ advice }) => advice[0].toUpperCase() + advice.slice(1), "prose"],
  ];
  const note = "Some rules lacked their data in these runs, which is not the same as clean.";
  return reasons.length > 0 && card("Not checked", note, table(columns, reasons));
}

function spendingTile() {
  const tokens = sum(data.runs, (run) => run.tokens);
  const cost = sum(data.runs, (run) => run.cost ?? 0);
  const digits = cost < 1 ? { maximumSignificantDigits: 2 } : {};
  const dollars = cost.toLocaleString("en", { style: "currency", currency: "USD", ...digits });
  const note = cost > 0 && `${data.runs.some((run) => run.unpriced) ? "at least " : ""}${dollars} at list prices`;
  return tokens > 0 && tile({ label: "Tokens", value: tokens.toLocaleString("en", { notation: "compact" }), note });
}

function overviewView(state) {
  const total = data.runs.length;
  const verdicts = VERDICTS.map((verdict) => [verdict, data.runs.filter((run) => run.verdict === verdict).length]);
  const verdictTile = ([verdict, runs]) =>
    tile({ label: titled(verdict), value: whole(runs), note: `${percent(runs / total)} of runs`, tone: verdict, href: address("runs", { verdict }) });
  const findings = counted(sum(data.runs, (run) => run.findings.length), "finding");
  const agents = tally("agent", (run) => run.agents.map((name) => [name]));
  return h(
    "div.sheet",
    h("h1", "Overview"),
    leftOut(data.left_out ?? []),
    h(
      "div.tiles",
      tile({ label: "Runs", value: whole(total), note: findings, href: address("runs") }),
      verdicts.filter(([, runs]) => runs).map(verdictTile),
      spendingTile(),
    ),
    bar(verdicts, total, { size: "tall" }),
    problemsCard(8),
    overTimeCard(state),
    releasesCard(),
    byKind(),
    h(
      "div.columns",
      agents.length > 0 && card("By agent", "", byName("agent", "involving", agents, [])),
      byTool(),
    ),
    notChecked(),
  );
}
