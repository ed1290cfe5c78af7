// Each change goes to the server at once, and the page shows it only when it is saved.
const TOOLS = {
  drawn: { label: "Draw a crack", help: "Click along the crack." },
  region: { label: "Region that counts", help: "Click around it. Finish with no point to count the whole photo." },
  ruler: { label: "Scale from a ruler", help: "Click two marks, and give their distance. Finish with no point to remove the scale.", lengths: ["Distance"] },
  rectangle: { label: "Scale from a rectangle", help: "Click its four corners in turn.", lengths: ["First side", "Second side"] },
};
let tool = null, sketch = [], saving = Promise.resolve();

// One at a time, so that the last change wins. Resolves to the server's answer, or to nothing.
function save(path, change) {
  $("saved").textContent = "Saving…";
  return (saving = saving.then(async () => {
    try {
      const response = await fetch(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(change) });
      if (!response.ok) throw new Error(await response.text());
      const answer = await response.json();
      if (answer.photo) takePhoto(answer);
      Object.assign($("saved"), { textContent: answer.warning ?? "Saved", className: answer.warning ? "failures" : "" });
      return answer;
    } catch (error) {
      const message = `Not saved: ${error instanceof TypeError ? "the review is no longer running." : error.message}`;
      Object.assign($("saved"), { textContent: message, className: "failures" });
      if (!$("viewer").open) alert(message);
    }
  }));
}

function takePhoto({ place, photo, rows, outlines: own, totals, gone }) {
  const fresh = new Map(rows.map((row) => [row.id, row]));
  const kept = data.rows.filter((row) => row.photo !== place || fresh.has(row.id));
  for (const row of kept) if (row.photo === place) Object.assign(row, fresh.get(row.id)), fresh.delete(row.id);
  Object.assign(data, { rows: [...kept, ...fresh.values()], totals, gone });
  Object.assign(photos[place], photo);
  outlines[place] = own;
  drawAll();
}

function decide(fields, moveOn) {
  if (!shown.row) return;
  const next = moveOn && neighbour(1);
  save("decision", { photo: shown.photo.photo, id: `${shown.row.id}`, fields });
  move(next);
}

function chooseTool(name) {
  [tool, sketch] = [name, []];
  $("tool").hidden = !tool;
  stage.classList.toggle("drawing", Boolean(tool));
  $("tool-help").textContent = TOOLS[tool]?.help ?? "";
  $("lengths").replaceChildren(...(TOOLS[tool]?.lengths ?? []).map((label) => make("label", {}, `${label}, mm `, make("input", { name: "length", inputMode: "decimal" }))));
  $("sketch").replaceChildren();
  $("title").focus();
}

async function finish() {
  const photo = shown.photo.photo, points = sketch.length ? sketch : null, lengths = new FormData($("marking")).getAll("length");
  const fields = tool === "region" ? { region: points } : { scale: points && { points, lengths } };
  const answer = await (tool === "drawn" ? save("drawn", { photo, points }) : save("photo", { photo, fields }));
  if (!answer) return;
  chooseTool(null);
  if (answer.id) move({ finding: answer.id });
}

reviewing.click = ({ x, y }) => {
  if (!tool) return false;
  sketch.push([x, y]);
  $("sketch").replaceChildren(shape("polyline", { points: sketch.join(" ") }), ...sketch.map((point) => dot(point, "corner", 4)));
  setView(view);
  return true;
};

reviewing.key = (key) => {
  const states = Object.fromEntries(["good", "fair", "poor", "severe"].map((state, at) => [at + 1, () => decide({ confirmed_state: state, review: "accepted" })]));
  const keys = tool ? { Enter: finish, Escape: () => chooseTool(null) } : {
    a: () => decide({ review: "accepted" }, true), r: () => decide({ review: "rejected" }, true),
    u: () => decide({ review: null, confirmed_state: null }), ...states,
  };
  keys[key]?.();
  return key in keys;
};

reviewing.draw = (before) => {
  const isAnother = shown.place !== before.place || shown.row?.id !== before.row?.id;
  if (tool && shown.place !== before.place) chooseTool(null);
  $("decision").hidden = !shown.row;
  $("erase").hidden = typeof shown.row?.id !== "string";
  $("checked").checked = Boolean(shown.photo.checked);
  for (const field of $("decision").elements) {
    if (field.name && (isAnother || field !== document.activeElement)) field.value = shown.row?.[field.name] ?? "";
  }
};

for (const name of ["Structure", "Date", "Inspector"]) {
  const key = name.toLowerCase(), onchange = ({ target }) => save("about", { fields: { [key]: target.value } });
  $("about").append(make("dt", {}, name), make("dd", {}, make("input", { name: key, ariaLabel: name, value: data.about[key] ?? "", onchange })));
}
$("decision").elements.confirmed_class.append(...data.classes.map(([name]) => new Option(name, name)));
$("decision").onchange = ({ target }) => decide({ [target.name]: target.value });
$("decision").onsubmit = (event) => event.preventDefault();
for (const [id, key] of Object.entries({ accept: "a", reject: "r", undo: "u" })) $(id).onclick = () => reviewing.key(key);
$("erase").onclick = () => save("drawn", { photo: shown.photo.photo, id: shown.row.id, points: null });
$("tools").append(...Object.entries(TOOLS).map(([name, { label }]) => make("button", { type: "button", id: `tool-${name}`, onclick: () => chooseTool(name) }, label)));
$("marking").onsubmit = (event) => (event.preventDefault(), finish());
$("cancel").onclick = () => chooseTool(null);
$("checked").onchange = () => save("photo", { photo: shown.photo.photo, fields: { checked: $("checked").checked } });
