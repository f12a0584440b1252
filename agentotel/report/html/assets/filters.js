// The filters of the list of runs. Those about a finding must all hold for one and the same finding.

const partingsByRun = new Map(
  (data.reliability?.unsteady ?? [])
    .flatMap((task) => task.partings)
    .flatMap((parting) => parting.run_keys.map((key) => [key, parting])),
);

// A filter with a `label` has a menu. One with a `chip` is set by a link, and shown while it holds.
const FILTERS = {
  verdict: { label: "verdict", name: words, ofRun: (run) => [run.verdict] },
  kind: { label: "kind", name: words, field: "kind" },
  rule: { label: "rule", field: "rule" },
  tool: { label: "tool at fault", field: "tool" },
  agent: { label: "agent at fault", field: "agent" },
  called: { label: "tool called", ofRun: (run) => run.tools.map(([name]) => name) },
  involving: { label: "agent involved", ofRun: (run) => run.agents },
  outcome: { label: "outcome", ofRun: (run) => [run.outcome] },
  version: { label: "release", ofRun: (run) => [run.version] },
  blind: { label: "unchecked reason", name: words, ofRun: (run) => run.blind },
  problem: { chip: (fingerprint) => `Problem: ${problemTitle(fingerprint)}`, field: "fingerprint" },
  conversation: { chip: (id) => `Conversation ${id}`, ofRun: (run) => [run.conversation] },
  parting: { chip: () => "Trials that fail alike", ofRun: (run) => [partingsByRun.get(run.key)?.run_keys[0]] },
};

const chosenFilters = (state) => Object.entries(FILTERS).filter(([name]) => state[name]);

/** The test that a finding must pass, or null when no filter is about findings. */
function findingTest(state) {
  const chosen = chosenFilters(state).filter(([, filter]) => filter.field);
  return chosen.length ? (finding) => chosen.every(([name, { field }]) => finding[field] === state[name]) : null;
}

function filteredRuns(state) {
  const chosen = chosenFilters(state).filter(([, filter]) => filter.ofRun);
  const test = findingTest(state);
  const fits = (run) => chosen.every(([name, { ofRun }]) => ofRun(run).includes(state[name]));
  return ranked.filter((run) => fits(run) && (!test || run.findings.some(test)));
}

/** A menu for each filter that has something to choose, by the filter's name. */
function filterMenus(change) {
  const menus = new Map();
  for (const [key, { label, name, field, ofRun }] of Object.entries(FILTERS)) {
    const valuesOf = ofRun ?? ((run) => run.findings.map((finding) => finding[field]));
    const values = label ? [...new Set(data.runs.flatMap(valuesOf))].filter(Boolean).sort() : [];
    if (values.length) menus.set(key, chooser(label, values, "", (value) => change({ [key]: value }), name));
  }
  return menus;
}

function filterChips(state, change) {
  const chip = ([name, filter]) =>
    h("button.chip", { type: "button", title: "Remove this filter", onclick: () => change({ [name]: null }) }, `${filter.chip(state[name])} ×`);
  return chosenFilters(state).filter(([, filter]) => filter.chip).map(chip);
}
