// The host's tools that shell commands and Python use in tests. scripts/setup --dev installs them.
import { skipWithout } from "./rigs.mjs";

/** Current versions, from conda-forge. Sandy mounts a prefix only if root alone can change it, so it is not in the checkout. */
export const TOOLS = "/opt/sandy-test-tools";
export const TOOLS_POLICY = `tools { prefixes: "${TOOLS}" }\n`;
export const skipTools = skipWithout(`${TOOLS}/bin/aws`, `${TOOLS}/bin/kubectl`);

/** Debian's older ones, which a sandbox finds if the policy has no prefix. */
export const skipDebianTools = skipWithout("/usr/bin/aws", "/usr/lib/python3/dist-packages/boto3", "/usr/lib/python3/dist-packages/kubernetes");
