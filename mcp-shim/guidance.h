// What an agent reads. Some clients cut each text at 2,048 bytes.
#pragma once

namespace sandy::shim {

inline constexpr char kInstructions[] =
    R"(Sandy runs your TypeScript in a sandbox, to investigate AWS, Kubernetes, Prometheus and Loki: let a script fetch, filter and count, and read only its summary.

1. sandy_create_session, once for an investigation (or sandy_resume_session).
2. For AWS, pass the user's profile as profile (or several as profiles, or a broker's imdsPort). sandy_check with action "connect" tests it. For Kubernetes, pass kubeContext or use the current one.
3. sandy_run with session, script and content. If it says that there is no image, call sandy_image with action "create", once.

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

Write full data to files under process.env.SANDY_OUTPUT, and print a short summary. Narrow each query by tag, id or time, and follow pagination. Results name the account, region and kubeContext used: check them before concluding that something does not exist.

The operator's grant decides which requests get out. It is normally read-only, and then also refuses calls that return secrets or credentials. If a login has expired, give the user the command in the error. A refusal is final: report it to the user, and do not look for a way round.)";

inline constexpr char kRunDescription[] =
    R"(Run a TypeScript script in a fresh sandbox. Pass its source as content, or write it into the session's scriptsPath first.

It is an ES module for Node 24, with top-level await, type-checked strictly; a type error runs nothing.
- Packages: @aws-sdk/client-* (175 services), arquero, jmespath, yaml, nanoid, @fast-csv/format, console-table-printer, simple-ascii-chart, simple-statistics, jstat, seedrandom, and node: modules. Nothing can be installed. Import a sibling as "./name.js".
- AWS: new EC2Client() needs no configuration. With several profiles, use new EC2Client({ profile }); each has its own region.
- Kubernetes: with @kubernetes/client-node, const kc = new KubeConfig(); kc.loadFromDefault().
- fetch reaches hosts that the grant lists. So do new PrometheusClient({ endpoint }) from @prodisco/prometheus-client and new LokiClient({ baseUrl }) from @prodisco/loki-client.
- import { progress } from "sandy"; progress("text") reports progress.
- Files written under process.env.SANDY_OUTPUT are kept in the session's output folder. Arguments are process.argv.slice(2).
- There are no child processes, host files or real credentials: those are added outside the sandbox. A read-only grant refuses every call that changes something or returns secrets, with an error that names the action.

Returns {exitCode, outcome, output, sessionName, runId, account, region, accounts, kubeContext}. outcome is ok, script_error, type_error, timeout, out_of_memory, or another reason that detail explains. refused lists blocked requests. In output, stderr lines start with [err]. Output over 10 KB is cut, and outputFile holds the whole, so print summaries and write data to files. Runs in one session take turns; use several sessions to run in parallel.)";

static_assert(sizeof kInstructions < 2000 && sizeof kRunDescription < 2000);

}  // namespace sandy::shim
