// Numbers as text. `more` asks for that many more digits.
const defined =
  (form) =>
  (value, more = 0) =>
    value === null || !Number.isFinite(value) ? "n/a" : form(value, more);
const english = (value, options) => value.toLocaleString("en-US", options);

const count = defined((value, more) => {
  const size = Math.abs(value);
  if (size >= 1e16 || (size > 0 && size < 1e-4)) return value.toExponential(3 + more);
  return english(value, size < 1000 ? { maximumSignificantDigits: 4 + more } : { maximumFractionDigits: more });
});

// A share that is neither none nor all is never rounded to one of them.
const percent = defined((share, more) => {
  const margin = Math.min(share, 1 - share);
  if (margin > 0 && margin < 1e-6 && !more) return share < 0.5 ? "<0.0001%" : ">99.9999%";
  const digits = margin > 0 ? Math.max(Math.ceil(-Math.log10(100 * margin) - 1e-9) + (share < 0.5), 1) : 1;
  return `${(100 * share).toFixed(Math.min(digits, 5) + more)}%`;
});

const decimal = defined((value, more) =>
  value && Math.abs(value) < 0.01 ? value.toPrecision(2 + more) : value.toFixed(3 + more),
);
const gap = defined((value, more) =>
  value && Math.abs(value) < 1e-4 ? value.toPrecision(1) : value.toFixed(4 + more),
);
const signed = (value) => (value > 0 ? "+" : "") + gap(value).replace(/^-/, "−");
const pValue = defined((value, more) => (value < 1e-4 ? "<0.0001" : value.toPrecision(2 + more)));
const significant = (value, more = 0) => String(Number(value.toPrecision(4 + more)));
const quoted = (name) => `“${name}”`;

// With enough digits to tell the value from each of the others, so that a miss never looks met.
function apart(form, value, ...others) {
  const differing = others.filter((other) => Math.abs(other - value) > SLACK * Math.abs(other));
  let more = 0;
  while (more < 12 && differing.some((other) => form(other, more) === form(value, more))) more++;
  return form(value, more);
}

const UNBROKEN_DASH = "\u2060–\u2060";
const range = (form, low, high, to = " to ") => (Number.isFinite(low) ? form(low) + to + form(high) : "");
const [ROWS, POSITIVES, FLAGGED] = report.weighted
  ? ["Weight", "Positive weight", "Weight flagged"]
  : ["Rows", "Positives", "Rows flagged"];
const ofRows = (value) => (report.weighted ? `a weight of ${value}` : `${value} row${value === "1" ? "" : "s"}`);
