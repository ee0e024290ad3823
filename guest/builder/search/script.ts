// Writes an example from the compiler's types, with a placeholder for each required value.
import type { Checker, Signature, Symbol, Type } from "typescript/sync";

import { ts } from "./compiler.js";
import { objectLiteral, propertyKey } from "./entry.js";

const MAX_DEPTH = 4;
// Types that refer to each other would otherwise give examples of any size.
const MAX_VALUES = 40;
const MAX_PROPERTIES = 12;

function standIn(name: string): string {
  return `undefined as never /* ${name.replace(/\W/g, "")} */`;
}

/** Gives an expression for an instance of the named class, where its constructor is not the usual way. */
export type Maker = (className: string, script: Script) => string | undefined;

export interface Module {
  specifier: string;
  checker: Checker;
  /** The name for its default export. */
  local: string;
  /** Whether all else is reached through the default export, as with CommonJS. */
  viaDefault: boolean;
  /** Exported classes: the name and the constructor, by the id of the instance's symbol. */
  classes: Map<number, [name: string, constructor: Signature]>;
  make?: Maker;
}

const BUILT_IN: Record<string, string> = {
  Date: "new Date()",
  Buffer: 'Buffer.from("")',
  Uint8Array: "new Uint8Array()",
  RegExp: "/./",
  Writable: "process.stdout",
  WritableStream: "process.stdout",
  Readable: "process.stdin",
  URL: 'new URL("https://example.com")',
  URLSearchParams: "new URLSearchParams()",
  Map: "new Map()",
  Set: "new Set()",
  Iterable: "[]",
};

export function isOptional(symbol: Symbol): boolean {
  return (symbol.flags & ts.SymbolFlags.Optional) !== 0;
}

/** The compiler names a destructured parameter __0, __1 and so on. */
export function nameOf(parameter: Symbol): string {
  return /^__\d+$/.test(parameter.name) ? "options" : parameter.name;
}

export interface Parameter {
  symbol: Symbol;
  type: Type;
  optional: boolean;
  rest: boolean;
}

export function parametersOf(checker: Checker, signature: Signature): Parameter[] {
  return signature.getParameters().map((symbol, index, all) => {
    const rest = signature.hasRestParameter && index === all.length - 1;
    const node = symbol.valueDeclaration?.resolve() as { questionToken?: object; initializer?: object } | undefined;
    const optional = rest || (node?.questionToken ?? node?.initializer) !== undefined;
    return { symbol, type: checker.getTypeOfSymbol(symbol), optional, rest };
  });
}

export class Script {
  readonly #module: Module;
  readonly #imports = new Set<string>();
  readonly #preamble = new Set<string>();
  /** Whether every argument is a stand-in that fits any type. */
  readonly #vague: boolean;
  #values = 0;

  constructor(module: Module, vague = false) {
    this.#module = module;
    this.#vague = vague;
  }

  /** Imports an export, and gives the expression for it. */
  use(name: string): string {
    const { local, viaDefault } = this.#module;
    this.#imports.add(viaDefault ? "default" : name);
    return name === "default" ? local : viaDefault ? `${local}.${name}` : name;
  }

  /** Adds a statement before the call, once. */
  prepare(line: string): void {
    this.#preamble.add(line);
  }

  arguments(signature: Signature, depth = 0): string {
    const all = parametersOf(this.#module.checker, signature);
    const required = all.filter(({ optional }) => !optional);
    // If the only parameter is a rest parameter, pass some values, or the example would do nothing.
    if (all[0]?.rest && !this.#vague) return /^\[(.*)\]$/s.exec(this.value(all[0].symbol.name, all[0].type, depth))?.[1] ?? "";
    return required.map(({ symbol, type }) => this.value(nameOf(symbol), type, depth)).join(", ");
  }

  /** An instance of an exported class. */
  instance(name: string, constructor: Signature, depth = 0): string {
    if (constructor.isAbstract) return `(undefined as never as ${this.use(name)})`;
    return this.#module.make?.(name, this) ?? `new ${this.use(name)}(${this.arguments(constructor, depth + 1)})`;
  }

  value(name: string, type: Type, depth: number): string {
    const { checker } = this.#module;
    const is = (flags: number) => (type.flags & flags) !== 0;
    if (this.#vague || depth > MAX_DEPTH || ++this.#values > MAX_VALUES) return standIn(name);
    if (is(ts.TypeFlags.BooleanLike)) return checker.typeToString(type) === "true" ? "true" : "false";
    if (type.isLiteralType()) return typeof type.value === "bigint" ? `${type.value}n` : JSON.stringify(type.value);
    if (is(ts.TypeFlags.String | ts.TypeFlags.Any)) return JSON.stringify(`<${name}>`);
    if (is(ts.TypeFlags.Number)) return "1";
    if (type.isUnionType()) {
      const choices = type.getTypes().filter((choice) => (choice.flags & (ts.TypeFlags.Undefined | ts.TypeFlags.Null)) === 0);
      return choices[0] === undefined ? "null" : this.value(name, choices[0], depth);
    }
    if (type.isTypeParameter()) {
      const constraint = checker.getBaseConstraintOfType(type);
      return constraint === undefined ? "{}" : this.value(name, constraint, depth + 1);
    }
    return type.isObjectType() || type.isIntersectionType() ? this.#object(name, type, depth) : "{}";
  }

  #object(name: string, type: Type, depth: number): string {
    const { checker, classes } = this.#module;
    if (type.isTypeReference() && checker.isArrayLikeType(type)) {
      const items = checker.getTypeArguments(type).map((item) => this.value(name, item, depth + 1));
      return items.join() === "1" && !type.isTupleType() ? "[1, 2, 3, 4]" : `[${items.join(", ")}]`;
    }
    const symbol = type.getSymbol();
    if (symbol !== undefined && Object.hasOwn(BUILT_IN, symbol.name)) return BUILT_IN[symbol.name]!;
    const [call] = type.getCallSignatures();
    if (call !== undefined) {
      const result = call.getReturnType();
      return result.flags & ts.TypeFlags.Void ? "() => {}" : `() => (${this.value("result", result, depth + 1)})`;
    }
    const required = type.getProperties().filter((property) => !isOptional(property));
    const exported = classes.get(symbol?.id ?? -1);
    if (exported !== undefined && required.some(({ flags }) => flags & ts.SymbolFlags.Method)) {
      return this.instance(...exported, depth);
    }
    if (required.length === 1 && required[0]!.name === "length") return "[1, 2, 3, 4]";
    if (required.length > MAX_PROPERTIES) return standIn(name);
    const part = (key: Symbol) => `${propertyKey(key.name)}: ${this.value(key.name, checker.getTypeOfSymbol(key), depth + 1)}`;
    return objectLiteral(required.map(part));
  }

  /** The whole script, which ends with `statement`. */
  finish(statement: string): string {
    const named = [...this.#imports].filter((name) => name !== "default").toSorted();
    const clause = [this.#imports.has("default") && this.#module.local, named.length > 0 && objectLiteral(named)];
    return [`import ${clause.filter(Boolean).join(", ")} from "${this.#module.specifier}";`, ...this.#preamble, statement].join("\n");
  }
}
