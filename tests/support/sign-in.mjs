// A company's OpenID provider for remote users: oidc-provider, issuing JWT access tokens with a `groups` claim.
import { generateKeyPairSync, randomBytes, sign } from "node:crypto";

import Provider from "oidc-provider";

import { startSite } from "./oauth.mjs";

export const AUDIENCE = "sandy";
/** The uid that runs sandy-mcp-http. */
export const FRONT = 21090;

export function newKey(type = "rsa", options = type === "rsa" ? { modulusLength: 2048 } : { namedCurve: "P-256" }) {
  const { privateKey, publicKey } = generateKeyPairSync(type, options);
  return { kid: randomBytes(6).toString("hex"), alg: type === "rsa" ? "RS256" : "ES256", privateKey, publicKey };
}

export const encode = (part) => Buffer.from(typeof part === "string" ? part : JSON.stringify(part)).toString("base64url");

/** `claims` may be JSON text. */
export function signJwt(key, claims, header = {}) {
  const text = `${encode({ alg: key.alg, typ: "at+jwt", kid: key.kid, ...header })}.${encode(claims)}`;
  return `${text}.${sign("sha256", Buffer.from(text), { key: key.privateKey, dsaEncoding: "ieee-p1363" }).toString("base64url")}`;
}

/** What an MCP client keeps of a login. */
export class Login {
  redirectUrl = "http://127.0.0.1:9/callback";
  clientMetadata = { redirect_uris: [this.redirectUrl], grant_types: ["authorization_code", "refresh_token"], token_endpoint_auth_method: "none" };
  clientInformation = () => this.client;
  saveClientInformation = (client) => void (this.client = client);
  tokens = () => this.saved;
  saveTokens = (tokens) => void (this.saved = tokens);
  codeVerifier = () => this.verifier;
  saveCodeVerifier = (verifier) => void (this.verifier = verifier);
  redirectToAuthorization = (url) => void (this.opened = url.href);
}

export class SignIn {
  /** The claims of each account besides `sub`, such as { ada: { groups: ["sre"] } }. Anyone can sign in, with any password. */
  people = {};
  /** The first signs. Call restart() after a change to these or to `clients`. */
  keys = [newKey()];
  clients = [];
  accessTokenSeconds = 3600;
  #cookieKey = randomBytes(16).toString("hex");

  /** `site` is from startSite. */
  constructor(site) {
    this.site = site;
    this.issuer = site.origin;
    this.restart();
  }

  restart() {
    const lasting = ["Grant", "IdToken", "Interaction", "RefreshToken", "Session"];
    const oidc = new Provider(this.issuer, {
      jwks: { keys: this.keys.map(({ privateKey, kid, alg }) => ({ ...privateKey.export({ format: "jwk" }), kid, alg, use: "sig" })) },
      cookies: { keys: [this.#cookieKey] },
      clients: this.clients,
      scopes: ["openid", "offline_access", "sandy"],
      claims: { openid: ["sub"], email: ["email", "email_verified"], groups: ["groups"] },
      conformIdTokenClaims: false,
      findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId, ...this.people[accountId] }) }),
      extraTokenClaims: (_, token) => this.people[token.accountId],
      issueRefreshToken: (_, client) => client.grantTypeAllowed("refresh_token"),
      ttl: { ...Object.fromEntries(lasting.map((kind) => [kind, 3600])), AccessToken: () => this.accessTokenSeconds },
      features: {
        registration: { enabled: true },
        resourceIndicators: {
          enabled: true,
          useGrantedResource: () => true,
          getResourceServerInfo: () => ({ audience: AUDIENCE, scope: "sandy", accessTokenFormat: "jwt" }),
        },
      },
    });
    this.site.handle = oidc.callback();
  }

  /** The claims of an access token for `subject`, with `changes`. */
  claims(subject, changes = {}) {
    const now = Math.floor(Date.now() / 1000);
    return { iss: this.issuer, aud: AUDIENCE, sub: subject, iat: now, exp: now + 3600, ...this.people[subject], ...changes };
  }

  /** An access token under the provider's key, without the trip through its pages. */
  token(subject, changes) {
    return signJwt(this.keys[0], this.claims(subject, changes));
  }

  /** The policy's `oidc` block. `fields` is more text protobuf. */
  policy(fields = "") {
    return `oidc { issuer: "${this.issuer}" audience: "${AUDIENCE}" front_user: "${FRONT}" scopes: "sandy" ${fields} }\n`;
  }
}

/** At http://127.0.0.1, or with a `ca` at https://localhost. */
export async function startSignIn(scope, people = {}, ca = undefined) {
  const site = await (ca ? startSite(scope, ca.server("localhost"), "localhost") : startSite(scope));
  return Object.assign(new SignIn(site), { people });
}
