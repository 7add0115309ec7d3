// What the page says of one answer, for each kind of outcome. `gaps` counts those that could be measured.

import { bar, counted, element, inDecimalsOf, legend, percent, rounded, span } from "./words.js";

const { kind, unit, threshold: given } = document.getElementById("result").dataset;
export const threshold = Number(given) || null;

function bars({ risk, range, risks, ranges }, hasGaps) {
  if (threshold) return [bar(risk, range, threshold), legend("0%", "100%")];
  return Object.keys(risks)
    .sort((a, b) => risks[b] - risks[a])
    .flatMap((name) => [
      legend(name, percent(risks[name]) + (hasGaps ? ` (${span(ranges[name])})` : "")),
      bar(risks[name], ranges[name]),
    ]);
}

function gradeTable(advice, gaps) {
  const cell = (chance, range) =>
    chance === undefined
      ? element("td", {})
      : element("td", {}, percent(chance), element("small", {}, gaps ? ` (${span(range)})` : ""), bar(chance, range));
  const row = (name, at) =>
    element(
      "tr",
      { className: name === String(advice.decision) ? "median" : "" },
      element("th", { scope: "row" }, name),
      cell(advice.risks[name], advice.ranges[name]),
      cell(at ? advice.or_higher[name] : undefined, advice.or_higher_ranges[name]),
    );
  const head = element("tr", {}, ...["Grade", "This grade", "This or higher"].map((text) => element("th", {}, text)));
  return element("table", {}, element("thead", {}, head), element("tbody", {}, ...advice.grades.map(row)));
}

function changing(decision, { next_test: test, change_chance: chance }) {
  const together = chance ? `a ${percent(chance)} chance` : "almost no chance";
  if (!test) return `All the remaining tests together have ${together} of changing the ${decision}.`;
  const alone = test.chance ? `has a ${percent(test.chance)} chance of changing` : "is the best start, but is unlikely to change";
  const rest = test.chance > chance + 0.05 ? "Further tests could change it back." : `All the remaining tests together have ${together}.`;
  return `${alone} the ${decision} by itself. ${rest}`;
}

function ofRisks(advice, gaps, fields) {
  const side = advice.risk >= threshold ? "reaches" : "is below";
  const caveat = gaps > fields / 2 ? " With so many gaps, trust this range more than the single figure." : "";
  const subject = advice.horizon ? `Risk by ${advice.horizon}:` : threshold ? "Risk" : `${advice.decision}:`;
  return {
    figure: percent(advice.risk),
    beside: threshold ? `${side} the ${rounded(100 * threshold)}% threshold` : advice.decision,
    bars: bars(advice, gaps),
    range: gaps ? `With the ${counted(gaps, "gap")} measured, it would be ${span(advice.range)} (9 times in 10).${caveat}` : "",
    test: changing("decision", advice),
    size: (effect) => (effect < 0.0095 ? "under 1 point" : counted(Math.round(100 * effect), "point")),
    summary: `${subject} ${percent(advice.risk)}${gaps ? ` (${span(advice.range)})` : ""}.`,
  };
}

function ofGrades(advice, gaps) {
  return {
    figure: advice.decision,
    beside: "is the median grade",
    bars: [gradeTable(advice, gaps)],
    range: gaps ? `With the ${counted(gaps, "gap")} measured, each chance would be within its brackets (9 times in 10).` : "",
    test: changing("median grade", advice),
    size: (effect) => `${effect < 0.005 ? "under 0.01" : effect.toFixed(2)} grades`,
    summary: `Median grade: ${advice.decision}.`,
  };
}

function ofNumber({ prediction, prediction_low: low, prediction_high: high, next_test: test, narrowing }) {
  const written = inDecimalsOf(high - low);
  const interval = `${written(low)} to ${written(high)} ${unit}`.trim();
  const together = `All the remaining tests together should narrow it by ${percent(narrowing)}.`;
  return {
    figure: written(prediction),
    beside: `${unit} expected`,
    bars: [],
    range: `For 9 in 10 such patients, it is ${interval}.`,
    test: `${test ? `should narrow the interval by ${percent(test.narrowing)}` : "No one test would narrow the interval enough"}. ${together}`,
    size: (effect) => `${inDecimalsOf(effect)(effect)} ${unit}`.trim(),
    summary: `Expected: ${written(prediction)} (${interval}).`,
  };
}

export const viewOf = { ordinal: ofGrades, continuous: ofNumber }[kind] ?? ofRisks;
