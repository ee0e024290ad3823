// Compiles a snippet, and explains its errors in terms of what the user wrote.
import { inspect, types } from "node:util";
import { compileFunction } from "node:vm";
import type { Snippet } from "./job.js";
import { noteLeftovers, unwrap } from "./snippet-entry.js";
import { LINKER, removeModuleSyntax, stripTypes } from "./snippet-syntax.js";

const FILE = "snippet.ts";
const FRAME = /^ +at (?:.* \(|async )?snippet\.ts:([1-9]\d*):\d+\)?$/gm;
const LINE_END = /\r\n?|[\n\u2028\u2029]/;
const MAX_FRAMES = 5;
const MAX_CAUSES = 3;
const MAX_QUOTED_CHARACTERS = 200;

export type Tests = (test: unknown, assert: unknown) => Promise<unknown>;

/** A syntax error, whose line no stack trace gives. */
class Malformed extends SyntaxError {
  readonly line: number;

  constructor(message: string, line: number) {
    super(message);
    this.line = line;
  }
}

function strip(source: string): string {
  try {
    return stripTypes(source);
  } catch (error) {
    const { message, loc } = error as Error & { loc?: { line: number } };
    throw loc ? new Malformed(message.replace(/ \(\d+:\d+\)$/, ""), loc.line) : error;
  }
}

function headline(thrown: unknown, causes = MAX_CAUSES): string {
  if (typeof thrown === "string" && thrown !== "") return thrown;
  if (!types.isNativeError(thrown) && !(thrown instanceof Error)) return inspect(thrown, { depth: 4 });
  const { name, message } = thrown;
  const text = name === "Error" && message ? `${message}` : [name, message].filter(Boolean).join(": ");
  const cause: unknown = thrown instanceof AggregateError ? thrown.errors[0] : thrown.cause;
  return cause === undefined || causes === 0 ? text : `${text} (cause: ${headline(cause, causes - 1)})`;
}

export class Source {
  readonly #code: string;
  readonly #tests: string | undefined;

  constructor({ code, tests }: Snippet) {
    this.#code = unwrap(code.replace(/^\uFEFF/, "").replace(/^#!/, "//"));
    this.#tests = tests === undefined ? tests : unwrap(tests);
  }

  /**
   * Returns the code as a function that sees `scope`. The code may declare the same names, since it is nested one
   * function deeper. The tests are a function nested in the code's, which is passed to `onTests` before the code
   * starts. So they see all that the code declares, even if it returns early.
   */
  compile(scope: Record<string, unknown>, onTests: (tests: Tests) => void): () => Promise<unknown> {
    const stripped = strip(this.#code);
    // Stripped as one text, or an import that only the tests use would be dropped.
    const seam = `\n;${LINKER}_seam;`;
    const [code, tests] = this.#tests === undefined ? [noteLeftovers(stripped)] : strip(`${this.#code}${seam}${this.#tests}`).split(seam);
    let { imports, body } = removeModuleSyntax(code!);
    if (tests !== undefined) {
      const inner = removeModuleSyntax(tests);
      imports = `${LINKER}_onTests(${LINKER}_tests);${imports}`;
      body += `\n;function ${LINKER}_tests(test, assert) { return (async () => {${inner.imports}${inner.body}\n})(); }`;
    }
    const names = [...Object.keys(scope), `${LINKER}_onTests`];
    try {
      // The imports are on a line before the first.
      const outer = compileFunction(`return async function () {${imports}\n${body}\n};`, names, { filename: FILE, lineOffset: -1 });
      return outer(...Object.values(scope), onTests) as () => Promise<unknown>;
    } catch (error) {
      // Sucrase leaves some errors to V8, which starts the stack with their place.
      const { message, stack = "" } = error as Error;
      const line = /^snippet\.ts:(\d+)/.exec(stack)?.[1];
      throw line ? new Malformed(message, Number(line)) : error;
    }
  }

  #quote(line: number): string {
    const code = this.#code.split(LINE_END);
    const inTests = line > code.length && this.#tests !== undefined;
    const lines = inTests ? this.#tests!.split(LINE_END) : code;
    const number = Math.min(inTests ? line - code.length : line, lines.length);
    const text = lines[number - 1]!.trim().slice(0, MAX_QUOTED_CHARACTERS);
    return `\n    at line ${number}${inTests ? " of the tests" : ""}${text && `: ${text}`}`;
  }

  /** A hint for common mistakes, such as a Markdown fence or a missing import. */
  #advice(thrown: unknown): string {
    if (/^```/m.test(this.#code) && (thrown instanceof SyntaxError || thrown instanceof TypeError)) {
      return ". The code has a Markdown fence; send the code alone";
    }
    const name = thrown instanceof ReferenceError && /^(\w+) is not defined$/.exec(thrown.message)?.[1];
    if (name === "Evidence" || name === "progress") return `. Add: import { ${name} } from "sandy"`;
    const isNamespace = name && new RegExp(`\\bnamespace\\s+${name}\\b`).test(this.#code);
    return isNamespace ? ". A snippet's namespaces are dropped with its types: use an object, or sandy_run" : "";
  }

  /** The message of what was thrown, and the user's lines that led to it. */
  explain(thrown: unknown): [message: string, place: string] {
    try {
      if (thrown instanceof Malformed) return [headline(thrown) + this.#advice(thrown), this.#quote(thrown.line)];
      const stack = String((thrown as Error | undefined)?.stack);
      const lines = new Set(Array.from(stack.matchAll(FRAME), (frame) => Number(frame[1])));
      const quotes = new Set([...lines].slice(0, MAX_FRAMES).map((line) => this.#quote(line)));
      return [headline(thrown) + this.#advice(thrown), [...quotes].join("")];
    } catch {
      return ["The code threw a value that cannot be printed", ""];
    }
  }
}
