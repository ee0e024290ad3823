// Test mode: a queue of tests with uvu's interface, whose results go to sandyd and not to stdout.
import { inspect, stripVTControlCharacters } from "node:util";
import { load } from "./libraries.js";
import { type Failure, MAX_TESTS, TestResults } from "./snippet-result.js";
import type { Source } from "./snippet-source.js";

type Step = (context: object) => unknown;

interface Suite {
  context: object;
  before: Step[];
  beforeEach: Step[];
  afterEach: Step[];
  after: Step[];
  hasOnly: boolean;
}

interface Test {
  name: string;
  step: Step;
  suite: Suite;
  only: boolean;
}

interface Assertion extends Error {
  operator: string;
  actual: unknown;
  expects: unknown;
}

/** For the other assertions, uvu's `actual` and `expects` are just true and false. */
const COMPARISONS = ["is", "equal", "match", "snapshot", "fixture", "type", "instance"];

const show = (value: unknown): string => inspect(value, { depth: 8 }).replaceAll("\n", "\n  ");

export class TestRun {
  readonly assert = load("uvu/assert") as { Assertion: new () => Assertion };
  readonly test = this.#suite();
  /** Code that imports uvu explicitly gets this queue too. */
  readonly standIns = new Map<string, unknown>([
    ["uvu", { test: this.test, suite: this.#suite.bind(this), exec: async () => {} }],
    ["uvu/assert", this.assert],
  ]);
  readonly #queue: Test[] = [];

  #suite(title = "", context: object = {}): object {
    const suite: Suite = { context, before: [], beforeEach: [], afterEach: [], after: [], hasOnly: false };
    const declare = (only: boolean) => (name: unknown, step: unknown) => {
      if (typeof step !== "function") throw new TypeError("test() takes a name and then a function");
      if (this.#queue.length === MAX_TESTS) throw new RangeError(`A run can have at most ${MAX_TESTS} tests`);
      suite.hasOnly ||= only;
      this.#queue.push({ name: title ? `${title}: ${name}` : String(name), step: step as Step, suite, only });
    };
    const hook = (once: Step[], each: Step[]) =>
      Object.assign((step: Step) => void once.push(step), { each: (step: Step) => void each.push(step) });
    return Object.assign(declare(false), {
      only: declare(true),
      skip() {},
      run() {},
      before: hook(suite.before, suite.beforeEach),
      after: hook(suite.after, suite.afterEach),
    });
  }

  #explain(thrown: unknown, source: Source): Failure {
    const [message, place] = source.explain(thrown);
    if (!(thrown instanceof this.assert.Assertion)) return [stripVTControlCharacters(message), place];
    const { operator, expects, actual } = thrown;
    const negated = COMPARISONS.includes(operator.replace(/^not\.|\.not$/, "")) && operator.includes("not");
    const values = `\n  expected: ${negated ? "not " : ""}${show(expects)}\n  actual:   ${show(actual)}`;
    return [thrown.message + (negated || COMPARISONS.includes(operator) ? values : ""), place];
  }

  /** Runs the queue in order, and says whether all passed. `settle` awaits what may never settle. */
  async run(source: Source, settle: (work: unknown) => Promise<unknown>): Promise<boolean> {
    const results = new TestResults();
    const chosen = (): Test[] => this.#queue.filter(({ suite, only }) => only || !suite.hasOnly);
    const done = new Set<Test>();
    let passed = true;
    // A test may declare more.
    for (let test; (test = chosen().find((next) => !done.has(next))); ) {
      const { name, step, suite } = test;
      done.add(test);
      results.declare(done.size + chosen().filter((next) => !done.has(next)).length);
      let failure: Failure | undefined;
      const attempt = async (steps: Step[]): Promise<void> => {
        try {
          for (const each of steps) await settle(each(suite.context));
        } catch (thrown) {
          failure ??= this.#explain(thrown, source);
        }
      };
      const started = performance.now();
      await attempt([...suite.before.splice(0), ...suite.beforeEach, step]);
      const isLast = chosen().every((next) => next.suite !== suite || done.has(next));
      await attempt([...suite.afterEach, ...(isLast ? suite.after : [])]);
      results.add(name, failure, performance.now() - started);
      passed &&= !failure;
    }
    return passed;
  }
}
