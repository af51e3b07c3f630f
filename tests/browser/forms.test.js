import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { screenTest } from "./screen.js";

const pick = (object, like) => Object.fromEntries(Object.keys(like).map((k) => [k, object[k]]));

screenTest("creating shows each refusal at its field", async ({ screen, page, rig }) => {
  rig.addEvents(40);
  await screen.signIn();
  await screen.press("New export");
  const refuses = async (values, label, text) => {
    await screen.fill(values);
    await screen.press("Create export");
    await screen.seesRefusal(label, text);
    assert.equal(await page.locator("[aria-invalid]").count(), 1);
  };
  await refuses({}, "Google Cloud project", "project_id is required");
  await refuses({ "Google Cloud project": " acme-data ", Dataset: "a-b" }, "Dataset", "got a-b");
  await refuses(
    { Dataset: "echo", Table: "zdarzenia ż", "Hours between runs": "1.5" },
    "Hours between runs",
    "got 1.5",
  );
  await refuses({ "Hours between runs": "24" }, "Your name", "created_by is required");

  const more = page.getByText("More options");
  await more.click();
  await screen.fill({ "Your name": "ops", "Columns to leave out": "user_agent, nope" });
  await more.click();
  await refuses({}, "Columns to leave out", "exclude names nope");

  await screen.field("Route").selectOption("Straight to Google");
  await screen.field("Create the table, and add new columns to it").check();
  await screen.fill({
    "Columns to leave out": "user_agent, referrer,",
    "Columns to hash": "user_id",
    "Start from": "2020-01-31",
    "Bad rows allowed": "5",
  });
  await screen.press("Check first");
  await screen.sees("Ready to run");
  assert.deepEqual(await rig.exports(), []);

  await screen.press("Create export");
  await screen.sees("acme-data.echo.zdarzenia ż", "article");
  const expected = {
    source: "web_analytics_events",
    project_id: "acme-data",
    every_hours: 24,
    created_by: "ops",
    via: "google",
    manage_table: true,
    start_from: "2020-01-31T00:00:00.000000Z",
    columns: null,
    exclude: ["user_agent", "referrer"],
    hash: ["user_id"],
    max_bad_rows: 5,
  };
  assert.deepEqual(pick((await rig.exports())[0], expected), expected);

  await screen.press("New export");
  await screen.fill({
    "Google Cloud project": "acme-data",
    Dataset: "echo",
    Table: "zdarzenia ż",
    "Your name": "ops",
  });
  await screen.press("Create export");
  await screen.sees("a second would repeat every row", "dialog [role=alert]");
});

screenTest("a job is scheduled, and a broken one is explained", async ({ screen, page, rig }) => {
  await screen.signIn();
  await screen.press("New export");
  await screen.field("A job").check();
  await screen.sees("No jobs found");
  await screen.press("Cancel");

  rig.writeJobFile("echo/public/broken/job.yaml", "- do: export\n  fiel: rows.sql\n");
  rig.writeJobFile("echo/public/numbers/job.yaml", "- do: export\n  file: rows.sql\n");
  rig.writeJobFile("echo/public/numbers/rows.sql", "SELECT generate_series(1, 7)");
  await screen.press("New export");
  await screen.field("A job").check();
  await screen.sees(/job\.yaml, line 2: .*fiel/);
  await screen.fill({ "Your name": "ops" });
  await screen.press("Create export");
  await screen.sees("echo.public.numbers", "h1");

  await screen.press("Run now");
  await screen.seesStatus("OK");
  await screen.sees("7 rows", ".report");
  await screen.sees("Synced", ".entry");
  await screen.press("Change");
  assert.equal(await page.locator("dialog input").count(), 1);
});

screenTest("a change sends only what was edited", async ({ screen, page, rig }) => {
  const id = await rig.define({ exclude: ["url"], hash: ["user_id"], max_bad_rows: 3 });
  await screen.signIn();
  await screen.press("Change");
  await screen.fill({ "Columns to leave out": "id" });
  await screen.press("Save changes");
  await screen.seesRefusal("Columns to leave out", "exclude can't name id");

  await screen.fill({ "Columns to leave out": "", "Hours between runs": "48" });
  const request = page.waitForRequest((each) => each.method() === "PATCH");
  await screen.press("Save changes");
  assert.deepEqual((await request).postDataJSON(), {
    export_id: id,
    every_hours: 48,
    exclude: null,
  });
  await screen.sees("Every 2 days");

  await screen.openTab("Schema");
  await screen.sees("STRING, hashed");
  const download = page.waitForEvent("download");
  await screen.press("Download schema.json");
  assert.deepEqual(
    JSON.parse(await readFile(await (await download).path(), "utf8")),
    await rig.call("GET", `schema?export_id=${id}`),
  );
});

screenTest("removing asks first", async ({ screen, rig }) => {
  const kept = await rig.define({ table_id: "kept" });
  await screen.signIn(undefined, `#${await rig.define()}`);
  await screen.press("Remove");
  await screen.sees("The rows in acme-data.echo.events stay");
  assert.equal(await screen.focusedText(), "Cancel");
  await screen.press("Cancel");
  assert.equal((await rig.exports()).length, 2);

  await screen.press("Remove");
  await screen.press("Remove export");
  await screen.sees("acme-data.echo.kept", "article");
  assert.deepEqual(
    (await rig.exports()).map((each) => each.id),
    [kept],
  );
});
