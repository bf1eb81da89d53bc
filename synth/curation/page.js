"use strict";
const PER_PAGE = 60;
const FACETS = ["category", "class", "kind"]; // the order of each entry of `labels`

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const samples = data.samples
  .map((row, number) => {
    if (!row) return null;
    const [image, mask, labels, source, window] = row;
    return { number, image, mask, labels, source: data.sources[source], window };
  })
  .filter(Boolean);

let marks = new Uint8Array(data.samples.length);
let earlierMarks = marks;
let shown = [];
let current = 0; // a place in `shown`, which also decides the page

const figure = (number) => number.toLocaleString("en");
const counted = (number) => `${figure(number)} sample${number === 1 ? "" : "s"}`;
const address = (name) => data.folder + name.split("/").map(encodeURIComponent).join("/");
const pageOf = (place) => Math.floor(place / PER_PAGE);
const markedSamples = () => samples.filter((sample) => marks[sample.number]);

// Choosing what is shown

function offerChoices() {
  const sizes = data.labels.map(() => 0);
  for (const sample of samples) sizes[sample.labels]++;
  const chosen = FACETS.map((facet) => $(facet).value);
  const fits = (labels, ignored) =>
    chosen.every((name, n) => n === ignored || !name || labels[n].includes(name));
  FACETS.forEach((facet, n) => {
    const counts = new Map(chosen[n] ? [[chosen[n], 0]] : []);
    data.labels.forEach((labels, group) => {
      if (!fits(labels, n)) return;
      for (const name of labels[n]) counts.set(name, (counts.get(name) ?? 0) + sizes[group]);
    });
    const option = (name) => new Option(`${name} (${figure(counts.get(name))})`, name);
    $(facet).replaceChildren(new Option("All", ""), ...[...counts.keys()].sort().map(option));
    $(facet).value = chosen[n];
  });
  return data.labels.map((labels) => fits(labels));
}

function choose() {
  const fitting = offerChoices();
  const mark = $("show").value;
  shown = samples.filter((s) => fitting[s.labels] && (!mark || marks[s.number] === Number(mark)));
  current = 0;
  $("mark-all").textContent = `Mark all ${figure(shown.length)}`;
  $("unmark-all").textContent = `Unmark all ${figure(shown.length)}`;
  $("empty").hidden = shown.length > 0;
  drawPage();
}

function setMasks(mode) {
  document.body.dataset.masks = $("masks").value = mode;
  $("large-masks").textContent = mode === "hidden" ? "Outline" : "No outline";
}

function nextMasks() {
  const modes = [...$("masks").options].map((option) => option.value);
  const next = modes[(modes.indexOf($("masks").value) + 1) % modes.length];
  setMasks($("large").open && next === "beside" ? "hidden" : next);
}

// The grid and the large view

function describe(sample) {
  const [category, classes, kinds] = data.labels[sample.labels];
  return [...category, [...new Set([...classes, ...kinds])].join(", ")].filter(Boolean).join(": ");
}

function tile(sample, place) {
  const made = $("tile").content.firstElementChild.cloneNode(true);
  const [image, mask] = made.querySelectorAll("img");
  image.src = address(sample.image);
  mask.src = address(sample.mask);
  image.onerror = () => ($("unreachable").hidden = false);
  if (place % PER_PAGE === 0) image.onload = () => fitProportions($("grid"), image);
  made.querySelector("b").textContent = sample.image.split("/").pop();
  made.querySelector("span").textContent = describe(sample);
  const button = made.querySelector("button");
  button.ariaLabel = `Enlarge ${sample.image}`;
  button.onclick = () => {
    $("large").showModal();
    moveTo(place);
  };
  made.querySelector("input").onchange = () => {
    moveTo(place);
    toggleMark();
  };
  return made;
}

function fitProportions(element, image) {
  const proportions = Math.min(Math.max(image.naturalWidth / image.naturalHeight, 0.5), 3);
  element.style.setProperty("--proportions", proportions);
}

function drawPage() {
  const page = pageOf(current);
  const pages = Math.max(Math.ceil(shown.length / PER_PAGE), 1);
  const start = page * PER_PAGE;
  const tiles = shown.slice(start, start + PER_PAGE).map((sample, n) => tile(sample, start + n));
  $("grid").replaceChildren(...tiles);
  $("page").value = page + 1;
  $("page").max = pages;
  $("pages").textContent = figure(pages);
  $("previous-page").disabled = page === 0;
  $("next-page").disabled = page === pages - 1;
  scrollTo(0, 0);
  drawMarks();
}

function drawMarks() {
  const start = pageOf(current) * PER_PAGE;
  [...$("grid").children].forEach((made, n) => {
    made.querySelector("input").checked = marks[shown[start + n].number];
    made.querySelector("button").tabIndex = start + n === current ? 0 : -1;
  });
  const isMarked = Boolean(marks[shown[current]?.number]);
  $("large").classList.toggle("marked", isMarked);
  $("large-mark").textContent = isMarked ? "Unmark" : "Mark";
  const total = markedSamples().length;
  $("finish").textContent = `Remove ${figure(total)}…`;
  $("finish").disabled = total === 0;
}

function drawLarge(sample) {
  $("large-name").textContent = sample.image;
  $("large-labels").textContent = describe(sample);
  $("large-image").src = address(sample.image);
  $("large-outline").src = $("large-mask").src = address(sample.mask);
  $("source").hidden = !sample.source;
  if (!sample.source) return;
  $("source-name").textContent = sample.source;
  $("source-whole").hidden = Boolean(sample.window);
  $("source-window").toggleAttribute("hidden", !sample.window);
  if (!sample.window) return $("source-whole").setAttribute("src", address(sample.source));
  const [, , width, height] = sample.window;
  const cut = $("source-window").firstElementChild;
  $("source-window").setAttribute("viewBox", `0 0 ${width} ${height}`);
  cut.setAttribute("viewBox", sample.window.join(" "));
  cut.firstElementChild.setAttribute("href", address(sample.source));
}

function goTo(place) {
  const page = pageOf(current);
  current = Math.max(Math.min(place, shown.length - 1), 0);
  if (pageOf(current) === page) drawMarks();
  else drawPage();
}

function moveTo(place) {
  goTo(place);
  if ($("large").open) drawLarge(shown[current]);
  else $("grid").children[current % PER_PAGE].querySelector("button").focus();
}

function turnTo(page) {
  goTo(Math.min(page, pageOf(shown.length - 1)) * PER_PAGE);
  $("page").value = pageOf(current) + 1;
}

// Marks

function withStorage(use) {
  try {
    use(`defectsmith ${data.fingerprint}`);
  } catch {
    // The browser forbids storage, or it is full: the marks last only while the page is open.
  }
}

function setMarks(next) {
  [earlierMarks, marks] = [marks, next];
  $("undo").disabled = false;
  withStorage((key) => localStorage.setItem(key, marks.join("")));
  drawMarks();
}

function mark(chosen, value) {
  const next = marks.slice();
  for (const sample of chosen) next[sample.number] = value;
  setMarks(next);
}

function toggleMark() {
  mark([shown[current]], 1 - marks[shown[current].number]);
}

function recallMarks() {
  withStorage((key) => marks.set(Uint8Array.from(localStorage.getItem(key) ?? "", Number)));
}

// A browser saves a second `drop.txt` as `drop (1).txt`, and the command would take the stale one.
function listName() {
  let hash = parseInt(data.fingerprint.slice(0, 8), 16);
  for (const value of marks) hash = Math.imul(hash ^ value, 16777619);
  return `drop-${(hash >>> 0).toString(36)}.txt`;
}

function showSteps() {
  const lines = markedSamples().map((sample) => `${sample.image}\n`);
  const name = listName();
  URL.revokeObjectURL($("list").href);
  $("list").href = URL.createObjectURL(new Blob([lines.join("")], { type: "text/plain" }));
  $("list").download = name;
  $("list").textContent = `Save the list, ${name}`;
  $("steps-title").textContent = `Remove ${figure(lines.length)} of ${counted(samples.length)}`;
  $("command").value = `${data.command} --drop ${name}`;
  $("steps").showModal();
}

// Controls

function onKey(event) {
  const isLarge = $("large").open;
  const isOnSample = isLarge || $("grid").contains(event.target);
  if (!isOnSample || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const steps = { arrowleft: -1, arrowright: 1 };
  if (!isLarge) {
    const columns = getComputedStyle($("grid")).gridTemplateColumns.split(" ").length;
    Object.assign(steps, { arrowup: -columns, arrowdown: columns });
  }
  if (key in steps) moveTo(current + steps[key]);
  else if (key === "x") toggleMark();
  else if (key === "m") nextMasks();
  else return;
  event.preventDefault();
}

for (const id of [...FACETS, "show"]) $(id).onchange = choose;
$("masks").onchange = () => setMasks($("masks").value);
$("mark-all").onclick = () => mark(shown, 1);
$("unmark-all").onclick = () => mark(shown, 0);
$("undo").onclick = () => {
  setMarks(earlierMarks);
  $("undo").disabled = true;
};
$("previous-page").onclick = () => turnTo(pageOf(current) - 1);
$("next-page").onclick = () => turnTo(pageOf(current) + 1);
$("page").onchange = () => turnTo(Math.floor($("page").value) - 1);
$("finish").onclick = showSteps;
$("command").onfocus = () => $("command").select();
$("previous").onclick = () => moveTo(current - 1);
$("next").onclick = () => moveTo(current + 1);
$("large-mark").onclick = toggleMark;
$("large-masks").onclick = nextMasks;
$("large-image").onload = () => fitProportions($("large"), $("large-image"));
$("large").onclose = () => moveTo(current);
addEventListener("keydown", onKey);
addEventListener("storage", () => {
  recallMarks(); // another tab's, which this one would otherwise write over
  drawMarks();
});

const deleted = data.samples.length - samples.length;
$("deleted").hidden = deleted === 0;
$("deleted").textContent = `Files of ${counted(deleted)} are missing. Pruning leaves those out too.`;
recallMarks();
setMasks("outline");
choose();
