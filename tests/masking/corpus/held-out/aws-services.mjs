// A video-streaming company's other AWS replies: audit events, table items, media, identity and workflow services.

import { reply } from "../labels.mjs";
import { id, publicPem, secret } from "../values.mjs";
import { awsJson, awsQuery, json, map, pairs, restXml } from "../wire.mjs";

const arn = (service, resource) => `«arn:aws:${service}:us-west-2:444455556666:${resource}»`;
const rest = (name, action, write) => reply(name, { aws: action }, "application/json", () => json(write()));
const trail = (service, eventName, details) => ({
  EventName: eventName, EventSource: `${service}.amazonaws.com`, EventTime: 1764590400, ReadOnly: "false",
  CloudTrailEvent: json({ eventVersion: "1.10", userIdentity: { type: "AssumedRole", principalId: `«AROA${id.upper(17)}:deploy»`, accountId: "444455556666" }, eventSource: `${service}.amazonaws.com`, eventName, awsRegion: "us-west-2", ...details, requestID: `«${id.uuid()}»`, eventType: "AwsApiCall" }),
});

export default [
  awsJson("streaming identity trail", "cloudtrail:LookupEvents", () => ({
    Events: [
      trail("sts", "AssumeRole", { requestParameters: { roleArn: "«arn:aws:iam::444455556666:role/media-ingest»", roleSessionName: "«ingest-run-88213»" }, responseElements: { credentials: { accessKeyId: `«${id.sessionKey()}»`, sessionToken: secret.awsSession(), expiration: "Dec 1, 2025, 1:00:00 PM" } } }),
      trail("secretsmanager", "GetSecretValue", { requestParameters: { secretId: "«prod/drm/fairplay-ask»", versionStage: "«AWSCURRENT»" }, errorCode: "AccessDenied", errorMessage: "«no identity-based policy allows the secretsmanager:GetSecretValue action»" }),
      trail("rds", "ModifyDBCluster", { requestParameters: { dBClusterIdentifier: "«watch-history-prod»", masterUserPassword: "«HIDDEN_DUE_TO_SECURITY_REASONS»" } }),
    ], NextToken: `«${id.base64(64)}»`,
  })),
  awsJson("streaming deploy trail", "cloudtrail:LookupEvents", () => ({
    Events: [
      trail("ecs", "RunTask", { requestParameters: { clientToken: `«${id.uuid()}»`, taskDefinition: "«profiles-migrate:41»", overrides: { containerOverrides: [{ name: "flyway", command: ["migrate", "«-url=jdbc:mysql://profiles.db.reelhaven.internal/profiles»", "-user=migrator", `-password=${secret.password()}`] }] } } }),
      trail("glue", "StartJobRun", { requestParameters: { jobName: "«ratings-import»", arguments: { "--gracenote_api_key": secret.alnum(24), "--sftp-pass": secret.human(), "--input_key": "«ratings/2025-12-01/part-0000.csv.gz»" } }, responseElements: { jobRunId: `«jr_${id.hex(64)}»` } }),
      trail("codebuild", "StartBuild", { requestParameters: { projectName: "«webos-player»", sourceVersion: `«${id.commit()}»`, environmentVariablesOverride: [{ name: "CODECOV_TOKEN", value: secret.uuid(), type: "PLAINTEXT" }, { name: "ARTIFACTORY_PASSWORD", value: secret.password(), type: "PLAINTEXT" }, { name: "SIGNING_PROFILE", value: "«lg-store-release»", type: "PLAINTEXT" }] } }),
    ],
  })),
  awsJson("streaming partner table", "dynamodb:Scan", () => ({
    Count: 5, ScannedCount: 5, Items: [
      { pk: { S: "«PARTNER#northcable»" }, clientId: { S: `«${id.alnum(26)}»` }, clientSecret: { S: secret.alnum(48) }, tokenEndpoint: { S: "«https://sso.northcable.example/oauth/token»" }, secretRotatedAt: { S: "«2025-09-14T03:00:11Z»" } },
      { pk: { S: "«PARTNER#skyferry»" }, delivery: { M: { host: { S: "«sftp.skyferry.example»" }, user: { S: "«rh_delivery»" }, password: { S: secret.human() }, hostKeyFingerprint: { S: `«SHA256:${id.alnum(43)}»` } } } },
      { pk: { S: "«PARTNER#fjordnett»" }, settings: { S: json({ baseUrl: "«https://b2b.fjordnett.example/v3»", consumerSecret: secret.alnum(36), bundleKey: "«tv-plus-12m»" }) } },
      { pk: { S: "«PARTNER#inflight»" }, settingName: { S: "upload_password" }, settingValue: { S: secret.password() }, updatedBy: { S: "«partner-admin-api»" } },
      { pk: { S: "«PARTNER#telcomax»" }, authType: { S: "«HMAC_SHA256»" }, webhookSigningSecret: { S: secret.hex(64) }, apiKeys: { SS: [secret.alnum(40), secret.alnum(40)] } },
    ], LastEvaluatedKey: { pk: { S: `«PARTNER#${id.uuid()}»` } },
  })),
  awsJson("streaming device session", "dynamodb:GetItem", () => ({
    Item: { accountId: { S: `«${id.uuid()}»` }, deviceId: { S: `«${id.hex(40)}»` }, platform: { S: "«tizen-7.0»" }, accessToken: { S: secret.jwt() }, refreshToken: { S: secret.urlSafe(64) }, tokenExpiresAt: { N: "«1764594000»" }, passwordChangedAt: { S: "«2025-03-02T18:21:40Z»" }, drmSecurityLevel: { S: "«HW_SECURE_ALL»" }, idempotencyKey: { S: `«${id.uuid()}»` } },
  })),
  awsJson("streaming content keys", "dynamodb:Query", () => ({
    Count: 2, Items: ["SD", "UHD1"].map((track) => ({ assetId: { S: `«asset_${id.alnum(18)}»` }, track: { S: track }, keyId: { S: `«${id.uuid()}»` }, contentKey: { S: secret.base64(16) }, manifestKey: { S: `«dash/${id.hex(24)}/stream.mpd»` } })),
    ConsumedCapacity: { TableName: "«drm-content-keys»", CapacityUnits: 0.5 },
  })),
  restXml("streaming distribution", "cloudfront:GetDistributionConfig", "DistributionConfig", "http://cloudfront.amazonaws.com/doc/2020-05-31/", () => ({
    CallerReference: `«${id.uuid()}»`, Origins: { Quantity: 2, Items: { Origin: [
      { Id: "packager", DomainName: "«jit.origin.reelhaven.example»", CustomHeaders: { Quantity: 2, Items: { OriginCustomHeader: [{ HeaderName: "X-Origin-Verify", HeaderValue: secret.alnum(40) }, { HeaderName: "X-Cdn-Name", HeaderValue: "«cloudfront-primary»" }] } } },
      { Id: "ads", DomainName: "«ssai.reelhaven.example»", OriginAccessControlId: `«E${id.upper(13)}»`, CustomHeaders: { Quantity: 1, Items: { OriginCustomHeader: { HeaderName: "Authorization", HeaderValue: `Basic ${secret.basic("cdn")}` } } } },
    ] } },
    DefaultCacheBehavior: { TrustedKeyGroups: { Enabled: true, Quantity: 1, Items: { KeyGroup: `«${id.uuid()}»` } }, CachePolicyId: `«${id.uuid()}»` },
    ViewerCertificate: { MinimumProtocolVersion: "«TLSv1.2_2021»" },
  })),
  rest("streaming package channels", "mediapackage:ListChannels", () => ({
    channels: [{ arn: arn("mediapackage", `channels/${id.hex(32)}`), id: "«news-24-main»", hlsIngest: { ingestEndpoints: [0, 1].map((index) => ({ id: `«${id.hex(32)}»`, password: secret.hex(), url: `«https://ingest-${index}.reelhaven.example/in/v2/${id.hex(32)}/channel»`, username: id.hex(32) })) } }],
    nextToken: `«${id.base64(72)}»`,
  })),
  rest("streaming creator stream key", "ivs:GetStreamKey", () => ({
    streamKey: { arn: arn("ivs", `stream-key/${id.alnum(12)}`), channelArn: arn("ivs", `channel/${id.alnum(12)}`), tags: { programme: "«red-carpet-2025»" }, value: `sk_us-west-2_${id.alnum(12)}_${secret.alnum(30)}` },
  })),
  awsJson("streaming user pool client", "cognito-idp:DescribeUserPoolClient", () => ({
    UserPoolClient: { UserPoolId: `«us-west-2_${id.alnum(9)}»`, ClientName: "«tv-activation»", ClientId: `«${id.alnum(26).toLowerCase()}»`, ClientSecret: secret.alnum(51), RefreshTokenValidity: 90, TokenValidityUnits: { AccessToken: "«minutes»", RefreshToken: "days" }, ExplicitAuthFlows: ["«ALLOW_USER_PASSWORD_AUTH»", "«ALLOW_REFRESH_TOKEN_AUTH»"], CallbackURLs: ["«https://www.reelhaven.example/activate/callback»"], EnableTokenRevocation: true },
  })),
  awsJson("streaming social sign-in", "cognito-idp:DescribeIdentityProvider", () => ({
    IdentityProvider: { ProviderName: "Google", ProviderType: "Google", AttributeMapping: { email: "email", username: "sub" }, ProviderDetails: map(`
      authorize_scopes=openid email profile
      client_id=${id.digits(12)}-${id.hex(32)}.apps.googleusercontent.com
      client_secret=${secret.googleClient()}
      token_request_method=POST
      token_url=https://www.googleapis.com/oauth2/v4/token`) },
  })),
  awsJson("streaming ingest execution", "states:DescribeExecution", () => ({
    executionArn: arn("states", `execution:title-ingest:${id.uuid()}`), status: "FAILED", error: "«States.TaskFailed»", cause: "«530 Login incorrect: password expired for delivery account»", traceHeader: `Root=«${id.xray()}»;Sampled=1`,
    input: json({ eidr: "«10.5240/7B2F-11C9-A40E-93D1-5C68-K»", source: `ftps://studio_drop:${secret.urlEncoded()}@«drop.lanternfilms.example/features/reel1.mov»`, checksum: `«${id.hex(64)}»`, destination: { bucket: "«reelhaven-mezzanine»", key: `«incoming/${id.uuid()}.mov»` }, qc: { vendor: "baton", apiToken: secret.alnum(36) }, callback: { url: "«https://mam.reelhaven.internal/hooks/ingest»", headers: { "X-Api-Key": secret.hex(40) } } }),
  })),
  awsJson("streaming run commands", "ssm:ListCommands", () => ({
    Commands: [
      { CommandId: `«${id.uuid()}»`, DocumentName: "AWS-RunShellScript", Comment: "«rotate replica password after failover»", InstanceIds: [`«i-0${id.hex(16)}»`], Status: "Success", Parameters: { commands: [
        `mysql -h «epg.db.reelhaven.internal» -u admin -p${secret.password()} -e "ALTER USER 'repl'@'%' IDENTIFIED BY '${secret.human()}'"`,
        `redis-cli -h «epg.cache.reelhaven.internal» -a ${secret.alnum(28)} DEL «schedule:uk:2025-12-01»`,
        "«mkdir -p /var/lib/epg/snapshots»",
      ] } },
      { CommandId: `«${id.uuid()}»`, DocumentName: "«AWS-RunPowerShellScript»", Status: "Failed", Parameters: { commands: [`$pw = ConvertTo-SecureString '${secret.symbols()}' -AsPlainText -Force`, "«Set-LocalUser -Name vantage-svc -Password $pw»"] } },
    ],
  })),
  awsQuery("streaming alarm subscriptions", "sns:ListSubscriptionsByTopic", "2010-03-31", () => ({
    Subscriptions: { member: [
      `https://events.pagerduty.com/integration/${secret.hex()}/enqueue`,
      `«https://api.opsgenie.com/v1/json/cloudwatch»?apiKey=${secret.uuid()}`,
      `https://sns:${secret.password()}@«noc.reelhaven.example/hooks/alarms»`,
      arn("sqs", "rebuffer-alarm-archive"),
    ].map((Endpoint) => ({ Owner: "444455556666", Endpoint, Protocol: Endpoint.includes("https") ? "https" : "sqs", SubscriptionArn: arn("sns", `rebuffer-alarms:${id.uuid()}`) })) },
  })),
  awsJson("streaming secret inventory", "secretsmanager:ListSecrets", () => ({
    SecretList: [["prod/drm/playready-key-seed", "Key seed for the licence server; never rotate without repackaging"], ["prod/billing/adyen", "API key and HMAC key for card payments"]].map(([Name, description]) => ({
      ARN: arn("secretsmanager", `secret:${Name}-${id.alnum(6)}`), Name, Description: `«${description}»`, KmsKeyId: `«${id.uuid()}»`, SecretVersionsToStages: { [`«${id.uuid()}»`]: ["AWSCURRENT"] },
    })), NextToken: `«${id.base64(90)}»`,
  })),
  awsJson("streaming warehouse connections", "glue:GetConnections", () => ({
    ConnectionList: [
      { Name: "«viewing-warehouse»", ConnectionType: "JDBC", ConnectionProperties: map(`JDBC_CONNECTION_URL=jdbc:redshift://dwh.reelhaven.internal:5439/viewing\nUSERNAME=glue_reader\nPASSWORD=${secret.human()}\nJDBC_ENFORCE_SSL=true`), PhysicalConnectionRequirements: { SubnetId: `«subnet-0${id.hex(16)}»` } },
      { Name: "«campaign-store»", ConnectionType: "MONGODB", ConnectionProperties: map(`CONNECTION_URL=mongodb://campaigns.db.reelhaven.internal:27017/promo\nUSERNAME=promo_export\nPASSWORD=${secret.symbols()}`) },
      { Name: "«beacon-topics»", ConnectionType: "KAFKA", ConnectionProperties: map(`KAFKA_SASL_MECHANISM=SCRAM-SHA-512\nKAFKA_SASL_SCRAM_PASSWORD=${secret.password()}\nKAFKA_CLIENT_KEYSTORE=s3://reelhaven-etl/tls/client.jks\nKAFKA_CLIENT_KEYSTORE_PASSWORD=${secret.human()}`) },
    ],
  })),
  awsJson("streaming ranking training job", "sagemaker:DescribeTrainingJob", () => ({
    TrainingJobArn: arn("sagemaker", "training-job/two-tower-2025-12-01"), TrainingJobStatus: "InProgress",
    HyperParameters: map(`pad_token_id=0\nlabel_key=completed_view\ntokenizer_name=sentence-t5-base\nmodel_revision=${id.commit()}`),
    Environment: map(`WANDB_API_KEY=${secret.hex(40)}\nWANDB_PROJECT=home-row-ranking\nHF_TOKEN=${secret.huggingFace()}\nTOKENIZERS_PARALLELISM=false\nMLFLOW_TRACKING_PASSWORD=${secret.human()}`),
    Tags: pairs("cost-centre=personalisation", "Key", "Value"),
  })),
  awsJson("streaming edge certificate", "acm:GetCertificate", () => ({ Certificate: publicPem(), CertificateChain: `${publicPem()}\n${publicPem()}` })),
];
