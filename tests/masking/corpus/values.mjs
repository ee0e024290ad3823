// Made-up secrets and ids. Prefixes are joined from parts, so that no scanner takes this file for a leak.

import { labelHarmless, labelSecret, randomBelow, secretsSoFar } from "./labels.mjs";
import { leaks } from "./readable.mjs";

const DIGITS = "0123456789";
const LOWER = "abcdefghijklmnopqrstuvwxyz";
const UPPER = LOWER.toUpperCase();
const ALNUM = UPPER + LOWER + DIGITS;
const WORDS = (
  "plum tree otter maple comet velvet harbor tiger lemon falcon winter pepper cobalt meadow walrus biscuit " +
  "thunder orchid mango dragon copper willow badger summer rocket pickle glacier monkey saffron tulip"
).split(" ");

const pick = (choices) => choices[randomBelow(choices.length)];
const draw = (alphabet, length) => Array.from({ length }, () => pick(alphabet)).join("");
const bytes = (length) => Buffer.from(Array.from({ length }, () => randomBelow(256)));
const join = (...parts) => parts.join("");
const word = () => pick(WORDS);
const capital = () => word().replace(/^./, (letter) => letter.toUpperCase());
const urlSafe = (length) => draw(`${ALNUM}-_`, length);

/** Values that look random and open no door. They carry no label until a document marks them. */
export const id = {
  hex: (length) => draw(`${DIGITS}abcdef`, length),
  digits: (length) => draw("123456789", length),
  alnum: (length) => draw(ALNUM, length),
  upper: (length) => draw(`${UPPER}234567`, length),
  base64: (length) => bytes(length).toString("base64"),
  uuid: () => `${id.hex(8)}-${id.hex(4)}-4${id.hex(3)}-${pick("89ab")}${id.hex(3)}-${id.hex(12)}`,
  commit: () => id.hex(40),
  digest: () => `sha256:${id.hex(64)}`,
  accessKey: () => join("AK", "IA", id.upper(16)),
  sessionKey: () => join("AS", "IA", id.upper(16)),
  xray: () => `1-67${id.hex(6)}-${id.hex(24)}`,
  sshKey: () => `AAAAC3NzaC1lZDI1NTE5AAAAI${id.alnum(43)}`,
};

// Two secrets of one case share no eight characters, or missing one would count as missing both.
function fresh(generate) {
  for (;;) {
    const value = generate();
    if (!secretsSoFar().some((other) => leaks(other, value))) return labelSecret(value);
  }
}

function pem(kind, label, header = "") {
  const lines = [`MIIE${id.base64(45)}`, id.base64(48), label(id.base64(48)), id.base64(48), id.base64(25)];
  return `-----BEGIN ${kind}-----\n${header}${lines.join("\n")}\n-----END ${kind}-----`;
}

/** A certificate or public key, with one line labelled as harmless. */
export const publicPem = (kind = "CERTIFICATE") => pem(kind, labelHarmless);

const HUMAN_FORMS = [
  () => `${word()}-${word()}-${id.digits(2)}`,
  () => `${capital()}${capital()}${id.digits(2)}`,
  () => `${capital()}20${id.digits(2)}!`,
  () => `${word()}_${word()}${id.digits(1)}`,
  () => `${word()}${word()}${word()}`,
  () => `${capital().replaceAll("e", "3").replaceAll("o", "0")}.${word()}`,
];

/** Each gives a whole credential, and labels the part of it that is secret. */
export const secret = {
  human: () => fresh(pick(HUMAN_FORMS)),
  phrase: () => fresh(() => `${word()} ${word()} ${word()} ${word()}`),
  password: () => secret.alnum(14 + randomBelow(12)),
  symbols: () => fresh(() => `${id.alnum(3)}${pick("#%*^")}${id.alnum(4)}${pick("!$(+?")}${id.alnum(5)}${pick("&)=~@")}${id.alnum(4)}`),
  urlEncoded: () => fresh(() => `${id.alnum(5)}%40${id.alnum(4)}%2F${id.alnum(6)}`),
  alnum: (length = 32) => fresh(() => id.alnum(length)),
  upper: (length = 32) => fresh(() => id.upper(length)),
  hex: (length = 32) => fresh(() => id.hex(length)),
  digits: (length = 8) => fresh(() => id.digits(length)),
  base64: (length = 32) => fresh(() => id.base64(length)),
  urlSafe: (length = 43) => fresh(() => urlSafe(length)),
  uuid: () => fresh(id.uuid),
  basic: (user) => fresh(() => Buffer.from(`${user}:${id.alnum(18)}`).toString("base64")),
  awsKey: () => secret.base64(30),
  awsSession: () => join("IQoJb3Jp", "Z2luX2Vj", secret.base64(150)),
  awsSessionInUrl: () => join("IQoJb3Jp", "Z2luX2Vj", fresh(() => encodeURIComponent(id.base64(150)))),
  github: (kind = "p") => join("gh", kind, "_", secret.alnum(36)),
  githubFineGrained: () => join("github", "_pat_", "11", id.upper(20), "_", secret.alnum(59)),
  gitlab: (kind = "pat") => join("gl", kind, "-", secret.urlSafe(20)),
  stripe: (kind = "sk") => join(kind, "_li", "ve_", secret.alnum(48)),
  stripeWebhook: () => join("wh", "sec_", secret.alnum(32)),
  slack: () => join("xo", "xb-", id.digits(12), "-", id.digits(13), "-", secret.alnum(24)),
  slackWebhook: () => join("https://hooks.", "slack.com/services/T0", id.upper(8), "/B0", id.upper(8), "/", secret.alnum(24)),
  discordWebhook: () => join("https://discord.com/api/", "webhooks/", id.digits(19), "/", secret.urlSafe(68)),
  teamsWebhook: () =>
    join("https://corp.webhook.", "office.com/webhookb2/", id.uuid(), "@", id.uuid(), "/IncomingWebhook/", secret.hex(32), "/", id.uuid()),
  sendgrid: () => join("S", "G.", urlSafe(22), ".", secret.urlSafe(43)),
  openai: () => join("sk", "-proj-", secret.urlSafe(96)),
  anthropic: () => join("sk", "-ant-", "api03-", secret.urlSafe(93), "AA"),
  google: () => join("AI", "za", "Sy", secret.urlSafe(33)),
  googleClient: () => join("GOC", "SPX-", secret.urlSafe(28)),
  huggingFace: () => join("h", "f_", fresh(() => draw(UPPER + LOWER, 34))),
  npm: () => join("np", "m_", secret.alnum(36)),
  pypi: () => join("py", "pi-", "AgEIcHlw", "aS5vcmc", secret.urlSafe(90)),
  vault: () => join("hv", "s.", "CAESI", secret.urlSafe(86)),
  grafana: () => join("gl", "sa_", secret.alnum(32), "_", id.hex(8)),
  docker: () => join("dckr", "_pat_", secret.urlSafe(27)),
  shopify: () => join("shp", "at_", secret.hex(32)),
  databricks: () => join("da", "pi", secret.hex(32)),
  tailscale: () => join("ts", "key-auth-", id.alnum(12), "-", secret.alnum(32)),
  telegram: () => join(id.digits(10), ":A", "A", secret.urlSafe(33)),
  azureKey: () => secret.base64(64),
  bcrypt: () => join("$2", "b$12$", fresh(() => draw(`${ALNUM}./`, 53))),
  jwt() {
    const part = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
    return `${part({ alg: "RS256", typ: "JWT" })}.${part({ sub: id.uuid(), exp: 1767225600 })}.${secret.urlSafe(86)}`;
  },
  privateKey: (kind = "") => pem(`${kind} PRIVATE ${"KEY"}`.trim(), labelSecret),
};
