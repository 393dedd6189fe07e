// Candidates as you type. Enter or a click takes one.

function panel() {
  const written = element("textarea", { rows: 2 });
  const typed = element("input", { autocomplete: "off", autocapitalize: "off", spellcheck: false, autofocus: "", oninput: () => show(candidates) });
  typed.addEventListener("keydown", (event) => event.key === "Enter" && $("#results button")?.click());

  function take(output) {
    written.value += output;
    typed.value = "";
    typed.focus();
    show(candidates);
  }

  async function candidates() {
    if (!typed.value.trim()) return [];
    const [result] = (await call("predict", { inputs: [typed.value], top: 8 })).results;
    if (result.error) return answer(result);
    const buttons = result.top.map(({ output }) => element("button", { lang: "zh", onclick: () => take(output) }, output));
    return [element("div", { class: "row" }, buttons)];
  }

  return [field("Your text", written), field("Type pinyin, such as nihao. Enter takes the first candidate.", typed)];
}
