// The decision: what is to be signed, and its counts.
function card(id, title, value, ...notes) {
  const lines = [html("dt", {}, title), html("dd", { class: "big" }, value)];
  for (const note of present(notes)) lines.push(html("dd", { class: "note" }, note));
  return html("div", { class: "card", id: `card-${id}` }, lines);
}

function showDecision(choice) {
  const { model, stop, prices } = choice;
  const share = (measure) => figure(choice, stop, measure, percent);
  const sum = (measure) => figure(choice, stop, measure, count);
  const interval = (measure) => {
    const ends = range(percent, stop[`${measure}_low`], stop[`${measure}_high`]);
    return ends && `95% range: ${ends}`;
  };
  const noFlags = { fp: 0, fp_amount: 0, fn: stop.positives, fn_amount: stop.tp_amount + stop.fn_amount };
  const cost = (cells) => count(costOf(cells, prices));

  for (const part of all(".choice")) part.textContent = inWords(choice);
  fill("basis", `Basis: ${choice.words}.`, prices && ` Costs: ${pricesInWords(prices)}.`);
  fill("readout", `${FLAGGED} ${sum("flagged")}, recall ${share("recall")}, precision ${share("precision")}`);
  fill("cards", [
    card("flagged", FLAGGED, sum("flagged"), `${share("flag_rate")} of ${count(stop.total)}`),
    card("recall", "Recall", share("recall"), "of positives are found", interval("recall")),
    card("precision", "Precision", share("precision"), "of flags are right", interval("precision")),
    "tp_amount" in stop &&
      card("amount", "Amount caught", sum("tp_amount"), `${share("amount_recall")} of the positives’ amount`),
    prices && card("cost", "Cost", cost(stop), `Flagging nothing costs ${cost(noFlags)}`),
  ]);
  for (const cell of ["tp", "fp", "fn", "tn"]) fill(cell, sum(cell));
  for (const rate of ["fpr", "accuracy"]) fill(rate, share(rate));
  fill("fbeta", decimal(stop.fbeta));
  fill("population", [
    `${count(model.rows)} rows`,
    report.weighted && `, with a total weight of ${count(stop.total)}`,
    `. ${POSITIVES}: ${count(stop.positives)} (${percent(stop.prevalence)}).`,
    model.dropped && ` Left out for a missing value: ${count(model.dropped)}.`,
  ]);
}
