// Controls change the wish; the wish goes into the address, and the whole page follows it.
const slider = byId("slider");
const goalFields = all("[data-goal]");
const priceFields = all("[data-price]");
let wish, choice, lastChange, wishAtTouch;

// The slider runs from the lowest threshold up, whichever end is flagged.
const placeOf = (at) => (lower ? at : choice.model.stops.length - 1 - at);

function showControls() {
  const { model, stop, prices, goal } = choice;
  slider.max = model.stops.length - 1;
  slider.value = placeOf(stop.at ?? model.presets.rule ?? 0);
  slider.setAttribute("aria-valuetext", `${inWords(choice)}; ${ofRows(count(stop.flagged))} flagged`);
  for (const field of goalFields) field.value = field.dataset.goal === goal ? wish.get(goal) : "";
  for (const field of priceFields) field.value = prices?.[field.dataset.price] ?? "";
  byId("threshold").value = stop.threshold ?? "";
  fill("copy", "Copy");
  for (const button of all("[data-preset]")) {
    const { preset } = button.dataset;
    button.hidden = !presetOf(model, preset);
    button.setAttribute("aria-pressed", choice.words === PRESETS[preset]);
  }
  for (const button of all("[data-choose]"))
    button.setAttribute("aria-pressed", models[button.dataset.choose] === model);
}

function say(note, refused) {
  fill("note", note);
  byId("note").classList.toggle("caution", refused);
}

// Gives the reason if the wish is refused, and then leaves the page as it was.
function follow(next) {
  try {
    [choice, wish] = [choose(next), next];
  } catch (error) {
    if (error instanceof Refusal) return error.message;
    throw error;
  }
  const parts = [
    showDecision,
    showFindings,
    showControls,
    showModels,
    showSegments,
    showGains,
    showAlongScores,
    showCurves,
    showBands,
  ];
  for (const show of parts) show(choice);
  say(choice.note, false);
}

function followAddress() {
  const refusal = follow(new URLSearchParams(location.hash.slice(1)));
  if (refusal) follow(new URLSearchParams());
  fill("link-refused", refusal && `The choice in this link cannot be shown. ${refusal} This is the report’s own.`);
}

// A run of small moves of one control is one step for Back.
function remember(control) {
  const continued = control && lastChange?.control === control && Date.now() - lastChange.time < 1000;
  lastChange = { control, time: Date.now() };
  fill("link-refused");
  if (location.hash.slice(1) === String(wish)) return;
  try {
    history[continued ? "replaceState" : "pushState"](null, "", `#${wish}`);
  } catch {
    // A notebook's frame has no address of its own.
  }
}

function withGoal(goal, value) {
  const next = new URLSearchParams(wish);
  for (const name of Object.keys(GOALS)) next.delete(name);
  next.set("model", choice.model.name);
  if (goal) next.set(goal, value);
  return next;
}

function change(next) {
  const refusal = follow(next);
  if (refusal) say(`${refusal} The choice is unchanged.`, true);
  else remember();
}

const moveTo = (stop) => follow(withGoal("threshold", stop.threshold));

// A goal carries over to another model, but a threshold does not: its scores may mean otherwise.
function chooseModel({ name }) {
  if (name === choice.model.name) return;
  const tries = choice.goal === "threshold" ? [withGoal()] : [new URLSearchParams(wish), withGoal()];
  for (const next of tries) next.set("model", name);
  const refusal = follow(tries[0]);
  if (refusal) follow(tries[1]);
  if (refusal) say(refusal, true);
  remember();
}

function moveToPointer(event) {
  const { edges, stops } = choice.model;
  const box = event.currentTarget.querySelector(":scope > svg").getBoundingClientRect();
  const across = (((event.clientX - box.left) / box.width) * FRAME.width - FRAME.left) / (FRAME.right - FRAME.left);
  moveTo(stopAt(choice.model, edges[0] + across * (edges.at(-1) - edges[0])) ?? stops[0]);
}

async function copyThreshold() {
  byId("threshold").value = choice.stop.threshold ?? "";
  byId("threshold").select();
  try {
    await navigator.clipboard.writeText(byId("threshold").value);
    fill("copy", "Copied");
  } catch {
    fill("copy", "Press Ctrl+C");
  }
}

const on = (nodes, event, act) =>
  nodes.forEach((node) => node.addEventListener(event, (happened) => act(node, happened)));

on([slider], "input", () => moveTo(choice.model.stops[placeOf(Number(slider.value))]));
// A browser moves the slider under a finger before it knows that the finger is scrolling.
on([slider], "pointerdown", () => (wishAtTouch = wish));
on([slider], "pointercancel", () => follow(wishAtTouch));
on([slider], "change", remember);
on(goalFields, "change", (field) =>
  change(field.value.trim() ? withGoal(field.dataset.goal, field.value) : withGoal()),
);
on([byId("costs")], "submit", (_, event) => {
  event.preventDefault();
  const next = withGoal("cheapest", "cost");
  for (const field of priceFields) next.set(`cost_${field.dataset.price}`, field.value || 0);
  change(next);
});
on(all("[data-preset]"), "click", (button) => change(withGoal("preset", button.dataset.preset)));
on(all("[data-choose]"), "click", (button) => chooseModel(models[button.dataset.choose]));
on([byId("copy")], "click", copyThreshold);
on([byId("print")], "click", () => print());

// Only a mouse drags. A finger taps, since its swipe belongs to the page.
for (const area of all(".draggable")) {
  on([area], "pointerdown", (_, event) => event.pointerType === "mouse" && area.setPointerCapture(event.pointerId));
  on(
    [area],
    "pointermove",
    (_, event) => event.pointerType === "mouse" && area.hasPointerCapture(event.pointerId) && moveToPointer(event),
  );
  on([area], "click", (_, event) => {
    moveToPointer(event);
    remember();
  });
}
addEventListener("hashchange", followAddress);
followAddress();
