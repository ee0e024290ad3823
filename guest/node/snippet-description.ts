// The description under which a cached script is listed and found.

const MAX_CHARACTERS = 200;
/** Only this much of the code is read. */
const OPENING_CHARACTERS = 4096;

/** The lines of the comment that `text` starts with, without their markers, or else its first line. */
function openingLines(text: string): string[] {
  const block = /^\/\*(.*?)(?:\*\/|$)/s.exec(text)?.[1];
  if (block !== undefined) return block.split("\n").map((line) => line.replace(/^\s*\*/, ""));
  const lines = text.split("\n");
  if (!text.startsWith("//")) return lines.slice(0, 1);
  const end = lines.findIndex((line) => !line.trimStart().startsWith("//"));
  return lines.slice(0, end === -1 ? undefined : end).map((line) => line.trimStart().slice(2));
}

/** The code's opening comment, or else its first line, as one short line. */
export function describeCode(code: string): string {
  const opening = code.trimStart().slice(0, OPENING_CHARACTERS); // trimStart drops a byte order mark too.
  const words = openingLines(opening).join(" ").match(/[^ \t\r]+/g) ?? [];
  return [...words.join(" ")].slice(0, MAX_CHARACTERS).join("");
}
