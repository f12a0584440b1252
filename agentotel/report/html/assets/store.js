// The report's data. Timelines stay packed until a run is opened or searched.

const data = JSON.parse(document.getElementById("data").textContent);
const VERDICTS = ["failed", "warning", "incomplete", "unchecked", "clean"];

data.runs.forEach((run, number) => (run.number = number));
const ranked = data.runs.toSorted(
  (a, b) => b.risk - a.risk || VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict),
);

/** The address of a view. All state is in it, so Back and bookmarks work. */
function address(view, state = {}) {
  const filled = Object.entries(state).filter(([, value]) => value || value === 0);
  return `#${view}${filled.length ? "?" : ""}${new URLSearchParams(filled)}`;
}

/** Names a step, as rows do in `data-at`. */
const stepOf = ({ span_id, message_index }) => span_id ?? (message_index === null ? null : `#${message_index}`);

function unpack(number) {
  const binary = atob(document.getElementById(`pack-${number}`).textContent);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

/** Null for a run past the report's size limit. */
async function detailOf(run) {
  return run.pack ? (await unpack(run.pack[0]))[run.pack[1]] : null;
}

function textOf(run, detail) {
  const pieces = [run.id, run.source, run.request, run.agents, Object.values(run.labels), run.findings.map(Object.values)];
  for (const row of detail?.rows ?? []) {
    pieces.push(row.name, row.span, row.texts.map(([, text]) => text));
    for (const call of row.calls ?? []) pieces.push(call.name, call.values.map((v) => [v.key, v.text]));
  }
  for (const finding of detail?.findings ?? []) pieces.push(finding.message, finding.evidence);
  return pieces.flat(Infinity).join("\n").toLowerCase();
}

let searchable;

/** All that each run holds, by its number. */
function searchTexts() {
  searchable ??= (async () => {
    const texts = [];
    let open, details;
    for (const run of data.runs) {
      if (run.pack && run.pack[0] !== open) details = await unpack((open = run.pack[0]));
      texts.push(textOf(run, run.pack && details[run.pack[1]]));
    }
    return texts;
  })();
  return searchable;
}
