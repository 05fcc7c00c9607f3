// Refunds that wait for approval: reading, editing and deciding them, among a few and among thousands.

import { button, checkAccess, expect, heading, offerOf, open, signIn, test } from "./fixtures";
import { call, digits, Project } from "./project";
import { askRefund, copyId, copyRefund, openDesk, refundOf, stored } from "./refunds";
import { runtime, stack } from "./stack";

const LONG = "9007199254740993123";
const TWICE = "Order 0120: charged twice";
const DAMAGED = "Order 0348: damaged parcel";

test.beforeEach(({ project }) => openDesk(project));

test("a refund's link survives signing in, and it is lowered and approved on a phone @both", async ({
  page,
  project,
}) => {
  await askRefund(project, DAMAGED, { amount: 135 });
  const refund = await askRefund(project, TWICE, { amount: 480, order: "0120", chargeId: digits(LONG) });
  await page.setViewportSize({ width: 390, height: 844 });
  // The link that Slack is sent, followed by someone who has yet to sign in.
  const link = project.screen(`inbox/${refund.id}`);
  await open(page, link);
  await expect(heading(page, "Baton")).toBeVisible();
  await signIn(page, "developer", runtime() === "dev" ? link : "");
  const card = refundOf(page, TWICE);
  await expect(card).toBeFocused();
  await expect(card).toHaveAccessibleName("Refund agent asks for refund");
  await expect(card).toContainText("The rule Refunds sent this here. Any developer may say yes.");
  await expect(card.getByRole("definition")).toContainText([LONG]);
  await expect(card).toContainText("I was charged twice");
  await expect(card.getByRole("link", { name: /Link to this card.*(now|ago)/ })).toHaveAttribute(
    "href",
    link,
  );
  await button(card, "Edit").click();
  await card.getByLabel("Amount").fill("120");
  await expect(card.getByRole("list", { name: "Changes" })).toHaveText("Amount: from 480 to 120");
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
  await checkAccess(page, "A refund on a phone");
  await button(card, "Approve as changed").click();
  await expect(card).toContainText("You approved it.");
  const kept = await stored(refund);
  expect(JSON.parse(kept)).toMatchObject({ arguments: { amount: 120, order: "0120" } });
  expect(kept.split(`"chargeId":${LONG}`)).toHaveLength(3);
});

test("a schema makes the form, which the keyboard alone can fill in and approve", async ({
  page,
  project,
}) => {
  const properties = {
    amount: { type: "number", title: "Sum to pay", minimum: 1 },
    charge: { type: "integer" },
    method: { type: "string", enum: ["card", "voucher"] },
    notify: { type: "boolean" },
  };
  const values = { amount: 480, charge: digits(LONG), method: "card" };
  const refund = await askRefund(project, TWICE, values, { type: "object", properties });
  await signIn(page, "developer", project.screen("inbox"));
  await expect(page.getByText("I was charged twice")).toBeVisible();
  const { keyboard } = page;
  const retype = async (text: string) => {
    await keyboard.press("ControlOrMeta+a");
    await keyboard.type(text);
  };
  await keyboard.type("je");
  await expect(page.getByLabel("Sum to pay")).toBeFocused();
  await retype("1,5");
  await expect(page.getByLabel("Sum to pay")).toHaveAccessibleDescription(/no commas/);
  await retype("0");
  await expect(page.getByLabel("Sum to pay")).toHaveAccessibleDescription(/greater or equal to 1/);
  await checkAccess(page, "Editing a refund");
  await retype("99.5");
  await keyboard.press("Enter");
  await keyboard.press("Tab");
  await retype("9007199254740993124");
  for (const key of ["Tab", "v", "Tab", "y", "Tab", "Tab", "Tab", "Tab"]) await keyboard.press(key);
  await expect(button(page, "Approve as changed")).toBeFocused();
  await keyboard.press("Enter");
  await expect(page.getByRole("article")).toContainText("You approved it.");
  await expect(page.getByRole("article")).toBeFocused();
  const kept = await stored(refund);
  expect(JSON.parse(kept)).toMatchObject({ arguments: { amount: 99.5, method: "voucher", notify: true } });
  expect(kept).toContain('"charge":9007199254740993124');
});

test("a schema's references and optional fields get their own controls", async ({ page, project }) => {
  const orNull = (schema: object) => ({ anyOf: [schema, { type: "null" }] });
  const schema = {
    type: "object",
    $defs: { Way: { type: "string", title: "Way", enum: ["card", "voucher"] } },
    properties: {
      method: orNull({ $ref: "#/$defs/Way" }),
      coupon: orNull({ type: "string" }),
      memo: orNull({ type: "string" }),
    },
  };
  const refund = await askRefund(
    project,
    TWICE,
    { amount: 5, method: "card", coupon: null, memo: null },
    schema,
  );
  await signIn(page, "developer", project.screen("inbox"));
  await page.getByText("JSON", { exact: true }).click();
  await expect(page.getByText('"coupon": null')).toBeVisible();
  await button(page, "Edit").click();
  await page.getByLabel("Method").selectOption("voucher");
  await page.getByLabel("Coupon").fill("0120");
  await expect(page.locator("[aria-invalid=true]")).toHaveCount(0);
  await button(page, "Approve as changed").click();
  await expect(page.getByRole("article")).toContainText("You approved it.");
  expect(JSON.parse(await stored(refund))).toMatchObject({
    arguments: { method: "voucher", coupon: "0120", memo: null },
  });
});

test("a refusal stays until it is dismissed, and the conversation records the edit", async ({
  page,
  project,
}) => {
  await askRefund(project, TWICE, { amount: 480 });
  await signIn(page, "developer", project.screen("inbox"));
  await button(page, "Edit").click();
  await page.getByLabel("Amount").fill("500");
  await button(page, "Approve as changed").click();
  await expect(page.getByRole("alert")).toContainText("allows only an edit where");
  await button(page, "Edit as JSON").click();
  const json = page.getByLabel("All of it");
  for (const [text, fault] of [
    ["null", /cannot be null/],
    [`{"amount": 1, "id": ${LONG}00}`, /too many digits/],
    ['{"amount": 1e999}', /too many digits/],
  ] as const) {
    await json.fill(text);
    await expect(json).toHaveAccessibleDescription(fault);
    await expect(page.getByRole("button", { name: "Approve" })).toBeDisabled();
  }
  await json.fill('{"amount": 120}');
  await button(page, "Approve as changed").click();
  await expect(page.getByRole("article")).toContainText("You approved it. Amount: from 480 to 120");
  await page.getByRole("link", { name: TWICE }).click();
  await expect(page.getByRole("main")).toContainText("approved refund for Refund agent");
  await button(page.getByRole("alert"), "Dismiss").click();
  await expect(page.getByRole("alert")).toHaveCount(0);
});

test("nothing is hidden, and no key approves what is out of sight", async ({ page, project }) => {
  const first = await askRefund(project, TWICE, { amount: 5, to: "ana\u202egro.live\u200b" });
  const long = await askRefund(project, DAMAGED, { amount: 5, why: "line\n".repeat(60), last: "all of it" });
  await signIn(page, "developer", project.screen("inbox"));
  await expect(refundOf(page, TWICE).getByRole("definition")).toContainText(["anaU+202Egro.liveU+200B"]);
  await expect(button(refundOf(page, DAMAGED), "Show the rest")).toBeVisible();
  const sent: string[] = [];
  page.on("request", (request) => request.method() === "POST" && sent.push(request.url()));

  const now = Date.now();
  await page.clock.setFixedTime(now);
  await page.keyboard.type("jja");
  await expect(button(refundOf(page, DAMAGED), "Show less")).toBeVisible();
  const scrollAway = async () => {
    await page.evaluate(() => scrollTo(0, 5_000));
    await expect(refundOf(page, TWICE)).not.toBeInViewport();
  };
  await button(refundOf(page, TWICE), "Approve").focus();
  await scrollAway();
  await page.keyboard.press("Space");
  await expect(button(refundOf(page, TWICE), "Approve")).toBeInViewport();
  await page.clock.setFixedTime(now + 5_000);
  await scrollAway();
  // The first brings the card back, and the second comes before anyone could have read it.
  await page.keyboard.type("aa");
  await expect(refundOf(page, TWICE)).toBeInViewport({ ratio: 0.99 });
  await checkAccess(page, "A desk's inbox");
  expect(sent).toEqual([]);
  await page.clock.setFixedTime(now + 10_000);
  await page.keyboard.press("a");
  await expect(refundOf(page, TWICE)).toContainText("You approved it.");
  expect(await stored(first)).toContain('"status":"approved"');
  expect(await stored(long)).toContain('"status":"pending"');

  // Nor has anyone read a card that has only now arrived, though it is in view.
  await page.setViewportSize({ width: 1280, height: 3_000 });
  await project.offer("latest", { toAgent: "staff" });
  await expect(offerOf(page, "latest")).toBeInViewport({ ratio: 0.99 });
  await page.keyboard.type("jjar");
  await expect(offerOf(page, "latest").getByLabel("Reason")).toBeFocused();
  expect(sent).toHaveLength(1);
});

test("one inbox has every project's cards, and its filters stay in the address", async ({
  page,
  project,
}) => {
  const other = await Project.create();
  await openDesk(other, { role: "maintainer" });
  await project.offer("brief", { toAgent: "staff", context: { about: project.id } });
  await askRefund(other, DAMAGED, { amount: 900, about: project.id });
  await signIn(page, "developer", project.screen("inbox"));
  await page.getByLabel("Waiting in").selectOption("All my projects");
  await page.getByRole("searchbox").fill(project.id);
  const cards = page.getByRole("article");
  await expect(cards).toHaveText([/brief.*Any developer may say yes/s, /Order 0348.*Any maintainer may/s]);
  await page.getByLabel("Agent", { exact: true }).selectOption("staff");
  await expect(cards).toHaveText([/brief/]);
  await page.getByLabel("Agent", { exact: true }).selectOption("Any agent");
  await page.getByLabel("Kind").selectOption("Approvals");
  await page.reload();
  await expect(cards).toHaveText([/Order 0348/]);
  await expect(page.getByRole("searchbox")).toHaveValue(project.id);
  await expect(button(cards, "Approve")).toBeDisabled();
  await expect(button(cards, "Reject")).toBeEnabled();
  await openDesk(other, { approvers: [stack().users.owner.id] });
  await expect(cards).toContainText("Only owner may say yes.");
  await (await other.customer(DAMAGED)).close();
  await expect(cards).toContainText("Cancelled before anyone decided.");
});

test("of 10,000 that wait, a page is read and drawn, and each has its link", async ({ page, project }) => {
  const decided = await askRefund(project, TWICE, { amount: 480 });
  const remove = copyRefund(decided.id, 10_000);
  try {
    await call("POST", `${decided.path}/reject`, { reason: "Paid already" });
    const asked: URL[] = [];
    page.on("request", (request) => asked.push(new URL(request.url())));
    await signIn(page, "developer", project.screen("inbox"));
    const cards = page.getByRole("article");
    await expect(page).toHaveTitle(/^\(1,000\+\)/);
    await expect(cards).toHaveCount(25);
    await expect(cards.last()).toContainText("Customer 25");
    await button(page, "Show more").click();
    await expect(cards).toHaveCount(50);

    await open(page, project.screen(`inbox/${copyId(9_000)}`));
    await expect(cards.first()).toContainText("Customer 9000");
    await expect(cards.first()).toBeFocused();
    await open(page, project.screen(`inbox/${decided.id}`));
    await expect(cards.first()).toContainText("owner rejected it. Paid already");
    await open(page, project.screen(`inbox/${copyId(10_001)}`));
    await expect(page.getByText("This link leads to nothing")).toBeVisible();
    await open(page, project.screen("inbox?q=order-7777"));
    await expect(cards).toHaveText([/Customer 7777/]);

    const pages = asked.filter(
      ({ pathname, searchParams }) => pathname.endsWith("/inbox") && !searchParams.has("ids"),
    );
    expect(new Set(pages.map(({ searchParams }) => searchParams.get("limit")))).toEqual(
      new Set(["1", "25", "50"]),
    );
    expect(pages.filter(({ searchParams }) => searchParams.has("cursor"))).toEqual([]);
  } finally {
    remove();
  }
});
