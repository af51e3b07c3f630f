// The screen's arithmetic, which needs no browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import { duration, schedule, size } from "../../server/web/format.js";
import { progressOf } from "../../server/web/health.js";

const afterTenSeconds = (counts) =>
  progressOf({
    started_at: "2027-01-02T08:00:00.000000Z",
    finished_at: "2027-01-02T08:00:10.000000Z",
    source_rows: 600,
    loaded_rows: 500,
    resumed_rows: 0,
    rejected_rows: 0,
    ...counts,
  });

test("an estimate that is missing or passed gives no percentage", () => {
  for (const expected_rows of [null, 0, 499, 500]) {
    const unknown = { total: null, percent: null, timeLeft: null, perSecond: 50 };
    assert.deepEqual(afterTenSeconds({ expected_rows }), unknown);
  }
  assert.equal(afterTenSeconds({ expected_rows: 501 }).total, 600);
  assert.equal(afterTenSeconds({ expected_rows: 501, source_rows: 500 }).percent, 99);
});

test("rows of an earlier run count as progress, but not as speed", () => {
  assert.deepEqual(afterTenSeconds({ expected_rows: 1000, resumed_rows: 400 }), {
    total: 1000,
    percent: 50,
    perSecond: 10,
    timeLeft: 50_000,
  });
  assert.equal(afterTenSeconds({ expected_rows: 1000, resumed_rows: 500 }).timeLeft, null);
});

test("figures round into the next unit", () => {
  assert.deepEqual([0, 999.6, 9949, 9950, 59_600, 3_599_600].map(duration), [
    "0 ms",
    "1.0 s",
    "9.9 s",
    "10 s",
    "1 min 0 s",
    "1 h 0 min",
  ]);
  assert.deepEqual([0, 999, 999_600, 10_485_760].map(size), ["0 B", "999 B", "1 MB", "10.5 MB"]);
  assert.deepEqual([1, 24, 36].map(schedule), ["Every hour", "Every day", "Every 36 hours"]);
});
