import assert from "node:assert/strict";
import { EVENTS, READ_BEARER, until } from "./rig.js";
import { screenTest } from "./screen.js";

screenTest("progress is live, and leaves the user's place alone", async ({ screen, page, rig }) => {
  rig.addEvents(12_000);
  await rig.create();
  rig.hold("true");
  await screen.signIn();
  await screen.sees("No runs yet");
  await screen.button("Run now").dblclick();
  await screen.sees(/^0 of about [\d,]+ rows/);
  assert.equal(await screen.focusedText(), "Run now");

  const summary = page.locator(".report summary");
  await summary.click();
  await page.locator(".report code").selectText();
  await summary.focus();
  rig.release();
  await screen.seesStatus("OK");
  await screen.sees("12,000 rows", ".report");
  assert.equal(await page.locator(".report[open] summary:focus").count(), 1);
  const [{ latest_run: report }] = await rig.exports();
  assert.equal(await page.evaluate(() => `${getSelection()}`), report.id);
  assert.equal(rig.sql("SELECT count(*) FROM warehouse_runs"), "1");
});

screenTest("a run shows how far it is, and can be cancelled", async ({ screen, page, rig }) => {
  rig.addEvents(50_000);
  await rig.create();
  rig.hold("NEW.duration_ms > 6000");
  await screen.signIn();
  await screen.press("Run now");
  const bar = page.locator(".live [role=progressbar]");
  await screen.sees(/^[1-9][\d,]+ of about/);
  assert.match(await bar.getAttribute("aria-valuenow"), /^[1-9]\d?$/);

  await screen.press("Cancel run");
  await until(() => rig.sql("SELECT cancelled FROM warehouse_runs") === "t");
  // The server learns of it with one renewal of the lease, and has acted by the next. Pages that
  // are let go sooner can finish the run first.
  const lease = () => rig.sql("SELECT lease_until FROM warehouse_runs");
  for (let renewals = 0; renewals < 2; renewals++) {
    const before = lease();
    await until(() => lease() !== before);
  }
  rig.release();
  await screen.sees("cancelled", "article > .notice");
  assert.equal(await screen.focusedText(), "web_analytics_events");
});

screenTest("pausing, overdue and failing each say what to do", async ({ screen, page, rig }) => {
  rig.addEvents(5);
  await rig.define();
  rig.sql("UPDATE warehouse_exports SET created_at = now() - interval '5 hours'");
  await screen.signIn();
  await screen.seesStatus("Overdue");
  await screen.sees("ECHO_SCHEDULER=on");
  assert.equal(await page.title(), "(1) Echo Warehouse");

  await screen.press("Pause");
  await screen.seesStatus("Paused");
  await screen.sees("Nothing is flowing");
  await screen.press("Resume");
  await screen.button("Pause").waitFor();
  assert.equal((await rig.exports())[0].paused, false);

  await screen.press("Run now");
  await screen.seesStatus("Failing");
  await screen.sees((await rig.exports())[0].latest_run.error, "article > .notice");
  await screen.sees("1 of 1 export needs attention");
  await screen.openTab("Check");
  await screen.press("Run the check");
  await screen.sees("A run would fail");
  await screen.sees("Failed", ".checks");
});

screenTest("reports come a page at a time, each once", async ({ screen, page, rig }) => {
  const id = await rig.create();
  const shown = () => page.locator(".report").evaluateAll((all) => all.map((each) => each.id));
  await rig.run(id);
  const copy = (count, step) =>
    rig.sql(`INSERT INTO warehouse_runs (export_id, started_at, finished_at, outcome)
             SELECT '${id}', now() + i * interval '${step}', now() + i * interval '${step}', 'done'
             FROM generate_series(1, ${count}) i`);
  const showsNewest = async (count) => {
    const reports = await rig.call("GET", `runs?export_id=${id}&limit=${count}`);
    const ids = reports.map((report) => `run-${report.id}`);
    assert.equal(ids.length, count);
    await until(async () => `${await shown()}` === `${ids}`);
  };
  copy(59, "-1 hour");
  await screen.signIn();
  await showsNewest(30);
  await screen.press("Show older runs");
  await showsNewest(60);
  assert.equal(await screen.button("Show older runs").count(), 0);

  await screen.press("Run now");
  await until(() => rig.sql("SELECT count(finished_at) FROM warehouse_runs") === "61");
  await showsNewest(61);
  await page.locator(".bar").nth(28).click();
  await screen.sees("empty", ".report[open] .notice");

  // More new reports than a page holds must not leave a gap above the old ones.
  copy(40, "1 millisecond");
  await screen.wake();
  await showsNewest(30);
});

screenTest("rejected rows are listed, and retried once mended", async ({ screen, page, rig }) => {
  rig.addEvents(200);
  rig.sql("UPDATE web_analytics_events SET occurred_at = '20000-01-01' WHERE duration_ms <= 120");
  await rig.run(await rig.create({ max_bad_rows: 500 }));
  await screen.signIn();
  await screen.sees("120 rows set aside");
  await page.getByRole("link", { name: "See which, and why" }).click();
  await screen.press("Show all 120");
  assert.equal(await page.locator("tbody tr").count(), 120);

  rig.sql("UPDATE web_analytics_events SET occurred_at = received_at");
  await screen.press("Retry these rows");
  await screen.sees("No rejected rows");
  await screen.sees("All data is flowing");
  assert.equal(rig.warehouseSql(`SELECT count(*), count(DISTINCT id) FROM ${EVENTS}`), "200|200");
});

screenTest(
  "verify finds missing and repeated rows; repair loads",
  async ({ screen, page, rig }) => {
    rig.addEvents(50);
    await rig.run(await rig.create());
    await screen.signIn();
    await screen.openTab("Verify");
    await screen.press("Verify");
    await screen.sees("No row is missing or repeated");

    await screen.fill({ From: "2020-02-01", To: "2020-01-01" });
    await screen.press("Verify");
    await screen.seesRefusal("From", "from must not be after to");

    rig.warehouseSql(`DELETE FROM ${EVENTS} WHERE duration_ms <= 3;
                    INSERT INTO ${EVENTS} SELECT * FROM ${EVENTS} WHERE duration_ms = 9`);
    await screen.fill({ From: "", To: "" });
    await page.keyboard.press("Enter");
    await screen.sees("3 rows missing, 1 row repeated");
    await screen.sees("acme-data.echo.events", "pre");

    await screen.press("Verify and repair");
    await screen.sees("The repair loaded 3 rows");
    await screen.sees(/^1 row repeated/);
    assert.equal(rig.warehouseSql(`SELECT count(DISTINCT id) FROM ${EVENTS}`), "50");
  },
);

screenTest("a hold says why, and asks before it is ended", async ({ screen, page, rig }) => {
  rig.addEvents(5);
  const id = await rig.create({ exclude: ["url"] });
  rig.sql("ALTER TABLE web_analytics_events ADD api_token text");
  await rig.run(id);
  await screen.signIn(READ_BEARER);
  await screen.seesStatus("Held");
  await screen.sees("may be private: api_token", "article > .notice");
  assert.equal(await page.title(), "(1) Echo Warehouse");
  assert.equal(await page.locator("article > .notice").count(), 1);
  assert.equal(await screen.button("Accept").count(), 0);

  await screen.press("Sign out");
  await screen.signIn();
  await screen.press("Reset");
  await screen.press("Reset export");
  await screen.sees("Export reset, but still held");
  await screen.assertAccessible();

  await screen.press("Accept");
  await screen.sees("api_token", "dialog");
  await screen.press("Cancel");
  assert.equal((await rig.exports())[0].status, "held");
  await screen.press("Accept");
  await screen.press("Accept and go on");
  await screen.sees("Hold accepted");
  assert.equal((await rig.exports())[0].held, null);
});
