/* global initSync */
// This follows wasm-bindgen's glue in one module. Starting synchronously is what lets the page work from file://.
const base64 = document.getElementById("wasm").textContent;
const module = Uint8Array.fromBase64?.(base64) ?? Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
initSync({ module });
