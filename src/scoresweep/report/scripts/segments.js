// The table of segments, at the reader's choice and in the reader's order.
const order = { by: 0, sign: 1 };

function segmentColumns(choice) {
  const rate = (row, measure) => figure(choice, row, measure, percent);
  const column = (title, key, cell) => ({ title, key, cell });
  const own = ({ own, threshold }) => {
    if (choice.stop.own) return thresholdInWords(choice.model, threshold);
    const counts = own && `${count(own.tp + own.fp)} flagged, recall ${rate(withRates(own), "recall")}`;
    return [thresholdInWords(choice.model, own?.threshold), small(counts)];
  };
  const weakness = (row) => choice.model.weak.indexOf(row.at);
  const caught = (row) => [count(row.tp_amount), small(rate(row, "amount_recall"))];
  return present([
    column(report.by, "place", (row) => [row.name, weakness(row) >= 0 && tag(weakness(row) ? "Weak" : "Weakest")]),
    column(ROWS, "mass", (row) => count(row.mass)),
    column(POSITIVES, "positive_mass", (row) => count(row.positive_mass)),
    column("ROC AUC", "roc_auc", (row) => withInterval(row, "roc_auc")),
    column("Average precision", "average_precision", (row) => decimal(row.average_precision)),
    column(FLAGGED, "flagged", (row) => [count(row.flagged), small(rate(row, "flag_rate"))]),
    column("Recall", "recall", (row) => [rate(row, "recall"), small(`${count(row.tp)} found`)]),
    column("Precision", "precision", (row) => rate(row, "precision")),
    "tp_amount" in choice.stop && column("Amount caught", "tp_amount", caught),
    (rule.own_words || choice.stop.own) && { title: "Own threshold", cell: own, wide: true },
  ]);
}

function sortingHeading(choice, { title, key }, at) {
  if (!key) return html("th", { scope: "col" }, title);
  const button = html("button", { type: "button", id: `sort-${key}` }, title);
  button.addEventListener("click", () => {
    Object.assign(order, { by: at, sign: order.by === at ? -order.sign : 1 });
    showSegments(choice);
    byId(button.id).focus();
  });
  const sorted = order.by !== at ? "none" : order.sign > 0 ? "ascending" : "descending";
  return html("th", { scope: "col", "aria-sort": sorted }, button);
}

function showSegments(choice) {
  const { model, stop } = choice;
  if (!model.segments.length) return;
  byId("alternative").hidden = !!stop.own;
  const columns = segmentColumns(choice);
  const rows = model.segments.map((one) => ({ ...one, ...segmentAt(one, stop), at: one.at }));
  const value = (row) => row[columns[order.by].key];
  const unknown = (row) => !Number.isFinite(value(row));
  rows.sort((a, b) => unknown(a) - unknown(b) || order.sign * (value(a) - value(b)) || 0);
  table("segment-table", columns, rows, (column, at) => sortingHeading(choice, column, at));
}
