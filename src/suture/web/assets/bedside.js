// The bedside page: the requests that follow the form.

import { drawCurve } from "./curve.js";
import { byId, controls, invitation, labelOf, onEntry, reveal, settle, shownAs, showNotes } from "./form.js";
import { threshold, viewOf } from "./views.js";
import { breakable, counted, element, inDecimalsOf, percent, rounded } from "./words.js";

const TYPING_PAUSE_MS = 150;
const PREVIEW_HIDES = /^(assumed_|reason_[23]$|effect_\d$|next_test_(chance|narrowing)$)/;
const SHARES = /^(risk|range_low|range_high)(_|$)|^(change_chance|narrowing)$/;
const NUMBERS = /^prediction(_low|_high)?$/;

const horizon = byId("horizon"); // Only a model of curves has one.
const horizonButtons = document.querySelectorAll("#when button");

async function post(path, options) {
  const response = await fetch(path, { method: "POST", ...options }).catch((error) => {
    throw error.name === "AbortError" ? error : new Error("The server does not answer. Is suture serve still running?");
  });
  const content = await response.json();
  if (!response.ok) throw Object.assign(new Error(content.error), { field: content.field });
  return content;
}

// The server's own last horizon is not sent, so that a file gets the columns of all its horizons.
function withHorizon(path, query = {}) {
  const isChosen = horizon && horizon.value.trim() !== horizon.defaultValue;
  const search = String(new URLSearchParams(isChosen ? { ...query, horizon: horizon.value } : query));
  return search ? `${path}?${search}` : path;
}

// One patient

function nextTest(test, words, hasGaps) {
  if (!test) return [element("strong", {}, "None needed. "), hasGaps ? words : "Nothing is left to measure."];
  return [element("button", { type: "button", onclick: () => reveal(test.field) }, ...breakable(shownAs(test.field))), ` ${words}`];
}

function reason({ field, value, typical, effect }, size) {
  const subject = element("strong", {}, ...breakable(shownAs(field)), `: ${value ?? "not measured"}`);
  return element("li", {}, subject, ` ${effect > 0 ? "adds" : "takes off"} ${size(Math.abs(effect))} (typical: ${typical})`);
}

function showCurve(advice) {
  const { auc } = advice.horizons.find(({ time }) => time === advice.horizon);
  const each = advice.horizons.map(
    ({ time, risk, competing }) => `${percent(risk)} by ${time}${competing === null ? "" : ` (competing: ${percent(competing)})`}`,
  );
  const label = `The risk over time: ${each.join(", ")}.`;
  byId("curve").replaceChildren(drawCurve(advice, { width: byId("when").clientWidth, threshold, percent, label }));
  const [value, low, high] = (auc ?? []).map((figure) => figure?.toFixed(2));
  byId("validated").textContent = auc
    ? `At ${advice.horizon}, the AUC on unseen rows was ${value}${low && high ? ` (${low} to ${high})` : ""}.`
    : `The model was not validated at ${advice.horizon}.`;
}

function markFields(notes, advised = null) {
  showNotes(notes);
  horizon?.setAttribute("aria-invalid", notes.some(({ field }) => field === "horizon"));
  for (const [name, control] of controls) control.classList.toggle("advised", name === advised);
}

function showAdvice(advice) {
  const assumed = [...controls.keys()].filter((name) => Object.hasOwn(advice.assumed, name));
  const doubts = advice.notes.filter((note) => note.doubtful);
  const hasGaps = assumed.length > 0;
  const view = viewOf(advice, assumed.length, controls.size);
  byId("risk").textContent = view.figure;
  byId("decision").textContent = view.beside;
  byId("bars").replaceChildren(...view.bars);
  byId("range").textContent = view.range;
  byId("doubts").replaceChildren(...doubts.map(({ field, text }) => element("li", {}, `${shownAs(field)}: ${text}`)));
  byId("next-test").replaceChildren(...nextTest(advice.next_test, view.test, hasGaps));
  byId("reasons").replaceChildren(...advice.reasons.map((one) => reason(one, view.size)));
  if (!advice.reasons.length) byId("reasons").append(element("li", {}, "No field moves it from a typical patient's."));
  byId("assumed").replaceChildren(
    ...assumed.flatMap((name) => [element("dt", {}, ...breakable(labelOf(controls.get(name)))), element("dd", {}, rounded(advice.assumed[name]))]),
  );
  byId("assumptions").hidden = !hasGaps;
  if (horizon) showCurve(advice);
  markFields(advice.notes, advice.next_test?.field);
  const summary = [
    view.summary,
    `Next test: ${shownAs(advice.next_test?.field) ?? "none needed"}.`,
    ...(doubts.length ? [`Check ${shownAs(doubts[0].field)}.`] : []),
  ];
  settle("", summary.join(" "));
}

async function update(signal) {
  const entered = [...controls].filter(([, control]) => control.value.trim());
  if (!entered.length) {
    markFields([]);
    return settle(invitation, "");
  }
  const body = JSON.stringify(Object.fromEntries(entered.map(([name, control]) => [name, control.value])));
  try {
    showAdvice(await post(withHorizon("api/advice"), { body, signal, headers: { "Content-Type": "application/json" } }));
  } catch (error) {
    if (signal.aborted) return;
    markFields([{ field: error.field, text: error.message, doubtful: true }]);
    settle(error.message, error.message);
  }
}

let latest = new AbortController();

function updateSoon() {
  latest.abort();
  const { signal } = (latest = new AbortController());
  byId("result").classList.add("stale");
  for (const button of horizonButtons) button.setAttribute("aria-pressed", Number(button.value) === Number(horizon.value));
  setTimeout(() => signal.aborted || update(signal), TYPING_PAUSE_MS);
}

onEntry(updateSoon);
horizon?.addEventListener("input", updateSoon);
for (const button of horizonButtons) {
  button.addEventListener("click", () => {
    horizon.value = button.value;
    updateSoon();
  });
}
updateSoon();

// A file

function preview({ columns, preview: rows }) {
  const shown = [...columns.keys()].filter((at) => !PREVIEW_HIDES.test(columns[at]));
  const isNumber = (at) => (SHARES.test(columns[at]) || NUMBERS.test(columns[at])) && typeof rows[0][at] === "number";
  const cell = (tag, at, text) => element(tag, { className: isNumber(at) ? "number" : "" }, text);
  const width = (row) => row[columns.indexOf("prediction_high")] - row[columns.indexOf("prediction_low")];
  const written = (at) => (SHARES.test(columns[at]) ? percent : inDecimalsOf(width(rows[0])));
  const text = (row, at) => (isNumber(at) && row[at] !== null ? written(at)(row[at]) : (row[at] ?? ""));
  const line = (row) => element("tr", {}, ...shown.map((at) => cell("td", at, text(row, at))));
  const head = element("thead", {}, element("tr", {}, ...shown.map((at) => cell("th", at, columns[at]))));
  return element("div", { className: "scroll", tabIndex: 0 }, element("table", {}, head, element("tbody", {}, ...rows.map(line))));
}

function scoredFile(scored, when) {
  const bytes = Uint8Array.from(atob(scored.content), (character) => character.charCodeAt(0));
  const link = element("a", { href: URL.createObjectURL(new Blob([bytes])), download: scored.name }, `Download ${scored.name}`);
  const notes = scored.notes.map(({ text, doubtful }) => element("li", { className: doubtful ? "doubtful" : "note" }, text));
  const rest = scored.rows > scored.preview.length ? `; the first ${scored.preview.length} are below` : "";
  return [element("p", {}, `Scored ${counted(scored.rows, "row")}${when}${rest}. `, link), element("ul", {}, ...notes), preview(scored)];
}

let latestFile = null;

async function score(file) {
  if (!file) return;
  latestFile = file;
  const show = (...nodes) => file === latestFile && byId("scored").replaceChildren(...nodes);
  const mostBytes = Number(byId("files").dataset.mostBytes);
  const earlier = byId("scored").querySelector("a");
  if (earlier) URL.revokeObjectURL(earlier.href);
  show(element("p", {}, `Scoring ${file.name}…`));
  try {
    if (file.size > mostBytes) throw new Error(`${file.name} is over the limit of ${mostBytes / 2 ** 20} MB. Use suture predict.`);
    const headers = { "Content-Type": "application/octet-stream" };
    const when = horizon ? `, with advice for time ${horizon.value}` : "";
    show(...scoredFile(await post(withHorizon("api/file", { name: file.name }), { body: file, headers }), when));
  } catch (error) {
    show(element("p", { className: "doubtful" }, error.message));
  }
  byId("files").scrollIntoView();
}

byId("file").addEventListener("change", ({ target }) => {
  score(target.files[0]);
  target.value = ""; // The same file can be chosen again once it is corrected.
});
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") score(event.dataTransfer.files[0]);
  });
}
