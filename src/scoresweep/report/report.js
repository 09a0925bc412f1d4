"use strict";

// A stop is [threshold as text, tp, fp, fn, tn]; the stops run from the lowest threshold up.
const { beta, weighted, models } = JSON.parse(document.getElementById("stops").textContent);
const byId = (id) => document.getElementById(id);
const all = (selector) => document.querySelectorAll(selector);
const slider = byId("slider");
const places = models.map((model) => model.start);
let current = 0;

const asNumber = (threshold) => Number(threshold.replace("inf", "Infinity"));

// These two follow wording.py, so that a figure reads the same all over the page.
function count(value) {
  if (weighted && value >= 1e15) return value.toPrecision(4);
  const digits = weighted && value < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 };
  return value.toLocaleString("en-US", digits);
}

function percent(share) {
  if (Number.isNaN(share)) return "n/a";
  if (share > 0 && share < 0.001) {
    return share < 1e-6 ? "<0.0001%" : `${Number((100 * share).toPrecision(2))}%`;
  }
  if (share > 0.999 && share < 1) return share < 0.99999 ? `${(100 * share).toFixed(3)}%` : ">99.999%";
  return `${(100 * share).toFixed(1)}%`;
}

function moveMarkers(kind, x, y) {
  for (const marker of all(`[data-marker="${kind}"] i`)) {
    marker.hidden = Number.isNaN(x + y);
    marker.style.left = `${100 * Math.min(Math.max(x, 0), 1)}%`;
    marker.style.bottom = `${100 * y}%`;
  }
}

function showMajority(tp, fp, fn, tn) {
  const [positives, negatives] = [tp + fn, fp + tn];
  const better = tp > fp && tn > fn;
  const answer = positives > negatives ? "positive" : "negative";
  const share = percent(Math.max(positives, negatives) / (positives + negatives));
  byId("majority").textContent =
    `Accuracy here is ${better ? "better" : "no better"} than always answering “${answer}” ` +
    `(${share}). ${better ? "" : "Judge the threshold by precision and recall."}`;
  byId("majority").classList.toggle("warning", !better);
}

function moveTo(place) {
  const { stops, presets, axis } = models[current];
  const [threshold, tp, fp, fn, tn] = stops[place];
  const rows = tp + fp + fn + tn;
  const rates = {
    precision: tp / (tp + fp),
    recall: tp / (tp + fn),
    fpr: fp / (fp + tn),
    flag_rate: (tp + fp) / rows,
    accuracy: (tp + tn) / rows,
  };
  const found = (1 + beta ** 2) * tp;
  const fbeta = found / (found + beta ** 2 * fn + fp);

  slider.value = places[current] = place;
  slider.setAttribute("aria-valuetext", threshold);
  byId("threshold").value = threshold;
  byId("copy").textContent = "Copy";
  for (const [id, value] of Object.entries({ tp, fp, fn, tn })) byId(id).textContent = count(value);
  for (const [id, value] of Object.entries(rates)) byId(id).textContent = percent(value);
  byId("fbeta").textContent = Number.isNaN(fbeta) ? "n/a" : fbeta.toFixed(3);
  showMajority(tp, fp, fn, tn);
  for (const button of all("[data-preset]")) {
    button.hidden = !(button.dataset.preset in presets);
    button.setAttribute("aria-pressed", presets[button.dataset.preset] === place);
  }
  moveMarkers("score", (asNumber(threshold) - axis[0]) / (axis[1] - axis[0]), 0);
  moveMarkers("pr", rates.recall, rates.precision);
  moveMarkers("roc", rates.fpr, rates.recall);
  moveMarkers("gain", rates.flag_rate, rates.recall);
}

function chooseModel(at) {
  current = at;
  for (const part of all("[data-model]")) part.hidden = Number(part.dataset.model) !== at;
  for (const button of all("[data-choose]")) {
    button.setAttribute("aria-pressed", Number(button.dataset.choose) === at);
  }
  slider.max = models[at].stops.length - 1;
  moveTo(places[at]);
}

function moveToPointer(event) {
  if (event.type === "pointermove" && event.buttons !== 1) return;
  const { stops, axis } = models[current];
  const box = event.currentTarget.getBoundingClientRect();
  const score = axis[0] + ((event.clientX - box.left) / box.width) * (axis[1] - axis[0]);
  const place = stops.findIndex(([threshold]) => asNumber(threshold) >= score);
  moveTo(place < 0 ? stops.length - 1 : place);
}

async function copyThreshold() {
  byId("threshold").select();
  try {
    await navigator.clipboard.writeText(byId("threshold").value);
    byId("copy").textContent = "Copied";
  } catch {
    byId("copy").textContent = "Press Ctrl+C";
  }
}

slider.addEventListener("input", () => moveTo(Number(slider.value)));
byId("copy").addEventListener("click", copyThreshold);
for (const button of all("[data-preset]")) {
  button.addEventListener("click", () => moveTo(models[current].presets[button.dataset.preset]));
}
for (const button of all("[data-choose]")) {
  button.addEventListener("click", () => chooseModel(Number(button.dataset.choose)));
}
for (const area of all('[data-marker="score"]')) {
  area.addEventListener("click", moveToPointer);
  area.addEventListener("pointermove", moveToPointer);
}
chooseModel(0);
