// Bars and plots. Each has its numbers beside it or in its label, so colour is never the only cue.

/** `parts` are `[tone, amount]`. */
function bar(parts, total, { interval, size = "" } = {}) {
  const share = (amount) => `${(100 * amount) / (total || 1)}%`;
  const fills = parts.filter(([, amount]) => amount).map(([tone, amount]) => h(`i.${tone}`, { style: { width: share(amount) } }));
  const range = interval && { left: share(interval[0]), width: share(interval[1] - interval[0]) };
  return h(`div.bar.${size}`, { "aria-hidden": true }, fills, range && h("span.interval", { style: range }));
}

const PLOT = { width: 360, height: 220, left: 40, right: 16, top: 18, bottom: 40, perPoint: 27, perCharacter: 7 };

/** The ticks whose labels have room, from left to right. */
function spaced(ticks, px) {
  let free = -Infinity;
  return ticks.filter((tick) => {
    const half = (PLOT.perCharacter * String(tick.label).length) / 2;
    if (px(tick.x) - half < free) return false;
    free = px(tick.x) + half;
    return true;
  });
}

/**
 * Points are `{x, y, interval, label, note}`, with x from 0 to 1 and y from 0 to `top`.
 * `ticks` are `{x, label}`, and default to the points. A plot widens until each number has room.
 */
function plot({ name, axis, points, ticks = points, diagonal = false, top = 1, width = PLOT.width }) {
  const needed = PLOT.left + PLOT.right + PLOT.perPoint * points.length;
  width = Math.max(width, needed);
  const px = (x) => PLOT.left + x * (width - PLOT.left - PLOT.right);
  const py = (y) => PLOT.top + (1 - y / top) * (PLOT.height - PLOT.top - PLOT.bottom);
  const line = (kind, x1, y1, x2, y2) => svg(`line.${kind}`, { x1: px(x1), y1: py(y1), x2: px(x2), y2: py(y2) });
  const text = (kind, x, y, content, anchor = "middle") => svg(`text.${kind}`, { x, y, "text-anchor": anchor }, content);
  const reading = (point) => `${point.label}: ${percent(point.y)}${point.note ? `, ${point.note}` : ""}`;
  const number = (y) => (top < 1 ? percent(y) : `${Math.round(y * 100)}%`);
  const numberClasses = width < 1.4 * needed ? "reading.dense" : "reading";
  const levels = [0, 0.25, 0.5, 0.75, 1].map((level) => level * top);
  const style = { "min-width": `${0.9 * needed}px`, "max-width": `${1.45 * width}px` };
  const image = svg(
    "svg.plot",
    { viewBox: `0 0 ${width} ${PLOT.height}`, style, role: "img", "aria-label": `${name}. ${points.map(reading).join("; ")}` },
    levels.map((y) => [line("grid", 0, y, 1, y), text("", PLOT.left - 6, py(y) + 4, percent(y), "end")]),
    spaced(ticks, px).map((tick) => text("", px(tick.x), py(0) + 16, tick.label)),
    text("", px(0.5), PLOT.height - 4, axis),
    diagonal && line("ideal", 0, 0, 1, 1),
    points.map(({ x, interval }) => interval && line("whisker", x, interval[0], x, interval[1])),
    svg("polyline", { points: points.map(({ x, y }) => `${px(x)},${py(y)}`).join(" ") }),
    points.map((point) => svg("circle", { cx: px(point.x), cy: py(point.y), r: 4 }, svg("title", reading(point)))),
    points.map(({ x, y }) => text(numberClasses, px(x), py(y) - 9, number(y))),
  );
  return h("div.plot-frame", image);
}

/** Spreads points evenly along the x axis. */
function inOrder(points) {
  return points.map((point, i) => ({ ...point, x: (i + 0.5) / points.length }));
}
