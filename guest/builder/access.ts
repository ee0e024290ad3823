// The access table: one line of `service:Operation level` for every operation of the catalogue.
// It holds only what follows from data. policy/aws_actions.cc has the corrections.

import { publishedLevels } from "./access-actions.js";
import type { ApiOperation, ReplyField } from "./catalog-api.js";

// From the most lenient to the strictest.
const LEVELS = ["read", "secret", "write", "unknown", "unsigned", "credentials"] as const;
type Level = (typeof LEVELS)[number];

const AWS_KEYS = /^(secretAccessKey|sessionToken)$/i;

// How the name of a field that holds a secret ends. botocore/operations.py must keep all such fields.
const SECRET_ENDINGS = [
  "password(data)?",
  "passphrase",
  "secret(string|binary|value|token|toAuthenticate\\w+)?",
  "(api|auth|mac|preShared|private)key",
  "(access|auth|authorization|bearer|hec|refresh)token",
  "(signed|download|upload|embed)url",
];
const SECRET = new RegExp(`(${SECRET_ENDINGS.join("|")})$`, "i");

// Page tokens and role names end like this too, so these count only if the schema hides them in logs.
const SECRET_IF_SENSITIVE = /(token|credentials|seed)$/i;
const BOOKMARK = /(next|page|pagination|continuation|client|clientRequest)token$/i;

function isSecret({ name, sensitive }: ReplyField): boolean {
  return SECRET.test(name) || (sensitive && SECRET_IF_SENSITIVE.test(name) && !BOOKMARK.test(name));
}

function levelOf(operation: ApiOperation, published: string | undefined): Level {
  const fields = operation.replyFields;
  if (fields.some(({ name }) => AWS_KEYS.test(name))) return "credentials";
  // Amazon Connect's chat clients sign, but only their participant's token says whom they act for.
  if (operation.unsigned || operation.route.includes("^x-amz-bearer")) return "unsigned";
  if (published === undefined) return "unknown";
  if (published !== "Read" && published !== "List") return "write";
  return fields.some(isSecret) ? "secret" : "read";
}

export class AccessTable {
  readonly #modules: string;
  readonly #levels = new Map<string, Level>();

  constructor(modules: string) {
    this.#modules = modules;
  }

  /** If two APIs or versions have the same service and operation name, the stricter level wins. */
  add(service: string, operations: ApiOperation[]): void {
    const published = publishedLevels(this.#modules, service);
    for (const operation of operations) {
      const action = `${service}:${operation.name}`;
      const level = levelOf(operation, published(operation));
      if (LEVELS.indexOf(level) >= LEVELS.indexOf(this.#levels.get(action) ?? "read")) {
        this.#levels.set(action, level);
      }
    }
  }

  text(): string {
    return [...this.#levels].map(([action, level]) => `${action} ${level}\n`).toSorted().join("");
  }
}
