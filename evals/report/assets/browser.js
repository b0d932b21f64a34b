// The report's model picker and question browser. It follows viewer.js in one script.

const byId = (id) => document.getElementById(id);
const { datasets, pictures } = JSON.parse(byId("data").textContent);
const LISTED_AT_ONCE = 200;

// In the order of entries.Outcome.
const OUTCOMES = ["not run", "no gold", "right", "wrong", "unparsed", "failed"];
const isWrong = ({ outcome }) => ["wrong", "unparsed", "failed"].includes(outcome);
const some = (test) => (verdicts) => verdicts.some(test);
const FILTERS = {
  "All questions": () => true,
  "Fixed: baseline wrong, strategy right": some(({ change }) => change === "fixed"),
  "Broken: baseline right, strategy wrong": some(({ change }) => change === "broke"),
  "Always right": (verdicts) => verdicts.every(({ outcome }) => outcome === "right"),
  "Always wrong": (verdicts) => verdicts.every(isWrong),
  "Unparsed": some(({ outcome }) => outcome === "unparsed"),
  "Failed": some(({ outcome }) => outcome === "failed"),
  "Without a gold answer": some(({ outcome }) => outcome === "no gold"),
};

let shown = null;
const dataset = () => datasets[byId("data-set").value];
const ranModel = (variant) => variant.model === byId("model").value;

/** How each of the picked model's variants did on a question, and against its baseline. */
function verdictsOf(question) {
  const outcomeOf = (index) => OUTCOMES[question.outcomes[index]];
  return dataset().variants.flatMap((variant, index) => {
    if (!ranModel(variant)) return [];
    const [now, before] = [index, variant.baseline].map((i) => ({ outcome: outcomeOf(i) }));
    const fixed = now.outcome === "right" && isWrong(before);
    const broke = before.outcome === "right" && isWrong(now);
    return { index, name: variant.name, ...now, change: fixed ? "fixed" : broke ? "broke" : null };
  });
}

function ofPickedStrategy(verdicts) {
  const picked = byId("strategy").value;
  return verdicts.filter(({ index }) => picked === "" || index === Number(picked));
}

const toneOf = (verdict) => (verdict.outcome === "right" ? "good" : isWrong(verdict) ? "bad" : "");

function pickModel() {
  const model = byId("model").value;
  for (const part of document.querySelectorAll("[data-models]")) {
    part.hidden = !JSON.parse(part.dataset.models).includes(model);
  }
  for (const image of document.querySelectorAll("figure:not([hidden]) img:not([src])")) {
    image.src = image.dataset.src;
  }
  for (const body of document.querySelectorAll("tbody[data-model]")) {
    if (body.dataset.model !== model) continue;
    body.closest(".scroll").scrollTop = body.offsetTop - body.parentElement.tHead.offsetHeight;
  }
  pickDataset();
}

function pickDataset() {
  const before = byId("strategy").selectedOptions[0]?.text;
  const options = dataset().variants.flatMap((variant, index) =>
    ranModel(variant) ? new Option(variant.name, index, false, variant.name === before) : []);
  byId("strategy").replaceChildren(new Option("Any", ""), ...options);
  search();
}

function search() {
  const { questions, rows, variants } = dataset();
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const found = !variants.some(ranModel) ? [] : questions.filter((question) =>
    words.every((word) => `${question.id} ${question.preview}`.toLowerCase().includes(word))
    && FILTERS[byId("show").value](ofPickedStrategy(verdictsOf(question))));
  byId("found").textContent = `${found.length.toLocaleString("en")} of ${count(questions.length, "question")}.`
    + (questions.length < rows
      ? ` The page holds only these of ${count(rows, "row")}, and favours failures and disagreements.`
        + " To see any other, run tts-graph report with --question ID."
      : "");
  byId("list").replaceChildren();
  list(found);
  show(found.includes(shown) ? shown : found[0]);
}

function list(questions) {
  const rest = questions.slice(LISTED_AT_ONCE);
  const more = element("button", { className: "muted", onclick: () => { more.remove(); list(rest); } },
    `${rest.length} more…`);
  byId("list").append(...questions.slice(0, LISTED_AT_ONCE).map(listItem), ...(rest.length ? [more] : []));
}

function listItem(question) {
  const marks = verdictsOf(question).map((verdict) =>
    element("i", { className: toneOf(verdict), title: `${verdict.name}: ${verdict.outcome}` }));
  return element("button", { question, onclick: () => show(question) },
    element("span", { className: "preview" }, question.preview),
    element("span", { className: "marks" }, element("code", {}, question.id), marks));
}

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

async function show(question) {
  shown = question;
  for (const item of byId("list").children) item.ariaCurrent = item.question === question;
  if (!question) return byId("question").replaceChildren(element("p", { className: "muted" }, "No question matches."));
  const details = await unpack(question.packed);
  if (shown === question) byId("question").replaceChildren(...questionParts(question, details));
}

function questionParts(question, details) {
  const verdicts = verdictsOf(question);
  const calls = element("div");
  const choose = (chosen) => {
    const trace = details.traces[chosen.index];
    buttons.forEach((button, index) => { button.ariaPressed = verdicts[index] === chosen; });
    calls.replaceChildren(element("h3", {}, chosen.name),
      trace ? traceView(trace, pictures) : element("p", { className: "muted" }, "Not run yet."));
  };
  const buttons = verdicts.map((verdict) =>
    element("button", { className: toneOf(verdict), onclick: () => choose(verdict) },
      element("span", {}, verdict.name),
      element("b", {}, details.traces[verdict.index]?.answer),
      tag(verdict.change ?? verdict.outcome, verdict.change ? toneOf(verdict) : "")));
  const picked = ofPickedStrategy(verdicts);
  choose(picked.find((verdict) => FILTERS[byId("show").value]([verdict])) ?? picked[0]);
  return [
    element("p", { className: "note" }, [question.id, ...Object.entries(details.metadata).map((pair) => pair.join(" "))].join(" · ")),
    questionView({ ...details, pictures }),
    element("p", { className: "gold" }, "Gold answer: ", element("b", {}, details.gold.join(" or ") || "none")),
    element("div", { className: "verdicts" }, buttons),
    calls,
  ];
}

byId("data-set").append(...datasets.map(({ title }, index) => new Option(title, index)));
byId("show").append(...Object.keys(FILTERS).map((name) => new Option(name)));
byId("model").onchange = pickModel;
byId("data-set").onchange = pickDataset;
byId("strategy").onchange = byId("show").onchange = byId("search").oninput = search;
pickModel();
