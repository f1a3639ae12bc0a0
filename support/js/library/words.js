// Values and errors as messages show them.
{
  __aios.show = (value) => {
    if (typeof value === "function") return value.name || "a function";
    const isData = typeof value === "string" || (typeof value === "object" && !(value instanceof RegExp));
    return isData ? JSON.stringify(value, (_, part) => (typeof part === "bigint" ? String(part) : part)) : String(value);
  };

  __aios.explain = (thrown) => {
    if (thrown instanceof Error) return thrown.name === "Error" ? thrown.message : String(thrown);
    return typeof thrown === "string" ? thrown : __aios.show(thrown);
  };
}
