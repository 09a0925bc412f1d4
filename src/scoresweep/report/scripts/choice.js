// The reader's wish, as it stands in the address, and the stop that it leads to.
const PRICES = {
  fp: "a false alarm",
  fn: "a miss",
  fp_amount: "of a false alarm’s amount",
  fn_amount: "of a miss’s amount",
};
const PRESETS = {
  rule: rule.words,
  more: "the best F2, which favours recall",
  fewer: "the best F0.5, which favours precision",
  half: "the customary 0.5",
};

const presetOf = (model, name) => model.stops[model.presets[name]];
const isWorkload = ({ measure }) => measure === "flagged" || measure === "flag_rate";
const isBudget = (bound) => isWorkload(bound) && bound.side < 0;
const rowsWithin = (model, { measure, limit }) => (measure === "flagged" ? limit : limit * model.all.total);

class Refusal extends Error {}

function typed(text, most = Infinity) {
  const plain = text.trim().replace(most === 100 ? /\s*%$/ : /^$/, "");
  const grouped = /^[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(plain);
  const value = plain ? Number(grouped ? plain.replaceAll(",", "") : plain) : NaN;
  if (value >= 0 && value <= most && value < 1e300) return value;
  throw new Refusal(`Type a number from 0${most < Infinity ? ` to ${most}` : " up"}, with a point for decimals.`);
}

const meets = (stop, { measure, side, limit }) => side * (stop[measure] - limit) >= -SLACK * Math.abs(limit);
const costOf = (stop, prices) =>
  Object.keys(PRICES).reduce((sum, name) => sum + (prices[name] && prices[name] * stop[name]), 0);

function pricesInWords(prices) {
  const priced = Object.keys(PRICES).filter((name) => prices[name]);
  const price = (name) =>
    name.endsWith("amount") ? `${Number((100 * prices[name]).toPrecision(12))}%` : `${count(prices[name], 8)} for`;
  return priced.map((name) => `${price(name)} ${PRICES[name]}`).join(", ") || "nothing for either mistake";
}

const areRulePrices = (prices) => Object.keys(PRICES).every((name) => prices?.[name] === rule.prices?.[name]);

function pricesOf(wish) {
  if (wish.get("costs") === "none") return null;
  const given = Object.keys(PRICES).filter((name) => wish.has(`cost_${name}`) && name in models[0].all);
  const price = (name) => [name, given.includes(name) ? typed(wish.get(`cost_${name}`)) : 0];
  return given.length ? Object.fromEntries(Object.keys(PRICES).map(price)) : rule.prices;
}

function best(model, bounds, loss, words) {
  const allowed = model.stops.filter(
    (stop) => bounds.every((bound) => meets(stop, bound)) && !Number.isNaN(loss(stop)),
  );
  if (!allowed.length) throw new Refusal(`No threshold on this page gives ${words}.`);
  const stop = least(allowed, loss);
  const note = `The page has exact counts at ${count(model.stops.length)} stops, and took the best: ${stop.threshold}.`;
  return { stop, bounds, words, search: { bounds, loss }, note: model.complete ? "" : note };
}

// `found` is the best single threshold for the same aim.
function bySegment({ model }, found, aim, words, isTheRule) {
  const stop = isTheRule && model.own ? model.own : forEachSegment(model, found.stop, aim);
  const note = `The thresholds are among the page’s ${count(model.stops.length)} stops.`;
  return { ...found, stop, words, note: stop === model.own || model.complete ? "" : note };
}

function atLeast(measure, other) {
  return ({ model }, text) => {
    const limit = typed(text, 100);
    const bound = { measure, side: 1, limit: limit / 100, share: true, words: `${measure} at least ${limit}%` };
    return best(model, [bound], (stop) => -stop[other], `the best ${other} with ${bound.words}`);
  };
}

const GOALS = {
  threshold({ model }, text) {
    const words = "a threshold set by hand";
    const same = model.stops.find((stop) => stop.threshold === text.trim());
    if (same) return { stop: same, words };
    if (!text.trim() || Number.isNaN(asNumber(text))) throw new Refusal("Type a number, with a point for decimals.");
    const round = roundingOf(model);
    const value = (round ?? Number)(asNumber(text));
    const reached = stopAt(model, value) ?? model.stops[0];
    const held = round && Math.abs(value) < 2 ** 53;
    if (held && reached.score === value) return { stop: reached, words };
    if (held && model.complete) {
      // The looser of the two flags that score whether or not an engine narrows the threshold.
      const threshold = String(isWhole(model) ? value : (lower ? Math.max : Math.min)(value, asNumber(text)));
      return { stop: { ...reached, score: value, threshold }, words };
    }
    const stop = least(model.stops.slice(reached.at, reached.at + 2), (one) => Math.abs(one.score - value));
    return {
      stop,
      words,
      note: `The page holds no exact counts for ${text.trim()}, and took the nearest stop: ${stop.threshold}.`,
    };
  },
  rows(setting, text) {
    const { model, each } = setting;
    const limit = typed(text);
    const most = `at most ${count(limit, 8)}`;
    const bound = {
      measure: "flagged",
      side: -1,
      limit,
      words: report.weighted ? `a flagged weight of ${most}` : `${most} rows flagged`,
    };
    const found = best(model, [bound], (stop) => -stop.flagged, `a budget, with ${bound.words}`);
    if (!each) return found;
    const isTheRule = rule.shared && rule.bounds.some((one) => isBudget(one) && rowsWithin(model, one) === limit);
    const words = `${found.words}, ${rule.sharing_words}`;
    return bySegment(setting, found, { limit, worth: (stop) => stop[rule.aim], spendsAll: true }, words, isTheRule);
  },
  recall: atLeast("recall", "precision"),
  precision: atLeast("precision", "recall"),
  cheapest(setting) {
    const { model, prices, each } = setting;
    if (!prices) throw new Refusal("Type the costs first.");
    const kept = rule.bounds.map((bound) => `, with ${bound.words}`).join("");
    const cost = (stop) => costOf(stop, prices);
    const found = { ...best(model, rule.bounds, cost, `the lowest cost${kept}`), bounds: [] };
    if (!each || !rule.bounds.every(isBudget)) return found;
    const limit = Math.min(...rule.bounds.map((bound) => rowsWithin(model, bound)));
    const words = `${found.words}, ${kept ? "shared among the segments" : "in each segment"}`;
    return bySegment(setting, found, { limit, worth: (stop) => -cost(stop) }, words, !kept && areRulePrices(prices));
  },
  preset({ model, prices, each }, name) {
    const own = name === "rule" && each && model.own;
    const stop = own || presetOf(model, name);
    if (!stop) throw new Refusal(`This model has no such threshold.`);
    const outdated = name === "rule" && rule.prices && !areRulePrices(prices);
    const words = outdated ? "the report’s rule, which was made with other costs" : own ? rule.own_words : PRESETS[name];
    return { stop, words, preset: name };
  },
};

function choose(wish) {
  const model = wish.has("model") ? models.find(({ name }) => name === wish.get("model")) : models[0];
  if (!model) throw new Refusal(`This report has no model ${quoted(wish.get("model"))}.`);
  const prices = pricesOf(wish);
  const goal = Object.keys(GOALS).find((name) => wish.has(name));
  const wantsEach = wish.has("segments") ? wish.get("segments") === "each" : rule.start === "own";
  const setting = { model, prices, each: wantsEach && report.lists_all };
  const start = setting.each && model.own ? "rule" : ["rule", "more", "half"].find((name) => presetOf(model, name));
  const found = goal
    ? GOALS[goal](setting, wish.get(goal))
    : start
      ? GOALS.preset(setting, start)
      : { stop: model.all, words: "flagging every row" };
  // A typed bound takes the place of the rule's on the same thing.
  const typedBounds = found.bounds ?? [];
  const alike = (a, b) => a.side === b.side && (a.measure === b.measure || (isWorkload(a) && isWorkload(b)));
  const bounds = [
    ...rule.bounds.filter((bound) => !typedBounds.some((one) => alike(one, bound))),
    ...typedBounds.map((one) => ({ ...one, replaces: rule.bounds.find((bound) => alike(one, bound)) })),
  ];
  return { note: "", ...found, model, prices, goal, bounds };
}

// A measure of a stop, told apart from every bound on it.
function figure({ bounds }, stop, measure, form) {
  return apart(form, stop[measure], ...bounds.filter((bound) => bound.measure === measure).map(({ limit }) => limit));
}

const thresholdInWords = (model, threshold) => (threshold === model.nothing ? "flags nothing" : (threshold ?? "none"));

function inWords({ model, stop }) {
  const threshold = stop.own ? "its segment’s own threshold" : stop.threshold;
  const nothing = threshold === model.nothing ? ", which flags nothing" : "";
  return `${quoted(model.name)} is at ${lower ? "most" : "least"} ${threshold}${nothing}`;
}
