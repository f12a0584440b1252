// Search through all that a run recorded, and the marks on what matched.

const LETTER = "[\\p{LC}\\p{N}_]";
const AROUND_SNIPPET = 24;

/** The text with JSON's escapes read, so that `M\u00fcller` is `Müller`. */
function unescaped(text) {
  const character = (_, code) => String.fromCharCode(parseInt(code, 16));
  return text.replace(/(?<!\\)\\+u(?!00[01])([0-9a-fA-F]{4})/g, character).normalize();
}

/** A word matches anywhere. A quoted phrase must stand whole, so `"task-1"` is not `task-10`. */
function patternOf(term) {
  const text = unescaped(term.replaceAll('"', ""));
  const literal = text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  if (!term.startsWith('"')) return literal;
  const start = new RegExp(`^${LETTER}`, "u").test(text) ? `(?<!${LETTER}${literal})` : "";
  const end = new RegExp(`${LETTER}$`, "u").test(text) ? `(?!${LETTER})` : "";
  return literal + start + end;
}

class Search {
  constructor(query = "") {
    const patterns = (query.match(/"[^"]+"|[^\s"]+/g) ?? []).map(patternOf);
    this.terms = patterns.map((pattern) => new RegExp(pattern, "iu"));
    this.anyTerm = patterns.length ? new RegExp(`(${patterns.join("|")})`, "iu") : null;
  }

  async among(runs) {
    if (!this.anyTerm) return runs;
    this.texts = await searchTexts();
    return runs.filter((run) => this.terms.every((term) => term.test(this.texts.get(run))));
  }

  isIn(text) {
    return Boolean(this.anyTerm?.test(unescaped(text)));
  }

  marked(text) {
    if (!this.isIn(text)) return text;
    return unescaped(text).split(this.anyTerm).map((part, i) => (i % 2 ? h("mark.found", part) : part));
  }

  /** The line of a run that first matched. */
  snippet(run) {
    if (!this.anyTerm) return null;
    const text = this.texts.get(run);
    const { index, 0: found } = this.anyTerm.exec(text);
    const before = text.slice(Math.max(0, index - AROUND_SNIPPET), index).split("\n").at(-1);
    const [after] = text.substr(index + found.length, 4 * AROUND_SNIPPET).split("\n");
    return [before.length === AROUND_SNIPPET && "…", before, h("mark", found), after];
  }
}

function textOf(run, detail) {
  const pieces = [run.id, run.conversation, run.version, run.source, run.agents, Object.values(run.labels)];
  for (const row of detail?.rows ?? []) {
    pieces.push(row.name, row.span, row.texts.map(([, text]) => text));
    for (const call of row.calls ?? []) pieces.push(call.name, call.values.map((v) => [v.key, v.text]));
  }
  for (const finding of detail?.findings ?? []) pieces.push(finding.message, finding.evidence, finding.error_code);
  pieces.push(run.request, run.findings.map(Object.values));
  return unescaped(pieces.flat(Infinity).join("\n"));
}

let searchable;

/** All that each run holds, by run. */
function searchTexts() {
  searchable ??= (async () => {
    const texts = new Map();
    let open, details;
    for (const run of data.runs) {
      if (run.pack && run.pack[0] !== open) details = await unpack((open = run.pack[0]));
      texts.set(run, textOf(run, run.pack && details[run.pack[1]]));
    }
    return texts;
  })();
  return searchable;
}
