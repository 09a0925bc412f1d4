// The charts. A colour always means a model, purple the positives, and a ring the reader's choice.
const pairs = (stops, x, y) => stops.map((stop) => [stop[x], stop[y]]);
const DIAGONAL = [
  [0, 0],
  [1, 1],
];

function showAlongScores({ model, stop }) {
  const { edges, stops } = model;
  const [low, high] = [edges[0], edges.at(-1)];
  const x = axis("Score", low, high, { whole: isWhole(model) });
  const marker = (marks) =>
    !stop.own &&
    marks.line("marker", [
      [stop.score, 0],
      [stop.score, 1],
    ]);

  // A threshold between two stops flags the rows of the stricter one, which comes first.
  const kinds = [
    ["fbeta", `F${report.beta}`],
    ["precision", "Precision"],
    ["recall", "Recall"],
  ];
  chart("by-threshold", { ...x, title: "Threshold" }, shareAxis("Rate"), kinds.toReversed(), (marks) => [
    kinds.map(([kind]) =>
      marks.stepsAcrossFirst(kind, [...pairs(stops, "score", kind), [lower ? high : low, model.all[kind]]]),
    ),
    marker(marks),
  ]);

  const inner = edges.slice(1, -1).map((edge) => stopAt(model, edge) ?? { recall: 0, fpr: 0 });
  const ends = [{ recall: 0, fpr: 0 }, model.all];
  const reached = lower ? [ends[0], ...inner, ends[1]] : [ends[1], ...inner, ends[0]];
  const shares = (rate) => reached.slice(1).map((one, at) => Math.abs(one[rate] - reached[at][rate]) || 0);
  const classes = { negatives: shares("fpr"), positives: shares("recall") };
  const top = Math.min(1.05 * Math.max(...Object.values(classes).flat()), 1);
  const y = (top > 0.4 ? rootAxis : shareAxis)("Share of class", top);
  chart(
    "by-class",
    x,
    y,
    [
      ["positives", "Positives"],
      ["negatives", "Negatives"],
    ],
    (marks) => [
      Object.entries(classes).map(([kind, heights]) =>
        marks.stepsAcrossFirst(`filled ${kind}`, [[low, 0], ...edges.map((edge, at) => [edge, heights[at] ?? 0])]),
      ),
      marker(marks),
    ],
  );
}

function showCurves({ model: chosen, stop }) {
  const keys = models.map(({ colour, name }) => [colour, name]);
  const onTop = [...models.filter((model) => model !== chosen), chosen];
  const curve = (id, [x, xTitle], [y, yTitle], guide, join) =>
    chart(id, shareAxis(xTitle), shareAxis(yTitle), keys, (marks) => [
      marks.line("guide", guide),
      onTop.map((model) => {
        const first = id === "pr" ? [[0, model.stops.find(({ flagged }) => flagged).precision]] : [[0, 0]];
        return marks[join](model.colour + (model === chosen ? " chosen" : ""), [...first, ...pairs(model.stops, x, y)]);
      }),
      marks.dot("ring", stop[x], stop[y]),
    ]);
  const recall = ["recall", "Recall"];
  curve("roc", ["fpr", "False positive rate"], recall, DIAGONAL, "line");
  curve(
    "pr",
    recall,
    ["precision", "Precision"],
    [
      [0, stop.prevalence],
      [1, stop.prevalence],
    ],
    "stepsUpFirst",
  );
  curve("gain", ["flag_rate", "Share flagged"], recall, DIAGONAL, "line");
}

function showBands({ model }) {
  const { calibration: bins, gains, colour, name } = model;
  const lifts = pairs(gains, "cumulative_share", "cumulative_lift");
  const most = 1.05 * Math.max(1, ...lifts.map(([, lift]) => lift || 0));
  chart("lift", shareAxis("Share flagged"), axis("Lift over guessing", 0, most), [[colour, name]], (marks) => [
    marks.line("guide", [
      [0, 1],
      [1, 1],
    ]),
    marks.line(colour, lifts),
    lifts.map(([x, y]) => marks.dot(colour, x, y, 3)),
  ]);

  byId("calibration").parentElement.hidden = !bins.length;
  byId("no-calibration").hidden = bins.length > 0;
  if (!bins.length) return;
  const top =
    Math.min(
      1.05 * Math.max(...bins.flatMap((bin) => [bin.mean_score, bin.positive_rate, bin.positive_rate_high || 0])),
      1,
    ) || 1;
  const scale = bins[bins.length >> 1].mean_score < top / 5 ? rootAxis : shareAxis;
  chart("calibration", scale("Mean score", top), scale("Positive rate", top), [[colour, name]], (marks) => [
    marks.line("guide", [
      [0, 0],
      [top, top],
    ]),
    bins.map(({ mean_score: x, ...bin }) => [
      marks.line(colour, [
        [x, bin.positive_rate_low],
        [x, bin.positive_rate_high],
      ]),
      marks.dot(colour, x, bin.positive_rate, 3),
    ]),
  ]);
}
