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
const SIDES = {
  positives: ["tp", "fn"],
  negatives: ["fp", "tn"],
  positive_amount: ["tp_amount", "fn_amount"],
  negative_amount: ["fp_amount", "tn_amount"],
};
function stopsOf(segment) {
  if (segment.stops) return segment.stops;
  const stops = segment.added.positives.slice(1).map((_, at) => ({ at }));
  for (const [side, added] of Object.entries(segment.added)) {
    const [flagged, passed] = SIDES[side];
    stops.reduce((sum, stop) => (stop[flagged] = sum + added[stop.at]), 0);
    stops.reduceRight((sum, stop) => (stop[passed] = sum + added[stop.at + 1]), 0);
  }
  return (segment.stops = stops);
}

// `stop` is one of the model's stops, or else has its `own` threshold and cells for each segment.
function segmentAt(segment, stop) {
  const cells = stop.own ? stop.segments[segment.at] : stopsOf(segment)[stop.at];
  return cells && withRates(cells);
}

// As the library does, a threshold is first rounded to the type of the scores.
const ROUNDINGS = { float16: Math.f16round, float32: Math.fround, float64: Number };
const isWhole = ({ type }) => type.includes("int");
const roundingOf = (model) => (isWhole(model) ? (lower ? Math.floor : Math.ceil) : ROUNDINGS[model.type]);

// The last stop that a threshold reaches, if it reaches any.
function stopAt(model, given) {
  const threshold = (roundingOf(model) ?? Number)(given);
  return model.stops.findLast(({ score }) => (lower ? score <= threshold : score >= threshold));
}

for (const [at, model] of models.entries()) {
  model.colour = `model-${at}`;
  const score = ({ threshold }) => (roundingOf(model) ?? Number)(asNumber(threshold));
  model.stops = rowsOf(model.stops).map((stop, at) => ({ ...withRates(stop), at, score: score(stop) }));
  const segments = model.segments.map(({ own }) => own);
  model.own &&= { ...withRates(rowsOf(model.own)[0]), own: true, segments, thresholds: model.thresholds };
  model.edges = model.edges.map(asNumber);
  model.segments.forEach((segment, at) => Object.assign(segment, { at, name: report.segment_names[segment.place] }));
  model.all = model.stops.at(-1);
  for (const table of ["gains", "calibration"]) model[table] = rowsOf(model[table]);
}
