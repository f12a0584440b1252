// One run: its steps, each finding on its step, and where each value came from.

const ROW_TONES = { user: "accent", agent: "accent", tool: "good", result: "good", retrieval: "good", model: "unchecked" };
const ROW_NAMES = { policy_check: "check", other: "span" };
const ENDINGS = { silent: "it never finished", incomplete: "part of it was not seen" };
const MACHINE_TEXT = ["tool", "result", "retrieval"];
const SHORT_TEXT = { characters: 360, lines: 5 };
const LONG_RUN = 400;

const placeOf = (row) => [row.place, row.kind === "user" ? "the user's message" : row.name || row.kind].filter(Boolean).join(" ");

/** A long text starts folded, unless the search matched in its hidden part. */
function foldedText(recorded, { label, classes = "", limit = SHORT_TEXT.characters, search = new Search() }) {
  const text = /^\s*[[{"]/.test(recorded) ? unescaped(recorded) : recorded;
  const short = text.slice(0, limit).split("\n").slice(0, SHORT_TEXT.lines).join("\n");
  const content = h("span");
  const toggle = short.length < text.length && linkButton("", () => show(toggle.ariaExpanded !== "true"));
  const show = (all) => {
    content.replaceChildren(h("span", [search.marked(all ? text : short)]));
    if (!toggle) return;
    toggle.ariaExpanded = all;
    toggle.textContent = all ? "Show less" : `${short ? "… " : ""}Show all ${counted(text.length, "character")}`;
  };
  show(search.isIn(text.slice(Math.max(0, short.length - SHORT_VALUE))));
  return h(`div.text.${classes}`, label && h("span.label", label), content, toggle);
}

class Timeline {
  /** `onJump` is told the `at` of each row that the reader goes to. */
  constructor({ rows, findings, unchecked }, search, onJump) {
    Object.assign(this, { rows, findings, unchecked, search, onJump });
    this.hasSeveralAgents = new Set(rows.map((row) => row.agent).filter(Boolean)).size > 1;
    this.cards = new Map(findings.map((finding) => [finding, this.findingCard(finding)]));
    this.elements = rows.map((row, index) => this.row(row, index));
    const unplaced = findings.filter((finding) => finding.row === null);
    const last = unplaced.map((finding) => h("li.row", { style: { "--depth": 0 } }, h("span"), this.cards.get(finding)));
    const onkeydown = (event) => event.key === "Escape" && this.opened?.button.click();
    this.element = h(`ol.timeline.${rows.length > LONG_RUN ? "long" : ""}`, { "aria-label": "Timeline", onkeydown }, this.elements, last);
  }

  /** Marks one row as the one that was asked for, or none. */
  mark(element) {
    this.element.querySelector(".target")?.classList.remove("target");
    element?.classList.add("target");
  }

  /** Marks the first finding that passes `test`, or else the first match of the search, and returns it. */
  markSought(test) {
    const sought = test ? this.cards.get(this.findings.find(test)) : this.element.querySelector("mark.found");
    this.mark(sought?.closest(".row"));
    return sought;
  }

  goTo(at) {
    const element = this.elements[this.rows.findIndex((row) => row.at === at)];
    this.mark(element);
    element?.focus({ preventScroll: true });
    element?.scrollIntoView({ block: element.offsetHeight > innerHeight / 2 ? "start" : "center" });
  }

  linkToRow(index) {
    const { at } = this.rows[index];
    return linkButton(`Go to ${placeOf(this.rows[index])}`, () => {
      this.onJump(at);
      this.goTo(at);
    });
  }

  linkToFinding(text, finding) {
    return linkButton(text, () => {
      const card = this.cards.get(finding);
      this.onJump(this.rows[finding.row]?.at);
      this.mark(card.closest(".row"));
      card.focus();
    });
  }

  jumps() {
    const jump = (finding) => h("li", pill(finding.severity), this.linkToFinding(withCode(finding.message), finding));
    return h("ul.jumps", { "aria-label": "Findings" }, this.findings.map(jump));
  }

  row(row, index) {
    const body = h("div.body");
    const share = (part) => `${100 * part}%`;
    const bar = row.bar && h("span.track", h("i", { style: { left: share(row.bar[0]), width: share(row.bar[1] - row.bar[0]) } }));
    const head = (row.place || row.name) && h(
      "div.head",
      h("b", { title: row.span && `Span ${row.span}` }, this.search.marked(row.name)),
      h("span.place.quiet.small", row.place),
      row.failed && pill("failed", row.kind === "policy_check" ? "denied" : "failed"),
      h("span.facts.quiet.small", row.facts?.join(" · ")),
      bar,
    );
    const text = ([label, content]) => {
      const limit = label === "Tools offered" ? 0 : row.kind === "system" ? 140 : undefined;
      return foldedText(content, { label, limit, classes: MACHINE_TEXT.includes(row.kind) ? "mono" : "", search: this.search });
    };
    const call = ({ name, values }) => this.values(row.kind !== "tool" && h("b", "→ ", this.search.marked(name)), values);
    const calls = (row.calls ?? []).map(call);
    const claims = row.claims && this.values(h("span.quiet", "The answer states"), row.claims);
    const findings = this.findings.filter((finding) => finding.row === index).map((f) => this.cards.get(f));
    const content = row.kind === "tool" ? [calls, row.texts.map(text)] : [row.texts.map(text), calls];
    body.append(...nodes([head, content, claims, findings]));
    const tone = row.failed ? "bad" : (ROW_TONES[row.kind] ?? "neutral");
    const owner = this.hasSeveralAgents && row.agent && h("span.owner.quiet", { title: "The agent whose step this is" }, row.agent);
    const margin = h("div.margin", h("span.pill.kind", ROW_NAMES[row.kind] ?? row.kind), owner);
    return h(`li.row.${tone}`, { tabindex: -1, "data-at": row.at, style: { "--depth": Math.min(row.depth, 10) } }, margin, body);
  }

  values(title, values) {
    const line = h("div.call.mono", title);
    for (const value of values) {
      const text = this.search.isIn(value.text) ? this.search.marked(value.text) : shortened(value.text, SHORT_VALUE) || '""';
      const onclick = (event) => this.toggleOrigin(value, event.currentTarget);
      const shown = value.basis || value.text.length > SHORT_VALUE
        ? h(`button.value.${toneOfValue(value)}`, { type: "button", "aria-expanded": false, onclick }, text)
        : h("span.value", text);
      line.append(h("span.argument", value.key && h("span.quiet", this.search.marked(value.key), " "), shown));
    }
    return line;
  }

  toggleOrigin(value, button) {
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
    const panel = originPanel(value, this.rows[index]?.texts[position][1], source && this.linkToRow(index));
    button.parentElement.after(panel);
    panel.scrollIntoView({ block: "nearest" });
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
      h("b", this.search.isIn(finding.message) ? this.search.marked(finding.message) : withCode(finding.message)),
      h(
        "dl",
        detail("Evidence", finding.evidence && foldedText(finding.evidence, { classes: "mono", search: this.search })),
        detail("Caused by", cause && this.linkToFinding(`${cause.rule} ${this.rows[cause.row]?.place ?? ""}`, cause)),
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

function runHeading(run, search) {
  const labels = Object.entries(run.labels).map(([name, value]) => `${words(name)} ${shortened(value, 80)}`);
  const started = run.started && `${run.started.slice(0, 19).replace("T", " ")} UTC`;
  const release = run.version && `release ${run.version}`;
  const facts = [started, `risk ${run.risk.toFixed(2)}`, counted(run.steps, "step"), ...run.spent, ENDINGS[run.ending], release, ...labels, run.source];
  const href = address("runs", { conversation: run.conversation, run: run.key });
  const conversation = run.conversation && [" · conversation ", h("a", { href }, search.marked(run.conversation))];
  return h("header", h("h1", search.marked(run.id)), pill(run.verdict), h("p.quiet.small", search.marked(facts.filter(Boolean).join(" · ")), conversation));
}

/** There is no timeline for a run past the report's size limit. */
function runView(run, timeline, search) {
  const top = [runHeading(run, search), turnLinks(run), trialLinks(run)];
  if (!timeline) return [top, h("p.empty", "The report reached its size limit before this run. Write one for fewer runs to see its steps.")];
  const hint = timeline.element.querySelector("button.value") && h("p.quiet.small", "Choose an outlined value to see where it came from.");
  return [top, scoreOfRun(run, timeline), timeline.jumps(), uncheckedRules(timeline.unchecked), hint, timeline.element];
}
