// The gains table.
function showGains({ model }) {
  const score = (text, other) => (/^-?\d+$|inf/.test(text) ? text : apart(significant, Number(text), asNumber(other)));
  const ends = ({ min_score: low, max_score: high }) => [...new Set([score(low, high), score(high, low)])].join(" to ");
  const times = defined((lift) => (lift && lift < 0.1 ? lift.toPrecision(2) : lift.toFixed(2)));
  const column = (title, key, form) => ({ title, cell: (row) => form(row[key]) });
  const columns = [
    { title: `Range of ${quoted(model.name)}`, cell: ends },
    column(ROWS, "rows", count),
    column(POSITIVES, "positives", count),
    column("Positive rate", "positive_rate", percent),
    column("Lift", "lift", times),
    column("Share so far", "cumulative_share", percent),
    column("Recall so far", "cumulative_capture", percent),
    column("KS", "ks", decimal),
  ];
  table("gains-table", columns, model.gains);
}
