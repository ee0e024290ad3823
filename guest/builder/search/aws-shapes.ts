// The data types of one AWS client. They are generated and regular, so parsing them is enough, with no type check.
import { readdirSync } from "node:fs";
import type { Node, SourceFile, TypeNode } from "typescript/ast";

import { ast, commentOf, withSyntax } from "./compiler.js";
import { field, objectLiteral, plainText, propertyKey } from "./entry.js";
import type { Field } from "./format.js";

export interface Shape {
  category: "interface" | "enum" | "union" | "class";
  prose: string;
  /** For an enum, its values. For a union, its members. */
  fields: Field[];
}

const MAX_DEPTH = 6;

const PLACEHOLDERS: Record<string, string> = {
  number: "1",
  boolean: "false",
  Uint8Array: "new Uint8Array()",
  __DocumentType: "{}",
};

function fieldsOf(members: readonly Node[]): Field[] {
  return members.flatMap((member) => {
    if (!ast.isPropertySignatureDeclaration(member) && !ast.isPropertyDeclaration(member)) return [];
    const type: TypeNode | undefined = member.type;
    const name = member.name.getText().replaceAll('"', "");
    return [field(name, type?.getText() ?? "", member.postfixToken !== undefined, plainText(commentOf(member)))];
  });
}

function* readShapes(source: SourceFile): Generator<[string, Shape]> {
  let unionProse = "";
  for (const node of source.statements) {
    const prose = () => plainText(commentOf(node));
    if (ast.isInterfaceDeclaration(node)) {
      yield [node.name.text, { category: "interface", prose: prose(), fields: fieldsOf(node.members) }];
    } else if (ast.isClassDeclaration(node) && node.name !== undefined) {
      const fields = fieldsOf(node.members).filter(([name]) => name !== "shapeId");
      yield [node.name.text, { category: "class", prose: prose(), fields }];
    } else if (ast.isVariableStatement(node)) {
      for (const { name, type } of node.declarationList.declarations) {
        if (type === undefined || !ast.isTypeLiteralNode(type)) continue;
        yield [name.getText(), { category: "enum", prose: prose(), fields: fieldsOf(type.members) }];
      }
    } else if (ast.isTypeAliasDeclaration(node)) {
      unionProse = prose();
    } else if (ast.isModuleDeclaration(node) && node.body !== undefined && ast.isModuleBlock(node.body)) {
      // A union's alias is followed by a namespace, with an interface for each choice.
      const fields = node.body.statements
        .filter(ast.isInterfaceDeclaration)
        .filter(({ name }) => /^[^$].*Member$/.test(name.text))
        .flatMap(({ members }) => fieldsOf(members).filter(([, , optional]) => !optional))
        .map(([name, type, , description]): Field => [name, type, 1, description]);
      yield [node.name.getText(), { category: "union", prose: unionProse, fields }];
    }
  }
}

export class Shapes extends Map<string, Shape> {
  constructor(folder: string) {
    super();
    for (const file of readdirSync(folder).toSorted()) {
      if (!file.endsWith(".d.ts")) continue;
      withSyntax([`${folder}/${file}`], (source) => {
        for (const [name, shape] of readShapes(source)) this.set(name, shape);
      });
    }
  }

  /** An object with a value for each required field. */
  placeholderFor(fields: Field[], depth = 0): string {
    const required = fields.filter(([, , optional]) => !optional);
    return objectLiteral(required.map(([name, type]) => `${propertyKey(name)}: ${this.#value(name, type, depth)}`));
  }

  /** The names of a type's fields, and of theirs, `depth` levels down. */
  fieldNames(type: string, depth: number): string[] {
    const shape = this.get(type.replaceAll("[]", ""));
    if (shape === undefined || shape.category === "enum" || depth === 0) return [];
    return shape.fields.flatMap(([name, inner]) => [name, ...this.fieldNames(inner, depth - 1)]);
  }

  #value(name: string, type: string, depth: number): string {
    if (type.endsWith("[]")) return depth < MAX_DEPTH ? `[${this.#value(name, type.slice(0, -2), depth + 1)}]` : "[]";
    // The items of a sparse list may be null, but not undefined.
    const nullable = /^\((.+) \| null\)$/.exec(type);
    if (nullable) return this.#value(name, nullable[1]!, depth);
    if (/^(Partial<)?Record</.test(type)) return "{}";
    if (/^(string|StreamingBlob)|\| string$/.test(type)) return JSON.stringify(`<${name}>`);
    if (type === "Date") return /start|from|after/i.test(name) ? "new Date(Date.now() - 3_600_000)" : "new Date()";
    const shape = this.get(type);
    // The SDK's types let every field be undefined.
    if (shape === undefined || depth > MAX_DEPTH) return PLACEHOLDERS[type] ?? "undefined";
    const [first] = shape.fields;
    if (shape.category === "enum") return first?.[1] ?? "undefined";
    const fields: Field[] = shape.category === "union" && first ? [[first[0], first[1], 0, ""]] : shape.fields;
    return this.placeholderFor(fields, depth + 1);
  }
}
