// An online shop's other AWS replies: commands, workflows, edge rules, audit events, items and plain inventories.

import { id, publicPem, secret } from "../../values.mjs";
import { awsJson, awsQuery, ec2, json, map, restXml, xml } from "../../wire.mjs";

const arn = (service, resource) => `«arn:aws:${service}:eu-west-1:111122223333:${resource}»`;

const trailEvent = (eventName, requestParameters, responseElements) => ({
  AccessKeyId: `«${id.sessionKey()}»`,
  CloudTrailEvent: json({ eventVersion: "1.10", userIdentity: { type: "AssumedRole", principalId: `«AROA${id.upper(17)}:deploy»` }, eventName, requestParameters, responseElements, requestID: `«${id.uuid()}»` }),
  EventId: `«${id.uuid()}»`, EventName: eventName, EventTime: 1764590400,
});

export default [
  awsJson("run commands", "ssm:ListCommands", () => ({
    Commands: [{
      CommandId: `«${id.uuid()}»`, Comment: "«Rotate the password for the reporting user»", DocumentName: "«AWS-RunShellScript»", OutputS3KeyPrefix: "«ssm/output»",
      Parameters: { commands: [
        `psql -c "ALTER USER «reporting WITH» PASSWORD '${secret.human()}'"`,
        `curl -H "Authorization: Bearer ${secret.urlSafe(40)}" «https://admin.internal/reload»`,
        `sshpass -p '${secret.human()}' scp dump.sql «backup@10.0.4.17:/srv»`,
        "«cat /etc/passwd | wc -l»", "«ssh -p 2222 ops@10.0.9.3» uptime",
      ] },
    }, {
      CommandId: `«${id.uuid()}»`, DocumentName: "«Shop-JoinDomain»", Parameters: { domainUser: ["«svc_join»"], domainPassword: [secret.symbols()] },
    }],
  })),
  awsJson("windows setup document", "ssm:GetDocument", () => ({
    Content: json({ schemaVersion: "2.2", parameters: { apiToken: { type: "String", description: "«Token for the inventory API»", default: secret.alnum() } }, mainSteps: [{
      action: "«aws:runPowerShellScript»",
      inputs: { runCommand: [
        `$pw = ConvertTo-SecureString "${secret.symbols()}" «-AsPlainText -Force»`,
        `$env:SQL_PASSWORD = "${secret.human()}"`, "$token = '«{{ apiToken }}»'", "$password = '«{{ssm-secure:/win/admin}}»'",
      ] },
    }] }, 2),
    DocumentFormat: "JSON", Name: "Shop-SetupWindows",
  })),
  awsJson("refund execution", "states:DescribeExecution", () => ({
    executionArn: arn("states", `execution:refund:${id.uuid()}`),
    input: json({ orderId: `«ord_${id.alnum(14)}»`, idempotencyKey: `«${id.uuid()}»`, psp: { merchant: "«ShopECOM»", apiKey: secret.alnum(48) }, headers: { Authorization: `Basic ${secret.basic("refunds")}` }, object: { key: "«refunds/2025/12/batch-7.csv»" } }),
    output: json({ statusCode: 200, body: json({ access_token: secret.jwt(), refresh_token: secret.urlSafe(), token_type: "«Bearer»", scope: "«refunds:write»" }) }),
    status: "SUCCEEDED", traceHeader: `«Root=${id.xray()};Sampled=1»`,
  })),
  awsJson("sales export runs", "glue:GetJobRuns", () => ({
    JobRuns: [{
      Arguments: map(`--db_password=${secret.human()}\n--db_user=glue_etl\n--sf_private_key_passphrase=${secret.phrase()}\n--primary_key=order_line_id\n--secret_id=etl/snowflake\n--job-bookmark-option=job-bookmark-enable\n--conf=spark.hadoop.fs.s3a.secret.key=${secret.awsKey()} --conf «spark.sql.shuffle.partitions=64»`),
      ErrorMessage: "«Access denied for user 'etl'@'10.0.3.8' (using password: YES)»", Id: `«jr_${id.hex(64)}»`, JobRunState: "FAILED",
    }],
  })),
  awsQuery("alarm subscriptions", "sns:ListSubscriptions", "2010-03-31", () => ({
    Subscriptions: { member: [
      `https://«events.pagerduty.com/integration»/${secret.hex()}/enqueue`,
      `https://«api.opsgenie.com/v1/json/cloudwatch»?apiKey=${secret.uuid()}`,
      `https://sns:${secret.password()}@«hooks.shop.example/bounces»`,
      secret.slackWebhook(), "«https://global.sns-api.chatbot.amazonaws.com»", `«https://api.shop.example/tenants/${id.uuid()}/events»`,
    ].map((Endpoint) => ({ Owner: "111122223333", Endpoint, Protocol: "https", SubscriptionArn: arn("sns", `alarms:${id.uuid()}`) })) },
  })),
  restXml("storefront distribution", "cloudfront:GetDistributionConfig", "DistributionConfig", "http://cloudfront.amazonaws.com/doc/2020-05-31/", () => ({
    CallerReference: `«terraform-${id.digits(26)}»`,
    Origins: { Quantity: 1, Items: { Origin: {
      Id: "alb", DomainName: "«shop-1847261953.eu-west-1.elb.amazonaws.com»",
      CustomHeaders: { Quantity: 3, Items: { OriginCustomHeader: [
        { HeaderName: "X-Origin-Verify", HeaderValue: secret.alnum() }, { HeaderName: "X-CDN-Secret", HeaderValue: secret.human() }, { HeaderName: "X-Forwarded-Host", HeaderValue: "«www.shop.example»" },
      ] } },
      OriginAccessControlId: `«E${id.upper(13)}»`,
    } } },
    DefaultCacheBehavior: { TrustedKeyGroups: { Enabled: true, Quantity: 1, Items: { KeyGroup: `«${id.uuid()}»` } }, CachePolicyId: `«${id.uuid()}»` },
  })),
  awsQuery("storefront listener rules", "elasticloadbalancing:DescribeRules", "2015-12-01", () => ({
    Rules: { member: [["X-Origin-Verify", secret.alnum()], ["X-Api-Key", secret.uuid()], ["X-Canary", "«always-on»"]].map(([HttpHeaderName, value], index) => ({
      Priority: index + 1, RuleArn: arn("elasticloadbalancing", `listener-rule/app/shop/${id.hex(16)}/${id.hex(16)}/${id.hex(16)}`),
      Conditions: { member: { Field: "http-header", HttpHeaderConfig: { HttpHeaderName, Values: { member: value } } } },
    })) },
  })),
  awsJson("storefront web ACL", "wafv2:GetWebACL", () => {
    const rule = (Name, FieldToMatch, value) => ({ Name, Statement: { ByteMatchStatement: { FieldToMatch, PositionalConstraint: "EXACTLY", SearchString: btoa(value) } } });
    return {
      LockToken: `«${id.uuid()}»`,
      WebACL: { Id: `«${id.uuid()}»`, Rules: [rule("«allow-load-tests»", { SingleHeader: { Name: "x-bypass-token" } }, secret.alnum(30))], TokenDomains: ["«checkout.shop.example»"] },
    };
  }),
  ec2("warehouse VPN", "DescribeVpnConnections", () => ({
    vpnConnectionSet: { item: {
      vpnConnectionId: `«vpn-0${id.hex(16)}»`,
      customerGatewayConfiguration: xml({ vpn_connection: { ipsec_tunnel: [1, 2].map(() => ({ ike: { authentication_protocol: "sha1", lifetime: 28800, pre_shared_key: secret.alnum() } })) } }),
      options: { tunnelOptionSet: { item: { outsideIpAddress: "«203.0.113.41»", tunnelInsideCidr: "«169.254.44.8/30»", preSharedKey: secret.alnum(), rekeyFuzzPercentage: 100 } } },
    } },
  })),
  awsJson("deployment trail", "cloudtrail:LookupEvents", () => ({
    Events: [
      trailEvent("AssumeRole", { roleSessionName: "«GitHubActions»" }, { credentials: { accessKeyId: `«${id.sessionKey()}»`, sessionToken: secret.awsSession(), expiration: "«Dec 1, 2025, 1:00:00 PM»" } }),
      trailEvent("GetSecretValue", { secretId: "«prod/orders/db»", versionStage: "«AWSCURRENT»" }, null),
      trailEvent("ModifyDBInstance", { masterUserPassword: "«HIDDEN_DUE_TO_SECURITY_REASONS»" }, null),
      trailEvent("RunTask", { clientToken: `«${id.uuid()}»`, overrides: { containerOverrides: [{ command: ["migrate", `--url=mysql://root:${secret.human()}@«db.internal/shop»`] }] } }, null),
      trailEvent("StartBuild", { environmentVariablesOverride: [{ name: "SIGNING_PASSWORD", value: secret.human() }, { name: "BRANCH", value: "«release/4.12»" }] }, null),
    ],
    NextToken: `«${id.base64(64)}»`,
  })),
  awsJson("merchant items", "dynamodb:Scan", () => ({
    Count: 3,
    Items: [
      { pk: { S: `«MERCHANT#${id.uuid()}»` }, shopDomain: { S: "«teapots.myshopify.com»" }, accessToken: { S: secret.shopify() }, tokenExpiresAt: { N: "«1767225600»" }, webhookSecret: { S: secret.hex(40) } },
      { pk: { S: `«USER#${id.hex(24)}»` }, passwordHash: { S: secret.bcrypt() }, passwordChangedAt: { S: "«2025-03-02T10:11:12Z»" }, totpSecret: { S: secret.upper() }, authProvider: { S: "«google-oauth2»" } },
      { pk: { S: "«CONFIG#sftp»" }, settings: { M: { host: { S: "«sftp.carrier.example»" }, password: { S: secret.human() } } }, etag: { S: `«${id.hex(32)}»` } },
    ],
    LastEvaluatedKey: { pk: { S: `«ORDER#${id.upper(26)}»` } }, ScannedCount: 3,
  })),
  awsJson("web client", "cognito-idp:DescribeUserPoolClient", () => ({
    UserPoolClient: {
      AccessTokenValidity: 60, CallbackURLs: ["«https://shop.example/auth/callback»"], ClientId: `«${id.alnum(26).toLowerCase()}»`, ClientSecret: secret.alnum(51),
      ExplicitAuthFlows: ["«ALLOW_REFRESH_TOKEN_AUTH»", "«ALLOW_USER_PASSWORD_AUTH»"], TokenValidityUnits: { AccessToken: "«minutes»", RefreshToken: "«days»" },
    },
  })),
  ec2("web instances", "DescribeInstances", () => ({
    reservationSet: { item: ["a", "b", "c"].map((zone) => ({
      reservationId: `«r-0${id.hex(16)}»`,
      instancesSet: { item: {
        instanceId: `«i-0${id.hex(16)}»`, keyName: `«web-key-${zone}»`, subnetId: `«subnet-0${id.hex(16)}»`, clientToken: `«${id.uuid()}»`,
        tagSet: { item: [{ key: "Name", value: `«web-eu-west-1${zone}»` }, { key: "commit", value: `«${id.commit()}»` }, ...(zone === "c" ? [{ key: "vnc_password", value: secret.human() }] : [])] },
      } },
    })) },
  })),
  restXml("asset listing", "s3:ListObjectsV2", "ListBucketResult", "http://s3.amazonaws.com/doc/2006-03-01/", () => ({
    Name: "shop-assets", NextContinuationToken: `«1${id.base64(60)}»`, KeyCount: 5, IsTruncated: true,
    Contents: ["secrets/README.md", "keys/public.pem", `uploads/${id.alnum(32)}`, `js/password-reset.${id.hex(20)}.js`, `token=${id.digits(3)}/part-00000.parquet`]
      .map((key) => ({ Key: `«${key}»`, LastModified: "2025-11-30T08:00:00.000Z", ETag: `"«${id.hex(32)}»"`, Size: 1822 })),
  })),
  awsJson("secret listing", "secretsmanager:ListSecrets", () => ({
    SecretList: [["prod/stripe/api-key", "Stripe secret key for checkout"], ["prod/rds/master-password", "Master password: rotated every 30 days"]].map(([name, description]) => ({
      ARN: arn("secretsmanager", `secret:${name}-${id.alnum(6)}`), Description: `«${description}»`, KmsKeyId: `«${id.uuid()}»`, Name: name, SecretVersionsToStages: { [id.uuid()]: ["AWSCURRENT"] },
    })),
  })),
  awsJson("storefront certificate", "acm:GetCertificate", () => ({ Certificate: publicPem(), CertificateChain: `${publicPem()}\n${publicPem()}` })),
];
