// What an agent reads. Some clients cut each text at 2,048 bytes.
#pragma once

namespace sandy::shim {

inline constexpr char kInstructions[] =
    R"(Sandy runs your TypeScript in a sandbox that has the AWS SDK v3. Use it to investigate AWS: let a script fetch, filter and count, and read only its summary.

1. sandy_create_session, once for an investigation (or sandy_resume_session).
2. For AWS, get the port of a local IMDS server, such as imds-broker's, and pass it as imdsPort. sandy_check with action "connect" tests it.
3. sandy_run with session, script, content, imdsPort and region. If it says that there is no image, call sandy_image with action "create", once.

A script is a strictly type-checked ES module with top-level await:

import { writeFile } from "node:fs/promises";
import { EC2Client, paginateDescribeInstances } from "@aws-sdk/client-ec2";
import { progress } from "sandy";

const ids: string[] = [];
for await (const page of paginateDescribeInstances({ client: new EC2Client() }, {})) {
  for (const { Instances = [] } of page.Reservations ?? []) {
    for (const instance of Instances) ids.push(instance.InstanceId ?? "");
  }
  progress(`${ids.length} so far`);
}
await writeFile(`${process.env.SANDY_OUTPUT}/instances.json`, JSON.stringify(ids));
console.log(`${ids.length} instances`);

Write full data to files under process.env.SANDY_OUTPUT, and print a short summary. Narrow each query by tag, id or time, and follow pagination. Results name the region used: check it before concluding that something does not exist.

The operator's grant decides which AWS calls get out. It is normally read-only, and then also refuses calls that return secrets or credentials. A refusal is final: report it to the user, and do not look for a way round.)";

inline constexpr char kRunDescription[] =
    R"(Run a TypeScript script in a fresh sandbox. Pass its source as content, or write it into the session's scriptsPath first.

The script is an ES module for Node 24, with top-level await. It is type-checked strictly first; a type error returns the diagnostics and runs nothing.
- Packages: @aws-sdk/client-* (175 services, such as ec2, ecs, s3, iam, cloudwatch-logs, cost-explorer), arquero, jmespath, yaml, nanoid, @fast-csv/format, console-table-printer, simple-ascii-chart, simple-statistics, jstat, seedrandom, and node: modules. Nothing can be installed. Import a sibling script as "./name.js".
- AWS: new EC2Client() needs no configuration. The region is set, and requests are signed outside the sandbox with the credentials from imdsPort.
- import { progress } from "sandy"; progress("text") reports progress.
- Files written under process.env.SANDY_OUTPUT are kept in the session's output folder, for you and later runs. Arguments are process.argv.slice(2).
- There are no child processes, no host files, and no network except AWS APIs. A read-only grant refuses every call that changes something or returns secrets or credentials; the SDK then throws an error that names the action.

Returns {exitCode, outcome, output, sessionName, runId, region}. outcome is ok, script_error, type_error, timeout, out_of_memory, or another reason that detail explains. refused lists blocked requests. In output, stderr lines start with [err]. Output over 10 KB is cut, and outputFile holds the whole, so print summaries and write data to files. Runs in one session take turns; use several sessions to run in parallel.)";

static_assert(sizeof kInstructions < 2000 && sizeof kRunDescription < 2000);

}  // namespace sandy::shim
