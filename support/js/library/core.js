// What every piece of workflow code can rely on. It runs once, in a new engine.
{
  __aios.host = (question, subject, values = []) =>
    JSON.parse(__aios.ask(question, subject, JSON.stringify(values)));

  __aios.show = (value) => {
    if (typeof value === "function") return value.name || "a function";
    const isData = typeof value === "string" || (typeof value === "object" && !(value instanceof RegExp));
    return isData ? JSON.stringify(value) : String(value);
  };

  __aios.explain = (thrown) => {
    if (thrown instanceof Error) return thrown.name === "Error" ? thrown.message : String(thrown);
    return typeof thrown === "string" ? thrown : __aios.show(thrown);
  };

  __aios.holds = (value, source) => {
    if (!value) throw new Error(`\`${source}\` is ${__aios.show(value)}`);
  };

  __aios.done = (value, source) => {
    if (value !== undefined) __aios.holds(value, source);
  };

  __aios.isIn = (item, collection) =>
    Array.isArray(collection) ? collection.includes(item) : item in collection;

  // Tools answer at once, so a forgotten `await` cannot turn a refusal into a truthy promise.
  __aios.tool = (name) => (...values) => __aios.host("tool", name, values);

  /** @type {(...values: unknown[]) => void} */
  const log = (...values) => {
    __aios.host("log", values.map(__aios.explain).join(" "));
  };
  Object.assign(globalThis, {
    console: {
      log,
      info: log,
      warn: log,
      error: log,
      debug: log,
      /** @type {(value: unknown, message?: string) => void} */
      assert: (value, message = "assertion") => __aios.holds(value, message),
    },
    /** @type {(value: unknown) => unknown} */
    structuredClone: (value) => JSON.parse(JSON.stringify(value)),
  });

  // The engine is reused, so one check must not be able to change what the next one sees.
  for (const name of Object.getOwnPropertyNames(globalThis)) {
    if (name !== "__aios") Object.freeze(Reflect.get(globalThis, name));
  }
}
