// The runs, ranked by risk, beside the one that is open.

class RunBrowser {
  constructor() {
    const change = (filters) => this.filter(filters);
    this.menus = filterMenus(change);
    this.chips = h("div.chips");
    this.count = h("span", { role: "status" });
    this.clear = h("a", { href: address("runs") }, "Clear filters");
    this.results = h("div.results", { onkeydown: (event) => this.moveInList(event) });
    this.pane = h("article.run", { tabindex: 0, "aria-label": "The open run" });
    this.box = h("input", {
      type: "search",
      placeholder: 'Search all text, or "exact words"  ( / )',
      "aria-label": "Search",
      oninput: (event) => this.filter({ q: event.target.value }, "typing"),
      onkeydown: (event) => ["ArrowDown", "Enter"].includes(event.key) && this.focusList(event),
    });
    const menus = h("div.menus", [...this.menus.values()]);
    const filters = h("div.filters", { role: "search" }, this.box, menus, this.chips, h("p.quiet.small", this.count, this.clear));
    this.element = h("div.browser", h("section.finder", { "aria-label": "Runs" }, filters, this.results), this.pane);
  }

  /** Shows what an address names. A run that it names opens whatever the filters say. */
  async show(state) {
    const { run: key, at, ...filters } = state;
    this.state = state;
    if (!(await this.list(filters))) return;
    const run = key ? runsByKey.get(key) : this.runs[0];
    if (!key) this.settleOn(run);
    await this.open(run, { reveal: Boolean(key) || Boolean(findingTest(state)) });
  }

  async filter(change, gesture) {
    const { run: key, at, ...filters } = { ...this.state, ...change };
    this.state = { ...filters, run: key };
    record(address("runs", this.state), gesture);
    if (!(await this.list(filters))) return;
    const run = this.runs.find((run) => run.key === key) ?? this.runs[0];
    this.settleOn(run);
    await this.open(run, { reveal: false });
  }

  /** Puts a run that was opened for the reader into the address, so that a bookmark keeps it. */
  settleOn(run) {
    this.state.run = run?.key;
    history.replaceState(history.state, "", address("runs", this.state));
  }

  choose(run, { gesture, reveal }) {
    this.state = { ...this.state, run: run.key, at: null };
    record(address("runs", this.state), gesture);
    return this.open(run, { reveal });
  }

  /** Lists the runs that match. It is false if the reader has moved on meanwhile. */
  async list(filters) {
    const { state } = this;
    const listing = address("runs", filters);
    if (listing === this.listing) return true;
    this.listing = null;
    this.box.value = filters.q ?? "";
    for (const [name, menu] of this.menus) menu.value = filters[name] ?? "";
    this.chips.replaceChildren(...filterChips(filters, (change) => this.filter(change)));
    this.count.textContent = "Searching…";
    const search = new Search(filters.q);
    const runs = await search.among(filteredRuns(filters));
    if (state !== this.state || !this.element.isConnected) return false;
    Object.assign(this, { listing, search, runs });
    const isFiltered = filters.q || chosenFilters(filters).length > 0;
    this.count.textContent = `${isFiltered ? `${whole(runs.length)} of ` : ""}${counted(ranked.length, "run")}, highest risk first`;
    this.clear.hidden = !isFiltered;
    const list = h("ol");
    this.more = paged(list, runs, (run) => this.entry(run, filters));
    this.results.replaceChildren(list, this.more);
    this.results.scrollTop = 0;
    return true;
  }

  entry(run, filters) {
    const rules = [...new Set(run.findings.map((finding) => finding.rule))].join(", ");
    const onclick = (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      this.choose(run, { reveal: true });
      if (event.detail === 0) this.pane.focus();
    };
    const href = address("runs", { ...filters, run: run.key });
    const snippet = this.search.snippet(run);
    const traits = traitsOf(run);
    return h(
      "li",
      h(
        `a.entry.${run.verdict}`,
        { href, tabindex: -1, "data-run": run.key, onclick },
        h("b", { title: "Risk" }, run.risk.toFixed(2)),
        h("span", run.request || run.agents[0] || run.id),
        h("span.toned.small", rules ? `${run.verdict}: ${rules}` : run.verdict),
        traits && h("span.traits.small", traits),
        h("span.quiet.small", { title: run.id }, [minuteOf(run.started), run.id].filter(Boolean).join(" · ")),
        snippet && h("span.snippet.small", snippet),
      ),
    );
  }

  /** With `reveal`, the page scrolls to the run where it lies below the list. */
  async open(run, { reveal }) {
    const { state, listing } = this;
    this.markEntry(run);
    const isNew = !run || run !== this.shown?.run || listing !== this.shown.listing;
    if (isNew) {
      const detail = run && (await detailOf(run));
      if (state !== this.state) return;
      this.timeline = detail && new Timeline(detail, this.search, (at) => this.recordStep(at));
      const absence = state.run ? "The run that this address names is not in this report." : "No run matches.";
      this.pane.replaceChildren(...nodes([run ? runView(run, this.timeline, this.search) : h("p.empty", absence)]));
      this.pane.scrollTop = 0;
      this.shown = { run, listing };
    }
    const isBelowList = this.pane.offsetTop > this.results.offsetTop;
    if (reveal && isBelowList) this.pane.scrollIntoView();
    if (state.at) return this.timeline?.goTo(state.at);
    const sought = this.timeline?.markSought(findingTest(state));
    if (reveal || !isBelowList) sought?.scrollIntoView({ block: "center" });
  }

  recordStep(at) {
    this.state = { ...this.state, at };
    record(address("runs", this.state));
  }

  /** The list is one tab stop, and the arrow keys move within it. */
  markEntry(run) {
    pagers.get(this.more).showUpTo(this.runs.indexOf(run) + 1);
    const entries = [...this.results.querySelectorAll(".entry")];
    const current = entries.find((entry) => entry.dataset.run === run?.key);
    for (const entry of entries) {
      entry.ariaCurrent = entry === current ? "true" : null;
      entry.tabIndex = entry === (current ?? entries[0]) ? 0 : -1;
    }
    current?.scrollIntoView({ block: "nearest" });
  }

  focusList(event) {
    event.preventDefault();
    this.results.querySelector('.entry[tabindex="0"]')?.focus();
  }

  moveInList(event) {
    const side = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
    const next = side && event.target.closest("li")?.[side]?.firstChild;
    if (!next) return;
    event.preventDefault();
    next.focus();
    this.choose(runsByKey.get(next.dataset.run), { gesture: "arrows", reveal: false });
  }
}
