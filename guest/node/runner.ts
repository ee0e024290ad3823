// Waits for a job, then runs its script or snippet. Until the job comes, this process holds no secret.
import { receive, send } from "./channel.js";
import { interceptClock, startClock } from "./clock.js";
import { useCodeCache } from "./code-cache.js";
import { offerEvidence } from "./evidence.js";
import { announceExits } from "./exit.js";
import { poll } from "./inbox.js";
import { type Job, readJob, writeHomeFiles } from "./job.js";
import { FromRunner, ToRunner } from "./messages.js";
import { interceptRandom, seedRandom } from "./random.js";
import { runScript } from "./script.js";
import { runSnippet } from "./snippet.js";
import { offerTools } from "./tools.js";
import { releaseUnreadReplies } from "./unread-replies.js";
import { planForAnything, planForScript, type Step } from "./warm.js";

// An SDK's own frames would fill Node's ten, and leave none for the user's line.
const STACK_FRAMES = 40;

/** Warms up until the job comes. Each message replaces the remaining warm-up steps. */
async function awaitJob(): Promise<Job> {
  let plan: Step[] = [];
  for (;;) {
    const message = plan.length === 0 ? receive(ToRunner) : poll();
    if (message === undefined) {
      try {
        await plan.shift()!();
      } catch {
        // A rehearsal may fail, and a script that needs a broken library will meet the error itself.
      }
    } else if (message.job !== undefined) {
      return readJob(message.job);
    } else if (message.expect !== undefined) {
      plan = planForScript(message.expect.toString());
    } else {
      const packages = message.preload?.packages ?? [];
      plan = [...planForAnything(packages), () => send(FromRunner, { warm: {} })];
    }
  }
}

function start(job: Job): void {
  for (const [name, value] of job.env) process.env[name] = value;
  writeHomeFiles(job.homeFiles);
  offerEvidence(job.hasOutput);
  offerTools();
  announceExits();
  releaseUnreadReplies();
  startClock(job);
  seedRandom(job.seed);
  Error.stackTraceLimit = STACK_FRAMES;
  if (job.snippet) runSnippet(job, job.snippet);
  else runScript(job);
}

// Node queues writes to a full pipe in memory, where process.exit() or a kill would lose them.
for (const stream of [process.stdout, process.stderr]) {
  (stream as unknown as { _handle: { setBlocking(on: boolean): void } })._handle.setBlocking(true);
}
useCodeCache();
interceptClock();
interceptRandom();
start(await awaitJob());
