// A chart's frame, axes and marks, in SVG.
const FRAME = { width: 360, height: 250, left: 52, right: 346, top: 10, bottom: 208 };

function roundTicks(low, high, whole) {
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const fitting = [1, 2, 5, 10].map((digit) => digit * power).find((step) => (high - low) / step <= 6);
  const unit = whole ? Math.max(fitting, 1) : fitting;
  const ticks = Array.from({ length: 7 }, (_, at) => Number(((Math.ceil(low / unit) + at) * unit).toPrecision(12)));
  return [...new Set(ticks)].filter((tick) => tick >= low && tick <= high);
}

const shortNumber = (value) =>
  Math.abs(value) >= 1e7 || (value && Math.abs(value) < 1e-4) ? value.toExponential() : String(value);
const shortShare = (value) => `${shortNumber(Number((100 * value).toPrecision(10)))}%`;

// `place` is a value's share of the way along the axis.
function axis(title, low, high, { label = shortNumber, whole = false } = {}) {
  return { title, label, ticks: roundTicks(low, high, whole), place: (value) => (value - low) / (high - low) };
}
const shareAxis = (title, high = 1) => axis(title, 0, high, { label: shortShare });

// A square-root scale opens up small shares.
function rootAxis(title, high) {
  const ticks = [0, 0.04, 0.2, 0.5, 1].map((part) => roundTicks(0, high * part || 1).at(part ? -1 : 0));
  return { title: `${title} (square-root scale)`, label: shortShare, ticks, place: (value) => Math.sqrt(value / high) };
}

// `draw` gets the marks that it can make, and gives them back in order. A key is [kind, name].
function chart(id, x, y, keys, draw) {
  const { width, height, left, right, top, bottom } = FRAME;
  const within = (share) => Math.min(Math.max(share, 0), 1);
  const across = (value) => (left + within(x.place(value)) * (right - left)).toFixed(1);
  const up = (value) => (bottom - within(y.place(value)) * (bottom - top)).toFixed(1);
  const path = (kind, points, join) => {
    const [first, ...rest] = points.filter(([a, b]) => !Number.isNaN(a + b)).map(([a, b]) => [across(a), up(b)]);
    return first && svg("path", { class: `line ${kind}`, d: `M${first}${rest.map(join).join("")}` });
  };
  const marks = {
    line: (kind, points) => path(kind, points, (point) => `L${point}`),
    stepsUpFirst: (kind, points) => path(kind, points, ([a, b]) => `V${b}H${a}`),
    dot: (kind, a, b, r = 5) => !Number.isNaN(a + b) && svg("circle", { class: kind, cx: across(a), cy: up(b), r }),
    stepsAcrossFirst: (kind, points) => path(kind, points, ([a, b]) => `H${a}V${b}`),
  };
  const text = (words, attributes) => svg("text", { "text-anchor": "middle", ...attributes }, words);
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `${y.title} against ${x.title}` },
    x.ticks.map((t) => [
      svg("path", { class: "grid", d: `M${across(t)} ${top}V${bottom}` }),
      text(x.label(t), { x: across(t), y: bottom + 16 }),
    ]),
    y.ticks.map((t) => [
      svg("path", { class: "grid", d: `M${left} ${up(t)}H${right}` }),
      text(y.label(t), { x: left - 5, y: up(t), dy: 4, "text-anchor": "end" }),
    ]),
    text(x.title, { x: (left + right) / 2, y: height - 7 }),
    text(y.title, { transform: `translate(10 ${(top + bottom) / 2}) rotate(-90)` }),
    draw(marks),
  );
  const legend = keys.map(([kind, name]) => html("span", {}, swatch(kind), name));
  fill(id, html("p", { class: "legend" }, legend), picture);
}
