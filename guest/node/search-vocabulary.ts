// Search vocabulary: stop words, synonyms for infrastructure terms, and how popular each library is.

export function list(text: string): string[] {
  return text.trim().split(/\s+/);
}

export const STOP_WORDS = new Set(list(`
  a about across am an and any are as at be been behind between but by can could did do does each every for
  from had has have how i if in into is it its many me much my no not of on or our over per s should so some t
  than that the their there these this those to under us was we were what when where whether which who whose
  why will with without won would you aws amazon`));

/** Verbs that ask only to look. APIs use them interchangeably. */
export const READ_VERBS = new Set(list("list get describe read show find fetch view see check inspect look"));

/** A query that starts with one of these asks for a change. */
export const CHANGE_VERBS = new Set(list(`
  add apply attach cancel change copy cordon create delete deregister destroy detach disable drain drop edit enable
  evict execute invalidate invoke kill launch make modify publish purge put reboot register remove replace resize
  restart restore revoke rotate run scale send set start stop tag terminate uncordon update upload`));

// Each line is "query terms: alternatives", both comma-separated. A query term has one or two words, and also matches
// its plural.
const SYNONYMS = `
  remove, destroy, drop, kill: delete, terminate
  make, add, new, launch: create, run
  change, edit, set, modify: update, modify, put, patch
  restart: reboot, patch
  cordon, uncordon, resize: patch, modify
  invalidate: create invalidation
  sort: orderby
  aggregate, summarize: rollup
  status: state
  fail, failed, failure: event
  trigger: event source mapping
  shell, script: command
  price: pricing, price
  run, execute: start, invoke, execute
  search, grep: filter, query, lookup
  download: get object
  upload: put object
  print, draw, display: render, plot
  k8s, kube, kubectl: kubernetes
  alb, nlb, elb: load balancer, elastic load balancing
  lb: load balancer
  asg: auto scaling group
  sg, firewall: security group
  nacl: network acl
  eni: network interface
  eip, elastic ip: address
  igw: internet gateway
  tgw: transit gateway
  az: availability zone
  ami: image
  ebs, disk: volume
  vm, server, machine: instance
  ri: reserved instance, reservation
  scp: organizations policy
  database: db
  postgres, postgresql, mysql, aurora: rds
  redis, memcached, valkey: elasticache, cache
  ddb, dynamo: dynamodb
  msk: kafka
  cfn: cloudformation
  cw: cloudwatch
  step function: sfn, state machine
  parameter store, systems manager: ssm
  identity center: sso
  fargate: ecs
  waf: wafv2
  dns: route53
  cdn: cloudfront
  email: ses
  registry: ecr, repository
  audit: cloudtrail
  cert, tls, ssl: certificate
  spend, spending, bill, billing, expense: cost
  limit: quota
  outage, incident: health event
  vulnerability, cve: finding
  alert: alarm
  history: event, activity
  permission: policy
  whoami: caller identity
  file: object
  folder, directory: prefix
  setting, config: configuration
  env: environment
  backup: snapshot
  unhealthy, healthy: health
  noncompliant, compliant: compliance
  2fa: mfa
  ns: namespace
  svc: service
  pv: persistent volume
  pvc: persistent volume claim
  hpa: horizontal pod autoscaler
  pdb: pod disruption budget
  crd: custom resource definition
  custom resource: custom object
  promql, prom: prometheus
  logql: loki
  average, avg: mean
  percentile, p50, p90, p95, p99: quantile, percentile
  stddev, stdev: standard deviation
  trend, fit: regression
  graph, chart: plot, chart
  stat, stats: statistics`;

const MEANINGS = new Map<string, string[][]>();
for (const line of SYNONYMS.trim().split("\n")) {
  const [said = [], meant = []] = line.split(":").map((side) => side.split(",").map(list));
  for (const phrase of said) MEANINGS.set(phrase.join(""), meant);
}

function singular(word: string): string {
  return word.replace(/ies$/, "y").replace(/s$/, "");
}

/** What else a word, or two run together, may mean. */
export function meanings(said: string): string[][] {
  return MEANINGS.get(said) ?? MEANINGS.get(singular(said)) ?? [];
}

// Questions whose answer is an API that shares no word with them, whatever their subject.
const INTENTS: [asked: RegExp, service: string, name: string][] = [
  [/^who (\w+ed|made|ran|shut|took)\b|\baudit (trail|log)/, "cloudtrail", "LookupEvents"],
  [/^(can|may|is|why can t) .*\b(role|user|principal)\b.* (perform|allowed|access|call|do)\b|\baccess denied\b/, "iam", "SimulatePrincipalPolicy"],
  [/\b(metrics?|latency|throughput|error rate|cpu utili[sz]ation)\b/, "cloudwatch", "GetMetricData"],
];

/** The APIs that INTENTS gives for a query. `said` is the query's words, joined by spaces. */
export function intended(said: string): [library: string, name: string][] {
  return INTENTS.filter(([asked]) => asked.test(said)).map(([, service, name]) => [`@aws-sdk/client-${service}`, name]);
}

// Nouns that many services use, each with the service that is meant unless the query says otherwise.
const HOMES = new Map(
  list(`
    alarm:cloudwatch bucket:s3 certificate:acm cost:ce function:lambda instance:ec2 namespace:kubernetes
    parameter:ssm pipeline:codepipeline deployment:kubernetes node:kubernetes pod:kubernetes queue:sqs role:iam secret:secretsmanager stack:cloudformation topic:sns user:iam
    volume:ec2 vpc:ec2`).map((pair) => pair.split(":") as [string, string]),
);

export function homeOf(noun: string): string | undefined {
  return HOMES.get(singular(noun));
}

const EVERYDAY = new Set(list("cloudwatch cloudwatch-logs cost-explorer ec2 ecs iam lambda rds s3 sts"));
const COMMON = new Set(list(`
  acm api-gateway apigatewayv2 athena auto-scaling cloudformation cloudfront cloudtrail config-service dynamodb
  ecr efs eks elastic-load-balancing-v2 elasticache eventbridge guardduty health kinesis kms organizations
  resource-groups-tagging-api route-53 secrets-manager securityhub service-quotas sfn sns sqs ssm wafv2`));

/** Whether a library calls infrastructure, as against working on data or testing code. */
export function isInfrastructure(library: string): boolean {
  return /^@(aws-sdk|kubernetes|prodisco)\/|^mcp:/.test(library);
}

/** The library for tests. Its names, such as run, is and match, are everyday words. */
export const TEST_LIBRARY = "uvu";
export const TEST_WORDS = new Set(list("uvu test tests testing assert assertion assertions suite"));

/** From 0 to 1: how likely a question is to be about this library. */
export function popularity(library: string): number {
  if (library.startsWith("mcp:")) return 1; // The user chose each of these tools.
  const service = /^@aws-sdk\/client-(.*)/.exec(library)?.[1];
  if (service === undefined) return /^@(kubernetes|prodisco)\/|^sandy$/.test(library) ? 0.95 : 0.85;
  return EVERYDAY.has(service) ? 1 : COMMON.has(service) ? 0.9 : 0.7;
}
