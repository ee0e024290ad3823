// Writes the licences, and the bill of materials in CycloneDX's JSON format.
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { type Component, purl } from "./component.ts";
import { copy } from "./system.ts";

const BILL = "share/sandy/sbom.cdx.json";
const LICENCES = "share/doc/sandy/licenses";

const textPath = ({ name, version }: Component, text: string): string =>
  join(LICENCES, `${name}-${version}`.replaceAll(/[^\w.+-]/g, "_"), basename(text));

function toCycloneDx(component: Component): object {
  const { name, version, use, licences, texts, files = [], source } = component;
  const names = licences.length > 0 ? licences : ["As in its licence file"];
  return {
    type: "library",
    "bom-ref": component.purl,
    name,
    version,
    purl: component.purl,
    licenses: names.map((licence) => ({ license: { name: licence } })),
    properties: [
      { name: "sandy:use", value: use },
      ...(source ? [{ name: "sandy:debian-source", value: source }] : []),
      ...texts.map((text) => ({ name: "sandy:licence-file", value: textPath(component, text) })),
    ],
    ...(files.length > 0 && { evidence: { occurrences: files.map((location) => ({ location })) } }),
  };
}

export function writeBill(prefix: string, version: string, components: Component[]): void {
  for (const component of components) {
    for (const text of component.texts) copy(text, join(prefix, textPath(component, text)));
  }
  const sandy = purl("generic", "sandy", version);
  const bill = {
    bomFormat: "CycloneDX",
    specVersion: "1.6",
    serialNumber: `urn:uuid:${randomUUID()}`,
    version: 1,
    metadata: {
      timestamp: new Date().toISOString(),
      component: { type: "application", "bom-ref": sandy, name: "sandy", version, purl: sandy, licenses: [{ license: { id: "Apache-2.0" } }] },
    },
    components: components.toSorted((a, b) => a.purl.localeCompare(b.purl, "en")).map(toCycloneDx),
    dependencies: [{ ref: sandy, dependsOn: components.map((component) => component.purl).toSorted() }],
  };
  writeFileSync(join(prefix, BILL), `${JSON.stringify(bill, null, 2)}\n`);
}
