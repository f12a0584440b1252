// Every element is made here, and every string becomes a text node, so recorded text stays text.

// Characters that show nothing or reorder their neighbours. Injected instructions hide in them.
const UNSEEN = /(?![\n\t\u200c\u200d]|\r\n)[\p{Cc}\p{Cf}]/gu;
const PAGE_SIZE = 100;

function spelledOut(text) {
  return text.replace(UNSEEN, (character) => `\\u{${character.codePointAt(0).toString(16)}}`);
}

function nodes(children) {
  return children
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : spelledOut(String(child))));
}

function dress(element, classes, rest) {
  const hasProperties = rest[0]?.constructor === Object;
  for (const [name, value] of Object.entries(hasProperties ? rest[0] : {})) {
    if (name === "style") {
      for (const property in value) element.style.setProperty(property, value[property]);
    } else if (name.startsWith("on")) {
      element.addEventListener(name.slice(2), value);
    } else if (value != null) {
      element.setAttribute(name, value);
    }
  }
  element.classList.add(...classes.filter(Boolean));
  for (const node of nodes(rest.slice(Number(hasProperties)))) element.append(node);
  return element;
}

/** `h("a.entry.failed", {href}, "text")`. The properties are optional. */
function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return dress(document.createElement(tag), classes, rest);
}

function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return dress(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, rest);
}

const whole = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share) => (share == null ? "–" : `${+(share * 100).toFixed(1)}%`);
const words = (name) => name.replaceAll("_", " ");
const titled = (name) => words(name[0].toUpperCase() + name.slice(1));
const sum = (items, amount) => items.reduce((total, item) => total + amount(item), 0);
const withCode = (text) => text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? h("code", part) : part));
const shortened = (text, length) => (text.length > length ? `${text.slice(0, length)}…` : text);
const minuteOf = (time) => time && `${time.slice(0, 16).replace("T", " ")} UTC`;
const pill = (tone, text = words(tone)) => h(`span.pill.${tone}`, text);
const linkButton = (text, onclick) => h("button.link", { type: "button", onclick }, text);

function card(title, note, ...content) {
  return h("section.card", h("header", h("h2", title), note && h("p", note)), content);
}

function tile({ label, value, note, tone = "", href }) {
  const tag = href ? "a" : "div";
  return h(`${tag}.tile.${tone}`, { href }, h("span", label), h("b", value), h("span", note));
}

/** How far each paged list has got, by its button. */
const pagers = new WeakMap();

/** Fills `list` a page at a time, and returns the button that asks for the next. */
function paged(list, items, render, first = PAGE_SIZE) {
  const more = h("button.more", { type: "button" });
  const pager = {
    shown: 0,
    showUpTo(length) {
      const added = items.slice(pager.shown, length).map((item) => render(item));
      for (const element of added) list.append(element);
      pager.shown += added.length;
      more.textContent = `Show more (${whole(items.length - pager.shown)} left)`;
      more.hidden = pager.shown === items.length;
      return added[0];
    },
  };
  pagers.set(more, pager);
  more.addEventListener("click", () => pager.showUpTo(pager.shown + PAGE_SIZE).querySelector("a")?.focus());
  pager.showUpTo(first);
  return more;
}

/** `text`, with a mark on the stretch in which it differs from `other`. */
function withDifference(text, other) {
  if (!other || text === other) return text;
  const own = text.split(/([^\p{L}\p{N}_.-])/u);
  const others = other.split(/([^\p{L}\p{N}_.-])/u);
  const shared = Math.min(own.length, others.length);
  let start = 0;
  while (start < shared && own[start] === others[start]) start++;
  let tail = 0;
  while (start + tail < shared && own.at(-1 - tail) === others.at(-1 - tail)) tail++;
  const end = own.length - tail;
  return [own.slice(0, start).join(""), end > start && h("mark", own.slice(start, end).join("")), own.slice(end).join("")];
}

/** Each column is `[heading, cell(item), class]`. */
function table(columns, items, first = 12) {
  const headings = columns.map(([heading, , kind = ""]) => h(`th.${kind}`, { scope: "col" }, heading));
  const row = (item) => h("tr", columns.map(([heading, cell, kind = ""]) => h(`td.${kind}`, { "data-heading": heading }, [cell(item)])));
  const body = h("tbody");
  return [h("table", h("thead", h("tr", headings)), body), paged(body, items, row, first)];
}

function chooser(label, values, chosen, choose, name = (value) => value) {
  const options = values.map((value) => h("option", { value }, name(value)));
  const onchange = (event) => choose(event.target.value);
  const select = h("select", { "aria-label": label, onchange }, h("option", { value: "" }, `Any ${label}`), options);
  select.value = chosen ?? "";
  return select;
}
