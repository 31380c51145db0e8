// Draws each [data-chart] from the figure beside it, in the theme's colours. A point opens its runs.
(() => {
  "use strict";

  const CONFIG = { displayModeBar: false, displaylogo: false, showSendToCloud: false, doubleClick: false };
  const root = document.documentElement;

  // Plotly cannot read light-dark(), so this picks the theme's half.
  const token = (name) => getComputedStyle(root).getPropertyValue(`--${name}`).trim()
    .replace(/^light-dark\((.+), (.+)\)$/, root.dataset.theme === "dark" ? "$2" : "$1");

  // Figures name design tokens wherever Plotly wants a colour.
  function inTheme(figureText) {
    const colour = (name) => token(name) || name;
    return JSON.parse(figureText, (key, value) => {
      if (!key.endsWith("color")) return value;
      return Array.isArray(value) ? value.map(colour) : colour(value);
    });
  }

  // Keeps as many of an axis's labels as fit side by side.
  function thinned(axis, width) {
    if (!axis?.ticktext) return axis;
    const labelWidth = Math.max(...axis.ticktext.map((text) => text.length)) * 7 + 16;
    const stride = Math.ceil((axis.ticktext.length * labelWidth) / Math.max(width - 70, labelWidth));
    const kept = (values) => values.filter((_value, index) => index % stride === 0);
    return { ...axis, tickvals: kept(axis.tickvals), ticktext: kept(axis.ticktext) };
  }

  // Plotly lets the names of nearby points collide. Hover and the table still give a hidden one.
  function hideCollidingNames(element) {
    const shown = [...element.querySelectorAll(".annotation, .ytick")].map((each) => each.getBoundingClientRect());
    const frame = element.getBoundingClientRect();
    for (const name of element.querySelectorAll(".textpoint")) {
      const box = name.getBoundingClientRect();
      const hides = box.left < frame.left || box.right > frame.right || shown.some((other) =>
        box.left < other.right && other.left < box.right && box.top < other.bottom && other.top < box.bottom);
      name.style.visibility = hides ? "hidden" : "";
      if (!hides) shown.push(box);
    }
  }

  function styled(layout, element) {
    const axis = { fixedrange: true, automargin: true, zeroline: false, gridcolor: token("chart-grid"), ticklabelstandoff: 6 };
    return {
      hovermode: "closest",
      hoverdistance: 40,
      showlegend: false,
      ...layout,
      width: element.clientWidth,
      height: element.clientHeight,
      dragmode: false,
      barcornerradius: 3,
      margin: { t: 6, r: 14, b: 6, l: 6 },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      font: { family: token("font"), size: 11, color: token("text-muted") },
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", itemclick: false, itemdoubleclick: false },
      hoverlabel: { bgcolor: token("surface"), bordercolor: token("border-strong"), font: { family: token("font"), size: 12, color: token("text") } },
      xaxis: { ...axis, showgrid: false, ...thinned(layout.xaxis, element.clientWidth) },
      yaxis: { ...axis, ...layout.yaxis },
    };
  }

  function openRuns({ points, event }) {
    const url = points[0]?.customdata;
    if (!url) return;
    if (event.metaKey || event.ctrlKey) window.open(url);
    else location.assign(url);
  }

  async function draw(element) {
    if (!element.clientWidth) return; // hidden; it is drawn when it gets a size
    const { data, layout } = inTheme(element.nextElementSibling.content.textContent);
    const isNew = !element.data;
    await Plotly.react(element, data, styled(layout, element), CONFIG);
    hideCollidingNames(element);
    if (!isNew) return;
    element.on("plotly_click", openRuns);
    element.on("plotly_hover", () => element.classList.add("pointing"));
    element.on("plotly_unhover", () => element.classList.remove("pointing"));
    element.toggleAttribute("data-drawn", true);
  }

  // Pointing at a name in a chart's own legend fades the other lines.
  function highlightLine({ type, target }) {
    const name = target.closest?.("[data-line]");
    const element = name?.closest(".card").querySelector("[data-drawn]");
    if (!element) return;
    const colour = type === "pointerover" || type === "focusin" ? token(name.dataset.line) : null;
    const lines = [...element.data.keys()].filter((index) => element.data[index].line);
    const opacity = lines.map((index) => (!colour || element.data[index].line.color === colour ? 1 : 0.12));
    Plotly.restyle(element, { opacity }, lines).then(() => hideCollidingNames(element));
  }
  for (const type of ["pointerover", "pointerout", "focusin", "focusout"]) document.addEventListener(type, highlightLine);

  const charts = (within) => within.querySelectorAll?.("[data-chart]") ?? [];
  const sizes = new ResizeObserver((changes) => changes.forEach(({ target }) => draw(target)));
  const watch = (within) => charts(within).forEach((element) => sizes.observe(element));

  watch(document);
  document.addEventListener("htmx:load", (event) => watch(event.target));
  document.addEventListener("htmx:beforeCleanupElement", ({ target }) => {
    if (!target.matches?.("[data-chart]")) return;
    sizes.unobserve(target);
    Plotly.purge(target);
  });
  document.addEventListener("themechange", () => charts(document).forEach(draw));
})();
