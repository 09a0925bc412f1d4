// The 95% interval of a rate at the choice. Other rows would have led a goal to another threshold,
// so the interval at this one is widened by how far the rate moves among the stops that these rows
// cannot tell from it. For the report's own rules, the library has done so.
const Z = 1.96;

// How much a value of a stop varies with so many of its positives and negatives.
function noiseOf(value, { all, row_weights }, stop, positives, negatives) {
  const moved = (side, mass, [flagged, passed]) => {
    const rows = Math.sqrt((Math.abs(mass) + row_weights[side]) * row_weights[side]);
    const cells = { ...stop, [flagged]: stop[flagged] + rows, [passed]: stop[passed] - rows };
    const amount = (rows * all[`${flagged}_amount`]) / all[flagged];
    cells[`${flagged}_amount`] += amount;
    cells[`${passed}_amount`] -= amount;
    return value(withRates(cells)) - value(stop) || 0;
  };
  return Math.hypot(moved("positives", positives, SIDES.positives), moved("negatives", negatives, SIDES.negatives));
}

// Those that may meet the bounds, and may be as good as the best that surely meets them.
function plausibleStops(model, { bounds, loss }) {
  const meetsAt = (stop, luck) =>
    bounds.every((bound) => {
      const [{ measure }, toward] = [bound, luck * bound.side];
      const end =
        stop[`${measure}_${toward > 0 ? "high" : "low"}`] ??
        stop[measure] + toward * Z * noiseOf((one) => one[measure], model, stop, stop.tp, stop.fp);
      return meets({ [measure]: end }, bound);
    });
  const possible = model.stops.filter((stop) => meetsAt(stop, 1) && !Number.isNaN(loss(stop)));
  const sure = least(
    possible.filter((stop) => meetsAt(stop, -1)),
    loss,
  );
  const margin = (stop) => Z * noiseOf(loss, model, stop, stop.tp - sure.tp, stop.fp - sure.fp);
  return sure ? possible.filter((stop) => loss(stop) - loss(sure) <= margin(stop)) : possible;
}

function intervalOf(choice, rate) {
  const { model, stop, preset, search } = choice;
  const endsOf = (ends) => [ends[`${rate}_low`] ?? NaN, ends[`${rate}_high`] ?? NaN];
  if (stop.own || !search) return endsOf((!stop.own && model.chosen[preset]) || stop);
  const plausible = (choice.plausible ??= plausibleStops(model, search));
  // The best threshold of all may lie between two stops.
  const beyond = model.complete ? 0 : 1;
  const outermost = [plausible[0].at - beyond, plausible.at(-1).at + beyond].map((at) => model.stops[at]);
  const rates = present([plausible[0], plausible.at(-1), outermost]).map((one) => one[rate]);
  return endsOf(stop).map((end, at) => {
    const toward = at ? 1 : -1;
    const move = Math.max(0, ...rates.map((other) => toward * (other - stop[rate]) || 0));
    return Math.min(Math.max(stop[rate] + toward * Math.hypot(end - stop[rate], move), 0), 1);
  });
}
