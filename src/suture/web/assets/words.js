// Figures as words, and words as nodes. Names, levels and messages become only text nodes, never markup.

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// A long name may break after each underscore.
export const breakable = (name) => name.split(/(?<=_)/).flatMap((part) => [part, element("wbr", {})]);

export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  if (share < 1 && share >= 0.995) return ">99%";
  return `${Math.round(100 * share)}%`;
}

export const span = ([low, high]) => (percent(low) === percent(high) ? percent(low) : `${percent(low)} to ${percent(high)}`);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const rounded = (value) =>
  typeof value === "number" ? String(Math.abs(value) >= 100 ? Math.round(value) : Number(value.toPrecision(3))) : String(value);
