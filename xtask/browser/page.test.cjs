const assert = require("node:assert/strict");
const { execFileSync, spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const { tmpdir } = require("node:os");
const { join } = require("node:path");
const { json } = require("node:stream/consumers");
const { after, before, test } = require("node:test");

const { chromium } = require("playwright-core");

const MARKUP = `<!doctype html><h1 id="x">Hi</h1><img src="x" onerror="top.document.title='a script ran'"></script>`;

const folder = fs.mkdtempSync(join(tmpdir(), "aios-"));
const [prompts, children, faults] = [[], [], []];
let browser, elsewhere, link, page, options;

const start = (...words) => children[children.push(spawn(process.env.AIOS, words, options)) - 1];
const aios = (...words) => execFileSync(process.env.AIOS, words, options);
const panel = () => page.locator("#panel");

before(async () => {
  // It is the model, and also another site.
  elsewhere = http.createServer(async (request, response) => {
    if (request.method === "GET") return response.end("<!doctype html>");
    prompts.push(JSON.stringify(await json(request)));
    const message = { role: "assistant", content: JSON.stringify({ text: MARKUP }) };
    response.end(JSON.stringify({ choices: [{ message, finish_reason: "stop" }], usage: { cost: 0.25 } }));
  });
  await once(elsewhere.listen(0, "127.0.0.1"), "listening");
  const OPENAI_BASE_URL = `http://127.0.0.1:${elsewhere.address().port}/v1`;
  options = { cwd: folder, env: { PATH: process.env.PATH, AIOS_MODEL: "openai/test", OPENAI_BASE_URL } };
  fs.cpSync(join(__dirname, "project"), folder, { recursive: true });
  link = String(await once(start("serve").stdout, "data")).trim();
  browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
  page = await browser.newPage();
  page.on("pageerror", (error) => faults.push(error));
  page.on("response", (response) => response.url().includes("beacon") && faults.push("a template loaded something"));
});

after(async () => {
  await browser?.close();
  children.forEach((child) => child.kill());
  elsewhere.close();
  fs.rmSync(folder, { recursive: true });
});

test("a run appears, and its step is watched as it works", async () => {
  await page.goto(link);
  await page.getByText("No runs yet").waitFor();
  start("run", "workflow.md");
  await page.getByRole("link", { name: "1 prepare, running" }).click();
  await panel().getByText("<b>getting ready</b>").waitFor();
  fs.writeFileSync(join(folder, "go"), "");
  await page.getByRole("link", { name: "1 prepare, succeeded" }).waitFor();
  await page.getByRole("link", { name: "2 polish, waiting" }).waitFor();
});

test("a model's markup shows as text, and its preview can do nothing", async () => {
  await page.getByRole("link", { name: "Inbox" }).click();
  await page.getByRole("link", { name: "review 2@1/2" }).click();
  assert.equal(await panel().locator(".value pre").textContent(), MARKUP);
  assert.equal(await panel().frameLocator("iframe[sandbox='']").locator("#x").textContent(), "Hi");
  assert.equal(await page.locator("#x").count(), 0);
  assert.doesNotMatch(await page.title(), /a script ran/);
});

test("a rejection starts the next round, with its notes, which outlast a reload", async () => {
  await panel().getByLabel("no", { exact: true }).check();
  await panel().getByLabel("notes").fill("@seal.svg is too loud");
  await page.reload();
  await panel().getByRole("button", { name: "Send answer" }).click();
  await page.getByRole("link", { name: "review 2@2/2" }).waitFor();
  assert.match(prompts[1], /@seal.svg is too loud/);
});

test("the keyboard alone approves", async () => {
  await page.keyboard.press("Escape");
  await page.locator("#inbox a:focus").waitFor();
  await page.keyboard.press("Enter");
  await panel().getByRole("heading", { name: "2@2/2" }).waitFor();
  for (let presses = 0; !(await page.locator("input[value=yes]:focus").count()); presses += 1) {
    assert.ok(presses < 10, "Tab does not reach the form");
    await page.keyboard.press("Tab");
  }
  for (const key of ["Space", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await page.getByRole("link", { name: "sign 3" }).waitFor();
});

test("a ui Template shows the step's values and gives its answer, and the run finishes", async () => {
  await page.getByRole("link", { name: "sign 3" }).click();
  const template = panel().frameLocator("form iframe");
  assert.equal(await template.locator("blockquote").textContent(), MARKUP);
  assert.match(await template.getByAltText("seal").getAttribute("src"), /^data:image\/svg/);
  await template.getByLabel("Name").fill("Zoë");
  await template.getByRole("link").click();
  await panel().getByLabel("copies").fill("many");
  await panel().getByRole("button", { name: "Send answer" }).click();
  await panel().getByRole("alert").getByText("copies").waitFor();
  await panel().getByLabel("copies").fill("2");
  await panel().getByRole("button", { name: "Send answer" }).click();
  await page.getByText("Nothing is waiting").waitFor();
  await panel().getByRole("link", { name: "Show in its run" }).click();
  await page.locator("#head .badge").getByText("succeeded").waitFor();
  await page.locator("#head").getByText("$0.5").waitFor();
  const { name, urgent, copies } = JSON.parse(aios("show", "--json")).outputs;
  assert.deepEqual([name, urgent, copies], ["Zoë", false, 2]);
  assert.doesNotMatch(await page.title(), /a script ran/);
});

test("the saved file shows the same, and the arrow keys move through its graph", async () => {
  aios("show", "--html", "run.html");
  await page.goto(`file://${folder}/run.html`);
  await page.getByRole("link", { name: "1 prepare, succeeded" }).focus();
  for (const key of ["ArrowDown", "Enter"]) await page.keyboard.press(key);
  assert.equal(await panel().locator(".value pre").first().textContent(), MARKUP);
  await panel().getByRole("link", { name: "Open its 2 rounds" }).click();
  await page.getByRole("link", { name: "Timeline" }).click();
  await page.locator("#timeline").getByRole("link", { name: "@2 polish" }).waitFor();
  assert.deepEqual(faults, []);
});

test("an answer that came second is told so, and a question answered elsewhere closes", async () => {
  await once(start("resume", "--from", "3"), "exit");
  const run = JSON.parse(aios("show", "--json")).run_id;
  await page.goto(`${link}#run=${run}&step=3`);
  await panel().getByLabel("copies").fill("7");
  // The page is kept from hearing of the other answer.
  await page.route("**/runs", (route) => route.abort());
  aios("answer", run, "3", "-i", "name=A", "-i", "urgent=no", "-i", "copies=1", "--by", "someone");
  await panel().getByRole("button", { name: "Send answer" }).click();
  await panel().getByText("someone answered").waitFor();
  await page.unrouteAll();
  await page.locator("#head .badge").getByText("succeeded").waitFor();
  assert.match(await panel().getByRole("alert").textContent(), /not recorded.*copies: 7/s);

  await once(start("resume", "--from", "3"), "exit");
  await panel().getByLabel("copies").waitFor();
  aios("answer", run, "3", "-i", "name=B", "-i", "urgent=no", "-i", "copies=1");
  await panel().getByRole("button", { name: "Carry the run on" }).click();
  await page.locator("#head .badge").getByText("succeeded").waitFor();
});

test("a request with no token is refused, and so is one from another site that has it", async () => {
  assert.equal((await page.goto(new URL(link).origin)).status(), 401);
  await page.goto(`http://127.0.0.1:${elsewhere.address().port}`);
  const response = page.waitForResponse(link);
  await page.evaluate((address) => fetch(address, { method: "POST", mode: "no-cors" }).catch(() => {}), link);
  assert.equal((await response).status(), 403);
});
