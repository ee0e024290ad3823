// usage: clang-tidy.mjs BUILD [FLAG...]
// Runs clang-tidy, with these flags, on each unit that BUILD compiles and that has changed since it last passed.
import { execFile } from "node:child_process";
import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join, resolve } from "node:path";

const [build, ...flags] = process.argv.slice(2);
const stamps = join(build, "lint");
const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs;
const stampOf = ({ file }) => join(stamps, `${file.replaceAll("/", "_").slice(-200)}.passed`);

// The build has already worked out what each unit depends on, so a new object file means a changed unit.
// A unit that was not built is always checked.
function hasChanged(unit) {
  const built = modified(resolve(unit.directory, unit.command.match(/ -o (\S+)/)[1])) ?? Infinity;
  return Math.max(built, modified(".clang-tidy")) > (modified(stampOf(unit)) ?? 0);
}

function check(unit) {
  // A folder's unit lies under BUILD, where clang-tidy would not find the tests' own settings.
  const settings = unit.file.startsWith(join(build, "tests/")) ? ["--config-file=tests/.clang-tidy"] : [];
  return new Promise((done) => {
    execFile("clang-tidy-22", ["-p", stamps, "--quiet", ...settings, ...flags, unit.file], { maxBuffer: 2 ** 28 }, (error, stdout, stderr) => {
      process.stdout.write(stdout + stderr.replace(/^\d+ warnings? generated\.\n/gm, ""));
      if (error) process.exitCode = 1;
      else writeFileSync(stampOf(unit), "");
      done();
    });
  });
}

const units = JSON.parse(readFileSync(join(build, "compile_commands.json"), "utf8"))
  .filter(({ file }) => !/\.pb\.cc$|cmake_pch|\/precompiled\.cc$/.test(file))
  // Clang cannot read GCC's precompiled header.
  .map((unit) => Object.assign(unit, { command: unit.command.replace(/ -Winvalid-pch -include \S*cmake_pch\.hxx/, "") }));
mkdirSync(stamps, { recursive: true });
writeFileSync(join(stamps, "compile_commands.json"), JSON.stringify(units));

const waiting = units.filter(hasChanged);
console.error(`checking ${waiting.length} of ${units.length} units`);
await Promise.all(
  Array.from({ length: availableParallelism() }, async () => {
    while (waiting.length > 0) await check(waiting.pop());
  }),
);
