// The entries of any module, from what the compiler says that it exports.
import { existsSync } from "node:fs";
import type { Checker, Signature, Symbol, Type } from "typescript/sync";

import { ast, commentOf, ts, withSyntax } from "./compiler.js";
import { type Entry, categoryOf, clip, field, isIdentifier, outline, plainText, typeExample, typeText } from "./entry.js";
import type { Field } from "./format.js";
import { type Maker, type Module, type Parameter, Script, isOptional, nameOf, parametersOf } from "./script.js";

/** An entry with examples to fall back on, in order, should its own not compile. */
export interface Draft extends Entry {
  fallbacks: (() => string)[];
}

/** What a library's types do not say. */
export interface Hints {
  make?: Maker;
  /** Methods that get no entry of their own. */
  skip?: RegExp;
  refine?(drafts: Draft[]): void;
}

const { SymbolFlags } = ts;
const TYPE_KINDS = [
  [SymbolFlags.Class, "class"],
  [SymbolFlags.Enum, "enum"],
  [SymbolFlags.Interface, "interface"],
  [SymbolFlags.TypeAlias, "type"],
] as const;

const MAX_SETTINGS = 30;
const NOT_THE_LIBRARYS = /\/node_modules\/(@types\/node|@typescript|undici-types)\//;

function placeOf(name: string, { declarations: [handle] }: Symbol): string {
  return `${handle?.path} ${handle?.index} ${name}`;
}

function isPublic(member: Symbol): boolean {
  const [handle] = member.declarations;
  if (/^(#|_|prototype$)/.test(member.name) || NOT_THE_LIBRARYS.test(handle?.path ?? "")) return false;
  const modifiers = handle?.resolve()?.getModifiers() ?? [];
  return !modifiers.some(({ kind }) => kind === ast.SyntaxKind.PrivateKeyword || kind === ast.SyntaxKind.ProtectedKeyword);
}

export class ModuleReader {
  readonly #module: Module & Hints;
  readonly #checker: Checker;
  readonly #exports: [name: string, symbol: Symbol][];
  readonly #entered: Set<string>;
  // Each question to the compiler is a round trip to its process.
  readonly #texts = new Map<Type, string>();
  readonly #fieldLists = new Map<Type, Field[]>();

  /** A library's modules share `entered`, so that an inherited or re-exported member is indexed once. */
  constructor(module: Module & Hints, exports: [name: string, symbol: Symbol][], entered: Set<string>) {
    this.#entered = entered;
    this.#module = module;
    this.#checker = module.checker;
    this.#exports = exports.filter(([name, symbol]) => !entered.has(placeOf(name, symbol)));
    for (const [name, symbol] of exports) entered.add(placeOf(name, symbol));
    for (const [name, symbol] of exports) {
      if ((symbol.flags & SymbolFlags.Class) === 0) continue;
      const [constructor] = this.#checker.getTypeOfSymbol(symbol).getConstructSignatures();
      if (constructor !== undefined) module.classes.set(symbol.id, [name, constructor]);
    }
  }

  *drafts(): Generator<Draft> {
    for (const [name, symbol] of this.#exports) {
      const kind = TYPE_KINDS.find(([flag]) => symbol.flags & flag)?.[1];
      if (kind !== undefined) yield this.#type(name, symbol, kind);
      if (symbol.flags & SymbolFlags.Value && kind !== "enum") yield* this.#value(name, symbol);
    }
  }

  #shown(name: string): string {
    return name === "default" ? this.#module.local : name;
  }

  #typeText(type: Type): string {
    if (!this.#texts.has(type)) this.#texts.set(type, typeText(this.#checker.typeToString(type)));
    return this.#texts.get(type)!;
  }

  #prose(symbol: Symbol): string {
    return plainText(this.#checker.getDocumentationCommentOfSymbol(symbol)).replace(/^- /, "");
  }

  /** Some packages keep a function's comment in the JavaScript beside its declaration. */
  #proseBeside(symbol: Symbol): string {
    const declared = symbol.declarations[0]?.resolve()?.getSourceFile().fileName ?? "";
    const path = declared.replace(/\.d\.ts$/, ".js");
    if (path === declared || !existsSync(path)) return "";
    return withSyntax([path], ({ statements }) => {
      const [only, ...others] = statements.filter(ast.isFunctionDeclaration);
      const node = symbol.name === "default" ? only : [only, ...others].find((one) => one?.name?.text === symbol.name);
      return node === undefined ? "" : plainText(commentOf(node));
    });
  }

  #fields(type: Type): Field[] {
    if (!this.#fieldLists.has(type)) this.#fieldLists.set(type, this.#readFields(type));
    return this.#fieldLists.get(type)!;
  }

  #readFields(type: Type): Field[] {
    if (!type.isObjectType() && !type.isIntersectionType()) return [];
    const members = type.getProperties().filter(isPublic);
    const types = this.#checker.getTypeOfSymbol(members);
    return members.map((member, i) => field(member.name, this.#typeText(types[i]!), isOptional(member), this.#prose(member)));
  }

  #type(name: string, symbol: Symbol, category: string): Draft {
    const type = this.#checker.getDeclaredTypeOfSymbol(symbol);
    const { specifier } = this.#module;
    const exported = this.#module.classes.get(symbol.id);
    const shown = this.#shown(name);
    const definition = category === "type" ? ` = ${typeText(this.#checker.typeToString(type, undefined, ts.TypeFormatFlags.InTypeAlias))}` : "";
    const construct = (vague: boolean) => {
      const script = new Script(this.#module, vague);
      return exported && script.finish(`const value = ${script.instance(...exported)};`);
    };
    const withArguments = (count: number) => () => typeExample(name, specifier, `<${Array(count).fill("any").join(", ")}>`);
    return {
      documentType: "type",
      category,
      minor: false,
      name: shown,
      prose: this.#prose(symbol),
      signature: `${category} ${shown}${definition}`,
      fields: this.#fields(category === "enum" ? this.#checker.getTypeOfSymbol(symbol) : type),
      example: construct(false) ?? typeExample(name, specifier),
      fallbacks: [() => construct(true) ?? withArguments(1)(), () => typeExample(name, specifier), ...[1, 2, 3].map(withArguments)],
    };
  }

  *#value(name: string, symbol: Symbol): Generator<Draft> {
    const type = this.#checker.getTypeOfSymbol(symbol);
    const shown = this.#shown(name);
    const [signature] = type.getCallSignatures();
    if (signature !== undefined) {
      const draft = this.#callable(shown, symbol, signature, (script) => script.use(name));
      yield { ...draft, prose: draft.prose || this.#proseBeside(symbol) };
    } else if ((symbol.flags & SymbolFlags.Type) === 0) {
      const script = new Script(this.#module);
      const example = script.finish(`console.log(${script.use(name)});`);
      const declared = { signature: `const ${shown}: ${this.#typeText(type)}`, fields: this.#fields(type), example };
      yield { documentType: "type", category: "constant", minor: false, name: shown, prose: this.#prose(symbol), ...declared, fallbacks: [] };
    }
    const exported = this.#module.classes.get(symbol.id);
    if (exported !== undefined) {
      const instance = this.#checker.getDeclaredTypeOfSymbol(symbol);
      yield* this.#methods(shown, instance, (script) => script.instance(...exported));
    }
    // The members of such a default export are the module's other exports.
    if (name !== "default" || !this.#module.viaDefault) yield* this.#methods(shown, type, (script) => script.use(name));
  }

  *#methods(className: string, type: Type, receiver: (script: Script) => string): Generator<Draft> {
    for (const member of type.getProperties()) {
      if (this.#module.skip?.test(member.name)) continue;
      const place = placeOf(member.name, member);
      if (this.#entered.has(place) || !isIdentifier(member.name) || !isPublic(member)) continue;
      const [signature] = this.#checker.getTypeOfSymbol(member).getCallSignatures();
      if (signature === undefined) continue;
      this.#entered.add(place);
      const draft = this.#callable(member.name, member, signature, (script) => `${receiver(script)}.${member.name}`);
      yield { ...draft, documentType: "method", className };
    }
  }

  /** The members of a parameter that is a plain bag of settings, such as `options.limit`. */
  #settings({ symbol, type, optional }: Parameter): Field[] {
    const bag = this.#checker.getNonNullableType(type);
    const declared = bag.getSymbol();
    if (declared === undefined || declared.flags & SymbolFlags.Class) return [];
    if (NOT_THE_LIBRARYS.test(declared.declarations[0]?.path ?? "") || bag.getProperties().length > MAX_SETTINGS) return [];
    if (bag.getProperties().some(({ flags }) => flags & SymbolFlags.Method)) return [];
    return this.#fields(bag).map(([key, text, may, prose]) => [`${nameOf(symbol)}.${key}`, text, optional ? 1 : may, prose]);
  }

  #callable(name: string, symbol: Symbol, signature: Signature, callee: (script: Script) => string): Draft {
    const parameters = parametersOf(this.#checker, signature);
    const returns = this.#typeText(signature.getReturnType());
    let fields = parameters.map(({ symbol: one, type, optional, rest }) =>
      field((rest ? "..." : "") + nameOf(one), this.#typeText(type), optional, this.#prose(one)),
    );
    let shown = fields.map(([key, type, optional]) => `${key}${optional && !key.startsWith("...") ? "?" : ""}: ${type}`).join(", ");
    // A generated client takes one request, whose fields are the real parameters.
    const [request] = fields[0]?.[1].endsWith("Request") && fields.slice(1).every(([, , optional]) => optional) ? parameters : [];
    if (request !== undefined) {
      fields = this.#fields(this.#checker.getNonNullableType(request.type));
      shown = outline(fields);
    } else {
      fields = parameters.flatMap((parameter, i) => [fields[i]!, ...this.#settings(parameter)]);
    }
    const write = (vague: boolean) => {
      const script = new Script(this.#module, vague);
      const call = `${returns.startsWith("Promise<") ? "await " : ""}${callee(script)}(${script.arguments(signature)})`;
      return script.finish(/^(Promise<)?void\b/.test(returns) ? `${call};` : `console.log(${call});`);
    };
    const tags = this.#checker.getJsDocTagsOfSymbol(symbol);
    return {
      documentType: "function",
      category: categoryOf(name),
      minor: tags.some((tag) => tag.name === "deprecated"),
      name,
      prose: this.#prose(symbol) || plainText(tags.find((tag) => /^(summary|description)$/.test(tag.name))?.text ?? ""),
      signature: `${name}(${clip(shown, 200)}): ${returns}`,
      fields,
      returns,
      example: write(false),
      fallbacks: [() => write(true)],
    };
  }
}
