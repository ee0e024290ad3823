// The AWS CLI's command for an operation of the SDK. tests/e2e/search-cli.test.mjs checks each against the real CLI.
import type { Detail } from "../builder/search/format.js";
import { list } from "./search-vocabulary.js";

const table = (text: string) => new Map(list(text).map((pair) => pair.split("=") as [string, string]));

// A service has the name of its SDK package, except for these. The first only lose their hyphens.
const JOINED_SERVICES = new Set(list(`
  api-gateway auto-scaling cloudhsm-v2 config-service direct-connect elastic-beanstalk global-accelerator
  resource-groups-tagging-api route-53 route-53-domains s3-control secrets-manager service-catalog storage-gateway`));
const RENAMED_SERVICES = table(`
  application-auto-scaling=application-autoscaling application-discovery-service=discovery cloudwatch-logs=logs
  codedeploy=deploy cognito-identity-provider=cognito-idp cost-and-usage-report-service=cur cost-explorer=ce
  database-migration-service=dms directory-service=ds elastic-load-balancing=elb elastic-load-balancing-v2=elbv2
  elasticsearch-service=es eventbridge=events marketplace-entitlement-service=marketplace-entitlement s3=s3api
  sfn=stepfunctions`);

// The CLI drops these operations, or has only commands that do another job. Each key below is "SERVICE:COMMAND".
const REMOVED = new Set(list(`
  bedrock-agentcore:invoke-agent-runtime-command bedrock-agentcore:invoke-code-interpreter bedrock-agentcore:invoke-harness
  ec2:import-instance ec2:import-volume emr:add-job-flow-steps emr:describe-job-flows emr:list-bootstrap-actions
  emr:list-instance-groups emr:run-job-flow emr:set-keep-job-flow-alive-when-no-steps emr:set-termination-protection
  emr:set-unhealthy-node-replacement emr:set-visible-to-all-users emr:terminate-job-flows kinesis:subscribe-to-shard
  lambda:invoke-with-response-stream logs:get-log-object rds:modify-option-group ses:delete-verified-email-address
  ses:list-verified-email-addresses ses:verify-email-address sso:logout`));

// Mostly because the CLI has a global option of that name. Each key is "SERVICE:OPTION".
const RENAMED_OPTIONS = table(`
  codepipeline:version=action-version controltower:version=landing-zone-version eks:version=kubernetes-version
  emr:job-flow-id=cluster-id license-manager:version=grant-version route53:version=traffic-policy-version
  stepfunctions:output=task-output`);

// Commands whose required options are not those of the operation.
const OWN_OPTIONS = table(`
  ec2:run-instances=image-id
  iam:create-virtual-mfa-device=virtual-mfa-device-name,outfile,bootstrap-method
  ses:send-email=from,destination,message
  swf:register-activity-type=domain,name,activity-version
  swf:register-workflow-type=domain,name,workflow-version`);

// The SDK has made these optional, but CLI 2.36 still requires them. Any version accepts them.
const STILL_REQUIRED = table(`
  bedrock-agentcore-control:create-dataset=source,schema-type
  bedrock-agentcore-control:create-payment-connector=credential-provider-configurations
  ec2:create-secondary-network=ipv4-cidr-block ec2:create-secondary-subnet=ipv4-cidr-block fsx:update-snapshot=name
  glue:put-asset=asset-type-id glue:put-attachment=form-type-id glue:put-data-catalog-export-configuration=export-setting
  kinesis:put-record=partition-key s3vectors:query-vectors=query-vector ssm:create-cloud-connector=config-connector-arn
  sts:assume-role-with-web-identity=role-session-name wellarchitected:start-agent-recommendation-generation=scope`);

// Their reply's body is raw bytes, which the SDK's types do not show.
const RAW_REPLIES = new Set(list("apigatewayv2:export-api appsync:get-introspection-schema lambda:invoke schemas:get-code-binding-source"));

/** Splits a name as the CLI does: "ListWebACLs" gives "list-web-acls", and "ListObjectsV2" "list-objects-v2". */
function kebab(name: string): string {
  return name
    .replace("iSCSI", "Iscsi")
    .replace(/[A-Z]{2,}s$/, (plural) => `-${plural.toLowerCase()}`)
    .replace(/(.)([A-Z][a-z]+)/g, "$1-$2")
    .replace(/([a-z\d])([A-Z])/g, "$1-$2")
    .toLowerCase();
}

const valued = (option: string) => `--${option} <value>`;

function requiredOptions(service: string, key: string, { fields }: Detail): string[] {
  const own = OWN_OPTIONS.get(key);
  if (own !== undefined) return own.split(",").map(valued);
  // The SDK can take S3 Control's account from an ARN, and the CLI cannot.
  const required = fields.filter(([name, , optional]) => !optional || (service === "s3control" && name === "AccountId"));
  const options = required.map(([name, type]) => {
    const option = RENAMED_OPTIONS.get(`${service}:${kebab(name)}`) ?? kebab(name);
    return type === "boolean" ? `--${option}` : valued(option);
  });
  return [...new Set([...options, ...(STILL_REQUIRED.get(key)?.split(",").map(valued) ?? [])])];
}

/** Whether the CLI writes the reply's body to a file, which it then requires. */
function needsOutfile(key: string, { returns = "" }: Detail): boolean {
  return RAW_REPLIES.has(key) || returns.includes("StreamingBlob") || (returns.includes("Uint8Array") && /\bcontentType\?/i.test(returns));
}

/** `client` is the package's name after "@aws-sdk/client-". Undefined if the CLI has no such command. */
export function awsCommand(client: string, operation: Detail): string | undefined {
  const service = RENAMED_SERVICES.get(client) ?? (JOINED_SERVICES.has(client) ? client.replaceAll("-", "") : client);
  const command = kebab(operation.name.replace(/Command$/, ""));
  const key = `${service}:${command}`;
  if (REMOVED.has(key)) return undefined;
  const outfile = needsOutfile(key, operation) ? ["<outfile>"] : [];
  return ["aws", service, command, ...requiredOptions(service, key, operation), ...outfile].join(" ");
}
