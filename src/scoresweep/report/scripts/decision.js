// The decision: what is to be signed, and its counts.
function cardsOf(choice) {
  const { stop, prices } = choice;
  const share = (measure) => figure(choice, stop, measure, percent);
  const sum = (measure) => figure(choice, stop, measure, count);
  const interval = (measure) => {
    const ends = range(percent, ...intervalOf(choice, measure));
    return ends && `95% range: ${ends}`;
  };
  const noFlags = { fp: 0, fp_amount: 0, fn: stop.positives, fn_amount: stop.tp_amount + stop.fn_amount };
  const cost = (cells) => count(costOf(cells, prices));
  const card = (id, title, value, ...notes) => ({ id, title, value, notes: present(notes) });
  return present([
    card("flagged", FLAGGED, sum("flagged"), `${share("flag_rate")} of ${count(stop.total)}`),
    card("recall", "Recall", share("recall"), "of positives are found", interval("recall")),
    card("precision", "Precision", share("precision"), "of flags are right", interval("precision")),
    "tp_amount" in stop &&
      card("amount", "Amount caught", sum("tp_amount"), `${share("amount_recall")} of the positives’ amount`),
    prices && card("cost", "Cost", cost(stop), `Flagging nothing costs ${cost(noFlags)}`),
  ]);
}

function showCards(id, prefix, choice) {
  const note = (text) => html("dd", { class: "note" }, text);
  const card = ({ id, title, value, notes }) =>
    html(
      "div",
      { class: "card", id: `${prefix}-${id}` },
      html("dt", {}, title),
      html("dd", { class: "big" }, value),
      notes.map(note),
    );
  fill(id, cardsOf(choice).map(card));
}

function showDecision(choice) {
  const { model, stop, prices } = choice;
  const share = (measure) => figure(choice, stop, measure, percent);
  const sum = (measure) => figure(choice, stop, measure, count);
  const write = (selector, ...parts) => all(selector).forEach((node) => (node.textContent = present(parts).join("")));

  write(".choice", inWords(choice));
  write(".basis", `Basis: ${choice.words}.`, prices && ` Costs: ${pricesInWords(prices)}.`);
  fill("readout", `${FLAGGED} ${sum("flagged")}, recall ${share("recall")}, precision ${share("precision")}`);
  showCards("cards", "card", choice);
  for (const cell of ["tp", "fp", "fn", "tn"]) fill(cell, sum(cell));
  for (const rate of ["fpr", "accuracy"]) fill(rate, share(rate));
  fill("fbeta", decimal(stop.fbeta));
  write(".population", [
    model.rows === null ? "Weighted rows" : `${count(model.rows)} rows`,
    report.weighted && `, with a total weight of ${count(stop.total)}`,
    `. ${POSITIVES}: ${count(stop.positives)} (${percent(stop.prevalence)}).`,
    model.dropped && ` Left out for a missing value: ${count(model.dropped)}.`,
  ]);
}

// The part that is signed repeats the decision, so that it stands alone.
function showApproval(choice) {
  const { model, stop } = choice;
  const named = (stop.thresholds ?? []).map((threshold, place) => [report.segment_names[place], threshold]);
  const entry = ([name, threshold]) =>
    html("li", {}, html("span", {}, name), " ", html("span", {}, thresholdInWords(model, threshold)));
  showCards("signed-cards", "signed", choice);
  fill("signed-findings", findingsOf(choice).filter(({ caution, signed }) => caution || signed).map(findingItem));
  fill("threshold-list", ((stop === model.own && model.given) || named).map(entry));
  for (const part of all(".of-thresholds")) part.hidden = !stop.own;
}
