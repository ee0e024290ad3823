// The `sandy` module, which scripts import as "sandy" or "../sandy.js".

/** Tells whoever is waiting for the run what the script is doing now. */
export function progress(message: string): void {
  process.stdout.write(`[--> ${String(message).replace(/\s*[\r\n]+\s*/g, " ")}\n`);
}
