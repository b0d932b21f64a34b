// Draws a question and one strategy's calls. Every string goes in as a text node, never as markup.

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter((child) => child || child === 0));
  return made;
}

const tag = (text, tone = "") => element("span", { className: `tag ${tone}` }, text);
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const total = (calls, field) => calls.reduce((sum, call) => sum + call[field], 0);

/** question: {text, choices, images, pictures}; `pictures` maps each image's digest to a data URL. */
function questionView({ text, choices, images, pictures }) {
  const options = (choices ?? []).map((choice) => element("li", {}, choice));
  return element("div", { className: "question" },
    images.length > 0 && picturesView(images, pictures),
    element("div", {},
      element("p", { className: "stem" }, text),
      options.length > 0 && element("ol", { type: "A" }, options)));
}

/** trace: {answer, votes, confidence, calls, seconds, error}. */
function traceView({ answer, votes, confidence, calls, seconds, error }, pictures) {
  const nodes = [...Map.groupBy(calls, (call) => call.node)];
  return element("div", { className: "trace" },
    error && element("pre", { className: "error" }, error),
    element("dl", { className: "facts" },
      fact("Answer", answer ?? "none found"),
      answer !== null && confidence !== null && fact("Confidence", `${Math.round(confidence * 100)}%`),
      fact("Calls", calls.length),
      fact("Tokens read", total(calls, "prompt_tokens").toLocaleString("en")),
      fact("Tokens written", total(calls, "completion_tokens").toLocaleString("en")),
      seconds !== null && fact("Time", `${seconds.toFixed(2)} s`)),
    votes.length > 0 && votesView(votes),
    nodes.map(([node, made]) => element("section", { className: "node" },
      element("h4", {}, node, element("small", {}, count(made.length, "call"))),
      made.map((call) => callView(call, pictures, made.length <= 2)))));
}

function fact(name, value) {
  return element("div", {}, element("dt", {}, name), element("dd", {}, value));
}

function votesView(votes) {
  const max = votes.reduce((sum, [, weight]) => sum + weight, 0);
  return element("div", { className: "votes" }, votes.flatMap(([answer, value]) => [
    element("span", {}, answer),
    element("meter", { max, value, ariaLabel: `Votes for ${answer}` }),
    element("span", { className: "muted" }, count(Number(value.toFixed(2)), "vote")),
  ]));
}

function callView(call, pictures, open) {
  const time = "seconds" in call ? ` · ${call.seconds.toFixed(2)} s` : "";
  const cost = `${call.prompt_tokens} + ${call.completion_tokens} tokens${time}`;
  return element("details", { className: "call", open },
    element("summary", {},
      element("code", {}, call.path),
      call.answer !== null && tag(`→ ${call.answer}`, call.correct ? "good" : "answer"),
      call.second_round && tag("second round", "warn"),
      call.truncated && tag("cut off", "warn"),
      call.role && tag(`role: ${call.role}`),
      call.temperature > 0 && tag(`temperature ${call.temperature}`),
      element("span", { className: "cost" }, cost)),
    element("div", { className: "turns" },
      element("div", {},
        call.system && turnView("System", call.system),
        turnView(call.second_round ? "Prompt, after the reply above" : "Prompt", call.prompt),
        picturesView(call.images, pictures)),
      element("div", { className: "reply" }, turnView("Reply", call.text))));
}

function turnView(name, text) {
  return [element("h5", {}, name), element("pre", {}, text || element("i", {}, "empty"))];
}

function picturesView(digests, pictures) {
  return element("div", { className: "pictures" }, digests.map((digest, index) =>
    digest in pictures
      ? element("img", { src: pictures[digest], alt: `Image ${index + 1}` })
      : tag(`image ${digest.slice(0, 8)}, not kept`)));
}
