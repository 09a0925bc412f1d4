// The figures that page.py embeds. Stops run from flagging nothing to flagging every row.
const report = JSON.parse(document.getElementById("figures").textContent);
const { models, rule } = report;
const lower = report.direction === "lower";
const rowsDiffer = models.some(({ dropped }) => dropped);

// Weights keep 13 digits in the page, so values this close are equal.
const SLACK = 1e-12;

// Thresholds are text, because JavaScript would round a large integer and JSON has no infinity.
const asNumber = (threshold) => Number(threshold.replace("inf", "Infinity"));
const least = (items, of) => items.reduce((a, b) => (of(b) < of(a) - SLACK * Math.abs(of(a)) ? b : a), items[0]);

function rowsOf(columns) {
  const names = Object.keys(columns);
  return (columns[names[0]] ?? []).map((_, at) => Object.fromEntries(names.map((n) => [n, columns[n][at] ?? NaN])));
}

function withRates(cells) {
  const { tp, fp, fn, tn } = cells;
  const [flagged, total, found] = [tp + fp, tp + fp + fn + tn, (1 + report.beta ** 2) * tp];
  return {
    ...cells,
    flagged,
    total,
    positives: tp + fn,
    prevalence: (tp + fn) / total,
    precision: tp / flagged,
    recall: tp / (tp + fn),
    fpr: fp / (fp + tn),
    flag_rate: flagged / total,
    accuracy: (tp + tn) / total,
    fbeta: found / (found + report.beta ** 2 * fn + fp),
    amount_recall: cells.tp_amount / (cells.tp_amount + cells.fn_amount),
  };
}

// A segment holds what each stop adds. Summing each side apart keeps a small remainder exact.
function segmentAt(segment, stop) {
  if (stop.own) return segment.own && withRates(segment.own);
  const sum = (values) => values.reduce((a, b) => a + b, 0);
  const split = (added = []) => [sum(added.slice(0, stop.at + 1)), sum(added.slice(stop.at + 1))];
  const [[tp, fn], [fp, tn], [tp_amount, fn_amount]] = ["positives", "negatives", "positive_amount"].map((name) =>
    split(segment.added[name]),
  );
  return withRates({ tp, fp, fn, tn, tp_amount, fn_amount });
}

// As the library does, a threshold is first rounded to the type of the scores.
const ROUNDINGS = { float16: Math.f16round, float32: Math.fround, float64: Number };
const roundingOf = ({ type }) => (type.includes("int") ? (lower ? Math.floor : Math.ceil) : ROUNDINGS[type]);

// The last stop that a threshold reaches, if it reaches any.
function stopAt(model, given) {
  const threshold = (roundingOf(model) ?? Number)(given);
  return model.stops.findLast(({ score }) => (lower ? score <= threshold : score >= threshold));
}

for (const [at, model] of models.entries()) {
  model.colour = `model-${at}`;
  model.stops = rowsOf(model.stops).map((stop, at) => ({ ...withRates(stop), at, score: asNumber(stop.threshold) }));
  model.own &&= { ...withRates(rowsOf(model.own)[0]), own: true };
  model.edges = model.edges.map(asNumber);
  model.segments.forEach((segment, place) => (segment.name = report.segment_names[place]));
  model.all = model.stops.at(-1);
  for (const table of ["gains", "calibration"]) model[table] = rowsOf(model[table]);
}
