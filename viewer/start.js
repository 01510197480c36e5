// This follows wasm-bindgen's glue in one module. It holds what only JavaScript can do briefly.

/** @param {string} id */
const embedded = (id) => document.getElementById(id)?.textContent ?? "";

/**
 * What cannot be opened has no file, so that it is reported and the rest still loads. A folder's path then ends in `/`.
 * @typedef {{ path: string, file?: File }} PickedFile
 */

/**
 * @param {FileList} files
 * @returns {PickedFile[]}
 */
export function listedFiles(files) {
  return [...files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));
}

/**
 * Every file that was dropped, with those in folders. Items expire when the event ends, so they are taken at once.
 * @param {DataTransfer} transfer
 * @returns {Promise<PickedFile[]>}
 */
export async function droppedFiles(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const entries = items.flatMap((item) => item.webkitGetAsEntry() ?? []);
  if (!entries.some((entry) => entry.isDirectory)) return listedFiles(transfer.files);
  // Chromium cannot read entries for a page that was opened from a file. Other browsers have no handles.
  const needsHandles = location.protocol === "file:" && "getAsFileSystemHandle" in DataTransferItem.prototype;
  const roots = needsHandles
    ? (await Promise.all(items.map((item) => /** @type {any} */ (item).getAsFileSystemHandle()))).map(fromHandle)
    : entries.map(fromEntry);
  return (await Promise.all(roots.map((root) => filesUnder(root, root.name)))).flat();
}

/** @typedef {{ name: string } & ({ open(): Promise<File> } | { list(): Promise<FileOrFolder[]> })} FileOrFolder */

/**
 * @param {FileOrFolder} item
 * @param {string} path
 * @returns {Promise<PickedFile[]>}
 */
async function filesUnder(item, path) {
  try {
    if ("open" in item) return [{ path, file: await item.open() }];
    const visible = (await item.list()).filter((child) => !child.name.startsWith("."));
    return (await Promise.all(visible.map((child) => filesUnder(child, `${path}/${child.name}`)))).flat();
  } catch {
    return [{ path: "open" in item ? path : `${path}/` }];
  }
}

/**
 * @param {FileSystemHandle} handle
 * @returns {FileOrFolder}
 */
function fromHandle(handle) {
  const { name } = handle;
  if (handle instanceof FileSystemFileHandle) return { name, open: () => handle.getFile() };
  return { name, list: () => Array.fromAsync(/** @type {FileSystemDirectoryHandle} */ (handle).values(), fromHandle) };
}

/**
 * @param {FileSystemEntry} entry
 * @returns {FileOrFolder}
 */
function fromEntry(entry) {
  const { name } = entry;
  const open = () => new Promise((done, fail) => /** @type {FileSystemFileEntry} */ (entry).file(done, fail));
  const list = async () => {
    const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
    const children = [];
    for (;;) {
      /** @type {FileSystemEntry[]} */
      const some = await new Promise((done, fail) => reader.readEntries(done, fail));
      if (!some.length) return children;
      children.push(...some.map(fromEntry));
    }
  };
  return entry.isFile ? { name, open } : { name, list };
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
// Chromium refuses to start a module of over 8 MB, as a debug build's is, synchronously.
// @ts-expect-error: the glue declares it.
await __wbg_init({ module_or_path: await new Response(unpacked).arrayBuffer() });
