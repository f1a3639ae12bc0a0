// Runs a Jest-style test file that imports other code. The step's values come on stdin, and they
// and the library that precedes this script are the file's globals.
{
  /** @type {any} */
  const { expect, describe, it, test, beforeAll, beforeEach, afterEach, afterAll, runTests, explain } =
    Reflect.get(globalThis, "__aios");
  const values = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
  Object.assign(globalThis, values, { expect, describe, it, test, beforeAll, beforeEach, afterEach, afterAll });

  // It stays a failure if the tests wait for something that never comes.
  process.exitCode = 1;
  import(require("node:url").pathToFileURL(process.argv[1]).href)
    .then(runTests)
    .then(() => process.exit(0))
    .catch((error) => {
      console.error(explain(error));
      process.exit(1);
    });
}
