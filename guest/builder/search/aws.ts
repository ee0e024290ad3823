// The entries of one AWS client: its commands, waiters and types.
import { existsSync, readFileSync, readdirSync } from "node:fs";
import type { ClassDeclaration, InterfaceDeclaration, TypeAliasDeclaration } from "typescript/ast";

import { Shapes } from "./aws-shapes.js";
import { MODULES, ast, commentOf, withSyntax } from "./compiler.js";
import { type Entry, categoryOf, clip, outline, plainText, typeExample } from "./entry.js";
import type { Field } from "./format.js";

type Declarations = Map<string | undefined, ClassDeclaration | InterfaceDeclaration | TypeAliasDeclaration>;

export function isAwsClient(library: string): boolean {
  return library.startsWith("@aws-sdk/client-") && existsSync(`${MODULES}/${library}/dist-types/commands`);
}

export class AwsClient {
  readonly #library: string;
  readonly #service: string | undefined;
  readonly #folder: string;
  readonly #shapes: Shapes;
  readonly #client: string;
  /** By operation. */
  readonly #inputs = new Map<string, Field[]>();
  /** For a shape, the names that commands give it. */
  readonly #aliases = new Map<string, string[]>();

  /** `service` is its prefix in the access table, which an operator's client lacks. */
  constructor(library: string, service: string | undefined) {
    this.#library = library;
    this.#service = service;
    this.#folder = `${MODULES}/${library}/dist-types`;
    this.#shapes = new Shapes(`${this.#folder}/models`);
    this.#client = `${this.#names("", /^(\w+)Client\.d\.ts$/)[0]}Client`;
  }

  entries(): Entry[] {
    const owner = `${this.#client.replace(/Client$/, "")} ${this.#service ?? ""}`;
    return [
      ...this.#commands(),
      ...this.#names("waiters", /^waitFor(\w+)\.d\.ts$/).flatMap((state) => this.#waiter(state)),
      this.#clientClass(),
      ...this.#types(),
    ].map((entry) => ({ ...entry, owner }));
  }

  #names(folder: string, pattern: RegExp): string[] {
    const path = `${this.#folder}/${folder}`;
    return (existsSync(path) ? readdirSync(path) : []).flatMap((file) => pattern.exec(file)?.[1] ?? []).toSorted();
  }

  #action(operation: string): string | undefined {
    return this.#service && `${this.#service}:${operation}`;
  }

  #script(imported: string, ...lines: string[]): string {
    return [`import { ${this.#client}, ${imported} } from "${this.#library}";`, ...lines].join("\n");
  }

  #commands(): Entry[] {
    const paginated = new Set(this.#names("pagination", /^(\w+)Paginator\.d\.ts$/));
    const operations = this.#names("commands", /^(\w+)Command\.d\.ts$/);
    const files = operations.map((operation) => `${this.#folder}/commands/${operation}Command.d.ts`);
    return withSyntax(files, ({ statements }) => {
      const declared = statements.filter(
        (node) => ast.isInterfaceDeclaration(node) || ast.isClassDeclaration(node) || ast.isTypeAliasDeclaration(node),
      );
      const declarations = new Map(declared.map((node) => [node.name?.text, node]));
      return operations.map((operation) => this.#command(operation, paginated.has(operation), declarations));
    });
  }

  /** The shape that a command's input or output extends. */
  #shapeBehind(name: string, declarations: Declarations): string {
    // With a binary payload, it extends an alias that changes the shape's type for that.
    const declared = declarations.get(`${name}Type`) ?? declarations.get(name);
    const base = declared && (ast.isTypeAliasDeclaration(declared) ? declared.type : declared.heritageClauses?.[0]);
    const mentioned = base?.getText().match(/(?<!["\w])\w+/g) ?? [];
    const shape = mentioned.find((word) => this.#shapes.has(word)) ?? "";
    this.#aliases.set(shape, [...(this.#aliases.get(shape) ?? []), name]);
    return shape;
  }

  #command(operation: string, paginated: boolean, declarations: Declarations): Entry {
    const name = `${operation}Command`;
    const paginator = `paginate${operation}`;
    const comment = commentOf(declarations.get(name)!);
    const input = this.#shapeBehind(`${name}Input`, declarations);
    const output = this.#shapeBehind(`${name}Output`, declarations);
    const fields = this.#shapes.get(input)?.fields ?? [];
    this.#inputs.set(operation, fields);
    const argument = this.#shapes.placeholderFor(fields);
    const client = `const client = new ${this.#client}();`;
    const replies = (this.#shapes.get(output)?.fields ?? []).map(([key, type]) => `${key}?: ${type}`);
    return {
      documentType: "method",
      category: categoryOf(operation),
      minor: /^ \* @deprecated/m.test(comment),
      name,
      aliases: paginated ? [operation, paginator] : [operation],
      className: this.#client,
      prose: plainText(comment),
      signature: `send(new ${name}(${outline(fields)}))`,
      fields,
      returns: replies.length === 0 ? `${name}Output` : clip(`${output} { ${replies.join("; ")} }`, 400),
      related: this.#shapes.fieldNames(output, 3),
      example: paginated
        ? this.#script(paginator, client, `for await (const page of ${paginator}({ client }, ${argument})) console.log(page);`)
        : this.#script(name, client, `console.log(await client.send(new ${name}(${argument})));`),
      action: this.#action(operation),
    };
  }

  #waiter(state: string): Entry[] {
    const name = `waitUntil${state}`;
    const operation = /input: (\w+)CommandInput/.exec(readFileSync(`${this.#folder}/waiters/waitFor${state}.d.ts`, "utf8"))?.[1];
    const fields = this.#inputs.get(operation ?? "");
    if (operation === undefined || fields === undefined) return [];
    const call = `${name}({ client: new ${this.#client}(), maxWaitTime: 300 }, ${this.#shapes.placeholderFor(fields)})`;
    const entry: Entry = {
      documentType: "function",
      category: "watch",
      minor: true,
      name,
      aliases: [`waitFor${state}`],
      prose: `Polls ${operation} until the state is reached.`,
      signature: `${name}({ client: ${this.#client}, maxWaitTime: number }, ${outline(fields)})`,
      fields,
      example: this.#script(name, `console.log(await ${call});`),
      action: this.#action(operation),
    };
    return [entry];
  }

  #clientClass(): Entry {
    const name = this.#client;
    const declared = (file: string) =>
      withSyntax([file], ({ statements }) => statements.filter(ast.isClassDeclaration).map(commentOf).join(""));
    return {
      documentType: "type",
      category: "class",
      minor: false,
      name,
      aliases: [name.replace(/Client$/, ""), `${name}Config`],
      prose: plainText(declared(`${this.#folder}/${name}.d.ts`)),
      signature: `new ${name}({ region?: string, … })`,
      fields: [["region", "string", 1, "By default, the run's region."]],
      example: `import { ${name} } from "${this.#library}";\nconst client = new ${name}({ region: "us-east-1" });`,
    };
  }

  *#types(): Generator<Entry> {
    for (const [name, { category, prose, fields }] of this.#shapes) {
      const aliases = this.#aliases.get(name);
      const keyword = category === "union" ? "type" : category;
      yield {
        documentType: "type",
        category: keyword,
        minor: aliases !== undefined || category === "class",
        name,
        aliases,
        prose,
        signature: `${keyword} ${name}`,
        fields,
        example: typeExample(name, this.#library),
      };
    }
  }
}
