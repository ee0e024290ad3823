// The online shop's loyalty programme, which another team runs on other services.

import { id, secret } from "../../values.mjs";
import { awsJson, awsQuery, base64, ec2, json, kubernetes, lines, logEvents, map, metadata, pairs, s3Object, xml } from "../../wire.mjs";

const arn = (service, resource) => `«arn:aws:${service}:eu-west-1:111122223333:${resource}»`;

export default [
  awsJson("loyalty service", "apprunner:DescribeService", () => ({
    Service: { ServiceId: `«${id.hex(32)}»`, SourceConfiguration: { ImageRepository: { ImageConfiguration: {
      RuntimeEnvironmentSecrets: map(`LEDGER_PASSWORD=${arn("ssm", "parameter/loyalty/ledger")}`),
      RuntimeEnvironmentVariables: map(`
        BRAZE_REST_KEY=${secret.uuid()}
        BRAZE_CAMPAIGN_ID=${id.uuid()}
        VOUCHER_SIGNING_KEY=${secret.hex(64)}
        VOUCHER_KEY_LENGTH=10
        MYSQLPASSWORD=${secret.human()}
        ZENDESK=${secret.alnum(40)}
        WALLET_PASS_TYPE_ID=pass.example.shop.loyalty
        WALLET_CERT_PASSPHRASE=${secret.human()}
        MEMCACHIER_SERVERS=mc4.internal:11211
        TOKEN_CACHE_SIZE=5000`),
    } } } },
  })),
  awsJson("points pipeline", "codepipeline:GetPipeline", () => ({
    pipeline: { name: "points", stages: [{ name: "Build", actions: [{ configuration: {
      EnvironmentVariables: json([{ name: "SNYK_TOKEN", value: secret.uuid(), type: "PLAINTEXT" }, { name: "COMMIT", value: "«#{SourceVariables.CommitId}»", type: "PLAINTEXT" }, { name: "TEST_DB_PASS", value: secret.human(), type: "PLAINTEXT" }]),
      ProjectName: "«points-build»",
    } }] }] },
  })),
  awsJson("points delivery stream", "firehose:DescribeDeliveryStream", () => ({
    DeliveryStreamDescription: { DeliveryStreamARN: arn("firehose", "deliverystream/points"), Destinations: [{
      DestinationId: "«destinationId-000000000001»", SplunkDestinationDescription: { HECEndpoint: "«https://hec.shop.example:8088»", HECEndpointType: "Raw", HECToken: secret.uuid() },
    }] },
  })),
  awsJson("store directory", "ds:DescribeDirectories", () => ({
    DirectoryDescriptions: [{ DirectoryId: `«d-${id.hex(10)}»`, RadiusSettings: { AuthenticationProtocol: "«MS-CHAPv2»", RadiusPort: 1812, SharedSecret: secret.human() } }],
  })),
  awsJson("loyalty findings", "securityhub:GetFindings", () => ({
    Findings: [{ Id: arn("securityhub", `finding/${id.uuid()}`), Title: "«Secrets should not be passed as container environment variables»", Resources: [
      { Details: { AwsEc2VpnConnection: { Options: { TunnelOptions: [{ OutsideIpAddress: "«203.0.113.90»", PreSharedKey: secret.alnum() }] } } } },
      { Details: { AwsEcsTaskDefinition: { ContainerDefinitions: [{ Environment: pairs(`POS_SYNC_PASSWORD=${secret.human()}\nPOS_SYNC_INTERVAL=PT15M`, "Name", "Value") }] } } },
    ] }],
  })),
  awsJson("points replication", "dms:DescribeEndpoints", () => ({
    Endpoints: [{ EndpointArn: arn("dms", `endpoint:${id.upper(26)}`), ExtraConnectionAttributes: `«useLogMinerReader=N»;asm_password=${secret.password()};«asm_server=10.0.6.4/+ASM»`, KafkaSettings: { SslClientKeyArn: arn("dms", `cert:${id.upper(26)}`), SslClientKeyPassword: secret.human() } }],
  })),
  ec2("till simulator requests", "DescribeSpotInstanceRequests", () => ({
    spotInstanceRequestSet: { item: { spotInstanceRequestId: `«sir-${id.hex(8)}»`, launchSpecification: { userData: base64(
      `#!/bin/bash\ndocker run -d «--restart=always» \\\n  -e TILL_API_KEY=${secret.alnum(28)} \\\n  -e "BROKER=amqp://till:${secret.human()}@«mq.internal»" \\\n  «-v /etc/keys:/keys:ro» till\nrabbitmqctl add_user «simulator» ${secret.human()}\n`) } } },
  })),
  awsQuery("loyalty template", "cloudformation:GetTemplate", "2010-05-15", () => ({
    TemplateBody: json({
      Parameters: { PartnerApiKey: { Type: "String", Default: secret.alnum(), AllowedPattern: "«[a-zA-Z0-9]{32}»" } },
      Resources: { Fn: { Properties: { Code: { S3Key: `«${id.hex(64)}.zip»` }, Environment: { Variables: { API_KEY: { Ref: "PartnerApiKey" }, SFTP_PASSWORD: secret.human(), DB_SECRET: { "Fn::ImportValue": "«loyalty-db-secret-arn»" } } } } } },
    }, 1),
  })),
  s3Object("loyalty profile", "application/x-yaml", () => `production:
  «adapter: postgresql»
  «password: <%= ENV["LEDGER_PASSWORD"] %>»
  replica_password: &replica ${secret.human()}
  :smtp_password: '${secret.symbols()}'
  partners:
    - name: «airline-miles»
      token: ${secret.urlSafe(36)}
      «token_header: X-Partner-Token»
    - name: «fuel-points»
      credentials: { id: «shop-fuel-01», secret: "${secret.hex(48)}" }
  «required_password_classes: 3»
`),
  kubernetes("loyalty jobs", "list jobs.batch", () => ({
    kind: "JobList", apiVersion: "batch/v1", metadata: {},
    items: [{ metadata: metadata("expire-points", "loyalty"), spec: { template: { spec: { containers: [{
      name: "expire", args: ["--dsn", `sqlserver://points:${secret.urlEncoded()}@«ledger:1433?database=points»`, "--api-key", secret.hex(), "--secret-name", "«ledger-writer»"],
      env: pairs(`SLACK_URL=${secret.slackWebhook()}\nLOCK_KEY=expire-points-nightly\nBUGSNAG_API_KEY=${secret.hex()}\nreportPassword=${secret.human()}`),
    }] } } } }],
  })),
  logEvents("loyalty PHP log", () => lines(`
production.ERROR: «SQLSTATE[HY000] [2002] Connection refused» #0 PDO->__construct('«mysql:host=ledger»', 'points', '${secret.human()}')
production.DEBUG: request {"card":"«LOY-${id.digits(8)}»","password_confirmation":"${secret.human()}","client_secret":"${secret.alnum(40)}"} []
production.INFO: curl -X POST «https://partner.example/v1/earn» -H 'apikey: ${secret.alnum(30)}' -d '«points=120»'
production.DEBUG: SOAP ${xml({ Auth: { Account: "«SHOP-EU»", ApiToken: secret.hex(40) } })}
production.WARNING: «The password field is required.» «Token mismatch for session store redis»
production.INFO: «Signing key rotated», kid=«${id.hex(16)}»`)),
];
