// The page reads whole without this script. It adds the filter, sorting, keys and the theme.
"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const [search, rule, fold, theme] = ["search", "rule", "fold", "theme"].map(byId);
const chips = all(".chip");
const isPressed = (chip) => chip.getAttribute("aria-pressed") === "true";

// Filtering. A drawing's text is left out, or a finding would match its neighbours' names.

const chapterTitle = (element) => {
  const first = element.closest(".chapter")?.firstElementChild;
  return first?.tagName === "H2" ? first.firstElementChild.textContent : "";
};
const searchable = (element, parts) => {
  let text;
  const read = () => [chapterTitle(element), ...parts().map((part) => part.textContent)];
  const fits = (words) =>
    words.every((word) => (text ??= read().join(" ").toLowerCase()).includes(word));
  return { element, fits };
};
const cards = all(".card").map((card) => ({
  ...searchable(card, () => all(".text, .badge", card)),
  level: card.querySelector(".badge").textContent,
  rule: card.querySelector(".what > i")?.textContent,
}));
const rows = all("tbody tr").map((row) => searchable(row, () => [...row.cells]));

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const levels = chips.filter(isPressed).map((chip) => chip.dataset.level);
  const wantsCards = levels.length > 0 || rule.value !== "";
  const isActive = wantsCards || words.length > 0;
  for (const card of cards) {
    const isChosen =
      (!levels.length || levels.includes(card.level)) && (!rule.value || rule.value === card.rule);
    card.element.hidden = !(isChosen && card.fits(words));
  }
  for (const row of rows) row.element.hidden = !row.fits(words);
  const holds = (element, selector) => element.querySelector(`${selector}:not([hidden])`) !== null;
  for (const others of all(".others")) {
    others.hidden = isActive && !holds(others, ".card");
    others.open = !others.hidden && (words.length > 0 || others.previousElementSibling.hidden);
  }
  for (const group of all("article")) group.hidden = !holds(group, ".card");
  // A choice of level or rule is about findings, which the tables would only push down.
  for (const panel of all(".panel")) {
    panel.hidden = wantsCards || (isActive && !holds(panel, "tbody tr"));
  }
  for (const part of all(".panels")) part.hidden = !holds(part, ".panel");
  for (const part of all(".chapter")) part.hidden = !holds(part, ":is(article, .panels)");
  const shown = cards.filter((card) => !card.element.hidden).length;
  const count = `${shown.toLocaleString("en")} of ${cards.length.toLocaleString("en")}`;
  byId("count").textContent = isActive && cards.length ? count : "";
  byId("nothing").hidden = !isActive || holds(document, ":is(article, .panel)");
}

function clearFilter() {
  search.value = rule.value = "";
  for (const chip of chips) chip.setAttribute("aria-pressed", false);
  filter();
}

search.addEventListener("input", filter);
rule.addEventListener("change", filter);
for (const chip of chips) {
  chip.addEventListener("click", () => {
    chip.setAttribute("aria-pressed", !isPressed(chip));
    filter();
  });
}

// Sorting. Numbers start with the largest, and names with the first.

const collator = new Intl.Collator("en", { numeric: true });

function sort(header) {
  const body = header.closest("table").tBodies[0];
  const cells = [...body.rows].map((row) => row.cells[header.cellIndex]);
  const isNumeric = cells.every((cell) => "order" in cell.dataset);
  const before = header.getAttribute("aria-sort");
  const sign = (before ? before === "ascending" : isNumeric) ? -1 : 1;
  const key = (cell) =>
    isNumeric ? Number(cell.dataset.order.replace("inf", "Infinity")) : cell.textContent;
  const compare = isNumeric ? (a, b) => (a > b) - (a < b) : collator.compare;
  const keyed = cells.map((cell) => [key(cell), cell.parentElement]);
  keyed.sort(([a], [b]) => sign * compare(a, b));
  for (const other of header.parentElement.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  body.replaceChildren();
  for (const [, row] of keyed) body.append(row);
}

for (const header of all("th")) {
  // A table with an empty corner lists unlike things, which have no order.
  const hasOrder = header.textContent && header.parentElement.cells[0].textContent;
  if (!hasOrder || header.closest("table").tBodies[0].rows.length < 2) continue;
  const button = document.createElement("button");
  button.append(...header.childNodes);
  button.addEventListener("click", () => sort(header));
  header.append(button);
}

// Moving about.

// A drawing that is wider than the screen starts at the node that matters.
function centre(canvas) {
  const focus = canvas.querySelector(".focus")?.getBoundingClientRect();
  const frame = canvas.getBoundingClientRect();
  if (focus) canvas.scrollLeft += focus.x + focus.width / 2 - (frame.x + frame.width / 2);
}
const sizes = new ResizeObserver((entries) => entries.forEach((entry) => centre(entry.target)));
for (const canvas of all(".canvas")) sizes.observe(canvas);

fold.addEventListener("click", () => {
  const opens = fold.textContent.startsWith("Expand");
  for (const card of all("article > details.card")) card.open = opens;
  fold.textContent = opens ? "Collapse all" : "Expand all";
});

// In a notebook's frame, a plain link would load the notebook in the place of this page.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link) return;
  event.preventDefault();
  const target = byId(link.getAttribute("href").slice(1));
  if (!target) return;
  if (target.hidden) clearFilter();
  if (target.tagName === "DETAILS") target.open = true;
  target.querySelector("summary")?.focus({ preventScroll: true });
  target.scrollIntoView();
});

function step(by) {
  const stops = all("article summary").filter((stop) => stop.checkVisibility());
  const here = stops.indexOf(document.activeElement.closest("details")?.firstElementChild);
  const next = stops[here < 0 ? 0 : here + by];
  next?.focus({ preventScroll: true });
  next?.scrollIntoView();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const isTyping = event.target.matches("input, select");
  const anywhere = { Escape: clearFilter };
  const keys = isTyping
    ? { ...anywhere, ...(event.target === search && { Enter: () => step(1) }) }
    : { ...anywhere, "/": () => search.focus(), j: () => step(1), k: () => step(-1) };
  if (!Object.hasOwn(keys, event.key)) return;
  event.preventDefault();
  keys[event.key]();
});

// The theme follows the system's until the button is used.

const system = matchMedia("(prefers-color-scheme: dark)");
const scheme = document.documentElement.style;
const isDark = () => (scheme.colorScheme ? scheme.colorScheme === "dark" : system.matches);
const labelTheme = () => (theme.textContent = isDark() ? "Light" : "Dark");
theme.addEventListener("click", () => {
  scheme.colorScheme = isDark() ? "light" : "dark";
  labelTheme();
});
system.addEventListener("change", labelTheme);
labelTheme();

theme.hidden = false;
byId("keys").hidden = !cards.length;
byId("tools").hidden = !cards.length && !rows.length;
