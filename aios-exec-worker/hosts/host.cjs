// Calls the functions of JavaScript modules for aios: one JSON line in, one out, on descriptor 3.

/** @typedef {{ path: string, names: string[], arguments: unknown, environment: Record<string, string> }} Call */

// `node -e` shares its top level with every module, so nothing is declared there.
{
  const { AsyncLocalStorage } = require("node:async_hooks");
  const { Socket } = require("node:net");
  const { basename } = require("node:path");
  const { pathToFileURL } = require("node:url");

  const CHANNEL = 3;
  const root = process.cwd();
  const channel = new Socket({ fd: CHANNEL, readable: true, writable: true });

  /** @type {Map<string, any>} */
  const modules = new Map();

  /** Another try would fail in the same way. */
  class PermanentError extends Error {}

  /** @param {string} path */
  const load = async (path) => {
    try {
      if (!modules.has(path)) modules.set(path, await import(pathToFileURL(path).href));
    } catch (error) {
      // Node remembers a module that failed to load, and would only fail again.
      console.error(error);
      throw new PermanentError(`cannot load ${basename(path)}: ${error}`);
    }
    return modules.get(path);
  };

  /** @param {Call} call @returns {Promise<unknown>} */
  const invoke = async ({ path, names: [name], arguments: values, environment }) => {
    Object.assign(process.env, environment);
    const module = await load(path);
    const owner = [module, module.default].find((exported) => typeof exported?.[name] === "function");
    const target = owner ? owner[name].bind(owner) : module.default;
    if (typeof target !== "function") {
      throw new PermanentError(
        `${basename(path)} exports no function \`${name}\`; export it, ` +
          "or add `mode: process` to run the file as a program",
      );
    }
    return Array.isArray(values) ? target(...values) : target(values);
  };

  /** @type {(key: string, value: unknown) => unknown} */
  const refuseRounded = (key, value) => {
    if (typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER || Math.abs(value) > 2 ** 64) return value;
    throw new PermanentError(`\`${key}\` is too large a whole number for Node to read exactly; use a string`);
  };

  /** @type {(key: string, value: unknown) => unknown} */
  const refuseLossy = (key, value) => {
    const isLossy = value instanceof Map || value instanceof Set || (typeof value === "number" && !Number.isFinite(value));
    if (isLossy) throw new Error(`\`${key}\` is ${value}, which JSON cannot carry`);
    return value;
  };

  /**
   * Fails the call that started the work in hand, so that a stray error cannot fail a later one.
   * @type {AsyncLocalStorage<(error: unknown) => void>}
   */
  const blame = new AsyncLocalStorage();
  /** @type {(error: unknown) => void} */
  const onStrayError = (error) => (blame.getStore() ?? console.error)(error);
  process.on("uncaughtException", onStrayError).on("unhandledRejection", onStrayError);

  /** @param {Call} call @returns {Promise<unknown>} */
  const supervise = (call) => {
    let isOver = false;
    const outcome = new Promise((resolve, reject) => {
      /** @type {(error: unknown) => void} */
      const fail = (error) => (isOver ? console.error(`left over from ${call.names[0]}:`, error) : reject(error));
      blame.run(fail, () => invoke(call).then(resolve, reject));
    });
    return outcome.finally(() => (isOver = true));
  };

  /** @param {string} line @returns {Promise<string>} */
  const answer = async (line) => {
    try {
      const call = JSON.parse(line, /[:,[]-?\d{16}/.test(line) ? refuseRounded : undefined);
      const value = JSON.stringify(await supervise(call), refuseLossy);
      return `{"value":${value ?? "null"}}`;
    } catch (error) {
      const permanent = error instanceof PermanentError;
      if (!permanent) console.error(error);
      const message = permanent ? error.message : String(error);
      return JSON.stringify({ failure: { message, cause: permanent ? "permanent" : "transient" } });
    }
  };

  /** @type {Buffer[]} */
  let pieces = [];
  channel.on("data", async (/** @type {Buffer} */ piece) => {
    pieces.push(piece);
    // Calls come one at a time, so a newline can only be the last byte.
    if (piece.at(-1) !== 0x0a) return;
    const line = Buffer.concat(pieces).toString();
    pieces = [];
    // If the function waits for nothing that can happen, Node then exits instead of hanging.
    channel.unref();
    const reply = await answer(line);
    channel.ref();
    if (process.cwd() !== root) process.chdir(root);
    channel.write(`${reply}\n`);
  });
  channel.on("close", () => process.exit(0));
  process.on("beforeExit", () => {
    console.error("the function returned a promise that never settles");
    process.exit(1);
  });
}
