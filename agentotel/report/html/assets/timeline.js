// One run: its steps, each finding on its step, and where each value came from.

const BASES = {
  user: ["accent", "came from the user"],
  trusted: ["accent", "came from the application's trusted context"],
  system: ["accent", "came from the system prompt"],
  result_field: ["accent", "came from a field of a result"],
  schema: ["accent", "came from a tool's definition"],
  document: ["accent", "came from a retrieved document"],
  result_text: ["warning", "came only from the free text of a result, which others may have written"],
  earlier_reply: ["accent", "came from an earlier reply"],
  computed: ["accent", "was worked out from other figures in the run"],
  unknown: ["neutral", "is in nothing that was recorded, but part of the run was not"],
  nowhere: ["bad", "has no source: it is in no prompt, result or tool definition"],
};
const ROW_TONES = { user: "accent", agent: "accent", tool: "good", result: "good", retrieval: "good", model: "unchecked" };
const ROW_NAMES = { policy_check: "check", other: "span" };
const ENDINGS = { silent: "it never finished", incomplete: "part of it was not seen" };
const MACHINE_TEXT = ["tool", "result", "retrieval"];
const SHORT_TEXT = { characters: 360, lines: 5 };
const LONG_RUN = 400;
const SHORT_VALUE = 120;
const AROUND_SOURCE = 160;

const shortened = (text, length) => (text.length > length ? `${text.slice(0, length)}…` : text);
const placeOf = (row) => [row.place, row.kind === "user" ? "the user's message" : row.name || row.kind].filter(Boolean).join(" ");

function foldedText(text, label, classes = "", limit = SHORT_TEXT.characters) {
  const short = text.slice(0, limit).split("\n").slice(0, SHORT_TEXT.lines).join("\n");
  const content = h("span");
  const toggle = short.length < text.length && linkButton("", () => show(toggle.ariaExpanded !== "true"));
  const show = (all) => {
    content.replaceChildren(...nodes([all ? text : short]));
    if (!toggle) return;
    toggle.ariaExpanded = all;
    toggle.textContent = all ? "Show less" : `${short ? "… " : ""}Show all ${counted(text.length, "character")}`;
  };
  show(false);
  return h(`div.text.${classes}`, label && h("span.label", label), content, toggle);
}

/** The part of a source around a value. A match that is a whole word is preferred. */
function excerptAround(text, value) {
  const literal = value.trim().replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const patterns = value.length < 2000 ? [`(?<![a-z0-9])${literal}(?![a-z0-9])`, literal] : [];
  const match = patterns.map((pattern) => new RegExp(pattern, "i").exec(text)).find(Boolean);
  if (!match) return [h("p.quiet.small", "It is written another way there."), foldedText(text, "", "mono")];
  const start = Math.max(0, match.index - AROUND_SOURCE);
  const after = shortened(text.slice(match.index + match[0].length), AROUND_SOURCE);
  return h("div.text.mono", start > 0 && "…", text.slice(start, match.index), h("mark", match[0]), after);
}

class Timeline {
  constructor({ rows, findings }) {
    this.rows = rows;
    this.findings = findings;
    this.cards = new Map(findings.map((finding) => [finding, this.findingCard(finding)]));
    this.elements = rows.map((row, index) => this.row(row, index));
    const unplaced = findings.filter((finding) => finding.row === null);
    const last = unplaced.map((finding) => h("li.row", { style: { "--depth": 0 } }, h("span"), this.cards.get(finding)));
    const onkeydown = (event) => event.key === "Escape" && this.opened?.button.click();
    this.element = h(`ol.timeline.${rows.length > LONG_RUN ? "long" : ""}`, { "aria-label": "Timeline", onkeydown }, this.elements, last);
  }

  jumps() {
    const jump = (finding) => h("li", pill(finding.severity), linkButton(withCode(finding.message), () => this.cards.get(finding).focus()));
    return h("ul.jumps", { "aria-label": "Findings" }, this.findings.map(jump));
  }

  row(row, index) {
    const body = h("div.body");
    const share = (part) => `${100 * part}%`;
    const bar = row.bar && h("span.track", h("i", { style: { left: share(row.bar[0]), width: share(row.bar[1] - row.bar[0]) } }));
    const head = (row.place || row.name) && h(
      "div.head",
      h("b", { title: row.span && `Span ${row.span}` }, row.name),
      h("span.place.quiet.small", row.place),
      row.failed && pill("failed", row.kind === "policy_check" ? "denied" : "failed"),
      h("span.facts.quiet.small", row.facts?.join(" · ")),
      bar,
    );
    const text = ([label, content]) => {
      const limit = label === "Tools offered" ? 0 : row.kind === "system" ? 140 : undefined;
      return foldedText(content, label, MACHINE_TEXT.includes(row.kind) ? "mono" : "", limit);
    };
    const call = ({ name, values }) => this.values(row.kind !== "tool" && h("b", `→ ${name}`), values);
    const calls = (row.calls ?? []).map(call);
    const claims = row.claims && this.values(h("span.quiet", "The answer states"), row.claims);
    const findings = this.findings.filter((finding) => finding.row === index).map((f) => this.cards.get(f));
    const content = row.kind === "tool" ? [calls, row.texts.map(text)] : [row.texts.map(text), calls];
    body.append(...nodes([head, content, claims, findings]));
    const tone = row.failed ? "bad" : (ROW_TONES[row.kind] ?? "neutral");
    const kind = h("span.pill.kind", ROW_NAMES[row.kind] ?? row.kind);
    return h(`li.row.${tone}`, { tabindex: -1, "data-at": row.span ?? row.place, style: { "--depth": Math.min(row.depth, 10) } }, kind, body);
  }

  values(title, values) {
    const line = h("div.call.mono", title);
    for (const value of values) {
      const text = shortened(value.text, SHORT_VALUE) || '""';
      const onclick = (event) => this.toggleOrigin(value, event.currentTarget, line);
      const shown = value.basis || value.text.length > SHORT_VALUE
        ? h(`button.value.${BASES[value.basis]?.[0] ?? "neutral"}`, { type: "button", "aria-expanded": false, onclick }, text)
        : h("span.value", text);
      line.append(h("span.argument", value.key && h("span.quiet", `${value.key} `), shown));
    }
    return line;
  }

  toggleOrigin(value, button, line) {
    const before = this.opened;
    this.opened = null;
    if (before) {
      before.panel.remove();
      before.button.ariaExpanded = false;
      before.source?.classList.remove("source");
      if (before.button === button) return button.focus();
    }
    const [index, position] = value.source ?? [];
    const source = this.elements[index];
    const [tone, story] = BASES[value.basis] ?? ["neutral", "was not traced"];
    const field = value.field && !value.field.includes("*") && [", ", h("code", value.field)];
    const panel = h(
      `div.origin.${tone}`,
      { role: "status" },
      h("p", h("b.mono", shortened(value.text, 60)), ` ${story}`, field, ". ", source && linkButton(`Go to ${placeOf(this.rows[index])}`, () => source.focus())),
      source && excerptAround(this.rows[index].texts[position][1], value.text),
      value.text.length > SHORT_VALUE && foldedText(value.text, "Value", "mono"),
    );
    line.after(panel);
    button.ariaExpanded = true;
    source?.classList.add("source");
    this.opened = { button, panel, source };
  }

  findingCard(finding) {
    const cause = this.findings.find((other) => other.id === finding.cause);
    const detail = (term, content) => content && [h("dt", term), h("dd", content)];
    return h(
      `div.finding.${finding.severity}`,
      { tabindex: -1 },
      h("p.toned.small", h("b", titled(finding.severity)), ` · ${finding.rule} · ${words(finding.kind)}`),
      h("b", withCode(finding.message)),
      h(
        "dl",
        detail("Evidence", finding.evidence && foldedText(finding.evidence, "", "mono")),
        detail("Caused by", cause && linkButton(`${cause.rule} ${this.rows[cause.row]?.place ?? ""}`, () => this.cards.get(cause).focus())),
        detail("Remedy", finding.remedy && withCode(finding.remedy)),
      ),
    );
  }
}

function uncheckedRules(unchecked) {
  const byReason = Map.groupBy(Object.keys(unchecked).sort(), (rule) => unchecked[rule]);
  const reason = ([why, rules]) => h("p.small", h("span.mono", rules.join(", ")), h("span.quiet", `: ${data.advice[why]}.`));
  const summary = h("summary.toned.unchecked", `${counted(Object.keys(unchecked).length, "rule")} could not check this run`);
  return byReason.size > 0 && h("details", summary, [...byReason].map(reason));
}

function runView(run, detail) {
  const labels = Object.entries(run.labels).map(([name, value]) => `${words(name)} ${shortened(value, 80)}`);
  const facts = [`risk ${run.risk.toFixed(2)}`, counted(run.steps, "step"), ...run.spent, ENDINGS[run.ending], ...labels, run.source];
  const heading = h("header", h("h1", run.id), pill(run.verdict), h("p.quiet.small", facts.filter(Boolean).join(" · ")));
  if (!detail) return [heading, h("p.empty", "The report reached its size limit before this run. Write one for fewer runs to see its steps.")];
  const timeline = new Timeline(detail);
  const hint = timeline.element.querySelector("button.value") && h("p.quiet.small", "Choose an outlined value to see where it came from.");
  return [heading, scoreOfRun(run, timeline), timeline.jumps(), uncheckedRules(detail.unchecked), hint, timeline.element];
}
