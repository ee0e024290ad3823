// The builder's second stage. Its tables decide what scripts may do, so the only packages that run here are the
// lockfile's AWS clients, and sandyd moves the tables out of reach before any other package runs.
import { mkdirSync } from "node:fs";
import { join } from "node:path";

import { runNode } from "./child.js";

const OUT = "/build/out";
const BOTOCORE = "/sandy/packages/botocore.txt";
const TABLES = "/build/tables";

console.log("cataloguing the AWS APIs");
mkdirSync(TABLES);
await runNode("the AWS catalogue", OUT, [join(import.meta.dirname, "catalog.js"), `${OUT}/node_modules`, BOTOCORE, TABLES]);
