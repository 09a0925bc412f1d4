// A threshold for each segment, for a budget or costs that the reader typed.
const CELLS = ["tp", "fp", "fn", "tn", "tp_amount", "fp_amount", "fn_amount", "tn_amount"].filter(
  (name) => name in models[0].all,
);
const cellsOf = (value) => Object.fromEntries(CELLS.map((name) => [name, value(name)]));
const totalOf = (rows) => cellsOf((name) => rows.reduce((sum, row) => sum + row[name], 0));
const flaggedIn = ({ tp, fp }) => tp + fp;

// What takes one threshold: each of these segments, and last all the others together.
function partsOf(model, alone) {
  const parts = alone.map(stopsOf);
  const others = model.stops.map((stop, at) => {
    const taken = totalOf(parts.map((stops) => stops[at]));
    const left = (name) => stop[name] - taken[name];
    return { at, ...cellsOf((name) => (left(name) > 100 * SLACK * stop[name] ? left(name) : 0)) };
  });
  return [...parts, others];
}

// A stop of each part. Each move takes the most worth for a flagged row that the budget still allows.
function shareOut(parts, limit, worth) {
  const chosen = parts.map(([first]) => first);
  let room = limit * (1 + SLACK) - flaggedIn(totalOf(chosen));
  const bestMove = (part) => {
    const [from, worthNow] = [chosen[part], worth(chosen[part])];
    let move = { part, slope: 0, rows: 0 };
    for (const to of parts[part].slice(from.at + 1)) {
      const rows = flaggedIn(to) - flaggedIn(from);
      if (rows > room) break;
      const slope = (worth(to) - worthNow) / rows;
      if (slope > 0 && slope >= move.slope && rows > move.rows) move = { part, slope, rows, to };
    }
    return move;
  };
  const moves = parts.map((_, part) => bestMove(part));
  for (;;) {
    const { part, rows, to } = moves.reduce((a, b) => (b.slope > a.slope ? b : a));
    if (!to) return chosen;
    if (rows <= room) [chosen[part], room] = [to, room - rows];
    moves[part] = bestMove(part);
  }
}

// The library has judged, for some budgets, which segments have the rows for a threshold of their own.
function standingAlone(model, limit) {
  const [, places] = least(model.alone, ([budget]) => Math.abs(Math.log(budget / limit)));
  return places.map((at) => model.segments[at]);
}

// It is never worse than `common`, the best stop for all segments. With `spendsAll`, the segments that
// share a threshold take what is left, since later rows have positives past their last one here.
function forEachSegment(model, common, { limit, worth, spendsAll }) {
  const alone = limit < Infinity ? standingAlone(model, limit) : model.segments;
  const parts = partsOf(model, alone);
  const ways = [
    limit < Infinity ? shareOut(parts, limit, worth) : parts.map((stops) => least(stops, (stop) => -worth(stop))),
    parts.map((stops) => stops[common.at]),
  ];
  const chosen = least(ways, (stops) => -worth(totalOf(stops)));
  const left = limit * (1 + SLACK) - flaggedIn(totalOf(chosen.slice(0, -1)));
  if (spendsAll) chosen[alone.length] = parts.at(-1).findLast((stop) => flaggedIn(stop) <= left) ?? chosen.at(-1);
  const places = new Map(alone.map(({ place }, part) => [place, chosen[part].at]));
  const stopIn = (place) => places.get(place) ?? chosen.at(-1).at;
  const thresholds = report.segment_names.map((_, place) => model.stops[stopIn(place)].threshold);
  return {
    ...withRates(totalOf(chosen)),
    own: true,
    thresholds,
    segments: model.segments.map((one) => ({ ...stopsOf(one)[stopIn(one.place)], threshold: thresholds[one.place] })),
  };
}
