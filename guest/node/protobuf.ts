// As much of protobuf's wire format as the channel to sandyd uses: varints and length-delimited fields.
// A full library would cost every sandbox its start-up time.

const VARINT = 0;
const LENGTH_DELIMITED = 2;

/** A number is a non-negative integer. A Buffer is bytes, or a message from `encode`. */
type Scalar = string | number | boolean | Buffer;

/** Values by field number. A list is a repeated field, and undefined an absent one. */
export type Fields = Record<number, Scalar | readonly Scalar[] | undefined>;

function varint(value: number): Buffer {
  const bytes: number[] = [];
  for (; value >= 0x80; value = Math.floor(value / 0x80)) bytes.push((value % 0x80) | 0x80);
  return Buffer.from([...bytes, value]);
}

export function encode(fields: Fields): Buffer {
  const parts: Buffer[] = [];
  for (const [number, values] of Object.entries(fields)) {
    const tag = Number(number) * 8;
    for (const value of [values ?? []].flat()) {
      if (typeof value === "number" || typeof value === "boolean") {
        parts.push(varint(tag + VARINT), varint(Number(value)));
      } else {
        const bytes = typeof value === "string" ? Buffer.from(value) : value;
        parts.push(varint(tag + LENGTH_DELIMITED), varint(bytes.length), bytes);
      }
    }
  }
  return Buffer.concat(parts);
}

/** A decoded message. An absent field reads as its type's default. */
export class Message {
  readonly #fields: [field: number, value: number | Buffer][] = [];

  constructor(data: Buffer) {
    let at = 0;
    const readVarint = (): number => {
      let value = 0;
      for (let scale = 1, byte = 0x80; byte >= 0x80; scale *= 0x80) {
        byte = data.readUInt8(at++);
        value += (byte & 0x7f) * scale;
      }
      return value;
    };
    while (at < data.length) {
      const tag = readVarint();
      const value = readVarint();
      this.#fields.push([tag >> 3, (tag & 7) === VARINT ? value : data.subarray(at, (at += value))]);
    }
  }

  #values(field: number): (number | Buffer)[] {
    return this.#fields.filter(([number]) => number === field).map(([, value]) => value);
  }

  has(field: number): boolean {
    return this.#values(field).length > 0;
  }

  integer(field: number): number {
    return (this.#values(field).at(-1) as number | undefined) ?? 0;
  }

  boolean(field: number): boolean {
    return this.integer(field) !== 0;
  }

  strings(field: number): string[] {
    return this.#values(field).map((value) => value.toString());
  }

  string(field: number): string {
    return this.strings(field).at(-1) ?? "";
  }

  bytes(field: number): Buffer {
    return (this.#values(field).at(-1) as Buffer | undefined) ?? Buffer.alloc(0);
  }

  messages(field: number): Message[] {
    return this.#values(field).map((value) => new Message(value as Buffer));
  }

  message(field: number): Message {
    return this.messages(field).at(-1) ?? new Message(Buffer.alloc(0));
  }
}
