// The runs, ranked by risk, beside the one that is open.

const FACETS = {
  verdict: (run) => [run.verdict],
  kind: (run) => run.findings.map((finding) => finding.kind),
  rule: (run) => run.findings.map((finding) => finding.rule),
  agent: (run) => run.agents,
  tool: (run) => run.tools.map(([name]) => name),
  outcome: (run) => (run.labels.outcome ? [run.labels.outcome] : []),
  blind: (run) => run.blind,
};
const FACET_LABELS = { blind: "unchecked reason" };

async function matching(state) {
  const chosen = Object.entries(FACETS).filter(([facet]) => state[facet]);
  const runs = ranked.filter((run) => chosen.every(([facet, of]) => of(run).includes(state[facet])));
  const terms = (state.q ?? "").toLowerCase().match(/"[^"]+"|[^\s"]+/g)?.map((term) => term.replaceAll('"', ""));
  const texts = terms && (await searchTexts());
  return terms ? runs.filter((run) => terms.every((term) => texts[run.number].includes(term))) : runs;
}

class RunBrowser {
  constructor(state) {
    ({ at: this.at, ...this.state } = state);
    this.count = h("span", { role: "status" });
    this.clear = h("a", { href: address("runs") }, "Clear filters");
    this.results = h("div.results", { onkeydown: (event) => this.step(event) });
    this.pane = h("article.run", { tabindex: 0, "aria-label": "The open run" });
    const search = h("input", {
      type: "search",
      value: state.q,
      placeholder: "Search ids, messages and results  ( / )",
      "aria-label": "Search",
      oninput: (event) => this.filter({ q: event.target.value }),
      onkeydown: (event) => ["ArrowDown", "Enter"].includes(event.key) && this.focusList(event),
    });
    const filters = h("div.filters", { role: "search" }, search, this.choosers(), h("p.quiet.small", this.count, this.clear));
    this.element = h("div.browser", h("section.finder", { "aria-label": "Runs" }, filters, this.results), this.pane);
    this.filter({});
  }

  choosers() {
    return Object.entries(FACETS).map(([facet, of]) => {
      const values = [...new Set(data.runs.flatMap(of))].sort();
      const name = ["agent", "tool"].includes(facet) ? undefined : words;
      const choose = (value) => this.filter({ [facet]: value });
      return values.length > 0 && chooser(FACET_LABELS[facet] ?? facet, values, this.state[facet], choose, name);
    });
  }

  async filter(change) {
    const state = (this.state = { ...this.state, ...change });
    this.count.textContent = "Searching…";
    const runs = await matching(state);
    if (state !== this.state) return;
    const filtered = state.q || Object.keys(FACETS).some((facet) => state[facet]);
    this.count.textContent = `${filtered ? `${whole(runs.length)} of ` : ""}${counted(ranked.length, "run")}, highest risk first`;
    this.clear.hidden = !filtered;
    const list = h("ol");
    const more = paged(list, runs, (run) => this.entry(run));
    this.results.replaceChildren(list, more);
    this.results.scrollTop = 0;
    const wanted = data.runs[state.run];
    await this.open(runs.includes(wanted) ? wanted : runs[0]);
  }

  entry(run) {
    const rules = [...new Set(FACETS.rule(run))].join(", ");
    const onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      this.open(run);
      if (event.detail === 0) this.pane.focus();
    };
    const properties = { href: address("runs", { ...this.state, run: run.number }), tabindex: -1, "data-run": run.number, onclick };
    return h(
      "li",
      h(
        `a.entry.${run.verdict}`,
        properties,
        h("b", { title: "Risk" }, run.risk.toFixed(2)),
        h("span", run.request || run.agents[0] || run.id),
        h("span.toned.small", rules ? `${run.verdict}: ${rules}` : run.verdict),
        h("span.quiet.small", { title: run.id }, run.id),
      ),
    );
  }

  async open(run) {
    this.state.run = run?.number;
    if (this.element.isConnected) history.replaceState(null, "", address("runs", this.state));
    // The list is one tab stop, and the arrow keys move within it.
    const entries = [...this.results.querySelectorAll(".entry")];
    const current = entries.find((entry) => entry.dataset.run === String(run?.number));
    for (const entry of entries) {
      entry.ariaCurrent = entry === current ? "true" : null;
      entry.tabIndex = entry === (current ?? entries[0]) ? 0 : -1;
    }
    current?.scrollIntoView({ block: "nearest" });
    if (run && run === this.shown) return;
    this.shown = run;
    const detail = run && (await detailOf(run));
    if (run !== this.shown) return;
    this.pane.replaceChildren(...nodes([run ? runView(run, detail) : h("p.empty", "No run matches.")]));
    this.pane.scrollTop = 0;
    if (this.at) this.pane.querySelector(`[data-at="${CSS.escape(this.at)}"]`)?.focus();
    this.at = null;
  }

  focusList(event) {
    event.preventDefault();
    this.results.querySelector('.entry[tabindex="0"]')?.focus();
  }

  step(event) {
    const side = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
    const next = side && event.target.closest("li")?.[side]?.firstChild;
    if (!next) return;
    event.preventDefault();
    next.focus();
    this.open(data.runs[next.dataset.run]);
  }
}
