
"use strict";
const { rows, photos, layers, sizes } = JSON.parse(document.getElementById("data").textContent);
const PAGE = 50, MOST_PRINTED = 500;
const $ = (id) => document.getElementById(id);

// Children are appended as nodes or as text, so that no name is ever read as markup.
function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}
const stateName = (state) => state || "not rated";
const badge = (state) => make("span", { className: `state ${(state || "").replaceAll(" ", "-")}` }, stateName(state));
const percent = (share) => (share === null ? "" : `${Number((100 * share).toPrecision(2))}%`);
const link = (row, ...content) => make("a", { href: `#photo-${row.photo}-${row.id}` }, ...content);

// The table of findings.
const crop = (row, loading) => make("img", { loading, alt: "", src: `${photos[row.photo].pictures}/${row.id}.jpg` });
const columns = [
  { heading: "State", key: (row) => row.severity, cell: (row) => badge(row.state) },
  { heading: "Crop", key: (row) => -row.rank, cell: (row, loading) => link(row, crop(row, loading)) },
  { heading: "Photo", key: (row) => photos[row.photo].photo, cell: (row) => link(row, `${photos[row.photo].photo}, no. ${row.id}`) },
  { heading: "Class", key: (row) => row.class },
  { heading: "Component", key: (row) => row.component },
  { heading: "Of it", key: (row) => row.share ?? -Infinity, cell: (row) => percent(row.share) },
  ...sizes.map((heading, at) => ({ heading, style: "size", key: (row) => row.order[at] ?? -Infinity, cell: (row) => row.sizes[at] })),
  { heading: "Scale", key: (row) => row.scale },
];
rows.forEach((row, rank) => (row.rank = rank));
const filters = { class: (row) => row.class, component: (row) => row.component, state: (row) => stateName(row.state) };
const collator = new Intl.Collator(undefined, { numeric: true });
let sorted = rows, listed = rows, first = 0;

function drawTable(start = first, count = PAGE, loading = "lazy") {
  const some = listed.slice(start, start + count);
  const cells = (row) => columns.map(({ cell, key, style }) => make("td", { className: style ?? "" }, (cell ?? key)(row, loading)));
  $("table").tBodies[0].replaceChildren(...some.map((row) => make("tr", {}, ...cells(row))));
  $("shown").textContent = some.length ? `${start + 1} to ${start + some.length} of ${listed.length}` : "No finding";
  $("earlier").disabled = start === 0;
  $("later").disabled = start + count >= listed.length;
}

function filterTable() {
  const words = $("search").value.toLowerCase().split(/\s+/);
  const chosen = Object.entries(filters).filter(([id]) => $(id).value).map(([id, key]) => [key, $(id).value]);
  const text = (row) => `${photos[row.photo].photo} ${row.class} ${row.component}`.toLowerCase();
  listed = sorted.filter((row) => chosen.every(([key, value]) => key(row) === value) && words.every((word) => text(row).includes(word)));
  drawTable((first = 0));
}

function sortTable(heading, key) {
  const isText = rows.length > 0 && typeof key(rows[0]) === "string";
  const ascending = heading.ariaSort ? heading.ariaSort === "descending" : isText;
  for (const other of heading.parentNode.children) other.ariaSort = null;
  heading.ariaSort = ascending ? "ascending" : "descending";
  const compare = isText ? collator.compare : (one, other) => (one > other) - (one < other);
  sorted = [...rows].sort((one, other) => (ascending ? 1 : -1) * compare(key(one), key(other)));
  filterTable();
}

$("table").tHead.append(make("tr", {}, ...columns.map(({ heading, key }) =>
  make("th", {}, make("button", { onclick: (event) => sortTable(event.target.parentNode, key) }, heading)))));
for (const [id, key] of Object.entries(filters)) {
  $(id).append(...[...new Set(rows.map(key))].filter(Boolean).map((value) => new Option(value, value)));
  $(id).onchange = filterTable;
}
$("search").oninput = filterTable;
$("earlier").onclick = () => drawTable((first -= PAGE));
$("later").onclick = () => drawTable((first += PAGE));
window.onbeforeprint = () => drawTable(0, MOST_PRINTED, "eager");
window.onafterprint = () => drawTable();
drawTable();

// One photo at a time, with its layers.
const switches = {};
function addSwitch(id, label, checked) {
  switches[id] = make("input", { type: "checkbox", id: `show-${id}`, checked, onchange: applySwitches });
  $("switches").append(make("label", {}, switches[id], ` ${label}`));
}
function applySwitches() {
  for (const [id, box] of Object.entries(switches)) {
    for (const node of $("stage").getElementsByClassName(id)) node.hidden = !box.checked;
  }
}

function box(row, photo, chosen) {
  const [left, top, right, bottom] = row.box;
  const title = [row.class, row.state, ...row.sizes.map((size, at) => size && `${sizes[at]}: ${size}`)].filter(Boolean).join("\n");
  const node = make("div", { className: `box boxes${row.id === chosen ? " chosen" : ""}`, title }, row.id);
  const across = (x) => `${(100 * x) / photo.width}%`, down = (y) => `${(100 * y) / photo.height}%`;
  Object.assign(node.style, { left: across(left), top: down(top), width: across(right - left), height: down(bottom - top) });
  return node;
}

function describe(photo) {
  const { latitude, longitude, altitude_m: altitude } = photo.camera;
  const parts = [make("p", {}, make("b", {}, photo.photo), `, ${photo.width} × ${photo.height}`)];
  if (latitude !== null) {
    const height = altitude === null ? "" : `, ${altitude.toFixed(1)} m high`;
    parts.push(make("p", {}, `Camera position (GPS): ${latitude.toFixed(6)}, ${longitude.toFixed(6)}${height}. This is not the defect's position.`));
  }
  if (photo.components.length) {
    const line = (tag, ...cells) => make("tr", {}, ...cells.map((cell) => make(tag, {}, cell)));
    parts.push(make("table", {}, line("th", "Component", "Defects", "Damaged", "Worst"), ...photo.components.map((one) =>
      line("td", one.name, one.defects, percent(one.damaged_share), one.defects ? badge(one.condition_state) : ""))));
  }
  const graded = [["Whole photo", photo.damage_states], ...photo.components.map((one) => [one.name, one.damage_states])];
  for (const [name, states] of graded) {
    const shares = Object.entries(states).map(([state, share]) => `${percent(share)} ${state}`);
    if (shares.length) parts.push(make("p", { className: "graded" }, `${name}: ${shares.join(", ")}`));
  }
  for (const { name, classes, palette } of layers) {
    const key = (label, at) => make("span", { className: "key" }, make("i", { style: `background: rgb(${palette[at]})` }), label);
    parts.push(make("h3", {}, name), ...classes.map(key).filter((_, at) => palette[at].some(Boolean)));
  }
  if (photo.depth_range_m) {
    const ends = photo.depth_range_m.map((metres) => make("span", {}, `${metres.toFixed(1)} m`));
    parts.push(make("h3", {}, "depth"), make("div", { className: "ramp" }, ...ends));
  }
  return parts;
}

function showPhoto(place, chosen) {
  const photo = photos[place];
  if (!photo) return;
  const picture = (className, file) => make("img", { className, alt: "", src: `${photo.pictures}/${file}` });
  $("stage").replaceChildren(
    Object.assign(picture("photo", "photo.jpg"), { style: `aspect-ratio: ${photo.width} / ${photo.height}` }),
    ...(photo.depth_range_m ? [picture("depth", "depth.jpg")] : []),
    ...layers.map((_, at) => picture(`layer${at}`, `layer${at}.png`)),
    ...rows.filter((row) => row.photo === place).map((row) => box(row, photo, chosen)),
  );
  $("stage").style.maxWidth = `${(90 * photo.width) / photo.height}vh`;
  $("about").replaceChildren(...describe(photo));
  $("photo").selectedIndex = place;
  $("previous").disabled = place === 0;
  $("next").disabled = place === photos.length - 1;
  applySwitches();
}

function follow(address) {
  const [, place, id] = address.match(/^#photo-(\d+)-(\d+)$/) ?? [];
  if (!place) return;
  showPhoto(Number(place), Number(id));
  $("photos").scrollIntoView();
}

layers.forEach(({ name }, at) => addSwitch(`layer${at}`, name, true));
if (photos.some((photo) => photo.depth_range_m)) addSwitch("depth", "depth", false);
addSwitch("boxes", "boxes", true);
$("photo").append(...photos.map(({ photo }) => new Option(photo)));
$("photo").onchange = () => showPhoto($("photo").selectedIndex);
$("previous").onclick = () => showPhoto($("photo").selectedIndex - 1);
$("next").onclick = () => showPhoto($("photo").selectedIndex + 1);
document.onclick = (event) => follow(event.target.closest("a")?.hash ?? "");
window.onhashchange = () => follow(location.hash);
showPhoto(rows[0]?.photo ?? 0);
follow(location.hash);
