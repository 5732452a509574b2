// Starts the Chromium on PATH, with nothing that would reach beyond this machine.
import { accessSync, constants } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

function executable() {
  for (const folder of process.env.PATH.split(delimiter)) {
    for (const name of ["chromium", "chromium-browser", "google-chrome"]) {
      try {
        accessSync(join(folder, name), constants.X_OK);
        return join(folder, name);
      } catch {
        continue;
      }
    }
  }
  throw new Error("These tests need Chromium on PATH.");
}

export function launch() {
  return chromium.launch({
    executablePath: executable(),
    args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
  });
}

/** A page that waits long enough for a busy machine. */
export async function open(browser, options) {
  const context = await browser.newContext(options);
  context.setDefaultTimeout(120_000);
  return context.newPage();
}

export function press(page, name) {
  return page.getByRole("button", { name, exact: true }).first().click();
}

export function follow(page, name) {
  return page.getByRole("link", { name, exact: true }).first().click();
}
