// Bars and plots. Each has its numbers beside it or in its label, so colour is never the only cue.

/** `parts` are `[tone, amount]`. */
function bar(parts, total, { interval, size = "" } = {}) {
  const share = (amount) => `${(100 * amount) / (total || 1)}%`;
  const fills = parts.filter(([, amount]) => amount).map(([tone, amount]) => h(`i.${tone}`, { style: { width: share(amount) } }));
  const range = interval && { left: share(interval[0]), width: share(interval[1] - interval[0]) };
  return h(`div.bar.${size}`, { "aria-hidden": true }, fills, range && h("span.interval", { style: range }));
}

const PLOT = { width: 360, height: 220, left: 40, right: 16, top: 18, bottom: 40 };

/**
 * Points are `{x, y, interval, label, note}`, with x and y from 0 to 1.
 * `ticks` are `{x, label}`, and default to the points.
 */
function plot({ name, axis, points, ticks = points, diagonal = false }) {
  const px = (x) => PLOT.left + x * (PLOT.width - PLOT.left - PLOT.right);
  const py = (y) => PLOT.top + (1 - y) * (PLOT.height - PLOT.top - PLOT.bottom);
  const line = (kind, x1, y1, x2, y2) => svg(`line.${kind}`, { x1: px(x1), y1: py(y1), x2: px(x2), y2: py(y2) });
  const text = (kind, x, y, content, anchor = "middle") => svg(`text.${kind}`, { x, y, "text-anchor": anchor }, content);
  const reading = (point) => `${point.label}: ${percent(point.y)}${point.note ? `, ${point.note}` : ""}`;
  const everyNth = Math.ceil(ticks.length / 12);
  return svg(
    "svg.plot",
    { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: "img", "aria-label": `${name}. ${points.map(reading).join("; ")}` },
    [0, 0.25, 0.5, 0.75, 1].map((y) => [line("grid", 0, y, 1, y), text("", PLOT.left - 6, py(y) + 4, percent(y), "end")]),
    ticks.filter((_, i) => i % everyNth === 0).map((tick) => text(ticks.length > 7 ? "dense" : "", px(tick.x), py(0) + 16, tick.label)),
    text("", px(0.5), PLOT.height - 4, axis),
    diagonal && line("ideal", 0, 0, 1, 1),
    points.map(({ x, interval }) => interval && line("whisker", x, interval[0], x, interval[1])),
    svg("polyline", { points: points.map(({ x, y }) => `${px(x)},${py(y)}`).join(" ") }),
    points.map((point) => svg("circle", { cx: px(point.x), cy: py(point.y), r: 4 }, svg("title", reading(point)))),
    points.length <= 8 && points.map(({ x, y }) => text("reading", px(x), py(y) - 9, `${Math.round(y * 100)}%`)),
  );
}

/** Spreads points evenly along the x axis. */
function inOrder(points) {
  return points.map((point, i) => ({ ...point, x: (i + 0.5) / points.length }));
}
