// Jest's `describe` and `test`, for test files. Tests are collected first, and run afterwards.
{
  /** @typedef {() => unknown} Action */
  /** @typedef {"beforeAll" | "beforeEach" | "afterEach" | "afterAll"} Moment */
  /** @typedef {Record<Moment, Action[]> & { name: string, members: (Group | Test)[] }} Group */
  /** @typedef {{ name: string, action: Action }} Test */

  /** @type {(name: string) => Group} */
  const newGroup = (name) => ({ name, members: [], beforeAll: [], beforeEach: [], afterEach: [], afterAll: [] });
  let current = newGroup("");

  /** @type {(name: string, action: Action) => void} */
  const test = (name, action) => {
    current.members.push({ name, action });
  };

  /** @type {(rows: unknown[]) => (name: string, action: (...values: unknown[]) => unknown) => void} */
  const each = (rows) => (name, action) => {
    for (const row of rows) test(`${name} ${__aios.show(row)}`, () => (Array.isArray(row) ? action(...row) : action(row)));
  };
  Object.assign(test, { each });

  /** @type {(name: string, declare: Action) => void} */
  const describe = (name, declare) => {
    const parent = current;
    current = newGroup(name);
    parent.members.push(current);
    declare();
    current = parent;
  };

  /** @type {(moment: Moment) => (action: Action) => void} */
  const hook = (moment) => (action) => {
    current[moment].push(action);
  };

  /** @param {Group} group @param {Group[]} outer @returns {Promise<string[]>} the failures */
  const run = async (group, outer) => {
    const groups = [...outer, group];
    const failures = group.members.length === 0 ? [`${group.name}: it has no test`] : [];
    for (const action of group.beforeAll) await action();
    for (const member of group.members) {
      if ("members" in member) {
        failures.push(...(await run(member, groups)));
        continue;
      }
      const before = groups.flatMap((each) => each.beforeEach);
      const after = groups.toReversed().flatMap((each) => each.afterEach);
      try {
        for (const action of [...before, member.action, ...after]) await action();
      } catch (thrown) {
        const title = [...groups, member].map((each) => each.name).filter(Boolean);
        failures.push(`${title.join(" › ")}: ${__aios.explain(thrown)}`);
      }
    }
    for (const action of group.afterAll) await action();
    return failures;
  };

  __aios.runTests = async () => {
    if (current.members.length === 0) return;
    const root = current;
    current = newGroup("");
    const failures = await run(root, []);
    if (failures.length > 0) throw new Error(failures.join("\n"));
  };

  Object.assign(__aios, {
    describe,
    test,
    it: test,
    beforeAll: hook("beforeAll"),
    beforeEach: hook("beforeEach"),
    afterEach: hook("afterEach"),
    afterAll: hook("afterAll"),
  });
}
