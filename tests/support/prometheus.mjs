// A real Prometheus on loopback. Its only target is a small exporter, also on loopback.
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { listen } from "./process.mjs";
import { Rig, freePorts, skipWithout } from "./rigs.mjs";

/** For the `skip` option of tests that start Prometheus. */
export const skipPrometheus = skipWithout("prometheus");

/**
 * Scrapes `metrics`, which is in the text exposition format, as the job "rig". Returns once that can be
 * queried. `prefix` is a path to serve the API under, such as "/prometheus". `rules` make one group.
 */
export async function startPrometheus(scope, metrics, { prefix = "", rules = [] } = {}) {
  const exporter = createServer((request, response) => {
    response.writeHead(200, { "content-type": "text/plain; version=0.0.4" }).end(metrics);
  });
  scope.after(() => exporter.close().closeAllConnections());
  const targets = [`127.0.0.1:${await listen(exporter)}`];
  const rig = new Rig(scope);
  const job = { job_name: "rig", scrape_interval: "1s", static_configs: [{ targets }] };
  writeFileSync(join(rig.folder, "config.json"), JSON.stringify({ scrape_configs: [job], rule_files: ["rules.json"] }));
  const groups = rules.length === 0 ? [] : [{ name: "rig", interval: "1s", rules }];
  writeFileSync(join(rig.folder, "rules.json"), JSON.stringify({ groups }));

  const [port] = await freePorts(1);
  const url = `http://127.0.0.1:${port}${prefix}`;
  rig.start("prometheus", {
    "config.file": "config.json",
    "storage.tsdb.path": "data",
    "web.listen-address": `127.0.0.1:${port}`,
    "web.external-url": url,
  });
  await rig.until("Prometheus's first scrape", async () => {
    const { data } = await (await fetch(`${url}/api/v1/query?query=up==1`)).json();
    return data.result.length > 0;
  });
  return { port, url };
}
