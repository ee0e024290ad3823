// A remote user of the release, who works through the official MCP client.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

import { UnauthorizedError } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

import { connectWithToken } from "../support/front.mjs";
import { Browser } from "../support/oauth.mjs";
import { Login } from "../support/sign-in.mjs";

/** A tool's structured result, with `isError`. */
export async function call(client, name, args = {}) {
  const { structuredContent, isError = false } = await client.callTool({ name, arguments: args }, undefined, { timeout: 120_000 });
  return { ...structuredContent, isError };
}

export class Person {
  /** The lines that Sandy has said it added to this person's file, and the async runs that it has accepted. */
  lines = [];
  runs = [];
  #lastLine = 0;

  constructor(scope, release, subject) {
    Object.assign(this, { scope, release, subject });
  }

  /** Signs in as an agent does, with nothing but Sandy's URL, and makes a session. */
  async signIn(groups = ["sre"]) {
    this.release.signIn.people[this.subject] = { groups };
    const authProvider = new Login();
    const transport = new StreamableHTTPClientTransport(new URL(`${this.release.url}/mcp`), { authProvider });
    await assert.rejects(new Client({ name: "laptop", version: "1" }).connect(transport), UnauthorizedError);
    const callback = await new Browser(this.release.node.ca, this.subject).approve(authProvider.opened);
    await transport.finishAuth(new URL(callback).searchParams.get("code"));
    this.token = authProvider.saved.access_token;
    this.client = await this.connect(this.release.url);
    await this.newSession();
    return this;
  }

  connect(origin) {
    return connectWithToken(this.scope, `${origin}/mcp`, this.token);
  }

  call(name, args) {
    return call(this.client, name, args);
  }

  async newSession() {
    const made = await this.call("sandy_create_session");
    assert.ok(made.sessionName, made.error);
    Object.assign(this, { session: made.sessionName, lines: [], runs: [] });
  }

  shell(command, client = this.client) {
    return call(client, "sandy_shell", { session: this.session, command });
  }

  /** Starts an async run outside any session, and gives its id. */
  async start(command, client = this.client) {
    const started = await call(client, "sandy_shell", { command, async: true });
    assert.equal(started.isError, false, JSON.stringify(started));
    return started.executionId;
  }

  status(executionId, wait = false, client = this.client) {
    return call(client, "sandy_run_sandbox", { mode: "status", executionId, wait });
  }

  async addLine(client = this.client) {
    const line = `${this.subject}-${++this.#lastLine}`;
    const result = await this.shell(`echo ${line} >> "$SANDY_OUTPUT/lines"`, client);
    assert.equal(result.outcome, "ok", JSON.stringify(result));
    this.lines.push(line);
  }

  async readLines(client = this.client) {
    const file = await call(client, "sandy_files", { session: this.session, path: "output/lines" });
    assert.equal(file.isError, false, file.error);
    return file.text.trimEnd().split("\n");
  }
}

/**
 * Has each person add lines while `during` runs, and until each has added one after it. With `asyncRuns`, they also start
 * runs that outlast their call. Gives the failures, as { subject, message }, and the slowest round's seconds.
 */
export async function underLoad(people, during, { clientOf = (person) => person.client, asyncRuns = true } = {}) {
  const load = { failures: [], rounds: 0, slowest: 0 };
  let isOver = false;
  const work = async (person) => {
    for (let isLast = false; !isLast; await sleep(1000)) {
      isLast = isOver;
      const started = Date.now();
      try {
        await person.addLine(clientOf(person));
        if (asyncRuns && person.lines.length % 3 === 0) person.runs.push(await person.start("sleep 3; echo finished", clientOf(person)));
      } catch ({ message }) {
        load.failures.push({ subject: person.subject, message });
      }
      load.rounds++;
      load.slowest = Math.max(load.slowest, (Date.now() - started) / 1000);
    }
  };
  const workers = people.map(work);
  try {
    await during();
  } finally {
    isOver = true;
    await Promise.all(workers);
  }
  return load;
}
