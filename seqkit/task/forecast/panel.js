// A history as a file, and its forecast as charts, a table and a download.

const MOST_ROWS = 500;

function panel(model) {
  const future = model.known.length ? ` End it with the rows to forecast, with only ${model.known.join(", ")} filled in.` : "";
  const text = `Choose or drop a history, with the columns ${[...model.keys, ...model.columns].join(", ")}.${future}`;
  return [filePicker(text, "", ([file]) => show(async () => {
    const { results, plots, csv, notices } = await upload(file);
    const href = URL.createObjectURL(new Blob([csv], { type: "text/csv" }));
    return [
      ...notices.map((notice) => element("p", { class: "quiet" }, notice)),
      ...plots.map(chart),
      element("section", {}, element("a", { class: "button", href, download: "forecast.csv" }, "Download as CSV"), table(results)),
    ];
  }))];
}

function table(results) {
  const targets = Object.keys(results[0].values);
  const keys = ["id", "step", "time"].filter((key) => results[0][key] != null);
  const row = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, String(cell))));
  const numbers = (result) => targets.flatMap((name) => [result.values, result.lower, result.upper].map((each) => number(each[name])));
  const cut = results.length > MOST_ROWS ? element("small", {}, `These are the first ${MOST_ROWS} rows. The download has all.`) : [];
  return element("div", { class: "scroll" }, element("table", {},
    row("th", [...keys, ...targets.flatMap((name) => [name, "lower", "upper"])]),
    results.slice(0, MOST_ROWS).map((result) => row("td", [...keys.map((key) => result[key]), ...numbers(result)]))), cut);
}

// About `count` round numbers from `low` to `high`.
function roundTicks(low, high, count) {
  const rough = (high - low) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough * 0.8);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step);
}

function chart({ title, x_label, dated, lines: [history, forecast] }) {
  const width = $("#results").clientWidth;
  const [height, left, right, top, bottom] = [220, 58, 10, 8, 24];
  const times = [...history.x, ...forecast.x.slice(1)];
  const values = [...history.y, ...forecast.band.flat()].filter((value) => value !== null);
  const margin = (Math.max(...values) - Math.min(...values)) / 20 || 1;
  const [low, high] = [Math.min(...values) - margin, Math.max(...values) + margin];
  const x = (time) => left + ((time - times[0]) / (times.at(-1) - times[0])) * (width - left - right);
  const y = (value) => height - bottom - ((value - low) / (high - low)) * (height - top - bottom);
  const path = (xs, ys) => ys.map((value, i) => (value === null ? "" : `${ys[i - 1] == null ? "M" : "L"}${x(xs[i])},${y(value)}`)).join("");

  const withinDays = times.some((time, i) => time - times[i - 1] < 82_000_000);
  const name = (time) => (dated ? new Date(time).toISOString().slice(0, withinDays ? 16 : 10).replace("T", " ") : `${x_label} ${number(time)}`);
  const count = Math.max(2, Math.floor((width - left) / (withinDays ? 170 : 130)));
  const ticks = Array.from({ length: count }, (_, i) => times[Math.round((i * (times.length - 1)) / (count - 1))]);
  const anchor = (i) => (i === 0 ? "start" : i === count - 1 ? "end" : "middle");
  const [lower, upper] = forecast.band;

  return element("section", {}, element("h2", {}, title), element("small", {}, `History in black; in blue, the ${forecast.name}`),
    element("svg", { width, height, role: "img", "aria-label": title },
      roundTicks(low, high, 4).flatMap((value) => [
        element("line", { x1: left, x2: width - right, y1: y(value), y2: y(value), stroke: "#e1e5ec" }),
        element("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" },
          value.toLocaleString("en", { maximumSignificantDigits: 5, notation: Math.abs(value) < 1e6 ? "standard" : "compact" })),
      ]),
      ticks.flatMap((time, i) => [
        element("line", { x1: x(time), x2: x(time), y1: top, y2: height - bottom + 4, stroke: "#e1e5ec" }),
        element("text", { x: x(time), y: height - 6, "text-anchor": anchor(i) }, name(time)),
      ]),
      element("path", { class: "band", fill: "#1f77dc33", d: path([...forecast.x, ...forecast.x.toReversed()], [...lower, ...upper.toReversed()]) }),
      element("path", { d: path(history.x, history.y), fill: "none", stroke: "#1c2430" }),
      element("path", { d: path(forecast.x, forecast.y), fill: "none", stroke: "#1f77dc", "stroke-width": 2 })));
}
