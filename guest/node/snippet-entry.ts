// Infers what a snippet means to run or return when it does not say so: a function that it only defines, or the value
// of its last statement. Models write code in the style of many runtimes, and such code would otherwise succeed without
// doing anything.
import { LINKER, type Tokens, tokenize } from "./snippet-syntax.js";

/** What the rewritten code tells the runner, as members of the LINKER variable. */
export interface Leftovers {
  /** The value of `export default`, or a function that stood alone as a statement. */
  entry?: unknown;
  /** The functions at the top level that nothing refers to. */
  unused?: Record<string, unknown>;
  /** Whether the top level does any work of its own. If so, an unused function is not taken for the entry point. */
  doesWork?: boolean;
  /** The value of a last statement such as `main()` or `rows`. */
  last?: unknown;
}

const FENCED = /^(\s*)```[\w+-]*[ \t]*(\r?\n(?:(?!^```)[^])*)^```\s*$(?![^])/m;
const NAMELESS_FUNCTION = /^(\s*)((?:async\s+)?function\s*\()/;
const OPENERS = ["parenL", "braceL", "bracketL", "dollarBraceL"];
const CLOSERS = ["parenR", "braceR", "bracketR"];
const ENDS_EXPRESSION = [...CLOSERS, "name", "num", "string", "backQuote"];
const DECLARATIONS = ["async", "class", "const", "enum", "export", "function", "import", "interface", "let", "type", "var"];
const PROMISE_METHODS = ["then", "catch", "finally"];

/** Removes a Markdown fence around all of the code, and makes a nameless function parse. Lines keep their numbers. */
export function unwrap(code: string): string {
  const [fence, before, inside] = FENCED.exec(code) ?? [];
  const bare = fence?.length === code.length ? before! + inside! : code;
  return bare.replace(NAMELESS_FUNCTION, (_, space: string, start: string) => `${space}${LINKER}.entry = ${start}`);
}

/** The top level of a snippet, where a bracket and all that it holds count as one step. */
class Outline {
  readonly #code: string;
  readonly #lexed: Tokens;
  readonly #closers = new Map<number, number>();
  readonly #steps: number[] = [];

  constructor(code: string) {
    this.#code = code;
    this.#lexed = tokenize(code);
    const open: number[] = [];
    for (let at = 0; at < this.#lexed.tokens.length; at++) {
      if (open.length === 0) this.#steps.push(at);
      if (this.#isAny(at, OPENERS)) open.push(at);
      else if (this.#isAny(at, CLOSERS)) this.#closers.set(open.pop()!, at);
    }
  }

  /** The names of the functions that the top level declares. */
  functions(): string[] {
    const { words, is } = this.#lexed;
    return this.#steps.flatMap((at) => {
      const opening = words[at - 1] === "async" ? at - 1 : at;
      const isExported = words[opening - 1] === "export" || words[opening - 1] === "default";
      if (is(at, "_function") && is(at + 1, "name") && (isExported || this.#startsStatement(opening))) return [words[at + 1]!];
      const declares = ["const", "let", "var"].includes(words[at]!) && words[at + 2] === "=";
      return declares && this.#isFunction(at + 3) ? [words[at + 1]!] : [];
    });
  }

  doesWork(): boolean {
    const { words, is } = this.#lexed;
    const isWork = (at: number): boolean => this.#startsStatement(at) && !is(at, "semi") && !DECLARATIONS.includes(words[at]!);
    return this.#steps.some((at) => !is(at, "eof") && !is(at, "string") && (words[at] === "await" || isWork(at)));
  }

  isUsed(name: string): boolean {
    const { words } = this.#lexed;
    return words.indexOf(name) !== words.lastIndexOf(name);
  }

  /** What to insert before the last statement so that the runner gets its value, and where. */
  capture(functions: string[]): [offset: number, text: string] | undefined {
    const { tokens, words, is } = this.#lexed;
    const steps = this.#steps.filter((at) => !is(at, "eof"));
    while (steps.length > 0 && is(steps.at(-1)!, "semi")) steps.pop();
    const statement = steps.slice(Math.max(0, steps.findLastIndex((at) => this.#startsStatement(at))));
    const isAwaited = words[statement[0]!] === "await";
    const [first, ...rest] = statement.slice(isAwaited ? 1 : 0);
    if (first === undefined) return undefined;
    const { start } = tokens[statement[0]!]!;
    const isWrapped = is(first, "parenL") && this.#isFunction(first + 1);
    if ((isWrapped && rest.length === 0) || this.#isArrow(first)) return [start, `${LINKER}.entry = `];

    const isMember = (at: number): boolean => is(at, "dot") || is(at - 1, "dot");
    if (!is(first, "name") && !isWrapped) return undefined;
    if (!rest.every((at) => isMember(at) || is(at, "parenL"))) return undefined;
    const isOwnCall = (isWrapped || functions.includes(words[first]!)) && is(rest[0]!, "parenL");
    const method = rest.findLast((at) => is(at - 1, "dot"));
    const isPromise = method === undefined || PROMISE_METHODS.includes(words[method]!);
    if (!rest.every(isMember) && !(isOwnCall && isPromise)) return undefined;
    return [start, `${LINKER}.last = ${isAwaited ? "" : "await "}`];
  }

  #isAny(at: number, types: string[]): boolean {
    return types.some((type) => this.#lexed.is(at, type));
  }

  #startsStatement(at: number): boolean {
    const { tokens, words, is } = this.#lexed;
    if (at === 0 || is(at - 1, "semi")) return true;
    const isWord = /^[\w$]/.test(words[at]!) && !["else", "catch", "finally", "from", "in", "instanceof"].includes(words[at]!);
    const startsLine = this.#code.slice(tokens[at - 1]!.end, tokens[at]!.start).includes("\n");
    if (is(at - 1, "braceR")) return isWord;
    // After a bracket, it may be the body of an `if` or a loop, where the inserted text is harmless too.
    return isWord && startsLine && this.#isAny(at - 1, ENDS_EXPRESSION) && words[at - 1] !== "await";
  }

  #isArrow(from: number): boolean {
    const { words, is } = this.#lexed;
    const at = words[from] === "async" && words[from + 1] !== "=>" ? from + 1 : from;
    return words[(is(at, "parenL") ? this.#closers.get(at)! : at) + 1] === "=>";
  }

  #isFunction(at: number): boolean {
    const { words } = this.#lexed;
    return words[words[at] === "async" ? at + 1 : at] === "function" || this.#isArrow(at);
  }
}

/** Rewrites the code so that it fills in its Leftovers when it runs. */
export function noteLeftovers(code: string): string {
  const outline = new Outline(code);
  const functions = outline.functions();
  const [offset, text] = outline.capture(functions) ?? [0, ""];
  const unused = functions.filter((name) => !outline.isUsed(name));
  const notes = `${LINKER}.unused = { ${unused.join(", ")} }; ${LINKER}.doesWork = ${outline.doesWork()};`;
  return `${code.slice(0, offset)}${text}${code.slice(offset)}\n;${notes}`;
}
