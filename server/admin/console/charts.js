// One of the overview's charts: the present value as a headline, above a plot of the last two minutes.
import { card, h, patch } from "./dom.js";
import { samples } from "./history.js";

/** The time axis starts at this many seconds, and grows as samples are recorded. */
const shortestSpan = 20;

/** @typedef {{label: string, colour: string, value: (sample: Sample) => number}} Series */

/** @type {(name: string) => string} */
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** @type {(series: Series[], stacked: boolean) => Row} */
function configuration(series, stacked) {
  const ticks = { color: colour("quiet"), font: { size: 11 } };
  const labels = { ...ticks, boxWidth: 8, boxHeight: 8, padding: 8 };
  const title = (/** @type {Row[]} */ [item]) => `${Math.round(-item.parsed.x)} s ago`;
  const callback = (/** @type {number} */ x) => (x === 0 ? "now" : `${Math.round(-x)} s ago`);
  return {
    type: "line",
    data: {
      datasets: series.map((each, index) => ({
        label: each.label,
        data: [],
        borderColor: colour(each.colour),
        backgroundColor: `${colour(each.colour)}40`,
        fill: index === 0 || !stacked ? "origin" : "-1",
      })),
    },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "index", intersect: false },
      elements: { point: { radius: 0 }, line: { borderWidth: 1.5 } },
      plugins: { legend: { position: "bottom", labels }, tooltip: { callbacks: { title } } },
      scales: {
        x: {
          type: "linear",
          min: -shortestSpan,
          max: 0,
          grid: { display: false },
          ticks: { ...ticks, maxTicksLimit: 3, maxRotation: 0, callback },
        },
        y: {
          stacked,
          min: 0,
          suggestedMax: 1,
          grid: { color: colour("line") },
          ticks: { ...ticks, maxTicksLimit: 5 },
        },
      },
    },
  };
}

/** @typedef {(sample: Sample) => [string, string]} Headline A value and its unit. */

/** @type {(title: string, headline: Headline, series: Series[], stacked?: boolean) => Required<Page>} */
export function liveChart(title, headline, series, stacked = true) {
  const now = h("div", { class: "figure" }, "–");
  const canvas = h("canvas", { role: "img", "aria-label": `${title}, over the last minutes` });
  /** @type {Chart | null} */
  let chart = null;
  return {
    content: card(title, [now, h("div", { class: "plot" }, canvas)]),
    update() {
      if (!chart) chart = new Chart(canvas, configuration(series, stacked));
      const latest = samples[samples.length - 1];
      if (!latest) return;
      const [value, unit] = headline(latest);
      patch(now, [value, " ", h("small", {}, unit)]);
      for (const [index, each] of series.entries()) {
        chart.data.datasets[index].data =
          samples.map((sample) => ({ x: sample.time - latest.time, y: each.value(sample) }));
      }
      chart.options.scales.x.min = Math.min(-shortestSpan, samples[0].time - latest.time);
      chart.update();
    },
    leave() {
      if (chart) chart.destroy();
    },
  };
}
