// Each view is an entry in the browser's history. Its address holds what is shown, and its state
// holds how far it was scrolled.

const SCROLLERS = "html, .results, .run";

/** The address of a view. */
function address(view, state = {}) {
  const filled = Object.entries(state).filter(([, value]) => value);
  return `#${view}${filled.length ? "?" : ""}${new URLSearchParams(filled)}`;
}

/** Names a step, as rows do in `at`. */
function stepOf({ span_id, message_index }) {
  return span_id ?? (message_index === null ? null : `#${message_index}`);
}

/** The address of the run and step that a result names. */
const addressOf = (place, filters) => address("runs", { ...filters, run: place.run_key, at: stepOf(place) });

/** Adds an entry. A streak of one `gesture`, such as typing, makes one entry in all. */
function record(target, gesture) {
  if (target === location.hash) return;
  if (gesture && history.state?.gesture === gesture) {
    history.replaceState({ gesture }, "", target);
  } else {
    rememberPosition();
    history.pushState({ gesture }, "", target);
  }
}

function rememberPosition() {
  // Rows of a long run get their height only when they are seen, so an offset alone would miss.
  const row = document.elementFromPoint(0.7 * innerWidth, 0.5 * innerHeight)?.closest(".long .row[data-at]");
  const position = {
    anchor: row && { at: row.dataset.at, top: row.getBoundingClientRect().top },
    lengths: [...document.querySelectorAll("button.more")].map((button) => pagers.get(button).shown),
    offsets: [...document.querySelectorAll(SCROLLERS)].map((element) => element.scrollTop),
  };
  history.replaceState({ ...history.state, position }, "");
}

function restorePosition({ lengths, offsets, anchor }) {
  document.querySelectorAll("button.more").forEach((button, i) => pagers.get(button).showUpTo(lengths[i] ?? 0));
  document.querySelectorAll(SCROLLERS).forEach((element, i) => (element.scrollTop = offsets[i]));
  const row = anchor && document.querySelector(`.row[data-at="${CSS.escape(anchor.at)}"]`);
  if (!row) return;
  row.scrollIntoView();
  const pane = row.closest(".run");
  const scroller = pane.scrollHeight > pane.clientHeight ? pane : window;
  scroller.scrollBy(0, row.getBoundingClientRect().top - anchor.top);
}
