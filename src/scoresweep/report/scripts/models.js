// The table of models.
function withInterval(row, name, others = []) {
  const value = apart(decimal, row[name], ...others.map((other) => other[name]));
  return [value, small(range(decimal, row[`${name}_low`], row[`${name}_high`], UNBROKEN_DASH))];
}

function verdict({ behind, stops }) {
  if (!behind) return stops && "the leader";
  if (behind.low === null) return "too few rows to tell";
  const test = behind.p_value < 1e-4 ? "p < 0.0001" : `p = ${apart(pValue, behind.p_value, 0.05)}`;
  return [behind.worse ? "worse" : "no clear difference", small(`${signed(-behind.difference)}, ${test}`)];
}

function showModels({ model: chosen, stop }) {
  const [several, workload] = [models.length > 1, { measure: "flagged", side: -1, limit: stop.flagged }];
  const found = (model) => {
    const within = model === chosen ? stop : model.stops?.findLast((one) => meets(one, workload));
    return within && [percent(within.recall), small(`${count(within.flagged)} flagged`)];
  };
  const name = (one) => [one.colour && swatch(one.colour), one.name, several && one === chosen && tag("Selected")];
  const columns = [
    { title: "Model", cell: name },
    rowsDiffer && {
      title: "Rows scored",
      cell: (one) => [one.stops && count(one.rows), small(`${count(one.dropped)} left out`)],
    },
    { title: "ROC AUC", cell: (one) => withInterval(one, "roc_auc", models) },
    { title: "Gini", cell: (one) => decimal(2 * (one.roc_auc ?? NaN) - 1) },
    { title: "KS", cell: (one) => decimal(one.ks) },
    { title: "Average precision", cell: (one) => withInterval(one, "average_precision") },
    several && { title: `ROC AUC against ${quoted(models[report.best].name)}`, cell: verdict, wide: true },
    several && !rowsDiffer && { title: "Recall at the same workload", cell: found },
  ];
  table("model-table", columns, [...models, ...report.others]);
}
