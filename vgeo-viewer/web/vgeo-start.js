// Starts the viewer, unless this browser could not run it: then it says why, and downloads nothing more.

const say = (text) => (document.getElementById("message").textContent = text);

if (!isSecureContext) {
  say("This viewer needs WebGPU, which browsers offer only to pages on https:// or on localhost.");
} else if (!(await navigator.gpu?.requestAdapter().catch(() => null))) {
  say("This viewer needs WebGPU, and this browser has none for this GPU. Try a current Chrome, Edge, Firefox or Safari.");
} else {
  say("Loading the viewer…");
  try {
    await (await import("./vgeo-viewer.js")).default();
  } catch (error) {
    say(`The viewer could not be loaded: ${error}`);
  }
}
