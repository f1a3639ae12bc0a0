// What every piece of workflow code can rely on. It runs once, in a new engine.
{
  __aios.host = (question, subject, values = []) =>
    JSON.parse(__aios.ask(question, subject, JSON.stringify(values)));

  /** @type {(key: string, value: unknown) => unknown} */
  const refuseInexact = (key, value) => {
    if (typeof value !== "number") return value;
    if (!Number.isFinite(value)) throw new Error(`\`${key}\` is ${value}, which JSON cannot carry`);
    if (Math.abs(value) > Number.MAX_SAFE_INTEGER && Math.abs(value) < 1e21) {
      throw new Error(`\`${key}\` is too large a whole number for JavaScript to keep exact; use a string`);
    }
    return value;
  };

  // The second look is slow, and is needed only where the first shows a null or a long number.
  __aios.toJson = (value) => {
    const json = JSON.stringify(value) ?? "null";
    return value !== undefined && /[:,[]-?(null|\d{16})|^null/.test(json) ? JSON.stringify(value, refuseInexact) : json;
  };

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
