// Searches, filters and sorts the rows.
"use strict";

// How many rows each "Show more" adds.
const MORE_ROWS = 100;
const ENTITIES = { "&lt;": "<", "&gt;": ">", "&amp;": "&", "&#34;": '"', "&#39;": "'", "&nbsp;": " " };

// The page's policy lets only this make markup. It gets packed rows alone, which were escaped as the others were.
const packed = window.trustedTypes?.createPolicy("packed-rows", { createHTML: (markup) => markup });

const collator = new Intl.Collator(undefined, { numeric: true });
const ORDERS = {
  newest: (a, b) => b.opened - a.opened,
  oldest: (a, b) => a.opened - b.opened,
  name: (a, b) => collator.compare(a.name, b.name),
  title: (a, b) => collator.compare(a.title, b.title),
};

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const number = (count) => count.toLocaleString("en");

function readRow(element) {
  return {
    element,
    name: element.dataset.name,
    title: element.dataset.title,
    opened: Number(element.dataset.opened),
    verdicts: [element.dataset.verdict, ...("disputed" in element.dataset ? ["disputed"] : [])],
    causes: element.dataset.causes.split(" "),
    isCopy: "copy" in element.dataset,
  };
}

// A section has one list of rows, or one for each group of duplicates.
function readSection(element) {
  const lists = all(".rows", element).map((list) => ({ element: list, rows: [...list.children].map(readRow) }));
  return { element, lists, more: element.querySelector(".more"), order: "" };
}

function unpack({ element }) {
  if ("packed" in element.dataset) {
    element.innerHTML = packed?.createHTML(element.textContent) ?? element.textContent;
    delete element.dataset.packed;
  }
  return element;
}

function textOf({ element }) {
  const text = element.textContent;
  if (!("packed" in element.dataset)) return text;
  return text.replace(/<[^>]*>/g, "").replace(/&#?\w+;/g, (entity) => ENTITIES[entity] ?? entity);
}

function matches(row, { words, verdict, cause }) {
  if ((verdict && !row.verdicts.includes(verdict)) || (cause && !row.causes.includes(cause))) return false;
  return words.every((word) => (row.text ??= textOf(row).toLowerCase()).includes(word));
}

function sort(section, order) {
  if (order === section.order) return;
  section.order = order;
  for (const list of section.lists) list.sorted = order ? [...list.rows].sort(ORDERS[order]) : list.rows;
  const first = (list) => list.sorted[0];
  section.sorted = order ? [...section.lists].sort((a, b) => ORDERS[order](first(a), first(b))) : section.lists;
}

// Puts the first rows that match into the document, and returns all that match.
function show(section, wanted) {
  sort(section, wanted.order);
  const found = [];
  const groups = [];
  for (const list of section.sorted ?? section.lists) {
    const rows = (list.sorted ?? list.rows).filter((row) => matches(row, wanted));
    const visible = rows.slice(0, Math.max(section.limit - found.length, 0));
    setChildren(list.element, visible.map(unpack));
    if (visible.length) groups.push(list.element.parentElement);
    for (const row of rows) found.push(row);
  }
  const groupList = section.element.querySelector(".groups");
  if (groupList) {
    for (const group of groups) delete group.dataset.packed;
    setChildren(groupList, groups);
  }
  const left = found.length - section.limit;
  section.element.hidden = !found.length;
  section.more.hidden = left <= 0;
  section.more.textContent = left > MORE_ROWS ? `Show ${MORE_ROWS} more of ${number(left)}` : `Show ${left} more`;
  for (const count of all(`[data-count="${section.element.id}"]`)) count.textContent = number(found.length);
  return found;
}

// Leaves a list that is right alone, so that it keeps the focus.
function setChildren(parent, children) {
  if (parent.children.length === children.length && children.every((one, at) => parent.children[at] === one)) return;
  parent.replaceChildren(...children);
}

function addCopyButtons(evidence) {
  for (const code of all(":not(.listing) > pre", evidence)) {
    const listing = Object.assign(document.createElement("div"), { className: "listing" });
    const button = Object.assign(document.createElement("button"), { type: "button", textContent: "Copy" });
    button.addEventListener("click", async () => {
      try {
        await navigator.clipboard.writeText(code.textContent);
        button.textContent = "Copied";
      } catch {
        // Over plain HTTP a page may not write to the clipboard.
        getSelection().selectAllChildren(code);
        button.textContent = "Selected";
      }
      setTimeout(() => (button.textContent = "Copy"), 2000);
    });
    code.replaceWith(listing);
    listing.append(code, button);
  }
}

// Moves the focus to the next or the previous row, or "Show more" button.
function step(by) {
  const stops = all("section:not([hidden]) :is(.issue > summary, .more:not([hidden]))");
  const from = document.activeElement.closest(".row")?.querySelector("summary") ?? document.activeElement;
  const at = stops.indexOf(from);
  const inView = stops.find((stop) => stop.getBoundingClientRect().top >= 0);
  (at < 0 ? inView : stops[at + by])?.focus();
}

function start() {
  const form = document.getElementById("filters");
  const fields = form.elements;
  const sections = all("main > section").map(readSection);
  const count = (rows) => rows.filter((row) => !row.isCopy).length;
  const total = count(sections.flatMap((section) => section.lists.flatMap((list) => list.rows)));

  function update() {
    const words = fields.q.value.toLowerCase().split(/\s+/).filter(Boolean);
    const wanted = { words, verdict: fields.verdict.value, cause: fields.cause.value, order: fields.sort.value };
    const found = count(sections.flatMap((section) => show(section, wanted)));
    const isFiltered = Boolean(words.length || wanted.verdict || wanted.cause);
    const status = found ? `${number(found)} of ${number(total)} match.` : "No issue matches.";
    document.getElementById("status").textContent = isFiltered ? status : "";
    document.getElementById("clear").hidden = !isFiltered;
  }

  function showFirstRows() {
    for (const section of sections) section.limit = Number(document.querySelector("main").dataset.firstRows);
    update();
  }

  // The filters are kept in the address, so that a view can be reloaded and shared.
  function filter() {
    showFirstRows();
    const address = new URL(location);
    address.search = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    history.replaceState(null, "", address);
  }

  form.addEventListener("input", filter);
  form.addEventListener("reset", () => {
    // The event comes before the browser clears the fields.
    for (const field of all("[name]", form)) field.value = "";
    filter();
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  for (const section of sections) {
    section.more.addEventListener("click", () => {
      const firstNew = section.limit;
      section.limit += MORE_ROWS;
      update();
      all(".issue > summary", section.element)[firstNew].focus();
    });
  }
  document.addEventListener("toggle", ({ target }) => target.open && addCopyButtons(target), true);
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const row = event.target.closest(".row");
    const details = row?.querySelector("details");
    const inSearch = { Enter: () => step(1), ArrowDown: () => step(1), Escape: () => form.reset() };
    const elsewhere = {
      "/": () => (fields.q.focus(), fields.q.select()),
      j: () => step(1),
      k: () => step(-1),
      o: () => row?.querySelector("a.name")?.click(),
      Escape: () => (details?.open ? ((details.open = false), details.firstElementChild.focus()) : form.reset()),
    };
    const act = event.target.matches("select") ? null : (event.target === fields.q ? inSearch : elsewhere)[event.key];
    if (act) {
      event.preventDefault();
      act();
    }
  });

  const asked = new URLSearchParams(location.search);
  for (const field of all("[name]", form)) {
    const value = asked.get(field.name) ?? "";
    if (!field.options || [...field.options].some((option) => option.value === value)) field.value = value;
  }
  showFirstRows();
}

document.documentElement.classList.add("scripted");
document.addEventListener("DOMContentLoaded", start);
