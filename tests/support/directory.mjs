// A daemon whose accounts come from the host's files and then from tests/e2e/tools/nss_directory.cc.
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Daemon } from "./daemon.mjs";
import { BUILD } from "./paths.mjs";

export class DirectoryDaemon extends Daemon {
  #accounts = join(this.root, "directory");

  /** `accounts` is as for setAccounts. Starts nothing, and is destroyed after `scope`. */
  constructor(scope, policy, accounts) {
    super({ policy });
    scope.after(() => this.destroy());
    this.env = { LD_LIBRARY_PATH: join(BUILD, "test-bin"), TEST_DIRECTORY: this.#accounts };
    writeFileSync(join(this.root, "nsswitch.conf"), "passwd: files directory\ngroup: files directory\nhosts: files\n");
    writeFileSync(`${this.#accounts}.log`, "");
    this.setAccounts(accounts);
  }

  /** In a mount namespace of its own, so that the host's /etc stays as it is. */
  launch() {
    const script = 'mount --bind "$0" /etc/nsswitch.conf && exec "$@"';
    return super.launch(["unshare", "--mount", "sh", "-c", script, join(this.root, "nsswitch.conf")]);
  }

  /** Lines such as "user dana 21001". None is a directory that is down, and ["hang"] one that never answers. */
  setAccounts(lines) {
    writeFileSync(`${this.#accounts}.new`, lines.join("\n"));
    renameSync(`${this.#accounts}.new`, this.#accounts);
  }

  /** What the directory has been asked, such as "group staff" or "user 21001". */
  get lookups() {
    return readFileSync(`${this.#accounts}.log`, "utf8").split("\n").slice(0, -1);
  }
}
