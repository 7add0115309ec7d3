// What was typed in a field, as { value, text, doubtful, refused }. A null value is a blank, and `text` is a note.

const PLAIN = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i;
const GROUPED = /^([+-]?[1-9]\d{0,2}([.,' ])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?$/;
const DAY_MS = 86_400_000;

export const refusal = (text) => ({ value: null, text, doubtful: true, refused: true });
const setAside = (why) => ({ value: null, text: `${why}, so it counts as blank.`, doubtful: true });
const inSpans = (spans, value) => spans.some(([from, to]) => (from ?? -Infinity) <= value && value <= (to ?? Infinity));

// Every number that a text may mean: "12.000" has two.
function meanings(text) {
  const [, whole, separator, decimals = 0] = text.match(GROUPED) ?? [];
  const plain = PLAIN.test(text) ? [Number(text.replace(",", "."))] : [];
  return [...plain, ...(whole ? [Number(`${whole.replaceAll(separator, "")}.${decimals}`)] : [])].filter(Number.isFinite);
}

// The model's rule for another unit, such as "> 20: /88.4".
function converted(value, { convert }) {
  const [, sign, cut, operation, factor] = convert.match(/([<>])(.+):\s*([*/])(.+)/) ?? [];
  if (!sign || !(sign === ">" ? value > Number(cut) : value < Number(cut))) return value;
  return Number((operation === "*" ? value * Number(factor) : value / Number(factor)).toPrecision(6));
}

// `said` tells how the value was read, where that is not as it was typed.
function checked(value, said, item, field) {
  if (inSpans(item.strays, value) || Math.abs(value) > (item.limit ?? Infinity) || !inSpans([field.limits], value)) {
    return setAside(`${said}Too far from the values seen, ${field.seen}`);
  }
  if (value < item.low || value > item.high) return { value, text: `${said}Outside the range seen, ${field.seen}.`, doubtful: true };
  return { value, text: said.trim() || undefined };
}

function readDate(text, item, field) {
  const time = /^\d{4}-\d\d-\d\d$/.test(text) ? Date.parse(text) : NaN;
  const exists = !Number.isNaN(time) && new Date(time).toISOString().startsWith(text);
  return exists ? checked(time / DAY_MS, "", item, field) : refusal("Enter a date, as 2024-01-31.");
}

function readNumber(typed, item, field) {
  const suffix = [field.unit, `${field.unit}s`].find((unit) => field.unit && typed.toLowerCase().endsWith(unit));
  const bare = suffix ? typed.slice(0, -suffix.length).trim() : typed;
  const text = new Map(field.recode).get(bare.toLowerCase()) ?? bare;
  const all = meanings(text);
  if (!all.length) return refusal("Enter one number, or leave it blank.");
  const isPlausible = (value) =>
    Math.abs(value) <= 10 * Math.max(-item.low, item.high) && (item.low <= 0 || value >= item.low / 10);
  const likely = all.length > 1 ? all.filter((value) => isPlausible(value) || isPlausible(converted(value, field))) : all;
  if (likely.length !== 1) return refusal(`This could mean two numbers. Type ${all[1]}, or ${text}0 for decimals.`);
  if (inSpans(field.missing, likely[0])) return setAside("A code for missing");
  const value = converted(likely[0], field);
  const isAsTyped = value === Number(bare) && all.length === 1;
  const read = checked(value, isAsTyped ? "" : `Read as ${Number(value.toPrecision(10))}. `, item, field);
  return value === likely[0] && text === bare ? read : { ...read, doubtful: true };
}

// In a score, "<0.06" is under a cut-off of 0.06 and, among whole numbers, ">89" reaches one of 90.
function readLimit(text, item, field) {
  const [, sign, number] = (field.cuts && text.match(/^([<>]=?|[≤≥]) ?(.+)/)) || [];
  const read = readNumber(number ?? text, item, field);
  if (!sign || read.value === null) return read;
  const reaches = sign === ">" && item.kind === "whole" && field.cuts.includes(read.value + 1);
  const isBelow = sign === "<" && field.cuts.includes(read.value);
  const value = read.value + (reaches ? 1 : isBelow ? -1e-6 * (Math.abs(read.value) || 1e-6) : 0);
  return { ...read, value, text: read.text ?? "Counted in the band next to this limit." };
}

export function readControl(control, item, field) {
  if (item.levels) return { value: field.codes[control.selectedIndex - 1] ?? null };
  const text = control.value.trim().replace(/\s+/g, " ").replace("−", "-").replaceAll("’", "'");
  return text ? (field.is_date ? readDate : readLimit)(text, item, field) : { value: null };
}
