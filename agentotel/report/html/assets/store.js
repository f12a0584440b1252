// The report's data. Timelines stay packed until a run is opened or searched.

const data = JSON.parse(document.getElementById("data").textContent);
const VERDICTS = ["failed", "warning", "incomplete", "unchecked", "clean"];

const runsByKey = new Map(data.runs.map((run) => [run.key, run]));
const ranked = data.runs.toSorted(
  (a, b) => b.risk - a.risk || VERDICTS.indexOf(a.verdict) - VERDICTS.indexOf(b.verdict),
);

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
