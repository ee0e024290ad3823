// What the Kubernetes client's types do not say: how to make a client, and what each method asks for.
import { existsSync } from "node:fs";

import { MODULES, ast, withSyntax } from "./compiler.js";
import type { Script } from "./script.js";
import type { Draft, Hints } from "./typed.js";

export const KUBERNETES = "@kubernetes/client-node";

const VERBS: Record<string, string> = { GET: "get", HEAD: "get", POST: "create", PUT: "update", PATCH: "patch", DELETE: "delete" };

// The helpers that are not generated have no route to read, and mostly no comment.
const HELPERS: Record<string, [action: string | undefined, prose: string]> = {
  "Attach.attach": ["get pods/attach", "Attaches to a running container."],
  "Cp.cpFromPod": ["get pods/exec", "Copies files out of a container."],
  "Cp.cpToPod": ["get pods/exec", "Copies files into a container."],
  "Exec.exec": ["get pods/exec", "Runs a command in a container."],
  "Health.livez": ["get /livez", "Whether the API server is alive."],
  "Health.readyz": ["get /readyz", "Whether the API server is ready."],
  "KubeConfig.loadFromDefault": [undefined, "Loads the run's kubeconfig."],
  "KubeConfig.makeApiClient": [undefined, "Makes a client for one API group, such as CoreV1Api."],
  "KubernetesObjectApi.create": ["create plural.group", "Creates an object of any kind."],
  "KubernetesObjectApi.delete": ["delete plural.group", "Deletes an object of any kind."],
  "KubernetesObjectApi.list": ["list plural.group", "Lists the objects of any kind."],
  "KubernetesObjectApi.patch": ["patch plural.group", "Patches an object of any kind."],
  "KubernetesObjectApi.read": ["get plural.group", "Reads an object of any kind."],
  "KubernetesObjectApi.replace": ["update plural.group", "Replaces an object of any kind."],
  "Log.log": ["get pods/log", "Streams the log of a pod's container."],
  "Metrics.getNodeMetrics": ["list nodes.metrics.k8s.io", "The CPU and memory usage of nodes."],
  "Metrics.getPodMetrics": ["list pods.metrics.k8s.io", "The CPU and memory usage of pods."],
  "PortForward.portForward": ["get pods/portforward", "Forwards a port of a pod."],
  "VersionApi.getCode": ["get /version", "The version of the Kubernetes API server."],
  "Watch.watch": ["watch plural.group", "Calls back for each change to the objects at a path."],
  makeInformer: ["watch plural.group", "Keeps a list of objects current, and reports changes to it."],
  topNodes: ["list nodes", "The CPU and memory capacity, requests and limits of nodes."],
  topPods: ["list pods.metrics.k8s.io", "The CPU and memory usage, requests and limits of pods."],
};

const MAKE_API_CLIENT = `import { CoreV1Api, KubeConfig } from "${KUBERNETES}";
const kc = new KubeConfig();
kc.loadFromDefault();
const core = kc.makeApiClient(CoreV1Api);`;

function make(className: string, script: Script): string | undefined {
  if (className !== "KubeConfig" && !className.endsWith("Api")) return undefined;
  script.prepare(`const kc = new ${script.use("KubeConfig")}();`);
  script.prepare("kc.loadFromDefault();");
  if (className === "KubeConfig") return "kc";
  const api = script.use(className);
  return className === "KubernetesObjectApi" ? `${api}.makeApiClient(kc)` : `kc.makeApiClient(${api})`;
}

/** Names a request as the gateway does. A resource that the caller chooses is "plural.group". */
function actionOf(method: string, path: string): string {
  const segments = path.replace(/\{(group|plural)\}/g, "$1").split("/").filter(Boolean);
  const verb = VERBS[method] ?? method.toLowerCase();
  const group = segments[0] === "apis" ? `.${segments[1]}` : "";
  let parts = segments[0]?.match(/^apis?$/) ? segments.slice(group ? 3 : 2) : [];
  if (parts.length === 0) return `${method.toLowerCase()} /${segments.filter((one) => !one.startsWith("{")).join("/")}`;
  if (parts[1] === "{namespace}") parts = parts.slice(2);
  const [resource, name, subresource] = parts;
  const onMany = { get: "list", delete: "deletecollection" }[verb] ?? verb;
  return `${name === undefined ? onMany : verb} ${resource}${group}${subresource ? `/${subresource}` : ""}`;
}

/** By method, from the code that makes the class's requests. */
function readActions(className: string): Map<string, string> {
  const actions = new Map<string, string>();
  const file = `${MODULES}/${KUBERNETES}/dist/gen/apis/${className}.js`;
  if (!existsSync(file)) return actions;
  withSyntax([file], ({ statements }) => {
    for (const member of statements.find(ast.isClassDeclaration)?.members.filter(ast.isMethodDeclaration) ?? []) {
      const [, path, method] = /localVarPath = '([^']*)'[^]*?HttpMethod\.(\w+)/.exec(member.getText()) ?? [];
      if (path !== undefined && method !== undefined) actions.set(member.name.getText(), actionOf(method, path));
    }
  });
  return actions;
}

function refine(drafts: Draft[]): void {
  for (const [className, members] of Map.groupBy(drafts, (draft) => draft.className)) {
    const actions = readActions(className ?? "");
    for (const draft of members) {
      const helper = HELPERS[className === undefined ? draft.name : `${className}.${draft.name}`];
      // The package exports ObjectCoreV1Api as CoreV1Api.
      const exported = (text: string) => text.replace(/\bObject(?=\w+Api\b)/g, "");
      draft.signature = exported(draft.signature);
      for (const one of draft.fields) one[1] = exported(one[1]);
      draft.minor ||= /V\d(alpha|beta)|Api\w+Request$/.test(`${className} ${draft.name}`);
      if (actions.has(draft.name)) {
        draft.action = actions.get(draft.name);
        draft.aliases = [`${draft.name}WithHttpInfo`];
      }
      if (className === "KubeConfig" && draft.name === "makeApiClient") draft.example = MAKE_API_CLIENT;
      if (Array.isArray(helper)) [draft.action, draft.prose] = helper;
    }
  }
}

export const KUBERNETES_HINTS: Hints = { make, refine, skip: /^getAttributeTypeMap$|WithHttpInfo$/ };
