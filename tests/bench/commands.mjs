// Shell commands and Python over MCP, against the same programs with no sandbox. The two take turns.
import { randomBytes } from "node:crypto";
import { TOOLS_POLICY } from "../support/tools.mjs";
import { PODS } from "./cases.mjs";
import { summarise } from "./figures.mjs";
import { Peers } from "./peers.mjs";
import { runProgram } from "./program.mjs";
import { Sandy } from "./sandy.mjs";
import { milliseconds, table } from "./tables.mjs";
import { World } from "./world.mjs";

const SAMPLES = 15;
/** These fill the pool, the page cache, and kubectl's cache of the cluster's API groups outside the sandbox. */
const UNTIMED = 2;
const AWS = { profile: "default" };

/** `work(tag)` gives the code and what it must print. `most(plainMs)` is the target. */
const COMMANDS = [
  { title: "`true`", target: "20 ms", most: () => 20, work: () => ({ command: "true", expected: "" }) },
  {
    title: "`aws ec2 describe-instances \\| jq`",
    target: "1.1 times, plus 30 ms",
    most: (plainMs) => 1.1 * plainMs + 30,
    access: AWS,
    work: (tag) => ({
      command: `aws ec2 describe-instances --next-token ${tag} | jq -r '.Reservations[].Instances[].InstanceId'`,
      expected: `seen-${tag}`,
    }),
  },
  {
    title: "`kubectl get pods`",
    target: "1.1 times, plus 30 ms",
    most: (plainMs) => 1.1 * plainMs + 30,
    work: () => ({ command: "kubectl get pods --no-headers | wc -l", expected: `${PODS}` }),
  },
  {
    title: "A boto3 script with one EC2 request",
    target: "0.3 times",
    most: (plainMs) => 0.3 * plainMs,
    access: AWS,
    work: (tag) => ({
      python: `import boto3\nprint(boto3.client("ec2").describe_instances(NextToken="${tag}")["Reservations"][0]["Instances"][0]["InstanceId"])\n`,
      expected: `seen-${tag}`,
    }),
  },
];

async function measure(scope) {
  const world = await new World(scope).start(true);
  const [sandy, peers] = [new Sandy(world), new Peers(world)];
  await sandy.restart(TOOLS_POLICY);
  await sandy.newSession();
  const results = [];
  for (const { title, target, most, access, work } of COMMANDS) {
    console.error(`measuring ${title}`);
    const contenders = { sandy: (code) => sandy.runTool(code, access), plain: (code) => peers.runTool("node", code) };
    const samples = { sandy: [], plain: [] };
    for (let turn = -UNTIMED; turn < SAMPLES; turn++) {
      for (const [name, contender] of Object.entries(contenders)) {
        const code = work(`tag${randomBytes(6).toString("hex")}`);
        const { ms, output } = await contender(code);
        if (output.trim() !== code.expected) throw new Error(`${title} printed ${JSON.stringify(output)} for ${name}`);
        if (turn >= 0) samples[name].push(ms);
        await sandy.settle();
      }
    }
    const [sandyMs, plainMs] = [summarise(samples.sandy).median, summarise(samples.plain).median];
    results.push({ title, sandyMs, plainMs, target, met: sandyMs <= most(plainMs), samples });
  }
  return results;
}

const format = (results) =>
  table(
    [`Median of ${SAMPLES}`, "Sandy, ms", "No sandbox, ms", "Ratio", "Target", "Result"],
    results.map(({ title, sandyMs, plainMs, target, met }) => {
      return [title, milliseconds(sandyMs), milliseconds(plainMs), (sandyMs / plainMs).toFixed(2), target, met ? "met" : "**missed**"];
    }),
  );

await runProgram("commands", measure, format);
