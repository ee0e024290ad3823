// From samples to medians, ratios and verdicts.
import { availableParallelism, cpus, release, totalmem } from "node:os";

export const machine = () =>
  `${availableParallelism()} cores (${cpus()[0].model}), ${Math.round(totalmem() / 2 ** 30)} GiB, ` +
  `Linux ${release().split(".", 2).join(".")} and Node ${process.versions.node}`;

/** The title, the case, Sandy's tool, the peer, and the most that the ratio of their medians may be. */
const SPEED_TARGETS = [
  ["`sandy_run`, EC2 script", "ec2", "sandy_run", "docker", 0.05],
  ["`sandy_run`, rotating among five clients", "rotate", "sandy_run", "docker", 0.25],
  ["`sandy_run_sandbox`, EC2 script", "ec2", "sandy_run_sandbox", "node", 0.15],
  ["`sandy_run_sandbox`, Kubernetes script", "kubernetes", "sandy_run_sandbox", "node", 0.15],
  ["`sandy_run_sandbox`, empty script", "empty", "sandy_run_sandbox", "node", 0.2],
  ["First run, nothing ready", "cold", "sandy_run", "docker", 0.7],
  ["50 runs back to back", "burst", "sandy_run", "docker", 0.15],
  ["`sandy_run` on the Docker back end, EC2 script", "contained", "sandy_run", "docker", 0.15],
  ["500 requests, by the script's clock", "requests", "sandy_run", "node", 1.5],
  ["The download, by the script's clock", "download", "sandy_run", "node", 1.5],
  ["The download of text that is masked", "text", "sandy_run", "node", 3],
];

const MEMORY_TARGETS = [
  ["sandyd, idle after use", "sandyd", 30],
  ["A gateway, at most", "gateway", 20],
  ["An active user's pool and checker, at most", "warm", 350],
  ["That user's jails after the idle time", "idle", 0],
];

export const NAMES = {
  sandy_run: "`sandy_run`",
  sandy_run_sandbox: "`sandy_run_sandbox`",
  docker: "Docker",
  srt: "sandbox-runtime",
  tsc: "`tsc` and `node`",
  node: "`node` alone",
};

/** Where an `inner` case's time goes: a sample's fields, and their headings. */
export const PROFILE = {
  innerMs: "Elapsed",
  mainMs: "CPU: Node's main thread",
  helpersMs: "Its compiler and collector threads",
  gatewayMs: "The gateway",
  sandydMs: "sandyd",
};

/** The p99 is by nearest rank, so with under 100 samples it is the slowest. */
export function summarise(values) {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  const median = (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
  return { median, p99: sorted[Math.ceil(0.99 * sorted.length) - 1], count: sorted.length };
}

const mapValues = (object, change) => Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));

function verdict(value, most) {
  if (value === undefined) return "not measured";
  return value <= most ? "met" : "missed";
}

export function figures({ samples, memory, gaps }) {
  const times = mapValues(samples, (contenders) =>
    mapValues(contenders, (taken) => ({
      ...summarise(taken.map(({ ms }) => ms)),
      ...Object.fromEntries(
        Object.keys(PROFILE)
          .filter((field) => field in taken[0])
          .map((field) => [field, summarise(taken.map((sample) => sample[field]))]),
      ),
    })),
  );
  const targets = SPEED_TARGETS.map(([title, id, tool, peer, most]) => {
    const [sandyMs, peerMs] = [tool, peer].map((name) => (times[id]?.[name]?.innerMs ?? times[id]?.[name])?.median);
    const ratio = sandyMs && peerMs && sandyMs / peerMs;
    return { title, peer, sandyMs, peerMs, ratio, most, verdict: verdict(ratio, most) };
  });
  const sizes = MEMORY_TARGETS.map(([title, key, most]) => ({ title, mb: memory[key], most, verdict: verdict(memory[key], most) }));
  return { targets, memory: sizes, times, gaps, samples };
}
