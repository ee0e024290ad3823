// A server from PyPI, in the virtual environment that guest/pypi made for it.
import { readFileSync } from "node:fs";

const ENVIRONMENT = "/sandy/server";

const normalName = (name: string) => name.toLowerCase().replaceAll(/[-_.]+/g, "-");

/**
 * As uvx chooses: the program that has the package's name. Failing that, the only one. Unlike uvx, this never runs
 * `python` or a dependency's program, which the grant does not name.
 */
export function findPythonProgram(name: string, wanted: string): string {
  const programs: string[] = JSON.parse(readFileSync(`${ENVIRONMENT}/programs.json`, "utf8"));
  const only = wanted === "" && programs.length === 1 ? programs[0] : undefined;
  const named = wanted || name;
  const program = programs.includes(named) ? named : (programs.find((one) => normalName(one) === normalName(named)) ?? only);
  if (program !== undefined) return `${ENVIRONMENT}/bin/${program}`;
  if (programs.length === 0) throw new Error(`${name} has no program to run: its wheel has no console script`);
  throw new Error(`choose one of the programs of ${name} (${programs.join(", ")}) with: uvx --from ${name}==VERSION PROGRAM`);
}

export function pythonVariables(): Record<string, string> {
  return {
    PATH: `${ENVIRONMENT}/bin:${process.env.PATH}`,
    VIRTUAL_ENV: ENVIRONMENT,
    // For the Pythons that the server starts: `python -m` would otherwise import from the working folder.
    PYTHONSAFEPATH: "1",
    PYTHONNOUSERSITE: "1",
  };
}
