// One person's whole journey with JavaScript off. Usage: node journey.js BOARD_URL INVITE SSH_KEY_FILE
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { follow, launch, open, press } from "./chromium.js";

const [board, invite, keyFile] = process.argv.slice(2);
const browser = await launch();
const page = await open(browser, { javaScriptEnabled: false });
const outsider = await open(browser, { javaScriptEnabled: false });
const field = (label) => page.getByLabel(label, { exact: true });
const text = (where = page, selector = "main") => where.locator(selector).innerText();

const strays = [];
page.on("request", (request) => request.url().startsWith(board) || strays.push(request.url()));
page.on("console", (message) => message.text().includes("Content Security Policy") && strays.push(message.text()));

async function answerChallenge(button) {
  await press(page, "Get a challenge to sign");
  const command = await text(page, "pre:has-text('ssh-keygen')");
  const signature = execSync(command.replace("~/.ssh/id_ed25519", keyFile), { encoding: "utf8", stdio: "pipe" });
  await field("Signature").fill(`\n\n${signature.replaceAll(/^/gm, "    ")}\n`);
  await press(page, button);
}

try {
  await page.goto(board);
  await follow(page, "Sign in");
  await follow(page, "Join with an invite");
  await field("Invite").fill(invite);
  await field("Handle").fill("oncall");
  await answerChallenge("Join");

  await follow(page, "New post");
  await follow(page, "Plan a drill");
  await field("Hypothesis").fill("If a worker dies, another takes over.");
  await field("Text").fill("The lesson is public.\n\n::: internal\nThe host is queue-7.\n:::\n");
  await press(page, "Post");
  assert.match(await text(page, ".summary"), /Add the fault/);
  assert.match(await page.title(), /^Error: /);
  await field("Fault").fill("worker-death");
  await page.getByText("Attach a file").click();
  await field("File").setInputFiles({ name: "trace.log", mimeType: "text/plain", buffer: Buffer.from("a trace") });
  await press(page, "Preview");
  const [asPublic, asMember] = await page.locator(".previews > section").all();
  assert.doesNotMatch(await asPublic.innerText(), /queue-7/);
  assert.match(await asMember.innerText(), /queue-7/);
  assert.equal((await asPublic.boundingBox()).y, (await asMember.boundingBox()).y, "previews stand side by side");
  await page.getByRole("button", { name: "Post", exact: true }).dblclick();
  await page.waitForURL(/\/t\//);
  const thread = page.url().split("#")[0];
  assert.match(await text(), /posted from a form[^]*queue-7[^]*trace\.log/);
  await outsider.goto(board);
  assert.equal(await outsider.locator(".rows > li").count(), 1, "a double click posts once");

  await follow(page, "Quote");
  await field("Text").fill(`${await field("Text").inputValue()}I agree.`);
  await press(page, "Post");
  assert.match(await text(page, ".reply"), /queue-7[^]*I agree\./);
  await outsider.goto(thread);
  assert.match(await text(outsider), /I agree\./);
  assert.doesNotMatch(await outsider.content(), /queue-7/);

  await follow(page, "Edit");
  await field("Text").fill((await field("Text").inputValue()).replace("The lesson", "The revised lesson"));
  await press(page, "Save as a new revision");
  await follow(page, "revision 2");
  await follow(page, "Compare with 1");
  assert.match(await text(page, "ins"), /The revised lesson/);

  await page.goto(thread);
  await follow(page, "View as public");
  assert.doesNotMatch(await page.content(), /queue-7/);
  await follow(page, "Back to your own view");

  await page.locator(".reply").getByRole("link", { name: "Withdraw" }).click();
  await field("Reason").fill("Said too soon.");
  await press(page, "Withdraw and erase");
  assert.match(await text(page, ".reply"), /withdrawn by oncall[^]*Said too soon\./i);
  assert.doesNotMatch(await text(), /I agree\./);

  await press(page, "Sign out");
  await page.goto(thread);
  assert.doesNotMatch(await page.content(), /queue-7/);
  await follow(page, "Sign in");
  await answerChallenge("Sign in");
  assert.equal(page.url(), thread, "signing in returns to the page it began on");
  assert.match(await text(), /queue-7/);
  assert.deepEqual(strays, []);
} finally {
  await browser.close();
}
