// An AWS package gives its all-in-one class, such as EC2, a method for each operation. V8 copies a prototype's layout whenever it
// gains a property, so EC2's 900 methods take a sixth of the package's loading time. A prototype that V8 keeps as a hash table
// gains them without copying.
import { createRequire } from "node:module";

// These are Sandy's requests and not the script's, so the policy's `libraries` must not judge them.
const load = createRequire(import.meta.url);

interface Core {
  createAggregatedClient(commands: object, client: { prototype: object }, options?: object): void;
}

/** V8 turns an object into a hash table when a property other than its newest is deleted. */
function makeHashTable(object: object): void {
  const keys = [Symbol(), Symbol()];
  for (const key of keys) Reflect.set(object, key, true);
  for (const key of keys) Reflect.deleteProperty(object, key);
}

/** Gives an AWS client's exports. */
export function loadAwsClient(name: string): object {
  const core = load("@smithy/core/client") as Core;
  const { createAggregatedClient } = core;
  core.createAggregatedClient = (commands, client, options) => {
    makeHashTable(client.prototype);
    createAggregatedClient(commands, client, options);
  };
  try {
    return load(name) as object;
  } finally {
    core.createAggregatedClient = createAggregatedClient;
  }
}
