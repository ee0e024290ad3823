// Completions for bash, zsh and fish. Each finds the command so far, and offers what may follow it.
import { type Command, type Option, flatten } from "./commands.ts";

const quote = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;
const pathOf = (command: Command): string => command.words.join(" ");
const nameOf = (command: Command): string => command.words.at(-1) ?? "";
const functionOf = (program: Command): string => `_${nameOf(program).replaceAll("-", "_")}`;

/** The program's own options go with every command. */
function optionsOf(command: Command, program: Command): Option[] {
  const shared = program.options.filter(({ names }) => !names.includes("--help") && !names.includes("--version"));
  return command === program ? command.options : [...command.options, ...shared];
}

/** In the syntax that bash and zsh share: sets `so_far` from the words before the cursor. */
function findCommand(program: Command, words: string): string {
  const known = flatten(program).map((command) => quote(pathOf(command)));
  return `  local word so_far=${nameOf(program)}
  for word in ${words}; do
    case "$so_far $word" in ${known.join(" | ")}) so_far="$so_far $word" ;; esac
  done`;
}

export function toBash(program: Command): string {
  const cases = flatten(program).map((command) => {
    const options = optionsOf(command, program).flatMap(({ names }) => names);
    const commands = command.commands.map(nameOf);
    return `    ${quote(pathOf(command))}) options=${quote(options.join(" "))} commands=${quote(commands.join(" "))} ;;`;
  });
  return `${functionOf(program)}() {
${findCommand(program, '"${COMP_WORDS[@]:1:COMP_CWORD-1}"')}
  local options commands typed=\${COMP_WORDS[COMP_CWORD]}
  case $so_far in
${cases.join("\n")}
  esac
  [[ $typed != -* ]] || commands=$options
  mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$typed")
}
complete -o default -F ${functionOf(program)} ${nameOf(program)}
`;
}

export function toZsh(program: Command): string {
  const cases = flatten(program).map((command) => {
    const options = optionsOf(command, program).flatMap(({ names, help }) => names.map((name) => quote(`${name}:${help}`)));
    const commands = command.commands.map((each) => quote(`${nameOf(each)}:${each.summary}`));
    return `    ${quote(pathOf(command))}) flags=(${options.join(" ")}) choices=(${commands.join(" ")}) ;;`;
  });
  return `#compdef ${nameOf(program)}
${findCommand(program, "${words[2,CURRENT-1]}")}
  local -a flags choices
  case $so_far in
${cases.join("\n")}
  esac
  if [[ $PREFIX == -* ]]; then _describe option flags; else _describe command choices || _files; fi
`;
}

export function toFish(program: Command): string {
  const name = nameOf(program);
  const lines = flatten(program).flatMap((command) => {
    const when = `complete -c ${name} -n "_${functionOf(program)}_is ${command.words.slice(1).join(" ")}"`;
    const options = optionsOf(command, program).map(({ names, value, help }) => {
      const flags = names.map((flag) => flag.replace(/^--?/, (dashes) => (dashes === "-" ? "-s " : "-l ")));
      return `${when} ${flags.join(" ")}${value ? " -r" : ""} -d ${quote(help)}`;
    });
    return options.concat(command.commands.map((each) => `${when} -f -a ${nameOf(each)} -d ${quote(each.summary)}`));
  });
  return `function _${functionOf(program)}_is
  set -l so_far ${name}
  for word in (commandline -opc)[2..]
    contains -- "$so_far $word" ${flatten(program).map((command) => quote(pathOf(command))).join(" ")}; and set -a so_far $word
  end
  test "$so_far[2..]" = "$argv"
end
${lines.join("\n")}
`;
}
