"use strict";
// The summary and the two tables. All that the reader has chosen is in the address, so Back and reload keep it.
const data = JSON.parse(document.getElementById("data").textContent);
const { photos, sizes } = data;
const PAGE = 50, WORST_SHOWN = 8;
const $ = (id) => document.getElementById(id);
const kindOfClass = new Map(data.classes);

// Children are appended as nodes or as text, so that no name is ever read as markup.
function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}
function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const line = (tag, ...cells) => make("tr", {}, ...cells.map((cell) => make(tag, {}, cell)));
const terms = (pairs) => pairs.filter(([, value]) => value).flatMap(([term, value]) => [make("dt", {}, term), make("dd", {}, value)]);
const percent = (share) => (share === null ? "" : `${Number((100 * share).toPrecision(2))}%`);
const amount = (value) => value.toLocaleString("en", { maximumSignificantDigits: 3 });
const badge = (state, isConfirmed) =>
  make("span", { className: `state ${state.replaceAll(" ", "-")}` }, state || "not rated", isConfirmed ? " ✓" : "");

const stateOf = (row) => row.confirmed_state ?? row.state;
const classOf = (row) => row.confirmed_class ?? row.class;
const kindOf = (row) => (classOf(row) === row.class ? row.kind : kindOfClass.get(classOf(row)));
const nameOf = (row) => `${photos[row.photo].photo}, no. ${row.id}`;
const badgeOf = (row) => badge(stateOf(row), row.confirmed_state);
const worstOf = (some) => some.reduce((worst, row) => (row.severity > worst.severity ? row : worst));

const address = () => new URLSearchParams(location.hash.slice(1));
function go(changes, replace = false) {
  const wanted = address();
  for (const [name, value] of Object.entries(changes)) {
    wanted.delete(name);
    for (const one of [value].flat()) if (one !== "" && one !== null) wanted.append(name, one);
  }
  history[replace ? "replaceState" : "pushState"](null, "", `#${wanted}`);
  draw();
}

function opener(row, properties, ...content) {
  const button = make("button", { onclick: () => go({ photo: photos[row.photo].photo, finding: row.id }), ...properties }, ...content);
  button.dataset.opens = nameOf(row);
  return button;
}

// A drawn crack has no picture of its own.
function crop(row, loading = "lazy") {
  const photo = photos[row.photo], [left, top, right, bottom] = row.box;
  if (typeof row.id === "number") return make("img", { loading, alt: "", className: "crop", src: `${photo.pictures}/${row.id}.jpg` });
  const picture = shape("image", { href: `${photo.pictures}/photo.jpg`, width: photo.width, height: photo.height });
  return shape("svg", { class: "crop", viewBox: [left - 20, top - 20, right - left + 40, bottom - top + 40].join(" ") }, picture);
}

function tally(heading, key) {
  const groups = [...Map.groupBy(data.rows.filter((row) => row.counts && key(row)), key)];
  const cells = ([name, some]) => line("td", name, some.length, new Set(some.map((row) => row.photo)).size, badgeOf(worstOf(some)));
  return groups.length ? [make("table", { className: "tally" }, line("th", heading, "Findings", "In photos", "Worst"), ...groups.map(cells))] : [];
}

function totalsTable() {
  const alone = photos.filter((photo) => photo.alone).length, totals = Object.entries(data.totals);
  const title = `Each defect once${alone ? `, without ${alone} photos that could not be registered` : ""}`;
  return totals.length ? [make("table", { className: "tally", id: "totals" }, line("th", title, ""), ...totals.map(([name, value]) => line("td", name, amount(value))))] : [];
}

function drawSummary() {
  const counted = data.rows.filter((row) => row.counts), count = (number, label) => make("div", {}, make("b", {}, number), label);
  const byState = [...Map.groupBy(counted, stateOf)].sort(([, one], [, other]) => other[0].severity - one[0].severity);
  const decided = ["accepted", "rejected"].map((verdict) => [data.rows.filter((row) => row.review === verdict).length, verdict]);
  $("counts").replaceChildren(
    count(photos.length, "photos"),
    count(new Set(counted.map((row) => row.photo)).size, "with findings"),
    count(counted.length, "findings"),
    ...byState.map(([state, some]) => count(some.length, badge(state))),
    ...decided.filter(([number]) => number).map((pair) => count(...pair)),
  );
  $("tallies").replaceChildren(...tally("Class", classOf), ...tally("Component", (row) => row.component), ...totalsTable());
  const said = (one) => [one.class, one.verdict, one.confirmed_state, one.gauge_mm && `gauge ${one.gauge_mm} mm`, one.note].filter(Boolean).join(", ");
  $("gone").hidden = !data.gone.length;
  $("gone").replaceChildren(
    make("b", {}, `${data.gone.length} decisions are about findings that the last run no longer has`),
    make("ul", {}, ...data.gone.map((one) => make("li", {}, `${one.photo}, no. ${one.id}: ${said(one)}`))),
  );
  const card = (row) => opener(row, { className: "card" }, crop(row), make("h3", {}, classOf(row), badgeOf(row)),
    make("dl", {}, ...terms([["On", row.component], ...sizes.slice(0, row.sizes[2] ? 3 : 5).map((name, at) => [name, row.sizes[at]])])),
    make("p", { className: "note" }, nameOf(row)));
  const worst = counted.filter((row) => row.best_view !== false).toSorted((one, other) => other.severity - one.severity);
  $("cards").replaceChildren(...(worst.length ? worst.slice(0, WORST_SHOWN).map(card) : [make("p", {}, "No defect was found.")]));
}

const reviewOf = (row) => row.review ?? "not reviewed";
const remarks = (row) => [row.review, row.confirmed_state && row.state && `suggested ${row.state}`, row.gauge_mm && `gauge ${row.gauge_mm} mm`, row.note].filter(Boolean).join("; ");
const columns = [
  { heading: "Picture", key: (row) => -row.rank, cell: (row, loading) => opener(row, { tabIndex: -1, ariaHidden: "true" }, crop(row, loading)) },
  { heading: "Finding", key: nameOf, cell: (row) => opener(row, { className: "link" }, nameOf(row)) },
  { heading: "State", key: (row) => row.severity, cell: badgeOf },
  ...sizes.map((heading, at) => ({ heading, key: (row) => row.order[at] ?? -Infinity, cell: (row) => row.sizes[at] })),
  { heading: "Class", key: (row) => (kindOf(row) === classOf(row) || kindOf(row) === "defect" ? classOf(row) : `${classOf(row)} (${kindOf(row)})`) },
  { heading: "Component", key: (row) => row.component },
  { heading: "Confidence", key: (row) => row.confidence ?? -1, cell: (row) => percent(row.confidence) },
  { heading: "Review", key: remarks },
].filter(({ heading, cell, key }) => data.editable || ["Picture", "Finding", "State"].includes(heading) || data.rows.some(cell ?? key));
const choices = { kind: kindOf, class: classOf, component: (row) => row.component, review: reviewOf };
const collator = new Intl.Collator(undefined, { numeric: true });

// A number is matched whole, and together with the word before it: "Pier 1" is not "Pier 10".
function matcher(query) {
  const patterns = (query.match(/(?:\p{L}+[\s_-]*)?\d+|[^\s\d]+/gu) ?? []).map((term) => {
    const [, word, number] = term.match(/^(.*?)[\s_-]*(\d*)$/su);
    const start = word ? `${RegExp.escape(word)}[\\s_/-]*` : "(?<!\\d)";
    return new RegExp(number ? `${start}0*${number.replace(/^0+\B/, "")}(?!\\d)` : RegExp.escape(term), "iu");
  });
  return (text) => patterns.every((pattern) => pattern.test(text));
}

function listedFindings(chosen = address()) {
  const states = chosen.getAll("state"), matches = matcher(chosen.get("search") ?? ""), least = Number(chosen.get("confidence"));
  const wanted = Object.entries(choices).map(([name, key]) => [key, chosen.get(name)]).filter(([, value]) => value);
  const listed = data.rows.filter((row) =>
    wanted.every(([key, value]) => key(row) === value) &&
    (!states.length || states.includes(stateOf(row) || "not rated")) &&
    Math.round(100 * (row.confidence ?? 1)) >= least &&
    !(chosen.has("once") && row.best_view === false) &&
    matches(`${nameOf(row)} ${classOf(row)} ${kindOf(row)} ${row.component} ${row.note ?? ""}`));
  const key = columns.find(({ heading }) => heading === chosen.get("sort"))?.key, sign = chosen.has("rising") ? 1 : -1;
  const compare = (one, other) => (typeof one === "string" ? collator.compare(one, other) : (one > other) - (one < other));
  return key ? listed.sort((one, other) => sign * compare(key(one), key(other))) : listed;
}

// Returns the part to show. The buttons stay, so that they keep the focus.
function paged(pager, name, listed, whole) {
  const last = Math.max(1, Math.ceil(listed.length / PAGE)), page = Math.min(Number(address().get(name)) || 1, last);
  const start = whole ? 0 : (page - 1) * PAGE, some = whole ? listed : listed.slice(start, start + PAGE);
  if (!pager.children.length) pager.append(make("button", {}, "Earlier"), " ", make("span"), " ", make("button", {}, "Later"));
  const [earlier, shown, later] = pager.children;
  Object.assign(earlier, { disabled: page === 1, onclick: () => go({ [name]: page - 1 }) });
  Object.assign(later, { disabled: page === last, onclick: () => go({ [name]: page + 1 }) });
  shown.textContent = some.length ? `${start + 1} to ${start + some.length} of ${listed.length}` : "None";
  return some;
}

function drawFindings(whole) {
  const chosen = address(), listed = listedFindings(chosen);
  const cells = (row) => columns.map(({ heading, cell, key }) => {
    const node = make("td", {}, (cell ?? key)(row, whole ? "eager" : "lazy"));
    node.dataset.heading = heading;
    return node;
  });
  const lines = paged($("table-pager"), "page", listed, whole).map((row) => make("tr", { className: row.counts ? "" : "left-out" }, ...cells(row)));
  $("table").tBodies[0].replaceChildren(...lines);
  for (const heading of $("table").tHead.rows[0].cells) {
    heading.ariaSort = heading.textContent !== chosen.get("sort") ? null : chosen.has("rising") ? "ascending" : "descending";
  }
  const inForce = [...new Set([...$("filters").elements].map((field) => field.name))].filter((name) => chosen.has(name));
  const text = inForce.map((name) => (name === "once" ? "each defect once" : `${name}: ${chosen.getAll(name).join(" or ")}`)).join("; ");
  $("in-force").textContent = `Filter: ${text || "none"}. ${listed.length} of ${data.rows.length} findings.`;
}

function drawPhotos(whole) {
  const chosen = address(), matches = matcher(chosen.get("name") ?? ""), having = chosen.get("having");
  const byPhoto = Map.groupBy(data.rows.filter((row) => row.counts), (row) => row.photo);
  const listed = [...photos.keys()].filter((place) => matches(photos[place].photo) && (!having || byPhoto.has(place) === (having === "findings")));
  const cells = (place) => {
    const photo = photos[place], some = byPhoto.get(place);
    const button = make("button", { className: "link", onclick: () => go({ photo: photo.photo, finding: null }) }, photo.photo);
    button.dataset.opens = photo.photo;
    const marks = [photo.checked && "checked", photo.alone && "not registered"].filter(Boolean).join(", ");
    const quantities = Object.entries(photo.quantities).map(([name, value]) => make("div", {}, `${name}: ${amount(value)}`));
    return line("td", make("span", {}, button, make("div", { className: "note" }, marks)), some?.length ?? "clean",
      some ? badgeOf(worstOf(some)) : "", photo.scale, make("span", { className: "note" }, ...quantities));
  };
  $("photo-table").tBodies[0].replaceChildren(...paged($("photo-pager"), "photos", listed, whole).map(cells));
}

function drawFilters() {
  const fields = $("filters").elements, chosen = address();
  for (const [name, key] of Object.entries(choices)) {
    const values = new Set([...data.rows.map(key), chosen.get(name)].filter(Boolean));
    fields[name].replaceChildren(fields[name].options[0], ...[...values].sort(collator.compare).map((value) => new Option(value, value)));
    fields[name].hidden = !values.size;
  }
  const states = new Set([...data.rows.toSorted((one, other) => other.severity - one.severity).map((row) => stateOf(row) || "not rated"), ...chosen.getAll("state")]);
  $("states").replaceChildren(...[...states].map((value) => make("label", {}, make("input", { type: "checkbox", name: "state", value }), " ", badge(value))));
  fields.confidence.parentNode.hidden = data.rows.every((row) => row.confidence === null);
}

let drawnLists;
function draw() {
  const chosen = address();
  for (const field of [...$("filters").elements, ...$("photo-filters").elements]) {
    if (field.type === "checkbox") field.checked = chosen.getAll(field.name).includes(field.value);
    else if (field.name) field.value = chosen.get(field.name) ?? "";
  }
  for (const name of ["photo", "finding"]) chosen.delete(name);
  if (drawnLists !== (drawnLists = `${chosen}`)) {
    drawFindings();
    drawPhotos();
  }
  drawViewer();
}

function drawAll() {
  data.rows.forEach((row, rank) => (row.rank = rank));
  drawnLists = null;
  drawFilters();
  drawSummary();
  draw();
}

function drawForPrint() {
  if ($("table").tBodies[0].rows.length < listedFindings().length || $("table").querySelector("[loading=lazy]")) drawFindings(true);
  drawPhotos(true);
}

function start() {
  if (!data.editable) $("about").append(...terms(["Structure", "Date", "Inspector"].map((name) => [name, data.about[name.toLowerCase()] || "not stated"])));
  const sorter = ({ heading, key }) => make("th", {}, make("button", { onclick() {
    const isText = data.rows.length > 0 && typeof key(data.rows[0]) === "string";
    const rising = address().get("sort") === heading ? !address().has("rising") : isText;
    go({ sort: heading, rising: rising ? 1 : null, page: null });
  } }, heading));
  $("table").tHead.append(make("tr", {}, ...columns.map(sorter)));
  for (const [form, page] of [[$("filters"), "page"], [$("photo-filters"), "photos"]]) {
    form.onsubmit = (event) => event.preventDefault();
    form.oninput = ({ target }) => go({ [target.name]: new FormData(form).getAll(target.name), [page]: null }, target.type === "search" && address().has(target.name));
  }
  for (const button of document.querySelectorAll("[data-goes-to]")) button.onclick = () => $(button.dataset.goesTo).scrollIntoView();
  $("print").onclick = async () => {
    drawForPrint();
    await Promise.allSettled([...$("table").querySelectorAll("img")].map((picture) => picture.decode()));
    print();
  };
  window.onbeforeprint = drawForPrint;
  window.onafterprint = drawAll;
  window.onpopstate = draw;
  startViewer();
  drawAll();
}
