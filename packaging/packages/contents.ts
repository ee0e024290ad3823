// Makes what the packages and the container image hold: the staged files, checked, with their bill of materials.
import { writeBill } from "./bill.ts";
import { debianComponents } from "./debian-components.ts";
import { checkHostNeeds } from "./host-needs.ts";
import { nodeComponents } from "./node-components.ts";
import { makeStage } from "./stage.ts";
import { run } from "./system.ts";

export interface Contents {
  prefix: string;
  hostNeeds: ReturnType<typeof checkHostNeeds>;
}

export function makeContents(build: string, version: string, folder: string): Contents {
  const stage = makeStage(build, folder);
  const hostNeeds = checkHostNeeds(stage.prefix);
  writeBill(stage.prefix, version, [...debianComponents(build, stage), ...nodeComponents(build, stage)]);
  // sandyd refuses files that a group can change, whatever the umask of the build was.
  run("chmod", "-R", "u=rwX,go=rX", stage.prefix);
  return { prefix: stage.prefix, hostNeeds };
}
