// Installs, upgrades and removes the .rpm and the tarball under systemd, in a container of Debian 12 that has rpm.
import assert from "node:assert/strict";
import { appendFileSync, cpSync, existsSync, globSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { bootContainer } from "../support/container.mjs";
import { IMAGES } from "../support/paths.mjs";
import { must } from "../support/virtual-machine.mjs";
import { bootstrap, builtPackage, scratchFolder } from "./debian.mjs";

let container;
after(() => container?.stop());
const root = join(scratchFolder({ after }), "root");
const policy = join(root, "etc/sandy/policy.txtpb");

async function sh(line) {
  const { code, stdout, stderr } = await container.run(["bash", "-o", "pipefail", "-c", `PATH=/usr/local/bin:$PATH; ${line}`]);
  assert.equal(code, 0, `${line}: ${stdout}${stderr}`);
  return stdout;
}
const property = async (unit, name) => (await sh(`systemctl show --value --property ${name} ${unit}`)).trim();
const asMember = (line) => sh(`cd /home/member && HOME=$PWD setpriv --reuid member --regid member --init-groups ${line}`);

before(async () => {
  await bootstrap(root, null, { include: ["ca-certificates", "rpm"] });
  cpSync(builtPackage("rpm"), join(root, "opt/sandy.rpm"));
  await must("tar", "--extract", "--file", builtPackage("tar.gz"), "--directory", join(root, "opt"), "--strip-components=1");
  await must("install", "--directory", "--mode=700", join(root, "var/lib/sandy"));
  await must("cp", "--archive", "--link", IMAGES, join(root, "var/lib/sandy/images"));
  container = await bootContainer(root, ["--private-network"]);
  await sh("useradd --create-home member");
});

// Debian's rpm knows nothing of the libraries that dpkg installed.
const FORMATS = {
  "the .rpm": { prefix: "/usr", install: "rpm -i --nodeps /opt/sandy.rpm", upgrade: "rpm -U --nodeps --force /opt/sandy.rpm", remove: "rpm -e sandy" },
  "the tarball": { prefix: "/usr/local", install: "/opt/install", upgrade: "/opt/install", remove: "/opt/install --remove" },
};

for (const [name, { prefix, install, upgrade, remove }] of Object.entries(FORMATS)) {
  test(`${name} starts the daemon, and a member of its group can run a script`, async () => {
    await sh(`${install} && id sandy-metrics && usermod -aG sandy member`);
    for (const unit of ["sandyd.socket", "sandyd.service", "sandy-audit-rotate.timer"]) {
      assert.deepEqual([await property(unit, "ActiveState"), await property(unit, "UnitFileState")], ["active", "enabled"], unit);
    }
    assert.equal(await property("sandy-metrics.service", "ActiveState"), "inactive");
    assert.equal(await sh(`readlink /proc/${await property("sandyd.service", "MainPID")}/exe`), `${prefix}/bin/sandyd\n`);
    assert.match(await asMember("sandyctl run --code 'console.log(111 * 111)'"), /12321/);
    assert.match(await sh("journalctl --sync && journalctl --unit sandyd SANDY_USER=member SANDY_OUTCOME=ok"), /sandyd\[/);
  });

  test(`upgrading ${name} restarts the daemon, keeps the policy, and does not start a service that was disabled`, async () => {
    appendFileSync(policy, "# An operator's change.\n");
    const [pid, edited] = [await property("sandyd.service", "MainPID"), readFileSync(policy, "utf8")];
    await sh(upgrade);
    assert.notEqual(await property("sandyd.service", "MainPID"), pid);
    assert.equal(await property("sandyd.service", "ActiveState"), "active");
    assert.equal(readFileSync(policy, "utf8"), edited);
    assert.match(await asMember("sandyctl run --code 'console.log(222 * 222)'"), /49284/);

    await sh(`systemctl disable --now sandyd.socket sandyd.service && ${upgrade}`);
    assert.deepEqual([await property("sandyd.service", "ActiveState"), await property("sandyd.service", "UnitFileState")], ["inactive", "disabled"]);
    await sh("systemctl enable --now sandyd.service");
  });

  if (prefix === "/usr") {
    test("the tarball is not installed beside a package", async () => {
      assert.match((await container.run(["/opt/install"])).stderr, /installed from a \.deb or an \.rpm/);
    });
  } else {
    test("upgrading the tarball leaves no file that only the old version had", async () => {
      const stale = join(root, prefix, "share/sandy/guest/node/stale.js");
      writeFileSync(stale, "");
      await sh(upgrade);
      assert.equal(existsSync(stale), false);
    });
  }

  test(`removing ${name} stops the daemon, and keeps the audit log`, async () => {
    assert.match(await sh(remove), /\/var\/lib\/sandy, which holds the audit log/);
    assert.equal(await property("sandyd.service", "ActiveState"), "inactive");
    assert.deepEqual(globSync(["usr/**/sandy*", "etc/systemd/**/sandy*"], { cwd: root }), []);
    await sh("test -s /var/lib/sandy/audit.jsonl");
  });
}
