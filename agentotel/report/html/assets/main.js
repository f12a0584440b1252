// Shows the view that the address names.

const VIEWS = new Map(
  [
    data.evaluation && ["evaluation", evaluationView],
    data.reliability && ["reliability", reliabilityView],
    data.runs.length > 0 && ["overview", overviewView],
    ["runs", (state) => new RunBrowser(state).element],
  ].filter(Boolean),
);
const main = document.querySelector("main");
const links = new Map([...VIEWS.keys()].map((view) => [view, h("a", { href: address(view) }, titled(view))]));
const [firstView] = VIEWS.keys();
const home = firstView === "overview" && data.runs.length === 1 ? "runs" : firstView;

function route() {
  const [name, query] = location.hash.slice(1).split("?");
  const view = VIEWS.has(name) ? name : home;
  for (const [other, link] of links) link.ariaCurrent = other === view ? "page" : null;
  const hadFocus = main.contains(document.activeElement);
  main.replaceChildren(VIEWS.get(view)(Object.fromEntries(new URLSearchParams(query))));
  if (hadFocus) main.focus();
  scrollTo(0, 0);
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
  });
  system.addEventListener("change", label);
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
addEventListener("hashchange", route);
addEventListener("keydown", focusSearch);
setUpTheme();
route();
