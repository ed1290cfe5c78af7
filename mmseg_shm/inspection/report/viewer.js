// One photo, to zoom and pan in, with a finding's figures beside it.
const stage = $("stage"), switches = {}, pointers = new Map();
const LEAST_VIEW = 24, DRAG_FROM = 4; // Pixels of the photo, and of the screen.
let outlines = [], shown = {}, view, dragged = 0;
// review.js replaces these.
const reviewing = { draw() {}, click: () => false, key: () => false };

function takeOutlines(loaded) {
  outlines = loaded.map((own, place) => outlines[place] ?? own);
  if ($("viewer").open) drawMarks();
}

const screenPerPixel = () => stage.getScreenCTM().a;
const inPhoto = (event) => new DOMPoint(event.clientX, event.clientY).matrixTransform(stage.getScreenCTM().inverse());

function setView(wanted) {
  view = wanted;
  stage.setAttribute("viewBox", view.join(" "));
  for (const dot of stage.querySelectorAll("circle")) dot.setAttribute("r", dot.dataset.radius / screenPerPixel());
  stage.classList.toggle("close-up", screenPerPixel() > 4);
  const mmPerPx = shown.row?.mmPerPx ?? shown.photo.mmPerPx, perUnit = screenPerPixel() / (mmPerPx ?? 1);
  const power = 10 ** Math.floor(Math.log10(150 / perUnit)), units = [5, 2, 1].map((step) => step * power).find((one) => one * perUnit <= 150);
  $("scale-bar").style.width = `${units * perUnit}px`;
  $("scale-bar").textContent = `${amount(units ?? 0)} ${mmPerPx ? "mm" : "px"}`;
}

function zoom(factor, { x, y } = { x: view[0] + view[2] / 2, y: view[1] + view[3] / 2 }) {
  const side = Math.max(view[2], view[3]), most = 1.5 * Math.max(shown.photo.width, shown.photo.height);
  const scale = Math.min(Math.max(side / factor, LEAST_VIEW), Math.max(most, side)) / side;
  setView([x + (view[0] - x) * scale, y + (view[1] - y) * scale, view[2] * scale, view[3] * scale]);
}

const dot = ([cx, cy], name, radius) => shape("circle", { cx, cy, class: name, "data-radius": radius });

function drawMarks() {
  const { place, photo, row } = shown;
  const outline = (one) => {
    const rings = (outlines[place]?.[one.id] ?? []).map((ring) => `M${ring.join(" ")}Z`).join("");
    const path = shape("path", { d: rings, class: `outline ${one === row ? "chosen" : ""} ${one.counts ? "" : "left-out"}` }, shape("title", {}, nameOf(one)));
    path.dataset.finding = one.id;
    return path;
  };
  $("marks").replaceChildren(
    ...data.rows.filter((one) => one.photo === place).map(outline),
    ...(photo.region ? [shape("polygon", { points: photo.region.join(" "), class: "region" })] : []),
    ...(row?.widest ? [dot(row.widest, "outline widest", 16)] : []),
  );
  applySwitches();
  setView(view);
}

function applySwitches() {
  for (const [name, box] of Object.entries(switches)) {
    for (const node of stage.getElementsByClassName(name)) node.style.display = box.checked ? "" : "none";
  }
}

function figures(row) {
  const others = data.rows.filter((one) => row.defect && one.defect === row.defect && one !== row);
  return make("dl", {}, ...terms([
    ["Class", classOf(row)], ["Suggested state", badge(row.state)], ["Confirmed state", row.confirmed_state && badgeOf(row)],
    ["Review", reviewOf(row)], ["On", row.component && `${row.component}, ${percent(row.share)} of what is visible`],
    ...sizes.map((name, at) => [at || !row.widest ? name : `${name} (ringed)`, row.sizes[at]]),
    ["Confidence", percent(row.confidence)], ["Gauge reading", row.gauge_mm && `${row.gauge_mm} mm`], ["Note", row.note],
    [`Defect ${row.defect} is also`, others.length && make("span", {}, ...others.map((one) => make("div", {}, opener(one, { className: "link" }, nameOf(one)))))],
    ["Length in all views", others.length && row.wholeLength && `${amount(row.wholeLength)} mm`],
  ]));
}

function facts(photo) {
  const { latitude, longitude, altitude_m: altitude } = photo.camera;
  const position = latitude !== null && `${latitude.toFixed(6)}, ${longitude.toFixed(6)}${altitude === null ? "" : `, ${altitude.toFixed(1)} m high`}`;
  const shares = (states) => Object.entries(states).map(([state, share]) => `${percent(share)} ${state}`).join(", ");
  const parts = [make("dl", {}, ...terms([
    ["Photo", `${photo.width} × ${photo.height}`], ["Scale", photo.scale], ["Camera (GPS)", position],
    ["Depth", photo.depth_range_m?.map((metres) => `${metres.toFixed(1)} m`).join(" (yellow) to ")], ["Whole photo", shares(photo.damage_states)],
    ...photo.components.map((one) => [one.name, shares(one.damage_states)]),
  ]))];
  if (photo.components.length) {
    parts.push(make("table", {}, line("th", "Component", "Defects", "Damaged", "Worst"), ...photo.components.map((one) =>
      line("td", one.name, one.defects, percent(one.damaged_share), one.defects ? badge(one.condition_state ?? "") : ""))));
  }
  for (const { name, classes, palette } of data.layers) {
    const key = (label, at) => make("span", { className: "key" }, make("i", { style: `background: rgb(${palette[at]})` }), label);
    parts.push(make("h3", {}, `Layer: ${name}`), ...classes.map(key).filter((_, at) => palette[at].some(Boolean)));
  }
  return parts;
}

function drawViewer() {
  const chosen = address(), place = photos.findIndex(({ photo }) => photo === chosen.get("photo")), before = shown;
  if (place < 0) {
    shown = {};
    if (!$("viewer").open) return;
    $("viewer").close();
    const name = before.row ? nameOf(before.row) : before.photo.photo;
    [...document.querySelectorAll("button.link")].find((button) => button.dataset.opens === name && button.checkVisibility())?.focus();
    return;
  }
  const photo = photos[place], row = data.rows.find((one) => one.photo === place && `${one.id}` === chosen.get("finding"));
  shown = { place, photo, row };
  if (!$("viewer").open) $("viewer").showModal();
  if (place !== before.place) {
    const picture = (name, href, x = 0, y = 0, width = photo.width, height = photo.height) =>
      shape("image", { class: name, href, x: x - 0.5, y: y - 0.5, width, height, preserveAspectRatio: "none" });
    stage.replaceChildren(
      picture("photo", `${photo.pictures}/photo.jpg`),
      ...photo.tiles.map((tile) => picture("tile", `${photo.pictures}/x${tile[0]}-y${tile[1]}.jpg`, ...tile)),
      ...(data.editable ? [picture("tile", `photo/${place}`)] : []),
      ...(photo.depth_range_m ? [picture("depth", `${photo.pictures}/depth.jpg`)] : []),
      ...data.layers.map((_, at) => picture(`layer layer${at}`, `${photo.pictures}/layer${at}.png`)),
      shape("g", { id: "marks" }), shape("g", { id: "sketch" }),
    );
  }
  if (place !== before.place || row?.id !== before.row?.id) {
    const [left, top, right, bottom] = row?.box ?? [0, 0, photo.width, photo.height];
    const margin = row ? Math.max(30, 0.1 * Math.max(right - left, bottom - top)) : 0;
    view = [left - margin, top - margin, right - left + 2 * margin, bottom - top + 2 * margin];
    if (!["previous", "next"].includes(document.activeElement.id)) $("title").focus();
  }
  $("title").textContent = row ? nameOf(row) : photo.photo;
  $("figures").replaceChildren(...(row ? [figures(row)] : []));
  $("facts").replaceChildren(...facts(photo));
  reviewing.draw(before);
  drawMarks();
}

// Through the findings that the filter lists, or else through the photos.
function neighbour(step) {
  if (!shown.row) return photos[shown.place + step] && { photo: photos[shown.place + step].photo };
  const listed = listedFindings(), row = listed[listed.indexOf(shown.row) + step];
  return row && { photo: photos[row.photo].photo, finding: row.id };
}
const move = (to) => to && go(to, true);

function onPointerMove(event) {
  const last = pointers.get(event.pointerId);
  if (!last) return;
  const other = [...pointers.values()].find((one) => one !== last), apart = (one) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY);
  dragged += Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY);
  if (other) zoom(apart(event) / apart(last), inPhoto(other));
  else setView([view[0] - (event.clientX - last.clientX) / screenPerPixel(), view[1] - (event.clientY - last.clientY) / screenPerPixel(), view[2], view[3]]);
  pointers.set(event.pointerId, event);
}

function startViewer() {
  const addSwitch = (name, label, checked) => {
    switches[name] = make("input", { type: "checkbox", id: `show-${name}`, checked, onchange: applySwitches });
    $("switches").append(make("label", {}, switches[name], ` ${label}`));
  };
  addSwitch("outline", "outlines (O)", true);
  data.layers.forEach(({ name }, at) => addSwitch(`layer${at}`, data.layers.length > 1 ? name : "mask", false));
  if (photos.some((photo) => photo.depth_range_m)) addSwitch("depth", "depth", false);

  const close = () => go({ photo: null, finding: null });
  const keys = {
    ArrowLeft: () => move(neighbour(-1)), ArrowRight: () => move(neighbour(1)),
    "+": () => zoom(2), "-": () => zoom(0.5), o: () => switches.outline.click(), Escape: close,
  };
  for (const [id, key] of Object.entries({ previous: "ArrowLeft", next: "ArrowRight", "zoom-in": "+", "zoom-out": "-", close: "Escape" })) $(id).onclick = keys[key];
  $("whole").onclick = () => setView([0, 0, shown.photo.width, shown.photo.height]);
  $("viewer").oncancel = (event) => (event.preventDefault(), close());
  document.onkeydown = (event) => {
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    if (!$("viewer").open || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target.matches("textarea, select, input:not([type=checkbox])")) {
      if (key === "Escape") event.preventDefault(), $("title").focus();
    } else if (reviewing.key(key)) event.preventDefault();
    else if (keys[key]) event.preventDefault(), keys[key]();
  };
  stage.onwheel = (event) => (event.preventDefault(), zoom(Math.exp(-event.deltaY / 400), inPhoto(event)));
  stage.onpointerdown = (event) => (pointers.set(event.pointerId, event), (dragged = 0));
  stage.onpointermove = onPointerMove;
  stage.onpointerup = stage.onpointerleave = stage.onpointercancel = (event) => pointers.delete(event.pointerId);
  stage.onclick = (event) => {
    if (dragged < DRAG_FROM && !reviewing.click(inPhoto(event)) && event.target.dataset.finding) move({ finding: event.target.dataset.finding });
  };
  window.onresize = () => $("viewer").open && setView(view);
}
