// A whole Kubernetes cluster on one node: the control plane, a kubelet with containerd, kube-proxy and CoreDNS.
// It runs only under ./isolate, which keeps it from the host, and ends it with the test.
import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { chmodSync, cpSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

import { BUILD, REPO } from "../support/paths.mjs";
import { makeCa } from "../support/pki.mjs";
import { run, start, waitFor } from "../support/process.mjs";

export const NODE_ADDRESS = "10.200.0.1";
export const API_SERVER = "https://kubernetes.default.svc";
const TOOLS = join(BUILD, "deps/cluster");
const PAUSE_IMAGE = "localhost/pause:1";
const CONTAINERD = "/run/containerd/containerd.sock";

const toFlags = (flags) => Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
const base64 = (text) => Buffer.from(text).toString("base64");

export class Node {
  folder = process.env.SANDY_CLUSTER_FOLDER;
  ca = makeCa("test cluster");
  servers = new Map();

  constructor() {
    assert.ok(this.folder, "this must run under tests/cluster/isolate; use scripts/test cluster");
    const path = [join(REPO, "deploy"), ...["bin", "debian/usr/bin", "debian/usr/sbin"].map((folder) => join(TOOLS, folder)), process.env.PATH];
    // The environment is all but empty, so that no proxy or kubeconfig of the host applies.
    this.env = { PATH: path.join(":"), HOME: this.folder, KUBECONFIG: join(this.folder, "kubeconfig") };
  }

  /** Writes a file, as JSON unless `content` is text, and gives its path. */
  write(name, content) {
    const path = join(this.folder, name);
    mkdirSync(join(path, ".."), { recursive: true });
    writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content), { mode: 0o600 });
    return path;
  }

  launch(program, args) {
    return start(program, args, { cwd: this.folder, env: this.env });
  }

  run(program, args, input) {
    return run(program, args, { cwd: this.folder, env: this.env, input });
  }

  /** Runs a program that has to succeed, and gives what it printed. */
  async must(program, args, input) {
    const { code, stdout, stderr } = await this.run(program, args, input);
    assert.equal(code, 0, `${program} ${args.join(" ")}: ${stdout.slice(-2000)}${stderr.slice(-2000)}`);
    return stdout;
  }

  kubectl(...args) {
    return this.must("kubectl", args);
  }

  async get(...args) {
    return JSON.parse(await this.kubectl("get", "--output=json", ...args));
  }

  apply(...items) {
    return this.must("kubectl", ["apply", "--filename=-"], JSON.stringify({ apiVersion: "v1", kind: "List", items }));
  }

  /** Polls slowly, since a condition here often starts a program. Fails at once if a server exits. */
  until(what, condition, seconds = 180) {
    const attempt = async () => {
      for (const [program, server] of this.servers) assert.ok(!server.ended, `${program} exited: ${server.stderr.slice(-2000)}`);
      return (await condition()) || sleep(500);
    };
    return waitFor(what, attempt, seconds);
  }

  async start() {
    await this.#makeNetwork();
    await Promise.all([this.#startControlPlane(), this.#startContainerd()]);
    this.#startKubelet();
    this.#startServiceNetwork();
    await this.#succeeds("the node", "kubectl", ["wait", "--for=condition=Ready", "node/node"]);
    await this.#makeVolumes();
    return this;
  }

  /** Imports the archive that holds the image `name`, and removes the images that earlier tests left. */
  async importImage(archive, name) {
    await this.#ctr("images", "import", archive);
    const rows = (await this.#ctr("images", "list")).trim().split("\n").slice(1).map((row) => row.split(/ +/));
    const kept = rows.filter(([reference]) => [name, PAUSE_IMAGE].includes(reference)).map(([, , digest]) => digest);
    const old = rows.filter(([, , digest]) => !kept.includes(digest)).map(([reference]) => reference);
    if (old.length > 0) await this.#ctr("images", "remove", ...old);
  }

  tagImage(from, to) {
    return this.#ctr("images", "tag", "--force", from, to);
  }

  #ctr(...args) {
    return this.must("ctr", ["--address", CONTAINERD, "--namespace", "k8s.io", ...args]);
  }

  #serve(program, flags) {
    this.servers.set(program, this.launch(program, toFlags(flags)));
  }

  #succeeds(what, program, args) {
    return this.until(what, async () => (await this.run(program, args)).code === 0);
  }

  // No route leads out of this namespace.
  async #makeNetwork() {
    const commands = ["link add node type bridge", `address add ${NODE_ADDRESS}/24 dev node`, "link set node up", "route add 10.96.0.0/24 dev node"];
    await this.must("ip", ["-batch", "-"], commands.join("\n"));
    writeFileSync("/proc/sys/net/ipv4/ip_forward", "1");
  }

  async #startControlPlane() {
    const server = this.ca.server(NODE_ADDRESS, new URL(API_SERVER).hostname);
    const admin = this.ca.client("/O=system:masters/CN=admin");
    const ca = this.write("ca.pem", this.ca.cert);
    const serving = this.write("server.pem", server.cert + server.key);
    const client = this.write("admin.pem", admin.cert + admin.key);
    const accounts = this.write("accounts.pem", generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "sec1", format: "pem" }));
    const kubeconfig = this.write("kubeconfig", {
      apiVersion: "v1",
      kind: "Config",
      clusters: [{ name: "test", cluster: { server: `https://${NODE_ADDRESS}:6443`, "certificate-authority-data": base64(this.ca.cert) } }],
      users: [{ name: "admin", user: { "client-certificate": client, "client-key": client } }],
      contexts: [{ name: "test", context: { cluster: "test", user: "admin" } }],
      "current-context": "test",
    });
    this.#serve("etcd", { "data-dir": "etcd", "unsafe-no-fsync": true, "log-level": "error" });
    this.#serve("kube-apiserver", {
      "etcd-servers": "http://127.0.0.1:2379",
      "advertise-address": NODE_ADDRESS,
      "tls-cert-file": serving,
      "tls-private-key-file": serving,
      "client-ca-file": ca,
      "kubelet-client-certificate": client,
      "kubelet-client-key": client,
      "kubelet-preferred-address-types": "InternalIP",
      "authorization-mode": "RBAC",
      "service-account-key-file": accounts,
      "service-account-signing-key-file": accounts,
      "service-account-issuer": "https://cluster.test",
      "service-cluster-ip-range": "10.96.0.0/24",
      "allow-privileged": false,
      // Both need a newer etcd than conda-forge's.
      "watch-cache": false,
      "feature-gates": "SizeBasedListCostEstimate=false",
    });
    await this.#succeeds("the API server", "kubectl", ["get", "--raw", "/readyz"]);
    const controller = { kubeconfig, "leader-elect": false, "secure-port": 0 };
    this.#serve("kube-controller-manager", { ...controller, "root-ca-file": ca, "flex-volume-plugin-dir": "/run/volume-plugins" });
    this.#serve("kube-scheduler", controller);
  }

  // Its images are kept from one test to the next, because unpacking Sandy's takes a while.
  async #startContainerd() {
    const network = { type: "ptp", ipam: { type: "host-local", subnet: "10.201.0.0/24", routes: [{ dst: "10.0.0.0/8" }] } };
    this.write("cni/pods.conflist", { cniVersion: "1.0.0", name: "pods", plugins: [network] });
    const config = `version = 2
      root = "${join(BUILD, "cluster-test/containerd")}"
      disabled_plugins = ["io.containerd.internal.v1.opt"]
      [plugins."io.containerd.grpc.v1.cri"]
      sandbox_image = "${PAUSE_IMAGE}"
      restrict_oom_score_adj = true
      disable_apparmor = true
      disable_hugetlb_controller = true
      cni = { bin_dir = "${join(TOOLS, "debian/usr/lib/cni")}", conf_dir = "${join(this.folder, "cni")}" }`;
    this.#serve("containerd", { config: this.write("containerd.toml", config), "log-level": "warn" });
    await this.#succeeds("containerd", "ctr", ["--address", CONTAINERD, "version"]);
    await this.#importPauseImage();
  }

  async #importPauseImage() {
    cpSync(join(TOOLS, "debian/usr/bin/catatonit"), join(this.folder, "pause-root/catatonit"));
    const image = ["--image", "pause:1"];
    await this.must("umoci", ["init", "--layout", "pause"]);
    await this.must("umoci", ["new", ...image]);
    await this.must("umoci", ["insert", ...image, "pause-root", "/"]);
    await this.must("umoci", ["config", ...image, "--config.entrypoint=/catatonit", "--config.cmd=-P"]);
    await this.must("tar", ["--create", "--file=pause.tar", "--directory=pause", "."]);
    await this.#ctr("images", "import", "--base-name=localhost/pause", "pause.tar");
  }

  #startKubelet() {
    const config = this.write("kubelet.json", {
      apiVersion: "kubelet.config.k8s.io/v1beta1",
      kind: "KubeletConfiguration",
      containerRuntimeEndpoint: `unix://${CONTAINERD}`,
      authentication: { x509: { clientCAFile: join(this.folder, "ca.pem") }, webhook: { enabled: false } },
      authorization: { mode: "AlwaysAllow" },
      clusterDNS: [NODE_ADDRESS],
      clusterDomain: "cluster.local",
      resolvConf: "",
      volumePluginDir: "/run/volume-plugins",
      // The default is a minute, which is how long a changed ConfigMap can take to reach a pod.
      syncFrequency: "10s",
      cgroupDriver: "cgroupfs",
      enforceNodeAllocatable: [],
      evictionHard: {},
      failSwapOn: false,
      imageGCHighThresholdPercent: 100,
      localStorageCapacityIsolation: false,
      makeIPTablesUtilChains: false,
      oomScoreAdj: 0,
      featureGates: { KubeletInUserNamespace: true },
    });
    this.#serve("kubelet", { config, kubeconfig: this.env.KUBECONFIG, "hostname-override": "node", "node-ip": NODE_ADDRESS });
  }

  #startServiceNetwork() {
    const kubeconfig = this.env.KUBECONFIG;
    // With a limit of 0, it leaves the host's settings for connection tracking alone.
    this.#serve("kube-proxy", { kubeconfig, "hostname-override": "node", "proxy-mode": "nftables", "conntrack-max-per-core": 0, "oom-score-adj": 0 });
    this.#serve("coredns", { conf: this.write("Corefile", `. {\nbind ${NODE_ADDRESS}\nkubernetes cluster.local {\nkubeconfig ${kubeconfig}\n}\n}\n`) });
  }

  // Open to all, as many provisioners leave them.
  #makeVolumes() {
    const volumes = [0, 1, 2].map((number) => {
      const path = join(this.folder, `volume-${number}`);
      mkdirSync(path);
      chmodSync(path, 0o777);
      const spec = { capacity: { storage: "50Gi" }, accessModes: ["ReadWriteOnce"], hostPath: { path } };
      return { apiVersion: "v1", kind: "PersistentVolume", metadata: { name: `volume-${number}` }, spec };
    });
    return this.apply(...volumes);
  }
}
