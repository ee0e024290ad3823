// The figures as Markdown.
import { CASES, PEERS } from "./cases.mjs";
import { NAMES, PROFILE } from "./figures.mjs";

export const milliseconds = (ms) => (ms < 10 ? ms.toFixed(1) : Math.round(ms).toLocaleString("en-US"));

const optional = (value, format) => (value === undefined ? "" : format(value));
const ratio = (value) => value.toFixed(value < 1 ? 3 : 2);
const emphasise = (verdict) => (verdict === "met" ? verdict : `**${verdict}**`);

export function table(head, rows) {
  return [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");
}

function timesTable({ times, gaps }) {
  const rows = [];
  for (const [id, contenders] of Object.entries(times)) {
    const isGap = (name) => PEERS.includes(name) && (gaps[name] || gaps[`${id}/${name}`]);
    const row = (title, pick) => {
      const figure = (name) => contenders[name] && pick(contenders[name]);
      const cell = ({ median, p99 }) => `${milliseconds(median)} (${milliseconds(p99)})`;
      const against = (peer) => optional(figure(peer), ({ median }) => ratio(figure("sandy_run").median / median));
      const cells = Object.keys(NAMES).map((name) => (isGap(name) ? "**gap**" : optional(figure(name), cell)));
      rows.push([title, contenders.sandy_run.count, ...cells, against("docker"), against("node")]);
    };
    row(CASES[id].title, (figure) => figure);
    if (CASES[id].inner) row("… by the script's clock", (figure) => figure.innerMs);
  }
  return table(["Median (p99), ms", "Samples", ...Object.values(NAMES), "`sandy_run` ÷ Docker", "÷ `node`"], rows);
}

function profileTable({ times }) {
  const rows = Object.entries(times)
    .filter(([id]) => CASES[id].inner)
    .flatMap(([id, contenders]) =>
      ["sandy_run", "node"]
        .filter((name) => contenders[name])
        .map((name) => [
          `${CASES[id].title}: ${NAMES[name]}`,
          ...Object.keys(PROFILE).map((field) => optional(contenders[name][field]?.median, milliseconds)),
        ]),
    );
  return table(["Where the time goes (medians, ms)", ...Object.values(PROFILE)], rows);
}

export function tables(report) {
  const targets = report.targets.map((target) => [
    target.title,
    optional(target.sandyMs, milliseconds),
    `${NAMES[target.peer]} ${optional(target.peerMs, milliseconds)}`,
    optional(target.ratio, ratio),
    target.most.toFixed(2),
    emphasise(target.verdict),
  ]);
  const memory = report.memory.map(({ title, mb, most, verdict }) => [title, optional(mb, (size) => size.toFixed(1)), most, emphasise(verdict)]);
  return [
    `Measured by \`${report.command}\` on ${report.machine}.`,
    table(["Case", "Sandy, ms", "Against, ms", "Ratio", "Target", "Result"], targets),
    table(["Memory (PSS)", "MB", "Target", "Result"], memory),
    timesTable(report),
    profileTable(report),
    ...Object.entries(report.gaps).map(([name, why]) => `Gap: ${name} could not be measured: ${why.replace(/\s+/g, " ")}`),
  ].join("\n\n");
}
