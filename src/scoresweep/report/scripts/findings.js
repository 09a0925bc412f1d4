// What a reader must know before signing. A finding is {lead, text, caution}, or nothing.
function unmetRule({ model }) {
  const caution = (text) => ({ caution: true, text });
  if (model.roc_auc === null) return caution("The rows are all of one class, so no threshold can be judged.");
  if (presetOf(model, rule.start)) return;
  if (rule.start === "own") return caution("Some segment has no threshold of its own, so there is no total for those.");
  return caution(`No threshold gives ${rule.words}.`);
}

function backwards({ model }) {
  if (model.roc_auc === null || model.roc_auc >= 0.5) return;
  const [right, end] = lower ? ["higher", "low"] : ["lower", "high"];
  const sure = (model.roc_auc_high ?? 1) < 0.5;
  return {
    caution: true,
    lead: `${quoted(model.name)} ${sure ? "ranks" : "may rank"} backwards.`,
    text: `Its ${end} scores go with negatives. If that is by design, make the report with direction “${right}”.`,
  };
}

function bounds({ stop, bounds }) {
  return bounds.map((bound) => {
    const value = apart(bound.share ? percent : count, stop[bound.measure], bound.limit);
    const caution = !meets(stop, bound);
    return { caution, lead: caution ? "Missed:" : "Met:", text: `${bound.words}. Here it is ${value}.` };
  });
}

function bestModel({ model }) {
  if (models.length < 2) return;
  const [first, next] = [models[report.best], models[report.next]];
  if (!next) return { lead: "No model can be named best.", text: "They share too few rows of each class." };
  const [a, b] = [quoted(first.name), quoted(next.name)];
  const { difference, low, high, rows } = next.behind;
  if (difference === 0) return { lead: "No model is best.", text: `${a} and ${b} have the same ROC AUC.` };

  let leads = `leads ${b} by ${gap(difference)} in ROC AUC (${range(signed, low, high)})`;
  if (rowsDiffer) leads += `, on the rows that both score${rows ? ` (${ofRows(count(rows))})` : ""}`;
  if (!models.every((other) => other === first || other.behind.low > 0)) {
    return { lead: "No model is clearly best.", text: `${a} ${leads}, but chance could explain its place.` };
  }
  const caution = model !== first;
  const instead = caution ? ` This decision uses ${quoted(model.name)}.` : "";
  return { caution, lead: `${a} is the best model.`, text: `It ${leads}, and the lead is real.${instead}` };
}

function weakestOf(model) {
  const judged = model.segments.filter(({ roc_auc }) => roc_auc !== null);
  const weakest = least(judged, ({ roc_auc }) => roc_auc);
  return judged.some(({ roc_auc }) => roc_auc > weakest.roc_auc + SLACK) && weakest;
}

function weakestSegment(choice) {
  const segment = weakestOf(choice.model);
  if (!segment) return;
  const ends = range(decimal, segment.roc_auc_low, segment.roc_auc_high) || "too few rows for an interval";
  const recall = figure(choice, segmentAt(segment, choice.stop) ?? {}, "recall", percent);
  const among = report.segments > choice.model.segments.length ? " of those shown" : "";
  return {
    lead: `The weakest segment${among} is ${quoted(segment.name)}.`,
    text: `Its ROC AUC is ${decimal(segment.roc_auc)} (${ends}), and its recall here is ${recall}.`,
  };
}

function drift({ model }) {
  if (!model.drift) return;
  const { psi, ks } = model.drift;
  const size = psi === null || psi >= 0.25 ? "far" : psi >= 0.1 ? "somewhat" : "little";
  const index = psi === null ? "infinite, since a bin is empty" : apart(decimal, psi, 0.1, 0.25);
  return {
    caution: size !== "little",
    lead: `The scores have drifted ${size} from the reference.`,
    text: `PSI is ${index} (by custom, under 0.1 is little and from 0.25 is far), and KS is ${decimal(ks)}.`,
  };
}

function againstMajority(where, { tp, fp, fn, tn, total, prevalence, accuracy, recall }) {
  const [answer, majority] = prevalence > 0.5 ? ["positive", prevalence] : ["negative", 1 - prevalence];
  const better = Math.min(tp - fp, tn - fn) > SLACK * total;
  const said = `${where}, accuracy is ${apart(percent, accuracy, majority)}: ${better ? "" : "no "}better than`;
  const rest = `always answering “${answer}” (${apart(percent, majority, accuracy)}). Recall is ${percent(recall)}.`;
  return better ? { text: `${said} ${rest}` } : { lead: said, text: rest };
}

// With costs or a budget, accuracy is not what the threshold is for.
function accuracy({ model, stop, prices, bounds }) {
  if (prices || bounds.some(({ measure }) => measure === "flagged" || measure === "flag_rate")) return;
  const half = presetOf(model, "half");
  return [againstMajority("At this threshold", stop), half && half.at !== stop.at && againstMajority("At 0.5", half)];
}

function showFindings(choice) {
  const topics = [unmetRule, backwards, bounds, bestModel, weakestSegment, drift, accuracy];
  const item = ({ caution, lead, text }) => html("li", {}, caution && tag("Caution"), lead && strong(`${lead} `), text);
  fill("findings", present(topics.map((topic) => topic(choice))).map(item));
}
