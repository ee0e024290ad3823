// jStat has no types, and makes its one export piece by piece. Its source gives the functions, and its
// manual what they take and do.
import { readFileSync, readdirSync } from "node:fs";
import type { Node } from "typescript/ast";

import { MODULES, ast, commentOf, withSyntax } from "./compiler.js";
import { type Entry, field, plainText } from "./entry.js";

const FOLDER = `${MODULES}/jstat`;

interface Usage {
  parameters: string[];
  prose: string;
}

/** By path, such as "normal.pdf". A heading or a bold line shows a call, and a paragraph follows. */
function readManual(): Map<string, Usage> {
  const manual = new Map<string, Usage>();
  for (const file of readdirSync(`${FOLDER}/doc/md`).toSorted()) {
    // Drop the sections on instance methods, which come first and have the same names as the functions.
    const text = readFileSync(`${FOLDER}/doc/md/${file}`, "utf8").replace(/^## .*Instance Functionality[^]*?(?=^## )/m, "");
    const calls = /^(?:#+ |\*\*)(?:jStat\.)?([\w.]+)\((.*)\)\**\n\n(?![#*])([^]*?)\n\n/gm;
    for (const [, path = "", list = "", prose = ""] of `${text}\n`.matchAll(calls)) {
      const parameters = list.split("[")[0]!.match(/\w+/g) ?? [];
      if (!manual.has(path)) manual.set(path, { parameters, prose: plainText(prose) });
    }
  }
  return manual;
}

/** Finds `jStat.name = function` and `jStat.extend([jStat.owner,] { name: function })`. */
function findFunctions(node: Node, found: Map<string, Usage>): void {
  const add = (path: string, value: Node, commented: Node) => {
    if (!ast.isFunctionExpression(value)) return;
    found.set(path, { parameters: value.parameters.map(({ name }) => name.getText()), prose: plainText(commentOf(commented)) });
  };
  if (ast.isBinaryExpression(node) && /^jStat\.[a-zA-Z]\w*$/.test(node.left.getText())) {
    add(node.left.getText().slice("jStat.".length), node.right, node);
  } else if (ast.isCallExpression(node) && node.expression.getText() === "jStat.extend") {
    const owner = node.arguments.length > 1 ? `${node.arguments[0]!.getText().slice("jStat.".length)}.` : "";
    for (const member of node.arguments.find(ast.isObjectLiteralExpression)?.properties ?? []) {
      if (ast.isPropertyAssignment(member)) add(owner + member.name.getText(), member.initializer, member);
    }
  }
  node.forEachChild((child) => findFunctions(child, found));
}

function placeholder(parameter: string): string {
  return /^(arr|array)/.test(parameter) ? "[1, 2, 3, 4]" : /^[AB]$/.test(parameter) ? "[[1, 2], [3, 4]]" : "1";
}

export function readJstat(): Entry[] {
  const manual = readManual();
  const found = new Map<string, Usage>();
  withSyntax([`${FOLDER}/dist/jstat.js`], (source) => findFunctions(source, found));
  return [...found].map(([path, inSource]) => {
    const { parameters, prose } = manual.get(path) ?? inSource;
    return {
      documentType: "function",
      category: "other",
      minor: !manual.has(path),
      name: path,
      prose,
      signature: `jStat.${path}(${parameters.join(", ")})`,
      fields: parameters.map((name) => field(name, "any", false, "")),
      example: `import jStat from "jstat";\nconsole.log(jStat.${path}(${parameters.map(placeholder).join(", ")}));`,
    };
  });
}
