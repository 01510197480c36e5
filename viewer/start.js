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

/** A batch of files ends with the one that brings it to this size, or to this count. */
const BATCH_BYTES = 8 << 20;
const BATCH_FILES = 64;
/** The browser reads the later ones while the first is analysed. */
const BATCHES_AT_ONCE = 3;

/**
 * The bytes of each file in turn, or nothing for one that cannot be read. They are valid until the next is asked for.
 * @param {PickedFile[]} picked
 * @param {number} maxBytes
 */
export async function* fileContents(picked, maxBytes) {
  const readers = Array.from({ length: BATCHES_AT_ONCE }, () => new BatchReader());
  const started = [];
  let count = 0;
  for (const batch of batches(picked, maxBytes)) {
    started.push(readers[count++ % BATCHES_AT_ONCE].read(batch));
    if (started.length === BATCHES_AT_ONCE) yield* (await started.shift()) ?? [];
  }
  for (const contents of started) yield* await contents;
}

/**
 * A file's size is asked for only when its batch is due, since Chromium blocks the page to look it up.
 * @param {PickedFile[]} picked
 * @param {number} maxBytes
 */
function* batches(picked, maxBytes) {
  let batch = [];
  for (const { file } of picked) {
    batch.push(file && file.size <= maxBytes ? file : undefined);
    if (batch.length === BATCH_FILES || totalSize(batch) >= BATCH_BYTES) {
      yield batch;
      batch = [];
    }
  }
  yield batch;
}

/** @param {(File | undefined)[]} files */
const totalSize = (files) => files.reduce((sum, file) => sum + (file?.size ?? 0), 0);

/** Chromium collects a stream that only its own pending read refers to, and that read then never ends. */
const openStreams = new Set();

/** Reads small files as one stream into memory that it uses again, which takes half the time of reading each. */
class BatchReader {
  buffer = new ArrayBuffer(2 * BATCH_BYTES);

  /** @param {(File | undefined)[]} files */
  async read(files) {
    if (files.length > 1 && files.every((file) => !!file) && totalSize(files) < this.buffer.byteLength) {
      try {
        return await this.readTogether(files);
      } catch {
        // One of the files failed, or the browser has no such streams. A failed stream keeps the buffer.
        this.buffer = new ArrayBuffer(2 * BATCH_BYTES);
      }
    }
    const readAlone = async (/** @type {File} */ file) => new Uint8Array(await file.arrayBuffer());
    return Promise.all(files.map((file) => file && readAlone(file).catch(() => undefined)));
  }

  /** @param {File[]} files */
  async readTogether(files) {
    const stream = new Blob(files).stream().getReader({ mode: "byob" });
    openStreams.add(stream);
    const length = await this.fillBuffer(stream).finally(() => openStreams.delete(stream));
    // Cutting at the old sizes would give one file's bytes to another.
    if (length !== totalSize(files)) throw new Error("a file has changed");
    let end = 0;
    return files.map((file) => {
      end += file.size;
      return new Uint8Array(this.buffer, end - file.size, file.size);
    });
  }

  /**
   * Returns how many bytes the stream held.
   * @param {ReadableStreamBYOBReader} stream
   */
  async fillBuffer(stream) {
    let length = 0;
    for (;;) {
      const { value, done } = await stream.read(new Uint8Array(this.buffer, length));
      if (!value) throw new Error("the stream was cancelled");
      this.buffer = value.buffer;
      length += value.length;
      if (done) return length;
    }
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

/** This page with nothing that it has shown or held, and nothing that an extension has added to its body. */
export function emptyPage() {
  const page = /** @type {HTMLElement} */ (document.documentElement.cloneNode(true));
  for (const added of page.querySelectorAll("body > :not(noscript, script, #app)")) added.remove();
  for (const filled of page.querySelectorAll("#app, #reports, #view")) filled.replaceChildren();
  page.querySelector("title")?.replaceChildren("gpucaps");
  return `<!doctype html>\n${page.outerHTML}`;
}

/**
 * The bytes of a data element that holds base64.
 * @param {string} id
 */
function embeddedBytes(id) {
  const text = atob(embedded(id));
  const bytes = new Uint8Array(text.length);
  // `Uint8Array.from` takes many times as long.
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes;
}

/**
 * Undoes LZMA with the module that is built from `tools/lzma`.
 * @param {Uint8Array} packed
 */
async function decompressed(packed) {
  const code = new Blob([embeddedBytes("decompressor")]).stream().pipeThrough(new DecompressionStream("gzip"));
  const { instance } = await WebAssembly.instantiate(await new Response(code).arrayBuffer());
  const { memory, allocate, decompress } = /** @type {any} */ (instance.exports);
  // The header has it after the properties and the dictionary's size.
  const length = new DataView(packed.buffer).getUint32(5, true);
  const [input, output] = [allocate(packed.length), allocate(length)];
  new Uint8Array(memory.buffer).set(packed, input);
  if (!decompress(input, packed.length, output, length)) throw new Error("this page is damaged");
  return new Uint8Array(memory.buffer, output, length);
}

// The module is inside the page, which is what lets it work from file://.
// Chromium refuses to start a module of over 8 MB, as a debug build's is, synchronously.
// @ts-expect-error: the glue declares it.
await __wbg_init({ module_or_path: await decompressed(embeddedBytes("wasm")) });
