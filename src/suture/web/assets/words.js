// Figures as words, and words as nodes. Names, levels and messages become only text nodes, never markup.

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// A long name may break after each underscore.
export const breakable = (name) => name.split(/(?<=_)/).flatMap((part) => [part, element("wbr", {})]);

export function percent(share, digits = 0) {
  const least = 10 ** -digits;
  if (share > 0 && 100 * share < least / 2) return `<${least}%`;
  if (share < 1 && 100 * share >= 100 - least / 2) return `>${100 - least}%`;
  return `${(100 * share).toFixed(digits)}%`;
}

// A number has the decimals that give its interval's width two digits.
export function inDecimalsOf(width) {
  const digits = width > 0 ? Math.min(Math.max(1 - Math.floor(Math.log10(width)), 0), 20) : 2;
  return new Intl.NumberFormat("en", { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay: "negative" }).format;
}

export const span = (ends, written = percent) => [...new Set(ends.map((end) => written(end)))].join(" to ");
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const rounded = (value) =>
  typeof value === "number" ? String(Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3))) : String(value);

export const legend = (...parts) => element("div", { className: "legend" }, ...parts.map((part) => element("span", {}, part)));

// A risk, its range and a threshold on a scale of 0 to 100%. The risk and the threshold may be null.
export function bar(risk, [low, high], threshold = null) {
  const mark = (className, share, rest = "") =>
    share === null ? "" : element("span", { className, style: `left: ${100 * share}%; ${rest}` });
  const marks = [mark("band", low, `width: ${100 * (high - low)}%`), mark("cut", threshold), mark("point", risk)];
  return element("div", { className: "bar", ariaHidden: "true" }, ...marks);
}
