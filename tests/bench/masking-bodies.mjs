// Large replies of the kinds that investigations fetch in bulk. One record in a hundred holds a secret.
import { createHash } from "node:crypto";

const RECORDS = 2000;
const digest = (seed) => createHash("sha256").update(String(seed)).digest();
const hex = (seed, digits) => digest(seed).toString("hex").slice(0, digits);
const time = (index) => new Date(1.76e12 + index * 1317).toISOString();
const each = (build) => Array.from({ length: RECORDS }, (_, index) => build(index));
const rarely = (index, secret, harmless) => (index % 100 === 7 ? secret : harmless);

const message = (index) =>
  rarely(
    index,
    `cannot reach postgres://app:pw-${hex(index, 8)}@orders-db:5432/orders`,
    [
      `GET /api/v2/orders/${index} 200 ${index % 90}ms from 10.0.${index % 250}.7 "Mozilla/5.0 (X11; Linux x86_64)"`,
      `cache miss for product ${index}, fetched from http://catalog.shop.svc:8080/products/${index} in 12ms`,
      `order ${hex(index, 12)} created for customer ${index * 31}, 3 items, total 129.90 EUR`,
      `refreshed the session of user ${index}; the token expires in 3600 seconds`,
      `worker 4 finished batch ${index}: processed=500 failed=0 queue_depth=${index % 17}`,
    ][index % 5],
  );
const logLine = (index) => `${time(index)} INFO [checkout] trace=${hex(index, 32)} ${message(index)}`;
const jsonLine = (index) => JSON.stringify({ time: time(index), level: "info", service: "checkout", trace_id: hex(index, 32), msg: message(index) });

const instance = (index) => `<item><reservationId>r-${hex(index, 17)}</reservationId><ownerId>111122223333</ownerId><instancesSet><item>
  <instanceId>i-${hex(index + 1, 17)}</instanceId><imageId>ami-${hex(1, 17)}</imageId><instanceState><code>16</code><name>running</name></instanceState>
  <privateDnsName>ip-10-0-${index % 250}-7.eu-west-1.compute.internal</privateDnsName><keyName>deploy</keyName><instanceType>m6i.large</instanceType>
  <launchTime>${time(index)}</launchTime><placement><availabilityZone>eu-west-1a</availabilityZone><tenancy>default</tenancy></placement>
  <subnetId>subnet-${hex(2, 17)}</subnetId><vpcId>vpc-${hex(3, 17)}</vpcId><privateIpAddress>10.0.${index % 250}.7</privateIpAddress>
  <groupSet><item><groupId>sg-${hex(4, 17)}</groupId><groupName>web-servers</groupName></item></groupSet><clientToken>${hex(index, 36)}</clientToken>
  <tagSet><item><key>Name</key><value>web-${index}</value></item><item><key>${rarely(index, "db-password", "team")}</key><value>checkout</value></item></tagSet>
  <metadataOptions><state>applied</state><httpTokens>required</httpTokens><httpEndpoint>enabled</httpEndpoint></metadataOptions>
  </item></instancesSet></item>`;

const pod = (index) => ({
  metadata: {
    name: `checkout-${hex(0, 9)}-${hex(index, 5)}`,
    namespace: "shop",
    uid: hex(index, 32),
    resourceVersion: String(index * 977),
    creationTimestamp: time(index),
    labels: { app: "checkout", "pod-template-hash": hex(0, 9) },
    annotations: { "prometheus.io/scrape": "true", "checksum/config": hex(5, 64) },
  },
  spec: {
    containers: [{
      name: "checkout",
      image: `registry.test/shop/checkout@sha256:${hex(6, 64)}`,
      args: ["--port=8080", "--log-level=info"],
      env: [
        { name: "DB_HOST", value: "orders-db.shop.svc.cluster.local" },
        { name: rarely(index, "DB_PASSWORD", "DB_USER"), value: "checkout" },
        { name: "API_TOKEN", valueFrom: { secretKeyRef: { name: "checkout", key: "token" } } },
      ],
      resources: { limits: { memory: "512Mi" }, requests: { cpu: "250m", memory: "256Mi" } },
      volumeMounts: [{ name: "kube-api-access", readOnly: true, mountPath: "/var/run/secrets/kubernetes.io/serviceaccount" }],
    }],
    nodeName: `ip-10-0-${index % 250}-7.eu-west-1.compute.internal`,
    tolerations: [{ key: "node.kubernetes.io/not-ready", operator: "Exists", effect: "NoExecute", tolerationSeconds: 300 }],
  },
  status: {
    phase: "Running",
    conditions: ["Initialized", "Ready", "PodScheduled"].map((type) => ({ type, status: "True", lastProbeTime: null, lastTransitionTime: time(index) })),
    podIP: `10.1.${index % 250}.9`,
    containerStatuses: [{ name: "checkout", ready: true, restartCount: 0, containerID: `containerd://${hex(index, 64)}` }],
  },
});

const event = (line) => (index) => ({ logStreamName: `ecs/checkout/${hex(0, 32)}`, timestamp: 1.76e12 + index, message: line(index), ingestionTime: 1.76e12 + index, eventId: String(index).padStart(56, "3") });
const series = (index) => ({ metric: { __name__: "http_requests_total", pod: `checkout-${hex(index, 5)}`, code: "200" }, values: Array.from({ length: 30 }, (_, step) => [1.76e9 + step * 15, String(index * step * 0.37)]) });
const reply = (name, source, body) => ({ name, source, contentType: "", body: Buffer.from(body) });

export const BODIES = [
  reply("A text log from S3", { aws: "s3:GetObject" }, `${each(logLine).join("\n")}\n`),
  reply("A pod's log in JSON lines", { kubernetes: "get pods/log" }, `${each(jsonLine).join("\n")}\n`),
  reply("CloudWatch log events", { aws: "logs:FilterLogEvents" }, JSON.stringify({ events: each(event(logLine)) })),
  reply("The same, with JSON in each", { aws: "logs:FilterLogEvents" }, JSON.stringify({ events: each(event(jsonLine)) })),
  reply("EC2 instances in XML", { aws: "ec2:DescribeInstances" }, `<Response><reservationSet>${each(instance).join("")}</reservationSet></Response>`),
  reply("A list of pods", { kubernetes: "list pods" }, JSON.stringify({ kind: "PodList", items: each(pod) })),
  reply("A Prometheus range", { host: true }, JSON.stringify({ status: "success", data: { resultType: "matrix", result: each(series) } })),
];
