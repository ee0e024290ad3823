// Turns a snippet's TypeScript into statements that a function can hold. Every line keeps its number.
import { load } from "./libraries.js";

/** What the statements call in place of module syntax. */
export interface Linker {
  /** The values of these exports, where "*" is the whole namespace. */
  bind(specifier: string, names: string[]): Promise<unknown[]>;
  import(specifier: unknown): Promise<unknown>;
  meta: object;
}

/** The variable that holds the Linker. */
export const LINKER = "$sandy";

interface Token {
  type: number;
  start: number;
  end: number;
}

export interface Tokens {
  tokens: Token[];
  words: string[];
  is(at: number, type: string): boolean;
}

/** Strips the types, and the imports that only types use. An error has `loc.line`. */
export function stripTypes(source: string): string {
  const { transform } = load("sucrase") as { transform(code: string, options: object): { code: string } };
  return transform(source, { transforms: ["typescript"], disableESTransforms: true }).code;
}

export function tokenize(code: string): Tokens {
  const { parse } = load("sucrase/dist/parser") as { parse(code: string): { tokens: Token[] } };
  const { TokenType } = load("sucrase/dist/parser/tokenizer/types") as { TokenType: Record<string, number> };
  const { tokens } = parse(code);
  return {
    tokens,
    words: tokens.map(({ start, end }) => code.slice(start, end)),
    is: (at, type) => tokens[at]?.type === TokenType[type],
  };
}

/** The variables that an import clause declares, each with the export that it takes. */
function bindings(clause: string[]): [variable: string, name: string][] {
  const found: [string, string][] = [];
  let braced = false;
  for (let at = 0; at < clause.length; at++) {
    const word = clause[at]!;
    if (word === "{") braced = true;
    if (word === "{" || word === "}" || word === ",") continue;
    if (clause[at + 1] === "as") found.push([clause[(at += 2)]!, word.replace(/^["']|["']$/g, "")]);
    else found.push([word, braced ? word : "default"]);
  }
  return found;
}

/**
 * Replaces `import` with calls to the Linker, and drops `export`. Sucrase's own CommonJS output would not
 * do: it needs the name `require`, which the code may declare, and it renames what is imported.
 * `imports` must run first. It calls functions that stand where the imports stood, so that an error has their line.
 */
export function removeModuleSyntax(code: string): { imports: string; body: string } {
  let imports = "";
  if (!/\b(import|export)\b/.test(code)) return { imports, body: code };
  const { tokens, words, is } = tokenize(code);
  /** The end of a statement whose module name is at `at`: import attributes may follow it. */
  const pastAttributes = (at: number): number =>
    words[at + 1] === "with" && words[at + 2] === "{" ? words.indexOf("}", at) : at;

  function rewriteImport(at: number): [last: number, text: string] {
    if (words[at + 1] === "(") return [at, `${LINKER}.import`];
    let name = at + 1;
    if (!is(name, "string")) while (words[name - 1] !== "from" || !is(name, "string")) name++;
    const bound = bindings(words.slice(at + 1, name - 1));
    const names = JSON.stringify(bound.map(([, exported]) => exported));
    const variables = bound.map(([variable]) => variable).join(", ");
    imports += `const [${variables}] = await ${LINKER}_import${at}();`;
    return [pastAttributes(name), `;async function ${LINKER}_import${at}() { return await ${LINKER}.bind(${words[name]}, ${names}); }`];
  }

  function rewriteExport(at: number): [last: number, text: string] {
    if (words[at + 1] === "default") {
      const next = words.slice(at + 2, at + 6).join(" ");
      const declares = /^(async )?(function( \*)?|class) (?!extends )[^({*]/.test(next);
      return [at + 1, declares ? ";" : `;${LINKER}.entry =`];
    }
    if (words[at + 1] !== "{" && words[at + 1] !== "*") return [at, ";"];
    const end = words[at + 1] === "{" ? words.indexOf("}", at) : words.indexOf("from", at) - 1;
    return [words[end + 1] === "from" ? pastAttributes(end + 2) : end, ";"];
  }

  let output = "";
  let copied = 0;
  for (let at = 0; at < tokens.length; at++) {
    let change: [last: number, text: string];
    if (words[at] === "import" && words[at + 1] === "." && words[at + 2] === "meta") {
      if (words[at - 1] === "." || words[at - 1] === "?.") continue;
      change = [at, LINKER];
    } else if (is(at, "_import")) change = rewriteImport(at);
    else if (is(at, "_export")) change = rewriteExport(at);
    else continue;
    const [last, text] = change;
    const [start, end] = [tokens[at]!.start, tokens[last]!.end];
    output += code.slice(copied, start) + text + code.slice(start, end).replace(/[^\n]/g, "");
    copied = end;
    at = last;
  }
  return { imports, body: output + code.slice(copied) };
}
