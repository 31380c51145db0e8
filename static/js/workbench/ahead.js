// Fetches a queue's next run while this one is read. A save is still awaited: its answer says
// whether that run is indeed the next, and brings the queue's bar, which the save has changed.

const HEADER = "Misstep-Ahead";

let ahead = {};
let offered = {}; // the page that the request under way has named

export async function fetchAhead() {
  const url = document.getElementById("workbench")?.dataset.ahead;
  const page = (ahead = {}); // an answer that comes too late fills an object that nobody reads
  if (!url) return;
  try {
    const response = await fetch(url, { cache: "no-store", priority: "low" });
    Object.assign(page, { html: await response.text(), traceId: response.headers.get(HEADER) });
  } catch {
    // The next run is then fetched after the save.
  }
}

document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (!ahead.traceId || !detail.elt.matches("[data-turns-page]")) return;
  detail.headers[HEADER] = ahead.traceId;
  offered = ahead;
});

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (!detail.xhr.getResponseHeader(HEADER)) return;
  const bar = detail.serverResponse;
  detail.serverResponse = offered.html.replace("<!--queue-bar-->", () => bar);
});
