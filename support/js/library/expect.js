// Jest's common matchers.
{
  const { show } = __aios;

  /** Stands for any value that passes a test, as `expect.any(String)` does. */
  class Pattern {
    /** @param {string} name @param {(value: any) => boolean} accepts */
    constructor(name, accepts) {
      this.toJSON = () => name;
      this.accepts = accepts;
    }
  }

  /** @type {(value: object) => string[]} */
  const definedKeys = (value) => Object.keys(value).filter((key) => Reflect.get(value, key) !== undefined);

  /** @type {(actual: any, expected: any, subset?: boolean) => boolean} */
  const equal = (actual, expected, subset = false) => {
    if (expected instanceof Pattern) return expected.accepts(actual);
    if (Object.is(actual, expected)) return true;
    if (!actual || !expected || typeof actual !== "object" || typeof expected !== "object") return false;
    if (Object.prototype.toString.call(actual) !== Object.prototype.toString.call(expected)) return false;
    if (expected instanceof Date) return Number(actual) === Number(expected);
    if (expected instanceof RegExp) return String(actual) === String(expected);
    if (expected instanceof Set || expected instanceof Map) {
      return actual.size === expected.size && [...expected].every((item) => holdsEqual(actual, item));
    }
    if (Array.isArray(expected) && actual.length !== expected.length) return false;
    const keys = subset ? Object.keys(expected) : definedKeys(expected);
    if (!subset && definedKeys(actual).length !== keys.length) return false;
    return keys.every((key) => equal(actual[key], expected[key], subset));
  };

  /** @type {(items: Iterable<unknown>, expected: unknown) => boolean} */
  const holdsEqual = (items, expected) => [...items].some((item) => equal(item, expected));

  /**
   * A value of the wrong kind fails with or without `.not`, where JavaScript would coerce it.
   * @type {(kind: string, value: any) => any}
   */
  const a = (kind, value) => {
    if (typeof value !== kind && !(kind === "number" && typeof value === "bigint")) {
      throw new Error(`expected a ${kind}, but got ${show(value)}`);
    }
    return value;
  };

  /** @type {(text: unknown, pattern: RegExp | string) => boolean} */
  const matches = (text, pattern) =>
    typeof pattern === "string" ? a("string", text).includes(pattern) : pattern.test(a("string", text));

  /** @type {Record<string, (actual: any, ...expected: any[]) => boolean>} */
  const matchers = {
    toBe: Object.is,
    toEqual: (actual, expected) => equal(actual, expected),
    toStrictEqual: (actual, expected) => equal(actual, expected) && equal(expected, actual, true),
    toMatchObject: (actual, expected) => equal(actual, expected, true),
    toBeTruthy: (actual) => Boolean(actual),
    toBeFalsy: (actual) => !actual,
    toBeNull: (actual) => actual === null,
    toBeDefined: (actual) => actual !== undefined,
    toBeUndefined: (actual) => actual === undefined,
    toBeNaN: (actual) => Number.isNaN(actual),
    toBeInstanceOf: (actual, type) => actual instanceof type,
    toBeGreaterThan: (actual, bound) => a("number", actual) > a("number", bound),
    toBeGreaterThanOrEqual: (actual, bound) => a("number", actual) >= a("number", bound),
    toBeLessThan: (actual, bound) => a("number", actual) < a("number", bound),
    toBeLessThanOrEqual: (actual, bound) => a("number", actual) <= a("number", bound),
    toBeCloseTo: (actual, expected, digits = 2) =>
      Math.abs(a("number", actual) - a("number", expected)) < 10 ** -digits / 2,
    toHaveLength: (actual, length) => a("number", actual?.length) === length,
    toMatch: matches,
    toContain: (actual, item) =>
      typeof actual === "string" ? actual.includes(a("string", item)) : [...actual].includes(item),
    toContainEqual: holdsEqual,
    toHaveProperty(actual, path, ...expected) {
      let value = actual;
      for (const key of Array.isArray(path) ? path : path.split(/[.[\]]+/).filter(Boolean)) {
        if (value === null || value === undefined || !(key in Object(value))) return false;
        value = value[key];
      }
      return expected.length === 0 || equal(value, expected[0]);
    },
    toThrow(actual, expected) {
      a("function", actual);
      try {
        actual();
      } catch (thrown) {
        if (typeof expected === "function") return thrown instanceof expected;
        return expected === undefined || matches(thrown instanceof Error ? thrown.message : thrown, expected);
      }
      return false;
    },
  };
  matchers.toThrowError = matchers.toThrow;

  const REJECTION = Symbol("the reason for a rejection, which `toThrow` takes as thrown");

  /** @type {(reason: unknown) => () => never} */
  const thrower = (reason) => () => {
    throw reason;
  };

  class Expectation {
    /** @param {unknown} actual @param {boolean} negated @param {Promise<unknown>} [later] what to test instead */
    constructor(actual, negated, later) {
      this.actual = actual;
      this.negated = negated;
      this.later = later;
    }

    get not() {
      return new Expectation(this.actual, !this.negated, this.later);
    }

    get resolves() {
      return new Expectation(undefined, this.negated, Promise.resolve(this.actual));
    }

    get rejects() {
      /** @type {(value: unknown) => never} */
      const refuse = (value) => {
        throw new Error(`expected a rejection, but got ${show(value)}`);
      };
      return new Expectation(REJECTION, this.negated, Promise.resolve(this.actual).then(refuse, (reason) => reason));
    }
  }

  for (const [name, matcher] of Object.entries(matchers)) {
    /** @type {(actual: unknown, negated: boolean, expected: unknown[]) => void} */
    const judge = (actual, negated, expected) => {
      if (matcher(actual, ...expected) !== negated) return;
      const verb = name.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
      throw new Error(["expected", show(actual), ...(negated ? ["not"] : []), verb, ...expected.map(show)].join(" "));
    };
    Object.defineProperty(Expectation.prototype, name, {
      /** @this {Expectation} @param {unknown[]} expected */
      value(...expected) {
        const { actual, negated, later } = this;
        if (!later) return judge(actual, negated, expected);
        const rethrows = actual === REJECTION && matcher === matchers.toThrow;
        return later.then((value) => judge(rethrows ? thrower(value) : value, negated, expected));
      },
    });
  }

  /** @type {Record<string, (expected: any, actual: any) => boolean>} */
  const patterns = {
    anything: (_, actual) => actual !== null && actual !== undefined,
    any: (type, actual) => actual !== null && actual !== undefined && Object(actual) instanceof type,
    arrayContaining: (items, actual) => Array.isArray(actual) && [...items].every((item) => holdsEqual(actual, item)),
    objectContaining: (fields, actual) => Object.keys(fields).every((key) => equal(actual?.[key], fields[key])),
    stringContaining: (text, actual) => typeof actual === "string" && actual.includes(text),
    stringMatching: (pattern, actual) => typeof actual === "string" && new RegExp(pattern).test(actual),
  };

  __aios.expect = (actual) => new Expectation(actual, false);
  for (const [name, accepts] of Object.entries(patterns)) {
    /** @type {(expected: unknown) => Pattern} */
    const pattern = (expected) => new Pattern(`${name}(${show(expected)})`, (actual) => accepts(expected, actual));
    Reflect.set(__aios.expect, name, pattern);
  }
  Object.freeze(__aios.expect);
}
