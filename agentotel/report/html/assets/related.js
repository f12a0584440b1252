// The runs that belong with a run: the turns of its trial or conversation, and its task's trials.

const NEARBY = 10;

const startOf = (run) => run.started ?? "";
const byStart = data.runs.toSorted((a, b) => (startOf(a) > startOf(b)) - (startOf(a) < startOf(b)));
const threadOf = (run) => run.labels.trial_id ?? run.conversation ?? run;
const taskOf = (run) => run.labels.task_id && JSON.stringify([run.labels.suite, run.labels.task_id]);
const turnsByThread = Map.groupBy(byStart, threadOf);
const trialsByTask = Map.groupBy(turnsByThread.values(), ([first]) => taskOf(first));
const scoresByRun = new Map(data.evaluation?.results.map((result) => [result.run_key, result]));
const turnsOf = (run) => turnsByThread.get(threadOf(run));

/** "passed" or "failed", by the evaluation if there is one, or else by the recorded outcome. */
function resultOfTrial(turns) {
  const scored = turns.map((turn) => scoresByRun.get(turn.key)).find(Boolean);
  if (scored) return scored.verdict;
  return { success: "passed", failure: "failed" }[turns.findLast((turn) => turn.outcome)?.outcome];
}

/** What tells a run from others that were asked the same. */
function traitsOf(run) {
  const { suite, task_id, trial, variant } = run.labels;
  const turns = turnsOf(run);
  const result = resultOfTrial(turns);
  const traits = [
    task_id && `task ${suite ? `${suite}/` : ""}${task_id}`,
    trial && `trial ${trial}`,
    variant !== "baseline" && variant,
    result && `outcome: ${words(result)}`,
    turns.length > 1 && `turn ${turns.indexOf(run) + 1} of ${turns.length}`,
  ];
  return traits.filter(Boolean).join(" · ");
}

/** A line of links to the items around the current one. */
function siblings(title, items, current, link) {
  const index = items.indexOf(current);
  const first = Math.max(0, index - NEARBY);
  const shown = items.slice(first, index + NEARBY + 1).map((item, i) => link(item, first + i));
  shown[index - first].ariaCurrent = "true";
  return [h("span.quiet", title), first > 0 && "…", shown, first + shown.length < items.length && "…"];
}

function turnLinks(run) {
  const turns = turnsOf(run);
  const link = (turn, i) => h(`a.pill.${turn.verdict}`, { href: address("runs", { run: turn.key }), title: turn.request }, `Turn ${i + 1}`);
  return turns.length > 1 && h("p.related.small", siblings("Turns", turns, run, link));
}

function trialLinks(run) {
  const own = turnsOf(run);
  const trials = taskOf(own[0]) ? trialsByTask.get(taskOf(own[0])) : [];
  if (trials.length < 2) return null;
  const sameTurn = (turns) => address("runs", { run: (turns[own.indexOf(run)] ?? turns.at(-1)).key });
  const link = (turns, i) => {
    const result = resultOfTrial(turns);
    return h(`a.pill.${result ?? "neutral"}`, { href: sameTurn(turns) }, `Trial ${turns[0].labels.trial ?? i + 1} ${words(result ?? "")}`.trim());
  };
  const passing = resultOfTrial(own) === "failed" && trials.find((turns) => resultOfTrial(turns) === "passed");
  const parting = partingsByRun.get(run.key);
  const compare = passing && h("a", { href: parting ? addressOf(parting.passing_at) : sameTurn(passing) }, "Open a passing trial");
  return h("p.related.small", siblings("Trials", trials, own, link), compare);
}
