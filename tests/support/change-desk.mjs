// Changes that need approval: a POST to a loopback stand-in, and a call of a hosted tool that writes.
import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { startStandIn } from "./aws.mjs";
import { Desk } from "./clients.mjs";
import { fixtureEntry, mcpGrant, writeConfig } from "./servers.mjs";

export const [DANA, ERIN] = [21003, 21004];

/** A server at http://flags.test. `bodies` has those that it got. It rejects "reject", and hangs up on "vanish". */
export async function startFlags(scope) {
  const bodies = [];
  const { port } = await startStandIn(scope, async (request, response) => {
    const body = await text(request);
    bodies.push(body);
    if (body === "vanish") request.socket.destroy();
    else response.writeHead(body === "reject" ? 409 : 200).end("done");
  });
  const egress = (more) => `egress { host: "flags.test" port: 80 connect_to: "127.0.0.1:${port}" ${more} }`;
  /** For grant(). `approvers` goes inside that block. */
  const rules = (approvers = `users: "${DANA}" users: "${ERIN}"`) =>
    `${egress('approve_methods: "POST"')} ${mcpGrant('approve_tools: "write"')} approvers { ${approvers} }`;
  return { bodies, egress, rules };
}

/** Shell commands. Each makes the same request whenever it is given the same word. */
export const post = (word) => `curl -sS -d '${word}' http://flags.test/set; echo;`;
export const callWrite = (word) => `sandy mcp call fixture write '{"path":"/tmp/flag","content":"${word}"}';`;

export class ChangeDesk extends Desk {
  constructor(daemon, uid) {
    super(daemon, uid);
    const entry = fixtureEntry(daemon, { allowed_tools: ["write", "seen"] });
    writeConfig(this, [entry], { write_allowlist: [{ server: "fixture", tool: "write" }] });
  }

  async sh(command, ...flags) {
    return (await this.ctl(["sh", "--json", ...flags, "-c", command])).json;
  }

  /** Runs a command whose one request must be left pending, and gives the approval's id. */
  async ask(command) {
    const run = await this.sh(command);
    assert.deepEqual(run.approvals?.map(({ state }) => state), ["pending"], JSON.stringify(run));
    return run.approvals[0].id;
  }

  /** How many calls of `write` have reached the running server. */
  async writes() {
    return JSON.parse((await this.sh("sandy mcp call fixture seen")).output).calls.filter((tool) => tool === "write").length;
  }
}

/** Runs `sandyctl approval ARGS --json`, checks its exit status, and gives the JSON. */
export async function approval(user, args, code = 0) {
  const result = await user.ctl("approval", ...args, "--json");
  assert.equal(result.code, code, `approval ${args.join(" ")} as ${user.uid}: ${result.stdout}${result.stderr}`);
  return result.json;
}

export const approve = (user, id, code) => approval(user, ["approve", id, "--yes"], code);
export const stateOf = async (user, id) => (await approval(user, ["show", id])).state;
