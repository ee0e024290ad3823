// A manual page, in roff.
import { type Command, type Option, flatten } from "./commands.ts";

export interface Page {
  section: number;
  /** Further sections by title, each a list of [term, meaning]. */
  lists: Record<string, [string, string][]>;
}

const escape = (text: string): string =>
  text.replaceAll("\\", "\\e").replaceAll("-", "\\-").replaceAll(/^(?=[.'])/gm, "\\&");

const item = (term: string, meaning: string): string => `.TP\n${term}\n${escape(meaning)}`;

function describe({ names, value, help }: Option): string {
  const term = names.map((name) => `\\fB${escape(name)}\\fR`).join(", ");
  return item(value && term.includes("\\-") ? `${term} \\fI${value}\\fR` : term, help);
}

function subsection({ words, usage, summary, positionals, options }: Command): string[] {
  const own = options.filter(({ names }) => !names.includes("--help"));
  const title = [...words, ...usage.split(" ").filter((word) => !words.includes(word))].join(" ");
  return [`.SS "${escape(title)}"`, `${escape(summary)}.`, ...[...positionals, ...own].map(describe)];
}

export function toRoff(program: Command, { section, lists }: Page, version: string, others: string[]): string {
  const name = program.words.join(" ");
  const commands = flatten(program).slice(1);
  return [
    `.TH ${escape(name.toUpperCase())} ${section} "" "Sandy ${version}"`,
    `.SH NAME\n${escape(name)} \\- ${escape(program.summary)}`,
    `.SH SYNOPSIS\n${escape(program.usage)}`,
    ".SH OPTIONS",
    ...program.options.map(describe),
    ...(commands.length > 0 ? [".SH COMMANDS", ...commands.flatMap(subsection)] : []),
    ...(program.footer ? [`.SH NOTES\n${escape(program.footer)}`] : []),
    ...Object.entries(lists).flatMap(([title, rows]) =>
      [`.SH ${title}`].concat(rows.map(([term, meaning]) => item(`\\fB${escape(term)}\\fR`, meaning))),
    ),
    `.SH SEE ALSO\n${escape(others.join(", "))}.\n.PP\nThe whole manual is in share/doc/sandy, under the prefix of the installation.`,
    "",
  ].join("\n");
}
