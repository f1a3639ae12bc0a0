// What every piece of workflow code can rely on. It runs once, in a new engine.
{
  __aios.host = (question, subject, values = []) =>
    __aios.fromJson(__aios.ask(question, subject, __aios.toJson(values)));

  /** @type {any} */
  const exactJson = JSON;

  /** @type {(key: string, value: unknown, context: { source: string }) => unknown} */
  const keepDigits = (_, value, { source }) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value;

  __aios.fromJson = (json) => exactJson.parse(json, keepDigits);

  /** @type {(key: string, value: unknown) => unknown} */
  const refuseLossy = (key, value) => {
    const isLossy = value instanceof Map || value instanceof Set || (typeof value === "number" && !Number.isFinite(value));
    if (isLossy) throw new Error(`\`${key}\` is ${value}, which JSON cannot carry`);
    return typeof value === "bigint" ? exactJson.rawJSON(String(value)) : value;
  };

  __aios.toJson = (value) => JSON.stringify(value, refuseLossy) ?? "null";

  __aios.holds = (value, source) => {
    if (typeof value === "function") throw new Error(`\`${source}\` is a function that is not called`);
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
    structuredClone: (value) => __aios.fromJson(__aios.toJson(value)),
  });

  // The engine is reused, so one check must not be able to change what the next one sees.
  for (const name of Object.getOwnPropertyNames(globalThis)) {
    if (name !== "__aios") Object.freeze(Reflect.get(globalThis, name));
  }
}
