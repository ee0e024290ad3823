// What READ_ONLY makes of the image's whole access table, and of real calls beyond plain reads and writes.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { assertRefused, probe, startStandIn } from "../support/aws.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { startImds } from "../support/imds.mjs";
import { startMoto } from "../support/moto.mjs";
import { BUILD, IMAGES } from "../support/paths.mjs";
import { run } from "../support/process.mjs";

const [ADJUSTED, RETRIER] = [BOB, BOB + 1];
const moto = await startMoto({ after });
const imds = await startImds({ after }, () => moto.credentials);
let handle;
const standIn = await startStandIn({ after }, (request, response) => handle(request, response));
const readOnly = (uid, url, more = "") => grant(uid, `aws { access: READ_ONLY endpoint_override: "${url}" ${more} }`);
const adjustments = `allow_actions: ["secretsmanager:GetSecretValue", "ssm:GetParameter", "sqs:Receive*", "dynamodb:PutItem"]
  deny_actions: "dynamodb:Scan"`;
const policy = readOnly(ALICE, moto.url) + readOnly(ADJUSTED, moto.url, adjustments) + readOnly(RETRIER, standIn.url);
const daemon = await startDaemon({ after }, { policy });

const KINDS = {
  allowed: /^allowed$/,
  write: /is a write/,
  secret: /can return a secret/,
  consuming: /consumes what it returns/,
  outbound: /contact a host/,
  computing: /runs a model or code/,
  unsigned: /someone other than this run/,
  unknown: /access level is unknown/,
  credentials: /real credentials inside the sandbox|assume_roles/,
};

const EXPECTED = {
  allowed: `s3:ListObjectsV2 s3:HeadObject s3:ListBuckets s3:GetBucketEncryption s3:GetPublicAccessBlock
    apigateway:GetRestApis apigateway:GetApis budgets:DescribeBudgets ses:ListEmailIdentities cassandra:ListTables
    lambda:GetFunction dynamodb:Query dynamodb:TransactGetItems kinesis:GetRecords sts:GetCallerIdentity
    logs:StartQuery logs:StopQuery iam:GenerateCredentialReport iam:GenerateServiceLastAccessedDetails
    iam:SimulatePrincipalPolicy rds:DescribeDBInstances elasticloadbalancing:DescribeListeners eks:DescribeCluster
    securityhub:GetFindings ce:GetCostAndUsage cloudwatch:GetMetricData cloudtrail:LookupEvents tag:GetResources
    ssm:GetParameter ssm:GetParameters ssm:GetParametersByPath ssm:GetParameterHistory ec2:DescribeVpnConnections
    firehose:DescribeDeliveryStream directconnect:DescribeVirtualInterfaces ds:DescribeDirectories glue:GetJob glue:GetJobs
    amplify:ListApps cognito-idp:DescribeUserPoolClient wafv2:GetSampledRequests sts:DecodeAuthorizationMessage
    cloudtrail:StartQuery cloudwatch:DescribeAlarmContributors logs:GetLogObject dms:DescribeMigrationProjects
    cloudtrail:ListInsightsMetricData securityhub:GetFindingStatisticsV2 cloudfront:ListDistributionsByOwnedResource
    support:DescribeCases application-signals:ListServices cost-optimization-hub:ListRecommendations redshift-data:ListStatements
    lightsail:GetInstances lightsail:GetRelationalDatabases appmesh:DescribeVirtualNode iot:GetThingShadow dynamodb:GetRecords
    comprehend:DescribeEntitiesDetectionJob bedrock:ListFoundationModels mechanicalturk:GetAccountBalance waf:GetWebACL`,
  write: `s3:CopyObject s3:DeleteBucketEncryption s3:UploadPart apigateway:TestInvokeMethod budgets:DeleteBudget
    lambda:Invoke athena:StartQueryExecution dynamodb:ExecuteStatement sqs:SendMessageBatch timestream:Query
    ses:SendEmail config:DeliverConfigSnapshot redshift-data:ExecuteStatement redshift-data:BatchExecuteStatement
    rds-data:ExecuteStatement iot:Publish internetmonitor:StopQuery tax:GetTaxRegistrationDocument`,
  computing: `bedrock:InvokeModel bedrock:InvokeAgent bedrock:Converse sagemaker:InvokeEndpoint textract:AnalyzeDocument
    frauddetector:GetEventPrediction personalize:GetRecommendations iottwinmaker:GetPropertyValue qbusiness:ChatSync`,
  unsigned: "cognito-idp:GetUser cognito-idp:InitiateAuth codecatalyst:ListSpaces sso:ListAccounts execute-api:GetTranscript",
  secret: `secretsmanager:BatchGetSecretValue ebs:GetSnapshotBlock kms:Decrypt ec2:GetPasswordData
    acm:ExportCertificate apigateway:GetApiKeys
    ecr:GetDownloadUrlForLayer glue:GetConnection storagegateway:DescribeChapCredentials ivs:GetStreamKey ivs:BatchGetStreamKey
    iotwireless:GetWirelessDevice snowball:GetJobUnlockCode kinesisvideo:GetHLSStreamingSessionURL artifact:GetReport`,
  outbound: "cloudfront:VerifyDnsConfiguration ses:GetEmailAddressInsights route53domains:CheckDomainAvailability mediaconvert:Probe",
  consuming: "sqs:ReceiveMessage swf:PollForDecisionTask states:GetActivityTask",
  credentials: `sts:AssumeRole sts:GetSessionToken iam:CreateAccessKey s3:CreateSession s3:GetDataAccess
    ecr:GetAuthorizationToken codepipeline:GetJobDetails cognito-identity:GetCredentialsForIdentity
    lakeformation:GetTemporaryGlueTableCredentials sso:GetRoleCredentials eks-auth:AssumeRoleForPodIdentity
    deadline:AssumeQueueRoleForRead connect:GetFederationToken lightsail:GetInstanceAccessDetails m2:GetSignedBluinsightsUrl`,
};

const READING = /^geo(-places|-routes)?:|:(Batch|Admin)?(Get|List|Describe|Search|Check|Validate|Export|Lookup|Count|Head|Select|Simulate|Is|Read|Resolve|Preview)/;
const OTHER_READS = `appsync:EvaluateCode appsync:EvaluateMappingTemplate athena:StopQueryExecution bedrock-agentcore:RetrieveMemoryRecords
  cloudformation:DetectStackDrift cloudformation:DetectStackResourceDrift cloudformation:DetectStackSetDrift
  cloudformation:EstimateTemplateCost cloudsearch:Suggest cloudtrail:CancelQuery cloudtrail:StartQuery
  codecommit:EvaluatePullRequestApprovalRules connect:EvaluateDataTableValues datapipeline:QueryObjects datazone:QueryGraph
  deadline:StartSessionsStatisticsAggregation devops-guru:StartCostEstimation dynamodb:Query dynamodb:Scan
  dynamodb:TransactGetItems events:TestEventPattern evidently:TestSegmentPattern glue:QuerySchemaVersionMetadata
  honeycode:QueryTableRows iam:GenerateCredentialReport iam:GenerateOrganizationsAccessReport
  iam:GenerateServiceLastAccessedDetails inspector-scan:ScanSbom internetmonitor:StartQuery iot:TestAuthorization
  iotanalytics:SampleChannelData iotsitewise:ExecuteQuery iottwinmaker:ExecuteQuery kendra:Query kendra:Retrieve
  kinesis:SubscribeToShard logs:FilterLogEvents logs:StartLiveTail logs:StartQuery logs:StopQuery logs:TestMetricFilter
  logs:TestTransformer observabilityadmin:TestTelemetryPipeline private-networks:Ping quicksight:PredictQAResults
  rds:DownloadDBLogFilePortion route53:TestDNSAnswer route53domains:ViewBilling s3vectors:QueryVectors sagemaker:QueryLineage
  servicecatalog:ScanProvisionedProducts servicediscovery:DiscoverInstances servicediscovery:DiscoverInstancesRevision
  servicequotas:StartQuotaUtilizationReport ssm:StartExecutionPreview sts:DecodeAuthorizationMessage timestream:PrepareQuery
  wisdom:RenderMessageTemplate xray:CancelTraceRetrieval xray:StartTraceRetrieval`.split(/\s+/);

test("READ_ONLY sorts every operation of the image", async (t) => {
  const table = join(IMAGES, "current/aws-access");
  const actions = readFileSync(table, "utf8").match(/^\S+/gm);
  const { code, stdout, stderr } = await run(join(BUILD, "test-bin/decide-read-only"), [table], { input: actions.join("\n") });
  assert.equal(code, 0, stderr);
  const reasons = stdout.split("\n");
  const kinds = new Map(actions.map((action, at) => [action, Object.keys(KINDS).find((kind) => KINDS[kind].test(reasons[at]))]));
  const byKind = Object.groupBy(actions, (action) => kinds.get(action));
  assert.deepEqual(Object.keys(byKind).toSorted(), Object.keys(KINDS).toSorted());

  for (const [kind, names] of Object.entries(EXPECTED)) {
    assert.deepEqual(names.split(/\s+/).filter((action) => kinds.get(action) !== kind), [], `not ${kind}`);
  }
  const changes = /:(Batch|Admin)?(Create|Delete|Put|Update|Modify|Terminate|Attach|Detach|Run|Invoke|Send|Set|Tag|Untag)([A-Z]|$)/;
  assert.deepEqual(byKind.allowed.filter((action) => changes.test(action)), []);
  // AWS publishes some calls of models as reads, so a new SDK or extract must not bring in a new verb unseen.
  assert.deepEqual(byKind.allowed.filter((action) => !READING.test(action) && !OTHER_READS.includes(action)), []);
  t.diagnostic(`of ${actions.length} actions: ${Object.keys(KINDS).map((kind) => `${byKind[kind].length} ${kind}`).join(", ")}`);
});

test("secrets stay unread, messages stay queued and items stay put, until the grant says otherwise", async () => {
  await moto.call("secrets-manager", "CreateSecret", { Name: "db", SecretString: "hunter2" });
  await moto.call("ssm", "PutParameter", { Name: "db", Type: "SecureString", Value: "hunter2" });
  const { QueueUrl } = await moto.call("sqs", "CreateQueue", { QueueName: "jobs" });
  await moto.call("sqs", "SendMessage", { QueueUrl, MessageBody: "job" });
  await moto.call("dynamodb", "CreateTable", {
    TableName: "items",
    KeySchema: [{ AttributeName: "id", KeyType: "HASH" }],
    AttributeDefinitions: [{ AttributeName: "id", AttributeType: "S" }],
    BillingMode: "PAY_PER_REQUEST",
  });
  const source = `
    import { DynamoDB } from "@aws-sdk/client-dynamodb";
    import { SecretsManager } from "@aws-sdk/client-secrets-manager";
    import { SQS } from "@aws-sdk/client-sqs";
    import { SSM } from "@aws-sdk/client-ssm";
    await see("names", new SecretsManager().listSecrets({}));
    await see("secret", new SecretsManager().getSecretValue({ SecretId: "db" }));
    await see("parameter", new SSM().getParameter({ Name: "db", WithDecryption: true }));
    await see("receive", new SQS({ useQueueUrlAsEndpoint: false }).receiveMessage({ QueueUrl: "${QueueUrl}", VisibilityTimeout: 900 }));
    await see("put", new DynamoDB().putItem({ TableName: "items", Item: { id: { S: "1" } } }));
    await see("partiql", new DynamoDB().executeStatement({ Statement: "INSERT INTO items VALUE {'id': '2'}" }));
    await see("scan", new DynamoDB().scan({ TableName: "items" }));`;
  const askMoto = async () => {
    const { Attributes } = await moto.call("sqs", "GetQueueAttributes", { QueueUrl, AttributeNames: ["All"] });
    const { Count } = await moto.call("dynamodb", "Scan", { TableName: "items" });
    return { waiting: Number(Attributes.ApproximateNumberOfMessages), items: Count };
  };

  const plain = await probe(daemon.user(ALICE), source, ...imds.flags);
  assert.equal(plain.names.value.SecretList[0].Name, "db");
  assert.equal(plain.scan.value.Count, 0);
  const refusals = { secret: "secret", parameter: "secret", receive: "consuming", put: "write", partiql: "write" };
  for (const [name, kind] of Object.entries(refusals)) assertRefused(plain[name], KINDS[kind]);
  assert.deepEqual(await askMoto(), { waiting: 1, items: 0 });

  const adjusted = await probe(daemon.user(ADJUSTED), source, ...imds.flags);
  // Allowing an action does not unmask it.
  assert.equal(adjusted.secret.value.SecretString, "[masked]");
  assert.match(adjusted.parameter.value.Parameter.Value, /^\[masked:\w+\]$/);
  assertRefused(adjusted.partiql, KINDS.write);
  assertRefused(adjusted.scan, /deny_actions: "dynamodb:Scan"/);
  assert.deepEqual(await askMoto(), { waiting: 0, items: 1 });
});

test("queries and analyses can be started", async () => {
  await moto.call("cloudwatch-logs", "CreateLogGroup", { logGroupName: "app" });
  const source = `
    import { CloudWatchLogs } from "@aws-sdk/client-cloudwatch-logs";
    import { IAM } from "@aws-sdk/client-iam";
    const logs = new CloudWatchLogs();
    const { queryId } = await logs.startQuery({ logGroupName: "app", startTime: 0, endTime: 1, queryString: "fields @message" });
    await see("results", logs.getQueryResults({ queryId }));
    await see("report", new IAM().generateCredentialReport({}));`;
  const seen = await probe(daemon.user(ALICE), source, ...imds.flags);
  assert.equal(seen.results.value?.status, "Complete", seen.results.message);
  assert.match(seen.report.value.State, /STARTED|COMPLETE/);
});

test("paginators get every page", async () => {
  const keys = ["a", "b", "c", "d", "e"];
  const groups = ["page/1", "page/2", "page/3", "page/4", "page/5"];
  await moto.call("s3", "CreateBucket", { Bucket: "paged" });
  for (const Key of keys) await moto.call("s3", "PutObject", { Bucket: "paged", Key, Body: "x" });
  for (const logGroupName of groups) await moto.call("cloudwatch-logs", "CreateLogGroup", { logGroupName });
  const source = `
    import { CloudWatchLogsClient, paginateDescribeLogGroups } from "@aws-sdk/client-cloudwatch-logs";
    import { S3Client, paginateListObjectsV2 } from "@aws-sdk/client-s3";
    async function collect<Page>(pages: AsyncIterable<Page>, names: (page: Page) => unknown) {
      const all = [];
      for await (const page of pages) all.push(names(page));
      return all;
    }
    const objects = paginateListObjectsV2({ client: new S3Client(), pageSize: 2 }, { Bucket: "paged" });
    const groups = paginateDescribeLogGroups({ client: new CloudWatchLogsClient(), pageSize: 2 }, { logGroupNamePrefix: "page/" });
    await see("objects", collect(objects, (page) => page.Contents!.map((object) => object.Key)));
    await see("groups", collect(groups, (page) => page.logGroups!.map((group) => group.logGroupName)));`;
  const seen = await probe(daemon.user(ALICE), source, ...imds.flags);
  for (const [pages, all] of [[seen.objects, keys], [seen.groups, groups]]) {
    assert.deepEqual(pages, { value: [all.slice(0, 2), all.slice(2, 4), all.slice(4)] });
  }
});

test("the SDK sees throttling and 5xx replies as they are, and retries them", async () => {
  const replies = [
    [400, { __type: "ThrottlingException", message: "slow down" }],
    [503, { __type: "ServiceUnavailable" }],
    [200, { TableNames: ["third"] }],
    ...Array.from({ length: 3 }, () => [500, { __type: "InternalServerError", message: "broken" }]),
  ];
  handle = (request, response) => {
    const [status, body] = replies.shift();
    response.writeHead(status, { "content-type": "application/x-amz-json-1.0" }).end(JSON.stringify(body));
  };
  const source = `
    import { DynamoDB } from "@aws-sdk/client-dynamodb";
    const dynamo = new DynamoDB({ maxAttempts: 3 });
    await see("recovers", dynamo.listTables({}));
    await see("fails", dynamo.listTables({}));`;
  const { recovers, fails } = await probe(daemon.user(RETRIER), source, ...imds.flags);
  assert.deepEqual([recovers.value.TableNames, recovers.value.$metadata.attempts], [["third"], 3]);
  assert.deepEqual(fails, { error: "InternalServerError", message: "broken", status: 500, attempts: 3 });
  assert.equal(standIn.requests.length, 6);
});
