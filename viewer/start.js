// This follows wasm-bindgen's glue in one module. It holds what only JavaScript can do briefly.

/** @param {string} id */
const embedded = (id) => document.getElementById(id)?.textContent ?? "";

/**
 * Every file that was dropped, with those in folders. Entries expire when the event ends, so they are taken at once.
 * @param {DataTransfer} transfer
 * @returns {Promise<File[]>}
 */
export async function droppedFiles(transfer) {
  const entries = [...transfer.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  if (!entries.some((entry) => entry.isDirectory)) return [...transfer.files];
  return (await Promise.all(entries.map(filesUnder))).flat();
}

/**
 * @param {FileSystemEntry} entry
 * @returns {Promise<File[]>}
 */
async function filesUnder(entry) {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile)
    return [await new Promise((done, fail) => /** @type {FileSystemFileEntry} */ (entry).file(done, fail))];
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  const files = [];
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const some = await new Promise((done, fail) => reader.readEntries(done, fail));
    if (!some.length) return files;
    files.push(...(await Promise.all(some.map(filesUnder))).flat());
  }
}

/**
 * @param {string} name
 * @param {string} text
 */
export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * This page as it was before it started, with other reports in it and a view to open on.
 * @param {string} reports
 * @param {string} view
 */
export function pageWith(reports, view) {
  const page = /** @type {HTMLElement} */ (document.documentElement.cloneNode(true));
  for (const [id, text] of Object.entries({ app: "", reports, view }))
    page.querySelector(`#${id}`)?.replaceChildren(text);
  return `<!doctype html>\n${page.outerHTML}`;
}

// The module is inside the page, which is what lets it work from file://.
const packed = Uint8Array.from(atob(embedded("wasm")), (byte) => byte.charCodeAt(0));
const unpacked = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
// @ts-expect-error: the glue declares it.
initSync({ module: await WebAssembly.compile(await new Response(unpacked).arrayBuffer()) });
