// The kubectl command for a read of the Kubernetes client.
import type { Detail } from "../builder/search/format.js";

const BY_ACTION = new Map([
  ["get /version", "kubectl version"],
  ["get pods/log", "kubectl logs <name> -n <namespace>"],
  ["list nodes.metrics.k8s.io", "kubectl top nodes"],
  ["list pods.metrics.k8s.io", "kubectl top pods -A"],
]);

/** Undefined unless the method gets or lists objects. */
export function kubectlCommand({ name, className = "", action = "", fields }: Detail): string | undefined {
  if (BY_ACTION.has(action)) return BY_ACTION.get(action);
  const [, verb, resource, subresource] = /^(get|list) ([\w.{}-]+)(?:\/(status|scale))?$/.exec(action) ?? [];
  if (resource === undefined || !className.endsWith("Api") || className === "KubernetesObjectApi") return undefined;
  const parts = ["kubectl get", className === "CustomObjectsApi" ? "<plural>.<group>" : resource];
  if (verb === "get") parts.push("<name>");
  if (fields.some(([field, , optional]) => field === "namespace" && !optional)) parts.push("-n <namespace>");
  if (name.endsWith("ForAllNamespaces")) parts.push("-A");
  // An object includes its status.
  if (subresource === "scale") parts.push("--subresource scale");
  if (verb === "get") parts.push("-o yaml");
  return parts.join(" ");
}
