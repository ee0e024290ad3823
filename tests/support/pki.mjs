// Throwaway certificates, made with the openssl command.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { isIP } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

function certify(subject, extensions, issuer) {
  const cwd = mkdtempSync(join(tmpdir(), "sandy-pki-"));
  try {
    const args = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -keyout key -out cert".split(" ");
    args.push("-config", "/dev/null", "-subj", subject, ...extensions.flatMap((extension) => ["-addext", extension]));
    if (issuer) {
      writeFileSync(join(cwd, "issuer"), issuer.cert + issuer.key);
      args.push("-CA", "issuer", "-CAkey", "issuer");
    }
    execFileSync("openssl", args, { cwd, stdio: "pipe" });
    return { key: readFileSync(join(cwd, "key"), "utf8"), cert: readFileSync(join(cwd, "cert"), "utf8") };
  } finally {
    rmSync(cwd, { recursive: true });
  }
}

/** A CA. Its `cert` is PEM text, and `server(...hosts)` and `client(subject)` issue { key, cert }. */
export function makeCa(name) {
  const ca = certify(`/CN=${name}`, ["basicConstraints=critical,CA:TRUE", "keyUsage=critical,keyCertSign"]);
  return {
    cert: ca.cert,
    server(...hosts) {
      const names = hosts.map((host) => `${isIP(host) ? "IP" : "DNS"}:${host}`);
      return certify("/CN=server", [`subjectAltName=${names.join(",")}`, "extendedKeyUsage=serverAuth"], ca);
    },
    client: (subject) => certify(subject, ["extendedKeyUsage=clientAuth"], ca),
  };
}
