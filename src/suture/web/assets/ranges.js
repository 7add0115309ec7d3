// The lowest and highest predictions that the blank items allow, over their levels or their training ranges.

import { added, contribution, itemsOf, outputsOf, sum } from "./additive.js";

// How many steps a number's grid has, by how many blank numbers that it interacts with are being varied too.
const GRID_STEPS = [120, 24, 6, 2];

// The constants at which a term may jump or bend: cut-offs and knots.
function breaks(node, at) {
  if (!node.of || !itemsOf(node).includes(at)) return [];
  return node.of.flatMap((one) => (typeof one === "number" ? [one] : breaks(one, at)));
}

function candidates({ items }, terms, at, depth) {
  const { kind, levels, low, high } = items[at];
  if (levels) return [...levels.keys()];
  const steps = GRID_STEPS[depth] ?? 1;
  const grid = Array.from({ length: steps }, (_, step) => low + ((high - low) * step) / steps);
  const nudge = kind === "whole" ? 1 : (high - low) * 1e-9;
  const cuts = terms.flatMap((term) => term.pieces.flatMap((piece) => breaks(piece.value, at)));
  const values = [...grid, high, ...cuts.flatMap((cut) => [cut - nudge, cut, cut + nudge])];
  return [...new Set(kind === "whole" ? values.map(Math.round) : values)].filter((value) => low <= value && value <= high);
}

// Terms that share a blank item vary together, and independently of all others.
function linked(terms, cells) {
  let groups = [];
  for (const term of terms) {
    const blanks = term.items.filter((at) => cells[at] === null);
    const joined = groups.filter((group) => group.some((other) => other.items.some((at) => blanks.includes(at))));
    groups = [...groups.filter((group) => !joined.includes(group)), [term, ...joined.flat()]];
  }
  return groups;
}

function best(options, merit) {
  const merits = options.map(merit);
  return options[merits.reduce((top, own, at) => (own > merits[top] ? at : top), 0)];
}

// Choices of one option a group, which make each score, and each difference of two, as high and as low as can be.
function corners({ constants }, groups) {
  const scores = [...constants.keys(), -1];
  return scores.flatMap((up) =>
    scores.filter((down) => down !== up).map((down) => groups.map((options) => best(options, (one) => (one[up] ?? 0) - (one[down] ?? 0)))),
  );
}

// What a group of linked terms can add to the scores. Its busiest blank item is varied, which may part the rest.
function optionsOf(form, terms, cells, depth = 0) {
  const zeros = form.constants.map(() => 0);
  const blanks = terms.flatMap((term) => term.items.filter((at) => cells[at] === null));
  if (!blanks.length) return [added(zeros, terms.map((term) => contribution(term, cells)))].filter((one) => Number.isFinite(sum(one)));
  const varied = best(blanks, (at) => blanks.filter((other) => other === at).length);
  const options = candidates(form, terms, varied, depth).flatMap((value) => {
    const given = Object.assign([...cells], { [varied]: value });
    const groups = linked(terms, given).map((group) => optionsOf(form, group, given, depth + !form.items[varied].levels));
    if (groups.some((group) => !group.length)) return [];
    const choices = groups.every((group) => group.length === 1) ? [groups.flat()] : corners(form, groups);
    return choices.map((choice) => added(zeros, choice));
  });
  return terms.length === 1 && terms[0].blank ? [...options, terms[0].blank] : options;
}

// Coordinate ascent from the best corner, which is the answer already if the output rises with a single score.
function highest(form, groups, starts, merit) {
  const choice = [...best(starts, (one) => merit(added(form.constants, one)))];
  for (let before = -Infinity; ; ) {
    const reached = merit(added(form.constants, choice));
    if (!(reached > before + 1e-9)) return reached;
    before = reached;
    for (const [at, options] of groups.entries()) {
      const rest = added(form.constants, choice.filter((_, other) => other !== at));
      choice[at] = best(options, (one) => merit(added(rest, [one])));
    }
  }
}

// Each output's [low, high]; null if the model is undefined whatever the blanks hold.
export function rangesOf(form, cells) {
  const groups = linked(form.terms, cells).map((terms) => optionsOf(form, terms, cells));
  if (groups.some((options) => !options.length)) return null;
  const starts = corners(form, groups);
  const end = (at, sign) => sign * highest(form, groups, starts, (totals) => sign * outputsOf(form, totals)[at]);
  return outputsOf(form, form.constants).map((_, at) => [end(at, -1), end(at, 1)]);
}
