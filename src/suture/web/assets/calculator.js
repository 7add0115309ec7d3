// The calculator: from the form to the result, with no server.

import { predict, undefinedItems } from "./additive.js";
import { byId, controls, invitation, labelOf, onEntry, settle, showNotes } from "./form.js";
import { rangesOf } from "./ranges.js";
import { readControl, refusal } from "./typed.js";
import { bar, counted, element, inDecimalsOf, legend, percent, span } from "./words.js";

// `points` is a score's total as an additive form of its own, and `outputs` names the model's outputs.
const { form, points, fields, outputs, unit } = JSON.parse(byId("model").textContent);
const inputs = [...controls.values()];

const inTenths = (share) => percent(share, 1);
const named = (labels) => (labels.length > 4 ? counted(labels.length, "field") : new Intl.ListFormat("en").format(labels));

// The ends of a range, rounded for reading and exact in the element's value.
const figure = (ends, written) => element("data", { value: ends.join(" ") }, span(ends, written));

const barOf = ([low, high]) => bar(low === high ? low : null, [low, high]);
const rows = (ranges, from = 0, to = ranges.length) =>
  ranges.slice(from, to).flatMap((range, at) => [legend(outputs[from + at], figure(range, inTenths)), barOf(range)]);

function ofRisks(ranges) {
  const [last, only] = [ranges.at(-1), ranges.length === 1];
  return {
    title: outputs.at(-1),
    headline: only ? figure(last, inTenths) : span(last, inTenths),
    details: only ? [barOf(last), legend("0%", "100%")] : rows(ranges),
  };
}

function ofClasses(ranges) {
  const likeliest = ranges.findIndex(([low], at) => ranges.every(([, high], other) => other === at || low >= high));
  return { title: "Likeliest class", headline: outputs[likeliest] ?? "Not settled", details: rows(ranges) };
}

function ofGrades(ranges) {
  const grades = form.link.cuts.length + 1;
  const medians = [0, 1].map((end) => ranges.slice(grades).filter((range) => range[end] > 0.5).length);
  const heading = (text) => element("h2", {}, text);
  return {
    title: "Median grade",
    headline: span(medians, (at) => outputs[at]),
    details: [heading("Each grade"), ...rows(ranges, 0, grades), heading("A grade or higher"), ...rows(ranges, grades)],
  };
}

function ofNumber([expected, [low], [, high]], hasBlanks) {
  const written = inDecimalsOf(high - low);
  const start = `For ${hasBlanks ? "at least " : ""}9 in 10 such patients, it is `;
  return {
    title: outputs[0],
    headline: figure(expected, written),
    details: [element("p", {}, start, figure([low, high], written), unit ? ` ${unit}.` : ".")],
  };
}

const viewOf = { softmax: ofClasses, cumulative: ofGrades, identity: ofNumber }[form.link.name] ?? ofRisks;

function showPoints(cells, hasBlanks) {
  for (const term of points.terms) {
    byId(`points-${term.items[0]}`).textContent = span(rangesOf({ ...points, terms: [term] }, cells)[0], String);
  }
  byId("total").replaceChildren(figure(rangesOf(points, cells)[0], String));
  const answered = cells.map((cell, at) => (inputs[at].value.trim() ? cell : fields[at].blank));
  const [total] = (hasBlanks && predict(points, answered)) || [];
  byId("rule").hidden = total === undefined;
  if (total === undefined) return;
  const risk = figure(predict(form, answered).slice(-1), inTenths);
  const taken = answered.some((cell, at) => cell !== cells[at]) ? "the card lists them, it" : '"not measured", the card';
  byId("rule").replaceChildren(`With blanks as ${taken} gives ${counted(total, "point")}: `, risk, ".");
}

function readForm() {
  const entries = inputs.map((control, at) => readControl(control, form.items[at], fields[at]));
  for (const at of undefinedItems(form, entries.map(({ value }) => value))) {
    entries[at] = refusal(`The equation is undefined at this value.${fields[at].seen && ` Seen: ${fields[at].seen}.`}`);
  }
  return entries.map((entry, at) => ({ ...entry, field: inputs[at].dataset.field, label: labelOf(inputs[at]) }));
}

function update() {
  const entries = readForm();
  const labels = (test) => entries.filter(test).map(({ label }) => label);
  const [refused, doubts, blanks] = [labels((one) => one.refused), labels((one) => one.doubtful), labels((one) => one.value === null)];
  const withhold = (message) => settle(message, message);
  showNotes(entries);
  if (refused.length) return withhold(`Correct ${named(refused)} to see the result.`);
  if (blanks.length && blanks.length === entries.length && !doubts.length) return settle(invitation, "");

  const cells = entries.map(({ value }) => value);
  const ranges = blanks.length ? rangesOf(form, cells) : predict(form, cells).map((value) => [value, value]);
  if (!ranges?.flat().every(Number.isFinite)) return withhold("The equation is undefined at these values.");
  const { title, headline, details } = viewOf(ranges, blanks.length > 0);
  const check = doubts.length ? `Check ${named(doubts)}.` : "";
  byId("subject").textContent = title;
  byId("risk").replaceChildren(headline);
  byId("risk").classList.toggle("long", byId("risk").textContent.length > 9);
  byId("bars").replaceChildren(...details);
  byId("range").textContent = blanks.length
    ? `With ${named(blanks)} blank, this is the range over ${blanks.length > 1 ? "their" : "its"} values in the cohort.`
    : "";
  byId("doubts").textContent = check;
  if (points) showPoints(cells, blanks.length > 0);
  const total = points ? ` Points: ${byId("total").textContent}.` : "";
  settle("", `${title}: ${byId("risk").textContent}.${total} ${check}`.trim());
}

onEntry(update);
update();
