// The panel of a task that has none of its own: texts, one on each line, or else a file.

function panel(model) {
  if (!model.takes_text) {
    const chosen = ([file]) => show(async () => sections((await upload(file)).results));
    return [filePicker("Choose a file, or drop one here.", "", chosen)];
  }
  const box = element("textarea", { rows: 4, spellcheck: false, autofocus: "", oninput: () => show(predict) });

  async function predict() {
    const inputs = box.value.split("\n").filter((line) => line.trim());
    if (!inputs.length) return [element("p", { class: "quiet" }, "Type something to get an answer.")];
    const explain = model.explains && inputs.length <= 20;
    return sections((await call("predict", explain ? { inputs, explain } : { inputs })).results);
  }

  const caveat = model.caveat ? [element("small", {}, model.caveat)] : [];
  return [field(model.prompt ?? "Type texts, one on each line", box), ...caveat];
}
