// What `src/view/` sends.

interface RunSummary {
  run_id: string;
  workflow: string;
  status: string;
  started_at: string;
}

interface Waiting {
  run_id: string;
  workflow: string;
  step: string;
  task: string;
  inside: string | null;
  asked_at: string;
  is_closed: boolean;
  deadline: string | null;
}

interface Overview {
  project: string | null;
  runs: RunSummary[];
  inbox: Waiting[];
  waiting: number;
}

interface Row {
  id: string;
  task: string;
  executor: string;
  status: string;
  attempts: number;
  span_ms: [number | null, number | null];
  duration_ms: number;
  cost_usd: number | null;
  /** Its own and those inside it. */
  questions: number;
  /** Its id, and whether it is closed. */
  question: [string, boolean] | null;
  contains: { noun: string; total: number } | null;
}

type Point = [number, number];

interface Layout {
  size: Point;
  node: Point;
  centres: Point[];
  edges: { from: number; to: number; points: Point[] }[];
}

interface Level {
  run: RunSummary & { clock_ms: number; cost_usd: number | null; error: string | null; refusal?: string | null };
  trail: Row[];
  counts: [string, number][];
  steps: Row[];
  left_out: number;
  graph: Layout | null;
}

interface Preview {
  kind: "image" | "html" | "changed";
  source?: string;
  path?: string;
}

interface Shown {
  name: string;
  text?: string;
  is_cut?: boolean;
  lack?: string;
  previews: Preview[];
}

interface Signature {
  by: string;
  at: string;
}

interface Field {
  name: string;
  label: string;
  type: string;
  required: boolean;
  choices: string[] | null;
  is_short: boolean;
  is_json: boolean;
}

interface Form {
  title: string | null;
  whose: string | null;
  fields: Field[];
  html: string | null;
}

interface Question {
  id: string;
  criteria: string[];
  note: string | null;
  deadline: string | null;
  command: string;
  /** Why it takes no answer. */
  closed: string | null;
  trouble: string | null;
  form: Form | null;
}

interface Check {
  phase: string;
  description: string;
  result: string;
  by: string | null;
  message?: string;
}

interface Detail {
  row: Row;
  model: string | null;
  tokens: { input: number; output: number } | null;
  error: string | null;
  reason: string | null;
  cache_miss: string | null;
  answers: Signature[];
  checks: Check[];
  inputs: Shown[];
  outputs: Shown[];
  log: { text: string; is_cut: boolean } | null;
  question: Question | null;
}

interface Saved {
  top: Level;
  levels: Record<string, Level>;
  steps: Record<string, Detail>;
}

/** What the address shows. An empty string is none. */
interface Place {
  run: string;
  inside: string;
  step: string;
  view: string;
}
