// The form in which arguments and tools' definitions are hashed.

function write(value: unknown): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(write).join(",")}]`;
  const members = Object.entries(value).toSorted(([a], [b]) => (a < b ? -1 : 1));
  return `{${members.map(([key, member]) => `${JSON.stringify(key)}:${write(member)}`).join(",")}}`;
}

/** Compact JSON, with every object's keys in order. An object would put keys that look like numbers first. */
export function sortedJson(value: object): string {
  return write(JSON.parse(JSON.stringify(value)));
}
