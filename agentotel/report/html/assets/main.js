// Shows the view that the address names.

const THEME_KEY = "agentotel-theme";
const runBrowser = new RunBrowser();
const VIEWS = new Map(
  [
    data.evaluation && ["evaluation", evaluationView],
    data.reliability && ["reliability", reliabilityView],
    data.runs.length > 0 && ["overview", overviewView],
    ["runs", () => runBrowser.element],
  ].filter(Boolean),
);
const main = document.querySelector("main");
const links = new Map([...VIEWS.keys()].map((view) => [view, h("a", { href: address(view) }, titled(view))]));
const [firstView] = VIEWS.keys();
const home = firstView === "overview" && data.runs.length === 1 ? "runs" : firstView;

async function route() {
  const position = history.state?.position;
  const [name, query] = location.hash.slice(1).split("?");
  const view = VIEWS.has(name) ? name : home;
  for (const [other, link] of links) link.ariaCurrent = other === view ? "page" : null;
  const hadFocus = main.contains(document.activeElement);
  const state = Object.fromEntries(new URLSearchParams(query));
  main.ariaBusy = true;
  main.replaceChildren(VIEWS.get(view)(state));
  if (hadFocus) main.focus();
  scrollTo(0, 0);
  if (view === "runs") await runBrowser.show(state);
  if (position) restorePosition(position);
  main.ariaBusy = false;
}

/** A browser may refuse storage to a file or a frame, and the page works without it. */
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

function setUpTheme() {
  const button = document.getElementById("theme");
  const system = matchMedia("(prefers-color-scheme: dark)");
  const root = document.documentElement.dataset;
  const other = () => ((root.theme ? root.theme === "dark" : system.matches) ? "light" : "dark");
  const label = () => (button.textContent = `${titled(other())} theme`);
  button.addEventListener("click", () => {
    root.theme = other();
    label();
    withStorage((storage) => storage.setItem(THEME_KEY, root.theme));
  });
  system.addEventListener("change", label);
  root.theme = withStorage((storage) => storage.getItem(THEME_KEY)) ?? "";
  label();
}

function focusSearch(event) {
  const search = main.querySelector("input[type=search]");
  if (event.key !== "/" || !search || event.target === search) return;
  event.preventDefault();
  search.focus();
}

document.querySelector("nav").append(...links.values());
document.title = `agentotel ${data.command}: ${counted(data.runs.length, "run")}`;
document.getElementById("about").textContent = `${data.command} · ${data.written} · v${data.version}`;
history.scrollRestoration = "manual";
addEventListener("popstate", route);
addEventListener("click", rememberPosition, { capture: true });
addEventListener("scrollend", rememberPosition, { capture: true });
addEventListener("keydown", focusSearch);
setUpTheme();
route();
