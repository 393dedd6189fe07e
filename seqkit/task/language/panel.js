// Continuations of a text.

function panel() {
  const ask = () => show(generate);
  const prefix = element("input", { autocomplete: "off", spellcheck: false, autofocus: "", oninput: ask });
  const length = element("input", { type: "number", min: 1, max: 2000, value: 100, oninput: ask });
  const temperature = element("input", { type: "range", min: 0, max: 1.5, step: 0.1, value: 0.8, oninput: ask });
  const shown = element("span", {}, temperature.value);

  async function generate() {
    shown.textContent = temperature.value;
    if (!length.value || !length.checkValidity()) throw new Error("The length must be from 1 to 2,000.");
    const options = { k: Number(length.value), temperature: Number(temperature.value) };
    const { results } = await call("generate", { prefix: prefix.value, samples: options.temperature ? 3 : 1, ...options });
    return results.map(({ text, continuation }) => element("section", {}, element("p", {},
      element("b", {}, text.slice(0, text.length - continuation.length)), continuation)));
  }

  return [
    field("The text to go on from", prefix),
    element("div", { class: "row" },
      field("Length in tokens", length),
      element("label", {}, "Temperature ", shown, temperature),
      element("button", { onclick: ask }, "Again")),
  ];
}
