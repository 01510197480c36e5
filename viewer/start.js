// This follows wasm-bindgen's glue in one module. It holds what only JavaScript can do briefly.

/** @param {string} id */
const embedded = (id) => document.getElementById(id)?.textContent ?? "";

/** @typedef {{ path: string, file?: File }} PickedFile */

/**
 * Every file that was dropped, with those in folders. Entries expire when the event ends, so they are taken at once.
 * @param {DataTransfer} transfer
 * @returns {Promise<PickedFile[]>}
 */
export async function droppedFiles(transfer) {
  const entries = [...transfer.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  if (!entries.some((entry) => entry.isDirectory)) return listedFiles(transfer.files);
  return (await Promise.all(entries.map(filesUnder))).flat();
}

/**
 * @param {FileList} files
 * @returns {PickedFile[]}
 */
export function listedFiles(files) {
  return [...files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));
}

/**
 * An entry that cannot be opened has no file, so that it is reported as unreadable and the others still load.
 * @param {FileSystemEntry} entry
 * @returns {Promise<PickedFile[]>}
 */
async function filesUnder(entry) {
  const path = entry.fullPath.slice(1);
  try {
    if (entry.isFile) {
      const file = await new Promise((done, fail) => /** @type {FileSystemFileEntry} */ (entry).file(done, fail));
      return [{ path, file }];
    }
    const visible = (await entriesOf(/** @type {FileSystemDirectoryEntry} */ (entry))).filter(
      (child) => !child.name.startsWith("."),
    );
    return (await Promise.all(visible.map(filesUnder))).flat();
  } catch {
    return [{ path: entry.isFile ? path : `${path}/` }];
  }
}

/** @param {FileSystemDirectoryEntry} folder */
async function entriesOf(folder) {
  const reader = folder.createReader();
  const entries = [];
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const some = await new Promise((done, fail) => reader.readEntries(done, fail));
    if (!some.length) return entries;
    entries.push(...some);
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
