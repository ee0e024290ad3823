// Plain questions about infrastructure, such as "why is it slow". Their words say what is wrong, and an API's name
// says what it reads, so matching the one against the other finds nothing useful.
import { words } from "../builder/search/format.js";
import { CHANGE_VERBS, list } from "./search-vocabulary.js";

export type Call = [library: string, name: string];

const LIBRARIES: Record<string, string> = {
  k8s: "@kubernetes/client-node",
  loki: "@prodisco/loki-client",
  prometheus: "@prodisco/prometheus-client",
};

// Each topic has the phrases that raise it, and the calls that an engineer would start with, best first. A phrase is a
// regular expression over the query's words. Where two topics claim a word, the earlier has it.
const TOPICS: [phrases: string, calls: string][] = [
  [
    "(running|run|ran) (out|low)( of| on)?( space| room| capacity)?|out of (space|room|capacity)|full$|(is|are|getting|almost|nearly) full|filling up",
    "cloudwatch:GetMetricData ec2:DescribeVolumes k8s:listPersistentVolumeClaimForAllNamespaces service-quotas:ListServiceQuotas k8s:topNodes",
  ],
  [
    "limits?|quotas?|throttl\\w+|headroom",
    "service-quotas:ListServiceQuotas k8s:listResourceQuotaForAllNamespaces cloudwatch:GetMetricData ec2:DescribeAccountAttributes",
  ],
  [
    "slow\\w*|sluggish|lag\\w*|bottlenecks?|tim(e|es|ed|ing) out|timeouts|hang(s|ing)?|(so|too) long|performance|degraded|unresponsive",
    `cloudwatch:GetMetricData xray:GetTraceSummaries k8s:topPods prometheus:executeRange pi:DescribeDimensionKeys
     elastic-load-balancing-v2:DescribeTargetHealth`,
  ],
  [
    "overloaded|busy|busiest|saturated|under (load|pressure)|(using|eating|hogging|consuming)( \\w+){0,2} (memory|cpu|ram)",
    "cloudwatch:GetMetricData k8s:topPods k8s:topNodes prometheus:executeRange cloudwatch:DescribeAlarms",
  ],
  [
    "(am i|are we|can i|can we) (allowed|permitted|do)|denied|forbidden|unauthori[sz]ed|403s?|my (permissions|rights)",
    "iam:SimulatePrincipalPolicy sts:GetCallerIdentity k8s:createSelfSubjectRulesReview sts:DecodeAuthorizationMessage cloudtrail:LookupEvents",
  ],
  [
    "(has|have|had|with|got|gets) access(?! keys?)|who (can|may|could)( log in| sign in| \\w+)?|admin(istrator)?s?|privilege[ds]?|permissions",
    `iam:GetAccountAuthorizationDetails iam:ListUsers iam:ListRoles k8s:listClusterRoleBinding sso-admin:ListAccountAssignments
     accessanalyzer:ListFindingsV2 eks:ListAccessEntries s3:GetBucketPolicy kms:GetKeyPolicy`,
  ],
  [
    "who owns|owners?|belongs?|responsible",
    "resource-groups-tagging-api:GetResources ec2:DescribeTags cloudtrail:LookupEvents",
  ],
  [
    "change[ds]|modified|touch(ed)?|happen(ed|ing)|different|who (did|broke)",
    `cloudtrail:LookupEvents config-service:GetResourceConfigHistory k8s:listEventForAllNamespaces cloudformation:DescribeStackEvents
     ecs:ListServiceDeployments k8s:listReplicaSetForAllNamespaces`,
  ],
  [
    "deploys?|released?|releases|roll(ed )?outs?|shipped",
    `k8s:listDeploymentForAllNamespaces ecs:ListServiceDeployments codedeploy:ListDeployments cloudformation:DescribeStackEvents
     codepipeline:ListPipelineExecutions k8s:listReplicaSetForAllNamespaces`,
  ],
  [
    "crash\\w*|restart(s|ing|ed)|dying|died|killed|oom\\w*|stuck|pending|(won t|not|doesn t|can t)( \\w+)? (start\\w*|running|come up)",
    `k8s:listEventForAllNamespaces k8s:listPodForAllNamespaces k8s:readNamespacedPodLog ecs:DescribeTasks cloudwatch-logs:FilterLogEvents
     ecs:DescribeServices`,
  ],
  [
    "unreachable|(can t|cannot|not|won t)( \\w+)? (connect\\w*|reach\\w*|resolv\\w+)|connectivity|connection refused",
    `ec2:DescribeSecurityGroups ec2:DescribeRouteTables ec2:DescribeNetworkAcls elastic-load-balancing-v2:DescribeTargetHealth
     k8s:listNetworkPolicyForAllNamespaces route-53:ListResourceRecordSets`,
  ],
  [
    "errors|erroring|exceptions|5(\\d\\d|xx)s?",
    "cloudwatch-logs:FilterLogEvents cloudwatch-logs:StartQuery loki:queryRange k8s:readNamespacedPodLog cloudwatch:GetMetricData",
  ],
  [
    "wast(e|ed|ing)|idle|unused|oversized|underused|(turn|switch|shut) (off|down)|save money",
    "compute-optimizer:GetIdleRecommendations cost-explorer:GetRightsizingRecommendation ec2:DescribeVolumes ec2:DescribeAddresses",
  ],
  [
    "broken?|down|fail(ing|ed|ures)|wrong|ok|okay|(un)?healthy|not working|problems?|issues|on fire|paged|alerting",
    `cloudwatch:DescribeAlarms k8s:listEventForAllNamespaces health:DescribeEvents elastic-load-balancing-v2:DescribeTargetHealth
     ec2:DescribeInstanceStatus cloudwatch-logs:FilterLogEvents`,
  ],
  [
    "expensive|money|pay(ing)?|bills?|costs|costing|spend(ing)?|charged",
    "cost-explorer:GetCostAndUsage cost-explorer:GetAnomalies cost-explorer:GetCostComparisonDrivers cost-explorer:GetCostForecast",
  ],
  [
    "(exposed|open)( to the (internet|world))?|public(ly)?|internet facing",
    `ec2:DescribeSecurityGroups accessanalyzer:ListFindingsV2 elastic-load-balancing-v2:DescribeLoadBalancers s3:GetBucketPolicyStatus
     ec2:DescribeAddresses k8s:listIngressForAllNamespaces`,
  ],
  [
    "hacked|compromised|breach(ed)?|attack(ed|s)?|suspicious|(in)?secure|safe|vulnerable",
    "guardduty:ListFindings securityhub:GetFindings cloudtrail:LookupEvents inspector2:ListFindings iam:GetCredentialReport",
  ],
  [
    "talk(s|ing)?|depends?|dependencies|traffic",
    "xray:GetServiceGraph ec2:DescribeFlowLogs ec2:DescribeSecurityGroups k8s:listServiceForAllNamespaces",
  ],
  [
    "backed up|recover(able)?",
    "backup:ListProtectedResources backup:ListBackupJobs rds:DescribeDBSnapshots ec2:DescribeSnapshots",
  ],
  [
    "expir(e|es|ed|ing)",
    "acm:ListCertificates route-53-domains:ListDomains ec2:DescribeReservedInstances savingsplans:DescribeSavingsPlans",
  ],
  [
    "out of date|up to date|outdated|unpatched|end of life|needs? (patching|upgrading|updating)",
    "ssm:DescribeInstancePatchStates inspector2:ListFindings rds:DescribePendingMaintenanceActions eks:ListInsights health:DescribeEvents",
  ],
  [
    "(runs? )?on a (schedule|timer)|scheduled|nightly",
    "eventbridge:ListRules scheduler:ListSchedules k8s:listCronJobForAllNamespaces",
  ],
  [
    "running|runs|run$|deployed|workloads?|(is|are) (up|live)",
    `ec2:DescribeInstances k8s:listPodForAllNamespaces ecs:ListTasks ecs:ListServices lambda:ListFunctions
     k8s:listDeploymentForAllNamespaces rds:DescribeDBInstances`,
  ],
  [
    "inventory|exists?|do we (have|own|use)|in (this|the|my|our) account|what resources",
    `resource-groups-tagging-api:GetResources resource-explorer-2:Search config-service:GetDiscoveredResourceCounts
     cloudformation:ListStacks k8s:listNamespace`,
  ],
];

function callOf(text: string): Call {
  const [owner, name] = text.split(":") as [string, string];
  return owner in LIBRARIES ? [LIBRARIES[owner]!, name] : [`@aws-sdk/client-${owner}`, `${name}Command`];
}

const MATCHERS = TOPICS.map(([phrases, calls]) => ({ pattern: new RegExp(`\\b(${phrases})\\b`, "g"), calls: list(calls).map(callOf) }));

export const ALL_CALLS = MATCHERS.flatMap(({ calls }) => calls);

const QUESTION = /^(what|which|who|why|where|when|is|are|was|were|am|has|have|did|does|do|how (many|much))\b/;

/** Words for times, places and amounts. They appear in APIs' names, but do not narrow a question. */
const VAGUE = new Set(list(`
  account all anyone anything app application close current currently day environment everything get getting go going
  hour just keep keeps last lately latest me minute month most night now out prod production recent recently request requests
  resource resources right show since site someone something staging still system tell thing things time today too up use
  using week yesterday`));

export interface Question {
  /** Whether it is put as a question, and is not a list of keywords. */
  asks: boolean;
  /** For the topics that it raises, best first. */
  calls: Call[];
  /** Its words that neither raise a topic nor are vague. */
  rest: string[];
}

export function questionOf(query: string): Question {
  const said = words(query);
  let rest = said.join(" ");
  const asks = QUESTION.test(rest);
  const raised: Call[][] = [];
  for (const { pattern, calls } of CHANGE_VERBS.has(said[0] ?? "") ? [] : MATCHERS) {
    const without = rest.replace(pattern, "|");
    if (without !== rest) raised.push(calls);
    rest = without;
  }
  // Topics take turns.
  const calls = raised.flatMap((own) => [...own.entries()]).toSorted(([a], [b]) => a - b).map(([, call]) => call);
  return { asks, calls, rest: words(rest).filter((word) => !VAGUE.has(word)) };
}
