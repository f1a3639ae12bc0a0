/** The one mutable global. Rust supplies the first three members; the library adds the rest. */
declare const __aios: {
  ask(question: string, subject: string, argumentsJson: string): string;
  read(path: string): ArrayBuffer;
  decode(bytes: ArrayBufferLike): string;

  host(question: "log" | "root" | "stat" | "list" | "tool", subject: string, values?: unknown[]): any;
  fromJson(json: string): any;
  toJson(value: unknown): string;
  show(value: unknown): string;
  explain(thrown: unknown): string;
  holds(value: unknown, source: string): void;
  done(value: unknown, source: string): void;
  isIn(item: any, collection: any): boolean;
  tool(name: string): (...values: unknown[]) => unknown;
  expect(actual: unknown): object;
  require(name: string): unknown;
  runTests(): Promise<void>;
};
