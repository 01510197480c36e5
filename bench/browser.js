// What browser.py runs in the page.
// biome-ignore-all lint/correctness/noUnusedVariables: browser.py calls them by name.

/** @returns {Promise<void>} */
const nextTask = () =>
  new Promise((done) => {
    const channel = new MessageChannel();
    channel.port1.onmessage = () => done();
    channel.port2.postMessage(0);
  });

/**
 * @param {string} selector
 * @returns {Promise<HTMLInputElement>}
 */
async function until(selector) {
  while (!document.querySelector(selector)) await new Promise((done) => setTimeout(done, 5));
  return /** @type {HTMLInputElement} */ (document.querySelector(selector));
}

/**
 * Milliseconds until the page has done an action's work and laid itself out.
 * @param {() => unknown} action
 */
async function timed(action) {
  const started = performance.now();
  await action();
  await nextTask();
  document.body.getBoundingClientRect();
  return performance.now() - started;
}

/** @param {(round: number) => unknown} action */
async function median(action) {
  const times = [];
  for (let round = 0; round < 9; round++) {
    await new Promise((done) => setTimeout(done, 100));
    times.push(await timed(() => action(round)));
  }
  return times.sort((a, b) => a - b)[4];
}

/**
 * @param {string} selector
 * @param {string[]} texts
 */
const typing = (selector, texts) =>
  median(async (round) => {
    const field = await until(selector);
    field.value = texts[round % texts.length];
    field.dispatchEvent(new InputEvent("input", { bubbles: true }));
  });

/** Milliseconds from the start of navigation until the first screen has been drawn. */
async function usableAt() {
  await until("#load-examples");
  await new Promise(requestAnimationFrame);
  await nextTask();
  return performance.now();
}

async function addPicker() {
  await until("#load-examples");
  return document.body.appendChild(
    Object.assign(document.createElement("input"), { id: "picker", type: "file", multiple: true }),
  );
}

const picked = async () => [...((await until("#picker")).files ?? [])];

/** @param {number} atOnce */
async function parseAll(atOnce) {
  const waiting = (await picked()).values();
  const parseWaiting = async () => {
    for (const file of waiting) JSON.parse(await file.text());
  };
  return timed(() => Promise.all(Array.from({ length: atOnce }, parseWaiting)));
}

/** The total time, the longest time for which no timer could run, and how many states of progress were shown. */
async function dropAll() {
  const dataTransfer = new DataTransfer();
  for (const file of await picked()) dataTransfer.items.add(file);
  const shown = new Set();
  let pause = 0;
  let last = performance.now();
  const look = () => {
    pause = Math.max(pause, performance.now() - last);
    last = performance.now();
    const progress = document.querySelector("progress");
    if (progress) shown.add(progress.value);
  };
  const timer = setInterval(look, 5);
  const total = await timed(async () => {
    (await until("h1")).dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    await until("#map");
  });
  clearInterval(timer);
  look();
  return { total, pause, steps: shown.size };
}

async function tableActions() {
  await until("table.grid");
  const switches = await median(async () => (await until("#differences")).click());
  const scrolling = await median(async (round) => {
    const scroller = await until(".scroller");
    scroller.scrollTo(round * 400, round * 2000);
    scroller.dispatchEvent(new Event("scroll"));
  });
  return { switches, scrolling, search: await typing("input[type=search]", ["m", "mem", "clock"]) };
}

async function fleetActions() {
  return {
    distribution: await typing("#key", ["device.vbios_version", "nvml.temperature", "device.memory"]),
    requirement: await typing("#require", ["device.memory > 100 GiB", "device.pcie_width < 16"]),
    picking: await median(async () =>
      (await until("#map svg")).dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight", bubbles: true })),
    ),
  };
}

/** The WebAssembly memory, the script heap, and the text in the page. */
function megabytes() {
  const page = /** @type {any} */ (window);
  return (
    (page.wasmMemory.buffer.byteLength + page.performance.memory.usedJSHeapSize + document.body.innerHTML.length) / 1e6
  );
}
