// What the reader takes away. The library wrote each text, and left a slot for each threshold.
const templates = (async () => {
  const bytes = Uint8Array.from(atob(report.templates), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
})();

// `form` is "file" or a dialect of SQL.
async function policyText({ model, stop }, form) {
  const { texts, models: kinds } = await templates;
  const { one, each, given } = kinds[models.indexOf(model)];
  const forms = (stop === model.own && given) || (stop.own ? each : one);
  if (forms.refusal) throw new Refusal(forms.refusal);
  const { parts, number, ...special } = forms[form];
  // SQLite can misread the shortest digits of a fraction by a bit.
  const digits = (text) => (form === "sqlite" && !isWhole(model) ? Number(text).toExponential(18) : text);
  // The last slot of a policy by segment is for segments that these rows lack.
  const thresholds = forms === given ? [] : stop.own ? [...stop.thresholds, null] : [stop.threshold];
  const slots = thresholds.map((text) => special[text] ?? number[0] + digits(text) + number[1]);
  return parts.map((part, at) => texts[part] + (slots[at] ?? "")).join("");
}

async function orRefusal(handing) {
  try {
    await handing;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    fill("not-handed", error.message);
    byId("not-handed").scrollIntoView({ block: "nearest" });
  }
}

async function showSql(choice) {
  byId("policy-text").value = "";
  if (byId("policy").open) byId("policy-text").value = await policyText(choice, byId("dialect").value);
}

function showHandover(choice) {
  for (const button of all("[data-label]")) button.textContent = button.dataset.label;
  byId("by-hand").hidden = true;
  fill("not-handed");
  orRefusal(showSql(choice));
}

// Where the clipboard is closed to the page, the text is left selected.
async function copy(button, text) {
  try {
    await navigator.clipboard.writeText(text);
    button.textContent = "Copied";
  } catch {
    const field = Object.assign(byId("by-hand"), { hidden: false, value: text });
    button.parentElement.after(field);
    field.focus();
    field.select();
    button.textContent = "Press Ctrl+C";
  }
}

const HANDOVERS = {
  threshold: async (choice, button) => copy(button, choice.stop.threshold ?? (await policyText(choice, "file"))),
  sql: async (choice, button) => copy(button, await policyText(choice, byId("dialect").value)),
  async file(choice) {
    const href = URL.createObjectURL(new Blob([await policyText(choice, "file")], { type: "application/json" }));
    html("a", { href, download: "policy.json" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  },
  print: () => print(),
};
