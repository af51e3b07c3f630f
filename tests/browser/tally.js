// A reporter for node:test that adds this suite's line for scripts/with-tally.

import { appendFileSync } from "node:fs";

export default async function* tally(events) {
  const counts = { "test:pass": 0, "test:fail": 0 };
  for await (const { type } of events) if (type in counts) counts[type]++;
  const file = process.env.ECHO_TEST_TALLY;
  if (file) appendFileSync(file, `${counts["test:pass"]} ${counts["test:fail"]}\n`);
  yield "";
}
