// A program's commands and options, read from the help that CLI11 prints.
import { execFileSync } from "node:child_process";

export interface Option {
  /** Such as "-c" and "--config"; or one name with no dash, for a positional argument. */
  names: string[];
  /** Such as "FILE". Empty for a flag. */
  value: string;
  help: string;
}

export interface Command {
  words: string[];
  summary: string;
  usage: string;
  positionals: Option[];
  options: Option[];
  commands: Command[];
  footer: string;
}

/** A row's help starts two or more spaces on, or on the next line. */
function rowsUnder(title: string, paragraphs: string[]): Option[] {
  const body = paragraphs.find((paragraph) => paragraph.startsWith(`${title}:\n`)) ?? "";
  const rows = body.replaceAll(/\n {3,}/g, "  ").split("\n").slice(1);
  return rows.map((row) => {
    const [head = "", ...help] = row.trim().split(/ {2,}/);
    const [names = "", value = ""] = head.replaceAll(", ", ",").split(" ");
    const fallback = /\[(.+)\]/.exec(head)?.[1];
    return {
      names: names.replace(/\{.*\}/, "").split(","),
      value: /^[A-Z:]*/.exec(value)?.[0] ?? "",
      help: help.join(" ") + (fallback ? ` (default: ${fallback})` : ""),
    };
  });
}

export function readCommand(folder: string, words: string[]): Command {
  const [program, ...rest] = words;
  const help = execFileSync(`${folder}/${program}`, [...rest, "--help"], { encoding: "utf8" });
  const [opening = "", ...paragraphs] = help.trim().split(/\n\n+/);
  const [summary = "", usage = ""] = opening.split("\nUsage: ");
  if (!usage) throw new Error(`the help of ${words.join(" ")} has no usage line`);
  return {
    words,
    summary: summary.replace(/\.$/, ""),
    usage: usage.replace(/^\S+/, words[0] ?? ""),
    positionals: rowsUnder("Positionals", paragraphs),
    options: rowsUnder("Options", paragraphs),
    commands: rowsUnder("Subcommands", paragraphs).map(({ names: [name = ""] }) => readCommand(folder, [...words, name])),
    footer: paragraphs.filter((paragraph) => !/^\w+:\n/.test(paragraph)).join("\n"),
  };
}

/** The command, and then all beneath it. */
export const flatten = (command: Command): Command[] => [command, ...command.commands.flatMap(flatten)];
