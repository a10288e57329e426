// The page reads whole without this script. It adds the filter, sorting, links, keys and the theme.
"use strict";
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const [search, rule, fold, theme] = ["search", "rule", "fold", "theme"].map(byId);
const main = document.querySelector("main");
const chips = all(".chip");
const isPressed = (chip) => chip.getAttribute("aria-pressed") === "true";
const pressedLevels = () => chips.filter(isPressed).map((chip) => chip.dataset.level);

// Filtering. A drawing's text is left out, or a finding would match its neighbours' names.

const chapterTitle = (element) => {
  const first = element.closest(".chapter")?.firstElementChild;
  return first?.tagName === "H2" ? first.firstElementChild.textContent : "";
};
const hasAll = (text, words) => words.every((word) => text.includes(word));
const searchable = (element, parts) => {
  let text;
  const read = () => [chapterTitle(element), ...parts().map((part) => part.textContent)];
  const fits = (words) => !words.length || hasAll((text ??= read().join(" ").toLowerCase()), words);
  return { element, fits };
};
const cards = all(".card").map((card) => ({
  ...searchable(card, () => all(".text, .badge", card)),
  level: card.querySelector(".badge").textContent,
  rule: card.querySelector(".what > i")?.textContent,
}));
// The row of a model stands for all of the model's findings, whichever of them its cells name.
const rows = all("tbody tr").map((row) => {
  const link = row.querySelector("a");
  const findings = (row.dataset.findings?.split(" ") ?? []).map((pair) => {
    const [level, rule] = pair.split(":");
    return { level, rule, text: `${link.textContent} ${level} ${rule}`.toLowerCase() };
  });
  const chapter = link && byId(link.getAttribute("href").slice(1))?.closest(".chapter");
  return { ...searchable(row, () => [...row.cells]), findings, chapter };
});

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const levels = pressedLevels();
  // A choice of level or rule is about findings, which other tables would only push down.
  const wantsCards = levels.length > 0 || rule.value !== "";
  const isActive = wantsCards || words.length > 0;
  const isChosen = (found) =>
    (!levels.length || levels.includes(found.level)) && (!rule.value || rule.value === found.rule);
  const holds = (element, selector) => element.querySelector(`${selector}:not([hidden])`) !== null;

  for (const card of cards) card.element.hidden = !(isChosen(card) && card.fits(words));
  for (const others of all(".others")) {
    others.hidden = isActive && !holds(others, ".card");
    others.open = !others.hidden && (words.length > 0 || others.previousElementSibling.hidden);
  }
  for (const group of all("article")) group.hidden = !holds(group, ".card");
  for (const row of rows) row.element.hidden = wantsCards || !row.fits(words);
  for (const { element, findings, chapter } of rows) {
    const hasMatch = findings.some((found) => isChosen(found) && hasAll(found.text, words));
    if (hasMatch || (chapter && holds(chapter, ":is(.card, tbody tr)"))) element.hidden = false;
  }
  for (const panel of all(".panel")) panel.hidden = isActive && !holds(panel, "tbody tr");
  for (const part of all(".panels")) part.hidden = !holds(part, ".panel");
  for (const part of all(".chapter")) part.hidden = !holds(part, ":is(article, .panels)");

  const shown = cards.filter((card) => !card.element.hidden);
  const raised = new Set(shown.map((card) => `rule-${card.rule}`));
  for (const page of all(".rules > details")) page.hidden = isActive && !raised.has(page.id);
  for (const part of all(".rules")) part.hidden = !holds(part, "details");
  const count = `${shown.length.toLocaleString("en")} of ${cards.length.toLocaleString("en")}`;
  byId("count").textContent = isActive && cards.length ? count : "";
  byId("nothing").hidden = !isActive || holds(document, ":is(article, .panel)");
  main.classList.toggle("filtered", isActive);
}

// Scrolls to where the matches begin. The head of the page stays if there is room for it.
function showMatches() {
  // A scroll event comes late, so the first tables may have moved without being in `scrolled`.
  for (const box of [...all("main > .panels .scroll"), ...scrolled]) box.scrollTop = 0;
  const head = document.querySelector("header").getBoundingClientRect();
  const first = main.querySelector(".filtered .chapter:not([hidden])")?.getBoundingClientRect();
  if (head.bottom < 0 || first?.top > innerHeight * 0.75) scrollBy(0, head.bottom);
}

// Sorting. Numbers start with the largest and names with the first. A third click undoes it.

const collator = new Intl.Collator("en", { numeric: true });
const tables = all("table").map((table) => ({
  headers: all("th", table),
  body: table.tBodies[0],
  firstOrder: [...table.tBodies[0].rows],
  sortedBy: "",
}));
const column = (table, index) => table.firstOrder.map((row) => row.cells[index]);
const isNumeric = (cells) => cells.every((cell) => "order" in cell.dataset);

// `by` is the index of a column and a direction, as in "2-descending", or "" for the first order.
function sort(table, by) {
  const [, index, direction] = /^(\d+)-(ascending|descending)$/.exec(by) ?? [];
  const header = table.headers[Number(index)];
  if (table.sortedBy === (header ? by : "")) return;
  table.sortedBy = header ? by : "";
  for (const other of table.headers) other.removeAttribute("aria-sort");
  header?.setAttribute("aria-sort", direction);
  const order = header ? sorted(column(table, header.cellIndex), direction) : table.firstOrder;
  table.body.replaceChildren();
  for (const row of order) table.body.append(row);
}

function sorted(cells, direction) {
  const [key, compare] = isNumeric(cells)
    ? [(cell) => Number(cell.dataset.order.replace("inf", "Infinity")), (a, b) => (a > b) - (a < b)]
    : [(cell) => cell.textContent, collator.compare];
  const sign = direction === "ascending" ? 1 : -1;
  const keyed = cells.map((cell) => [key(cell), cell.parentElement]);
  return keyed.sort(([a], [b]) => sign * compare(a, b)).map(([, row]) => row);
}

function nextSort(table, index) {
  const steps = [`${index}-ascending`, `${index}-descending`];
  if (isNumeric(column(table, index))) steps.reverse();
  return steps[steps.indexOf(table.sortedBy) + 1] ?? "";
}

// Views. The address holds what is shown, as in #model-3?q=conv&level=error&sort0=2-descending,
// and the history holds how far the reader had scrolled.

function filterQuery() {
  const query = new URLSearchParams();
  if (search.value) query.set("q", search.value);
  for (const level of pressedLevels()) query.append("level", level);
  if (rule.value) query.set("rule", rule.value);
  return query;
}

function setFilter(query) {
  const before = `${filterQuery()}`;
  search.value = query.get("q") ?? "";
  rule.value = query.get("rule") ?? "";
  if (rule.selectedIndex < 0) rule.value = "";
  for (const chip of chips) {
    chip.setAttribute("aria-pressed", query.getAll("level").includes(chip.dataset.level));
  }
  if (`${filterQuery()}` !== before) filter();
}

function address(anchor) {
  const query = filterQuery();
  tables.forEach(({ sortedBy }, index) => sortedBy && query.set(`sort${index}`, sortedBy));
  const fragment = query.size ? `${anchor}?${query}` : anchor;
  return location.href.split("#")[0] + (fragment && `#${fragment}`);
}

// The place is kept as a part of the page and its offset, since parts that have not yet come into
// view have only estimated heights.
const boxes = all(".scroll");
const scrolled = new Set();
const parts = all("main > *, .chapter > *");

function place() {
  const first = (parent) => [...parent.children].find((e) => e.getBoundingClientRect().bottom > 0);
  const outer = first(main) ?? main;
  const part = (outer.matches(".chapter") && first(outer)) || outer;
  return {
    part: parts.indexOf(part),
    top: part.getBoundingClientRect().top,
    boxes: [...scrolled].map((box) => [boxes.indexOf(box), box.scrollTop]),
  };
}

function returnTo(saved) {
  for (const box of scrolled) box.scrollTop = 0;
  for (const [index, top] of saved.boxes) boxes[index]?.scrollTo({ top });
  scrollBy(0, (parts[saved.part] ?? main).getBoundingClientRect().top - saved.top);
}

// A notebook's frame has no address of its own, and the history there is the notebook's.
const hasHistory = location.protocol !== "about:";
let isTypingQuery = false;

function record(method, url) {
  try {
    if (hasHistory) history[method](place(), "", url);
  } catch (error) {
    // Browsers limit how often the history may change, and the page works without it.
    if (error.name !== "SecurityError") throw error;
  }
}

// Makes a change that Back undoes. All that is typed in one go is one change.
function navigate(change, { anchor = "", isTyped = false } = {}) {
  const goesOn = isTyped && isTypingQuery;
  if (!goesOn) record("replaceState");
  change();
  const url = address(anchor);
  record(goesOn || url === location.href ? "replaceState" : "pushState", url);
  isTypingQuery = isTyped;
}

function reveal(target) {
  if (target.closest("[hidden]")) setFilter(new URLSearchParams());
  if (target.tagName === "DETAILS") target.open = true;
  target.querySelector("summary")?.focus({ preventScroll: true });
  target.scrollIntoView();
}

function showAddress() {
  const [, anchor, text] = /^#?([^?]*)(.*)/.exec(location.hash);
  const [target, query] = [anchor && byId(anchor), new URLSearchParams(text)];
  isTypingQuery = false;
  setFilter(query);
  tables.forEach((table, index) => sort(table, query.get(`sort${index}`) ?? ""));
  if (history.state) returnTo(history.state);
  else if (target) reveal(target);
  else showMatches();
}

let resting;
function noteScroll({ target }) {
  if (target.matches?.(".scroll")) scrolled.add(target);
  clearTimeout(resting);
  resting = setTimeout(() => record("replaceState"), 100);
}
addEventListener("scroll", noteScroll, { capture: true });
addEventListener("popstate", showAddress);
if (hasHistory) history.scrollRestoration = "manual";

// The controls.

function refilter(options) {
  navigate(() => {
    filter();
    showMatches();
  }, options);
}

function clearFilter() {
  if (!main.matches(".filtered") && !search.value) return;
  search.value = rule.value = "";
  for (const chip of chips) chip.setAttribute("aria-pressed", false);
  refilter();
}

search.addEventListener("input", () => refilter({ isTyped: true }));
search.addEventListener("change", () => (isTypingQuery = false));
rule.addEventListener("change", () => refilter());
for (const chip of chips) {
  chip.addEventListener("click", () => {
    chip.setAttribute("aria-pressed", !isPressed(chip));
    refilter();
  });
}

for (const table of tables) {
  // A table with an empty corner lists unlike things, which have no order.
  if (!table.headers[0]?.textContent || table.firstOrder.length < 2) continue;
  for (const header of table.headers.filter((header) => header.textContent)) {
    const button = document.createElement("button");
    button.title = "Sort, then reverse, then restore the first order";
    button.append(...header.childNodes);
    button.addEventListener("click", () =>
      navigate(() => {
        sort(table, nextSort(table, header.cellIndex));
        header.closest(".scroll").scrollTop = 0;
      }),
    );
    header.append(button);
  }
}

// In a notebook's frame, a plain link would load the notebook in the place of this page.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  const wantsNewTab = event.ctrlKey || event.metaKey || event.shiftKey;
  if (!link || (wantsNewTab && hasHistory)) return;
  event.preventDefault();
  const target = byId(link.getAttribute("href").slice(1));
  if (target) navigate(() => reveal(target), { anchor: target.id });
});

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

function step(by) {
  // Asking the browser what is visible would make it lay out each of thousands of findings.
  const outOfSight = "[hidden], .others:not([open]) .card";
  const stops = all("article summary").filter((stop) => !stop.closest(outOfSight));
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
if (hasHistory) showAddress();
// On a reload, Firefox scrolls to the address's anchor after this script has run.
const reloadedAt = history.state;
if (hasHistory && reloadedAt) addEventListener("load", () => returnTo(reloadedAt));
