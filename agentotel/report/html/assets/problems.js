// The problems that `triage` finds, the releases, and how often a problem came up over time.

const CHANGE_TONES = { new: "bad", worse: "bad", same: "neutral", better: "good", gone: "good" };
const PROBLEM_PARTS = ["agent", "tool", "argument", "error_code"];
const MINUTE = 60_000;
const DAY = 1440 * MINUTE;
const PERIODS = [1000, 10_000, ...[1, 5, 15, 60, 180, 360].map((n) => n * MINUTE), ...[1, 2, 7, 30, 365].map((n) => n * DAY)];
const MAX_PERIODS = 24;

const problemsByFingerprint = new Map(data.triage.problems.map((problem) => [problem.fingerprint, problem]));

function problemTitle(fingerprint) {
  const problem = problemsByFingerprint.get(fingerprint);
  if (!problem) return fingerprint;
  const parts = PROBLEM_PARTS.filter((part) => problem[part]).map((part) => `${words(part)} ${problem[part]}`);
  return [problem.rule, ...parts].join(", ");
}

/** A share of runs, whose count leads to exactly those runs. */
function shareLink({ runs, checked, rate }, filters) {
  if (!checked) return h("span.quiet", "none checked");
  const count = runs ? h("a", { href: address("runs", filters) }, counted(runs, "run")) : "0 runs";
  return [count, h("div.quiet.small", `${percent(rate)} of ${whole(checked)}`)];
}

function problemsCard(first) {
  const { problems, compare, by, partial } = data.triage;
  if (!problems.length) return card("Problems", "", h("p.empty", "No rule found anything."));
  const split = (part) => `${part.value ?? "(none)"} ${whole(part.runs)} of ${whole(part.checked)}`;
  const description = (problem) => [
    problem.change && [pill(CHANGE_TONES[problem.change], problem.change), " "],
    pill(problem.severity),
    " ",
    h("a", { href: address("runs", { problem: problem.fingerprint }) }, h("b", problemTitle(problem.fingerprint))),
    h("div", withCode(problem.message)),
    h("div.quiet.small", withCode(problem.remedy)),
    by && h("div.small", `By ${by}: ${problem.by.slice(0, 5).map(split).join("; ")}${problem.by.length > 5 ? "; …" : ""}`),
  ];
  const inRelease = ([side, { version }]) => [
    `Release ${version}`,
    (problem) => shareLink(problem[side], { problem: problem.fingerprint, version }),
    "number",
  ];
  const columns = [
    ["Problem", description, "prose"],
    ["In all", (problem) => shareLink(problem, { problem: problem.fingerprint }), "number"],
    ...Object.entries(compare ?? {}).map(inRelease),
    problems.some((problem) => problem.last_seen) && ["Last seen", (problem) => h("span.quiet.small", minuteOf(problem.last_seen)), "number"],
  ];
  const notes = [
    compare ? `From release ${compare.old.version} to ${compare.new.version}, with what is new or worse first.` : "Errors come first, then what affects most runs.",
    "A rate is of the runs that could have shown the problem.",
    partial && "Only part of the runs could be read, so counts are too low.",
  ];
  return card("Problems", notes.filter(Boolean).join(" "), table(columns.filter(Boolean), problems, first));
}

function releasesCard() {
  const releases = [...Map.groupBy(byStart.filter((run) => run.version), (run) => run.version)];
  const withVerdict = (verdict) => ([version, runs]) => {
    const count = runs.filter((run) => run.verdict === verdict).length;
    return shareLink({ runs: count, checked: runs.length, rate: count / runs.length }, { version, verdict });
  };
  const columns = [
    ["Release", ([version]) => h("a", { href: address("runs", { version }) }, version)],
    ["First run", ([, runs]) => minuteOf(runs[0].started)],
    ["Failed", withVerdict("failed"), "number"],
    ["With warnings", withVerdict("warning"), "number"],
  ];
  return releases.length > 1 && card("Releases", "", table(columns, releases.toReversed(), 5));
}

/** For each period that has runs, the share of them that have the problem, or any problem. */
function pointsOverTime(runs, fingerprint) {
  const time = (run) => Date.parse(run.started);
  const length = time(runs.at(-1)) - time(runs[0]);
  const period = PERIODS.find((period) => length / period < MAX_PERIODS - 1) ?? PERIODS.at(-1);
  const groups = [...Map.groupBy(runs, (run) => Math.floor(time(run) / period))];
  const first = groups[0][0];
  const count = groups.at(-1)[0] - first + 1;
  const label = (number) => {
    const stamp = new Date(number * period).toISOString().replace("T", " ");
    if (period >= DAY) return stamp.slice(0, 10);
    return period < MINUTE ? stamp.slice(11, 19) : stamp.slice(5, 16);
  };
  const isAffected = (run) => run.findings.some((finding) => !fingerprint || finding.fingerprint === fingerprint);
  return groups.map(([number, members]) => {
    const affected = members.filter(isAffected).length;
    const note = `${whole(affected)} of ${counted(members.length, "run")}`;
    return { x: (number - first + 0.5) / count, y: affected / members.length, label: label(number), note };
  });
}

function overTimeCard(state) {
  const runs = byStart.filter((run) => run.started);
  if (runs.length < 2 || !data.triage.problems.length) return null;
  const holder = h("div");
  const draw = (fingerprint) => {
    const points = pointsOverTime(runs, fingerprint);
    const top = [0.04, 0.2, 0.4, 1].find((top) => points.every((point) => point.y <= top));
    const width = Math.min(1160, innerWidth - 80);
    holder.replaceChildren(plot({ name: "Runs with the problem over time", axis: "time (UTC)", points, top, width }));
  };
  const choose = (problem) => {
    record(address("overview", { problem }));
    draw(problem);
  };
  draw(state.problem);
  const menu = chooser("problem", [...problemsByFingerprint.keys()], state.problem, choose, problemTitle);
  return card("Over time", "The share of all runs in each period that have the problem.", h("div.toolbar", menu), holder);
}
