// An additive model's predictions, from its plain form. `cells` has each item's number or level code; null is blank.

const OPERATIONS = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "**": Math.pow,
  "<": (a, b) => Number(a < b),
  "<=": (a, b) => Number(a <= b),
  ">": (a, b) => Number(a > b),
  ">=": (a, b) => Number(a >= b),
  "==": (a, b) => Number(a === b),
  "!=": (a, b) => Number(a !== b),
  I: (a) => a,
};

export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
export const added = (start, parts) => start.map((own, at) => parts.reduce((total, part) => total + part[at], own));
export const itemsOf = (node) => (node.of ? node.of.flatMap(itemsOf) : node.item === undefined ? [] : [node.item]);

function evaluate(node, cells) {
  if (typeof node === "number") return node;
  if (node.of) return (OPERATIONS[node.operation] ?? Math[node.operation])(...node.of.map((one) => evaluate(one, cells)));
  return node.by_level ? (node.by_level[cells[node.item]] ?? NaN) : cells[node.item];
}

// What a term adds to each score. With a blank item that is its rule for "not measured", or null.
export function contribution(term, cells) {
  if (term.items.some((at) => cells[at] === null)) return term.blank;
  const values = term.pieces.map((piece) => evaluate(piece.value, cells));
  return term.pieces[0].multiples.map((_, score) => sum(term.pieces.map((piece, at) => values[at] * piece.multiples[score])));
}

// The items at whose values some arithmetic is undefined, such as the logarithm of zero.
export function undefinedItems({ terms }, cells) {
  function within(node) {
    const isKnown = itemsOf(node).every((at) => cells[at] !== null);
    if (isKnown && Number.isFinite(evaluate(node, cells))) return [];
    const deeper = (node.of ?? []).flatMap(within);
    return isKnown && !deeper.length ? itemsOf(node) : deeper;
  }
  return new Set(terms.flatMap((term) => term.pieces.flatMap((piece) => within(piece.value))));
}

const clipped = (value, low, high) => Math.min(Math.max(value, low ?? -Infinity), high ?? Infinity);

function shares(sizes) {
  const total = sum(sizes);
  return sizes.map((size) => size / total);
}

function softmax(scores) {
  const highest = Math.max(...scores);
  return shares(scores.map((score) => Math.exp(score - highest)));
}

function calibrated({ recalibration: update, least_risk: least }, risks) {
  const updated = update ? softmax(risks.map((risk, at) => update.shifts[at] + update.slope * Math.log(risk + update.floor))) : risks;
  return shares(updated.map((risk) => Math.max(risk, least)));
}

function interpolated(x, knots, heights) {
  const next = knots.findIndex((knot) => knot > x);
  if (next <= 0) return heights.at(next);
  return heights[next - 1] + ((x - knots[next - 1]) / (knots[next] - knots[next - 1])) * (heights[next] - heights[next - 1]);
}

// From the total scores to what the page shows.
const LINKS = {
  // The event's risk.
  logit: (link, [total]) => [calibrated(link, softmax([0, link.event ? total : -total]))[link.event]],
  // Each class's risk.
  softmax: (link, totals) => calibrated(link, softmax(totals)),
  // The chance of each grade; then, from the second, of it or a higher one.
  cumulative(link, [total]) {
    const reached = [1, ...link.cuts.map((cut) => 1 / (1 + Math.exp(-total - cut))), 0];
    const risks = calibrated(link, reached.slice(1).map((next, at) => reached[at] - next));
    return [...risks, ...link.cuts.map((_, at) => sum(risks.slice(at + 1)))];
  },
  // The event's cumulative incidence at each horizon.
  hazards(link, totals) {
    const [ratio, competingRatio = 0] = totals.map((total) => Math.exp(clipped(total, -50, 50)));
    let [risk, survival, step] = [0, 1, 0];
    return link.horizons.map((horizon) => {
      for (; link.steps[step]?.[0] <= horizon; step++) {
        const own = link.steps[step][1] * ratio;
        const both = own + (link.steps[step][2] ?? 0) * competingRatio;
        const ended = -survival * Math.expm1(-both);
        risk += (ended * own) / both;
        survival -= ended;
      }
      return calibrated({ least_risk: link.least_risk }, [1 - risk, risk])[1];
    });
  },
  // The expected number, and the ends of any interval.
  identity({ interval }, [total]) {
    const reach = (end) => Math.exp(interpolated(total, interval.knots, interval.log_reaches[end]));
    return [total, ...(interval?.signs ?? []).map((sign, end) => clipped(total + sign * reach(end), ...interval.bounds))];
  },
};

export const outputsOf = ({ link }, totals) => LINKS[link.name](link, totals);

// Null if a blank item has no rule.
export function predict(form, cells) {
  const parts = form.terms.map((term) => contribution(term, cells));
  return parts.includes(null) ? null : outputsOf(form, added(form.constants, parts));
}
