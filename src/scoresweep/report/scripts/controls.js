// Controls change the wish; the wish goes into the address, and the whole page follows it.
const slider = byId("slider");
const goalFields = all("[data-goal]");
const priceFields = all("[data-price]");
// What each model was left with, so that a look at another loses nothing.
const wishesLeft = new Map();
// `unsent` is the field that holds text which the page has not taken yet.
let wish, choice, lastChange, wishAtTouch, unsent;

// The slider runs from the lowest threshold up, whichever end is flagged.
const placeOf = (at) => (lower ? at : choice.model.stops.length - 1 - at);
const isOfAmount = (field) => field.dataset.price.endsWith("amount");

function showControls() {
  const { model, stop, prices, goal } = choice;
  const press = (button, pressed) => button.setAttribute("aria-pressed", pressed);
  slider.max = model.stops.length - 1;
  slider.value = placeOf(stop.at ?? model.stops.findLastIndex(({ flagged }) => flagged <= stop.flagged));
  slider.setAttribute("aria-valuetext", `${inWords(choice)}; ${ofRows(count(stop.flagged))} flagged`);
  for (const field of goalFields) field.value = field.dataset.goal === goal ? wish.get(goal) : "";
  for (const field of priceFields) field.value = prices?.[field.dataset.price] ?? (isOfAmount(field) ? 0 : "");
  Object.assign(byId("threshold"), { value: stop.threshold ?? "", placeholder: stop.own ? "each segment’s own" : "" });
  byId("no-costs").hidden = !prices;
  unsent = null;
  for (const button of all("[data-preset]")) {
    const { preset } = button.dataset;
    button.hidden = !(presetOf(model, preset) || (preset === "rule" && model.own));
    press(button, choice.preset === preset);
  }
  byId("scope").hidden = !(model.own || (report.lists_all && isForEachSegment(goal)));
  for (const button of all("[data-segments]")) press(button, (button.dataset.segments === "each") === !!stop.own);
  for (const button of all("[data-choose]")) press(button, models[button.dataset.choose] === model);
}

const isForEachSegment = (goal) => goal === "rows" || (goal === "cheapest" && rule.bounds.every(isBudget));

// The note stands under the control that it is about.
function say(note, refused, control = byId("goal-rows")) {
  fill("note", note);
  byId("note").classList.toggle("caution", refused);
  control.closest(".panel > *").after(byId("note"));
  for (const field of [...goalFields, ...priceFields]) field.setAttribute("aria-invalid", refused && field === control);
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
    showHandover,
    showModels,
    showSegments,
    showGains,
    showAlongScores,
    showCurves,
    showBands,
    showApproval,
  ];
  for (const show of parts) show(choice);
  say(choice.note, false);
}

function followAddress() {
  const refusal = follow(new URLSearchParams(location.hash.slice(1)));
  if (refusal) follow(new URLSearchParams());
  wishesLeft.clear();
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
  if (report.segments) next.set("segments", choice.stop.own ? "each" : "all");
  if (goal) next.set(goal, value);
  return next;
}

function withoutCosts(next) {
  for (const name of ["cheapest", "costs", ...Object.keys(PRICES).map((price) => `cost_${price}`)]) next.delete(name);
  return next;
}

function refuse(reason, control) {
  showHandover(choice);
  say(`${reason} The choice is unchanged.`, true, control);
  return false;
}

// Whether the page took it.
function change(next, control) {
  const refusal = follow(next);
  if (refusal) return refuse(refusal, control);
  if (choice.goal !== "threshold") wishesLeft.clear();
  remember();
  return true;
}

function sendGoal(field) {
  return change(field.value.trim() ? withGoal(field.dataset.goal, field.value) : withGoal(), field);
}

function removeCosts() {
  const next = withoutCosts(new URLSearchParams(wish));
  if (rule.prices) next.set("costs", "none");
  return change(next);
}

function sendCosts() {
  const isBlank = (field) => !field.value.trim() || (isOfAmount(field) && Number(field.value) === 0);
  if (choice.prices && priceFields.every(isBlank)) return removeCosts();
  const next = withoutCosts(withGoal());
  for (const field of priceFields) {
    try {
      typed(field.value);
    } catch ({ message }) {
      unsent = field;
      return refuse(message, field);
    }
    next.set(`cost_${field.dataset.price}`, field.value);
  }
  next.set("cheapest", "cost");
  return change(next, priceFields[0]);
}

// An action on the choice means the choice as typed, Enter or not.
const afterTyping =
  (act) =>
  (...given) =>
    !unsent || (unsent.dataset.goal ? sendGoal(unsent) : sendCosts()) ? act(...given) : unsent.focus();

function choosePreset(button) {
  if (button.dataset.preset !== "rule") return change(withGoal("preset", button.dataset.preset), button);
  const next = rule.prices ? withoutCosts(withGoal()) : withGoal();
  next.delete("segments");
  change(next, button);
}

function chooseScope(button) {
  const next = isForEachSegment(choice.goal) ? new URLSearchParams(wish) : withGoal();
  next.set("segments", button.dataset.segments);
  if (button.getAttribute("aria-pressed") === "false") change(next, button);
}

const moveTo = (stop) => follow(withGoal("threshold", stop.threshold));

// A goal carries over to another model, but a threshold does not: its scores may mean otherwise.
function chooseModel({ name }) {
  if (name === choice.model.name) return;
  wishesLeft.set(choice.model.name, wish);
  const carried = choice.goal === "threshold" ? withGoal() : new URLSearchParams(wish);
  const tries = [wishesLeft.get(name) ?? carried, withGoal()];
  for (const next of tries) next.set("model", name);
  const refusal = follow(tries[0]);
  if (refusal) follow(tries[1]);
  if (refusal) say(refusal, true);
  remember();
}

// Where a pointer is in a chart, as shares of its frame from the top left.
function pointerIn(area, { clientX, clientY }) {
  const box = area.querySelector(":scope > svg").getBoundingClientRect();
  const { width, left, right, top, bottom } = FRAME;
  const [x, y] = [clientX - box.left, clientY - box.top].map((pixels) => (pixels * width) / box.width);
  return [(x - left) / (right - left), (y - top) / (bottom - top)];
}
const isInFrame = (area, event) => pointerIn(area, event).every((share) => share >= 0 && share <= 1);

function moveToPointer(area, event) {
  const { edges, stops } = choice.model;
  const [across] = pointerIn(area, event);
  moveTo(stopAt(choice.model, edges[0] + across * (edges.at(-1) - edges[0])) ?? stops[0]);
}

const on = (nodes, event, act) =>
  nodes.forEach((node) => node.addEventListener(event, (happened) => act(node, happened)));
const onClick = (selector, act) => on(all(selector), "click", act);

on([slider], "input", () => moveTo(choice.model.stops[placeOf(Number(slider.value))]));
// A browser moves the slider under a finger before it knows that the finger is scrolling.
on([slider], "pointerdown", () => (wishAtTouch = wish));
on([slider], "pointercancel", () => follow(wishAtTouch));
on([slider], "change", remember);
on([...goalFields, ...priceFields], "input", (field) => (unsent = field));
on(goalFields, "change", (field) => unsent === field && sendGoal(field));
// Leaving the field would redraw the page, and move the button from under the pointer.
on(all("button"), "mousedown", (_, event) => unsent && event.preventDefault());
on([byId("costs")], "submit", (_, event) => {
  event.preventDefault();
  sendCosts();
});
onClick("#no-costs", removeCosts);
onClick("[data-preset]", choosePreset);
onClick("[data-segments]", afterTyping(chooseScope));
onClick(
  "[data-choose]",
  afterTyping((button) => chooseModel(models[button.dataset.choose])),
);
onClick(
  "[data-hand]",
  afterTyping((button) => orRefusal(HANDOVERS[button.dataset.hand](choice, button))),
);
on([byId("dialect")], "change", () => showHandover(choice));
on([byId("policy")], "toggle", () => orRefusal(showSql(choice)));

// Only a mouse drags. A finger taps, since its swipe belongs to the page. The legend does neither.
for (const area of all(".draggable")) {
  const isDragging = ({ pointerType, pointerId }) => pointerType === "mouse" && area.hasPointerCapture(pointerId);
  const finish = (event) => {
    moveToPointer(area, event);
    remember();
  };
  on([area], "pointerdown", (_, event) => {
    if (event.pointerType === "mouse" && isInFrame(area, event)) area.setPointerCapture(event.pointerId);
  });
  on([area], "pointermove", (_, event) => isDragging(event) && moveToPointer(area, event));
  on([area], "pointerup", (_, event) => (isDragging(event) || isInFrame(area, event)) && finish(event));
}
addEventListener("hashchange", followAddress);
followAddress();
