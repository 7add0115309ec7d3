// A patient's risk over time, as inline SVG. It is drawn at the size shown, so its text never shrinks.

const HEIGHT = 200;
const MARGIN = { top: 18, right: 22, bottom: 24, left: 40 };
const LABEL = { width: 34, height: 14 };

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// The points whose labels fit, of which the first have the right of way.
const uncrowded = (points, collide) =>
  points.reduce((kept, point) => (kept.some((other) => collide(point, other)) ? kept : [...kept, point]), []);

export function drawCurve({ curve, horizons, horizon }, { width, threshold, percent, label }) {
  const highest = Math.max(curve.risk.at(-1), curve.competing?.at(-1) ?? 0);
  const top = [0.1, 0.2, 0.4, 0.6, 0.8].find((share) => share >= highest) ?? 1;
  const last = curve.times.at(-1);
  const x = (time) => MARGIN.left + (time / last) * (width - MARGIN.left - MARGIN.right);
  const y = (share) => HEIGHT - MARGIN.bottom - (share / top) * (HEIGHT - MARGIN.top - MARGIN.bottom);
  const text = (className, at, height, words) => shape("text", { class: className, x: at, y: height }, words);
  const level = (className, share) => shape("line", { class: className, x1: x(0), x2: x(last), y1: y(share), y2: y(share) });
  const trace = (className, shares) =>
    shape("polyline", { class: className, points: shares.map((share, at) => `${x(curve.times[at])},${y(share)}`).join(" ") });

  const state = ({ time }) => (time === horizon ? "chosen" : "");
  const marks = [...horizons].sort((a, b) => (b.time === horizon) - (a.time === horizon));
  const beside = (a, b) => Math.abs(x(a.time) - x(b.time)) < LABEL.width;
  const upon = (a, b) => beside(a, b) && Math.abs(y(a.risk) - y(b.risk)) < LABEL.height;
  return shape(
    "svg",
    { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": label },
    ...[0, top / 2, top].flatMap((share) => [level("grid", share), text("share", x(0) - 6, y(share) + 4, percent(share))]),
    ...(threshold <= top ? [level("cut", threshold)] : []),
    ...(curve.competing ? [trace("competing", curve.competing)] : []),
    trace("event", curve.risk),
    ...marks.flatMap((mark) => [
      shape("line", { class: "stem", x1: x(mark.time), x2: x(mark.time), y1: y(0), y2: y(mark.risk) }),
      shape("circle", { class: state(mark), cx: x(mark.time), cy: y(mark.risk), r: state(mark) ? 5 : 3.5 }),
    ]),
    ...uncrowded([...marks, { time: 0 }], beside).map((mark) => text(state(mark), x(mark.time), HEIGHT - 7, mark.time)),
    ...uncrowded(marks, upon).map((mark) => text(`value ${state(mark)}`, x(mark.time) - 4, y(mark.risk) - 8, percent(mark.risk))),
  );
}
