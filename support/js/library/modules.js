// What `require` offers: the reading half of Node's `fs`, and `path`.
{
  const { host } = __aios;

  class Bytes extends Uint8Array {
    /** @override @param {string} encoding */
    toString(encoding = "utf8") {
      if (/^utf-?8$/i.test(encoding)) return __aios.decode(this.slice().buffer);
      if (encoding === "hex") return Array.from(this, (byte) => byte.toString(16).padStart(2, "0")).join("");
      throw new Error(`the encoding "${encoding}" is not available here; use "utf8" or "hex"`);
    }

    /** @override @param {string | number} part */
    includes(part) {
      return typeof part === "string" ? this.toString().includes(part) : super.includes(part);
    }
  }

  /** @param {string} file */
  const statSync = (file) => {
    const stat = host("stat", file);
    if (!stat) throw new Error(`${file}: no such file or directory`);
    const { size, mtimeMs } = stat;
    return { size, mtimeMs, mtime: new Date(mtimeMs), isFile: () => stat.file, isDirectory: () => stat.directory };
  };

  const fs = {
    statSync,
    /** @type {(file: string) => void} */
    accessSync: (file) => void statSync(file),
    /** @type {(file: unknown) => boolean} */
    existsSync: (file) => typeof file === "string" && file !== "" && host("stat", file) !== null,
    /** @type {(folder: string) => string[]} */
    readdirSync: (folder) => host("list", folder),
    /** @param {string} file @param {string | { encoding?: string }} [options] */
    readFileSync(file, options) {
      const bytes = new Bytes(__aios.read(file));
      const encoding = typeof options === "string" ? options : options?.encoding;
      return encoding ? bytes.toString(encoding) : bytes;
    },
  };

  /** @param {string[]} parts */
  const join = (...parts) => {
    const joined = parts.filter(Boolean).join("/");
    /** @type {string[]} */
    const kept = [];
    for (const part of joined.split("/")) {
      if (part === ".." && kept.length > 0 && kept.at(-1) !== "..") kept.pop();
      else if (part !== "" && part !== ".") kept.push(part);
    }
    return (joined.startsWith("/") ? "/" : "") + kept.join("/") || ".";
  };

  /** @param {string} file */
  const basename = (file, suffix = "") => {
    const name = file.split("/").findLast(Boolean) ?? "";
    return suffix && name.endsWith(suffix) ? name.slice(0, -suffix.length) : name;
  };

  const path = {
    sep: "/",
    join,
    basename,
    /** @type {(file: string) => string} */
    dirname: (file) => join(file, ".."),
    /** @type {(file: string) => string} */
    extname: (file) => /(?<!^)\.[^.]*$/.exec(basename(file))?.[0] ?? "",
    /** @type {(file: string) => boolean} */
    isAbsolute: (file) => file.startsWith("/"),
    /** @type {(...parts: string[]) => string} */
    resolve: (...parts) => parts.reduce((base, part) => join(part.startsWith("/") ? "" : base, part), host("root", "")),
  };

  /** @type {Map<string, object>} */
  const modules = new Map(Object.entries({ fs: Object.freeze(fs), path: Object.freeze(path) }));

  __aios.require = (name) => {
    const module = modules.get(name.replace(/^node:/, ""));
    if (module) return module;
    throw new Error(`only "fs" (read-only) and "path" can be required here, not "${name}"; use a script`);
  };
}
