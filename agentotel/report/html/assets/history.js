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
  const position = {
    lengths: [...document.querySelectorAll("button.more")].map((button) => pagers.get(button).shown),
    offsets: [...document.querySelectorAll(SCROLLERS)].map((element) => element.scrollTop),
  };
  history.replaceState({ ...history.state, position }, "");
}

function restorePosition({ lengths, offsets }) {
  document.querySelectorAll("button.more").forEach((button, i) => pagers.get(button).showUpTo(lengths[i] ?? 0));
  document.querySelectorAll(SCROLLERS).forEach((element, i) => (element.scrollTop = offsets[i]));
}
