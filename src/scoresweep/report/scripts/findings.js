// What a reader must know before signing. A finding is {lead, text, caution, signed}, or nothing.
// The approval repeats the cautions, and those that are `signed`.
function unmetRule({ model }) {
  const caution = (text) => ({ caution: true, text });
  if (model.roc_auc === null) return caution("The rows are all of one class, so no threshold can be judged.");
  if (rule.start === "own" ? model.own : presetOf(model, "rule")) return;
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

function droppedSegments({ model, stop }) {
  if (rule.start !== "own" || !model.own || stop.own) return;
  const text = "The report’s rule has a threshold for each segment, and this choice drops those.";
  return { signed: true, lead: "One threshold for all segments.", text };
}

function bounds(choice) {
  const { stop, bounds } = choice;
  return bounds.map((bound) => {
    const value = apart(bound.share ? percent : count, stop[bound.measure], bound.limit);
    const ends = range(percent, ...intervalOf(choice, bound.measure));
    const caution = !meets(stop, bound);
    const text = [
      `${bound.words}. Here it is ${value}${ends && `, with a 95% range of ${ends}`}.`,
      bound.replaces && bound.replaces.words !== bound.words && `The report was made with ${bound.replaces.words}.`,
    ];
    const lead = `${caution ? "Missed" : "Met"} on these rows:`;
    return { caution, signed: true, lead, text: present(text).join(" ") };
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
  if (!models.every((other) => other === first || other.behind.worse)) {
    return { lead: "No model is clearly best.", text: `${a} ${leads}, but chance could explain its place.` };
  }
  const caution = model !== first;
  const instead = caution ? ` This decision uses ${quoted(model.name)}.` : "";
  return { caution, lead: `${a} is the best model.`, text: `It ${leads}, and the lead is real.${instead}` };
}

function weakestSegment(choice) {
  const { segments, weak = [], roc_auc } = choice.model;
  if (!weak.length) return;
  const segment = segments[weak[0]];
  const ends = range(decimal, segment.roc_auc_low, segment.roc_auc_high);
  const recall = figure(choice, segmentAt(segment, choice.stop) ?? {}, "recall", percent);
  const among = report.segments > segments.length ? " of those shown" : "";
  const more = weak.length > 1 ? ` The table marks ${count(weak.length - 1)} more as weak.` : "";
  return {
    lead: `The weakest segment${among} is ${quoted(segment.name)}.`,
    text:
      `Its ROC AUC is ${decimal(segment.roc_auc)} (${ends}), against ${decimal(roc_auc)} overall, ` +
      `and its recall here is ${recall}.${more}`,
  };
}

function commonThreshold({ model, stop }) {
  if (!stop.own) return;
  const takers = new Map();
  for (const threshold of stop.thresholds) takers.set(threshold, (takers.get(threshold) ?? 0) + 1);
  const [threshold, most] = least([...takers], ([, segments]) => -segments);
  const share = threshold === model.nothing ? "flag nothing" : `take one threshold, ${threshold}`;
  return most > 1 && { signed: true, text: `${count(most)} of the ${count(report.segments)} segments ${share}.` };
}

function fitted({ model, stop }) {
  if (!stop.own || (stop === model.own && rule.given)) return;
  const text = "These rows chose each threshold, so the figures are optimistic and have no range.";
  return { signed: true, text: `${text} Check the policy on later rows.` };
}

function drift({ model }) {
  if (!model.drift) return;
  const { psi, ks, drifted, segments = [], count: many } = model.drift;
  const index = apart(decimal, psi, 0.1, 0.25);
  const text = `PSI is ${index} (by custom, under 0.1 is little and from 0.25 is far), and KS is ${decimal(ks)}.`;
  const overall = drifted
    ? { caution: true, lead: `The scores have drifted ${psi >= 0.25 ? "far" : "somewhat"} from the reference.`, text }
    : psi < 0.1
      ? { lead: "The scores have drifted little from the reference.", text }
      : { lead: "There are too few rows to tell drift from chance.", text };
  const bySegment = many > 0 && {
    caution: true,
    lead: many > 1 ? `${count(many)} segments have drifted from their own past.` : "A segment has drifted from its past.",
    text: `By PSI, the furthest ${many > 1 ? "are" : "is"} ${segments.map(quoted).join(", ")}.`,
  };
  return [overall, bySegment];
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
  if (prices || bounds.some(isWorkload)) return;
  const half = presetOf(model, "half");
  return [againstMajority("At this threshold", stop), half && half.at !== stop.at && againstMajority("At 0.5", half)];
}

function findingsOf(choice) {
  const ofChoice = [droppedSegments, bounds, commonThreshold, fitted];
  const topics = [unmetRule, backwards, ...ofChoice, bestModel, weakestSegment, drift, accuracy];
  return present(topics.map((topic) => topic(choice)));
}

const findingItem = ({ caution, lead, text }) =>
  html("li", {}, caution && tag("Caution"), lead && strong(`${lead} `), text);
const showFindings = (choice) => fill("findings", findingsOf(choice).map(findingItem));
