// A freight company's other AWS replies.

import { id, publicPem, secret } from "../../values.mjs";
import { awsJson, awsQuery, base64, ec2, json, map, restXml } from "../../wire.mjs";

const arn = (service, resource) => `«arn:aws:${service}:us-east-2:444455556666:${resource}»`;

export default [
  awsJson("command output", "ssm:GetCommandInvocation", () => ({
    CommandId: `«${id.uuid()}»`, InstanceId: `«mi-0${id.hex(16)}»`,
    StandardErrorContent: "«mysql: [Warning] Using a password on the command line interface can be insecure.»\n«sudo: a password is required»\n",
    StandardOutputContent: `«SSH_AUTH_SOCK=/tmp/ssh-XXk2/agent.811»\n«OLDPWD=/opt/tms»\nTMS_DBPASS=${secret.human()}\nCONSUL_HTTP_TOKEN=${secret.uuid()}\n«LESSKEY=/etc/lesskey»\ntms  1204  java -jar tms.jar --spring.rabbitmq.password=${secret.password()} «--server.port=8443»\ntms  1311  mongodump -u backup -p ${secret.human()} «--authenticationDatabase admin»\nEnvironment="EDI_SECRET=${secret.alnum(28)}" "«EDI_MODE=as2»"\n«passwd:         files sss»\n`,
    Status: "Success",
  })),
  awsJson("onboarding history", "states:GetExecutionHistory", () => ({
    events: [
      { type: "ExecutionStarted", executionStartedEventDetails: { input: json({ carrier: "«MC-884120»", portal: { login: "«dispatch@carrier.example»", tempPassword: secret.symbols() }, correlationId: `«${id.uuid()}»` }) } },
      { type: "TaskScheduled", taskScheduledEventDetails: { parameters: json({ ApiEndpoint: "«https://api.vetting.example/v3/check»", Headers: { "Ocp-Apim-Subscription-Key": secret.hex() }, "apiKey.$": "«$.config.apiKey»", ClientRequestToken: `«${id.uuid()}»` }) } },
      { type: "TaskSucceeded", taskSucceededEventDetails: { output: json({ Name: "«vetting/login»", SecretString: json({ user: "haulage", password: secret.human() }), VersionId: `«${id.uuid()}»` }) } },
      { type: "TaskFailed", taskFailedEventDetails: { cause: json({ errorMessage: `connect ETIMEDOUT for ftp://edi:${secret.human()}@«ftp.carrier.example/in»`, errorType: "«InvalidTokenException»" }) } },
    ].map((event, index) => ({ id: index + 1, timestamp: 1764580000 + index, ...event })),
    nextToken: `«AAAAKgAAAAIAAAAA${id.base64(150)}»`,
  })),
  awsJson("fuel card jobs", "glue:GetJobs", () => ({
    Jobs: [{
      Command: { Name: "glueetl", ScriptLocation: "«s3://haulage-etl/scripts/tokenize_cards.py»" },
      DefaultArguments: map(`--JDBC_URL=«jdbc:redshift://dw.internal:5439/fuel»?UID=loader&PWD=${secret.password()}\n--wex-api-secret=${secret.alnum(36)}\n--partition_keys=year,month,day\n--enable-metrics=true\n--salesforce_security_token=${secret.alnum(25)}\n--TempDir=s3://haulage-etl/tmp/`),
      Name: "fuel-cards", SecurityConfiguration: "«etl-kms-encryption»",
    }],
  })),
  awsQuery("incident subscriptions", "sns:ListSubscriptionsByTopic", "2010-03-31", () => ({
    Subscriptions: { member: [
      `«https://app.datadoghq.com/intake/webhook/sns»?api_key=${secret.hex()}`, `«https://haulage-ops.azurewebsites.net/api/page»?code=${secret.urlSafe(54)}`,
      `«https://alert.victorops.com/integrations/cloudwatch/20131130/alert»/${secret.uuid()}/ops`, secret.discordWebhook(), "«https://tms.haulage.example/hooks/sns?source=cloudwatch»",
    ].map((Endpoint) => ({ Endpoint, Protocol: "https", SubscriptionArn: arn("sns", `incidents:${id.uuid()}`) })) },
    NextToken: `«AAH${id.base64(90)}»`,
  })),
  restXml("portal distributions", "cloudfront:ListDistributions", "DistributionList", "http://cloudfront.amazonaws.com/doc/2020-05-31/", () => ({
    NextMarker: `«E${id.upper(13)}»`,
    Items: { DistributionSummary: [["Referer", secret.alnum(40)], ["x-cloudfront-auth", secret.uuid()], ["Authorization", `Basic ${secret.basic("cdn")}`], ["X-Environment", "«production-east»"]].map(([HeaderName, HeaderValue]) => ({
      Id: `«E${id.upper(13)}»`, DomainName: `«d${id.alnum(13).toLowerCase()}.cloudfront.net»`,
      Origins: { Items: { Origin: { CustomHeaders: { Quantity: 1, Items: { OriginCustomHeader: { HeaderName, HeaderValue } } } } } },
    })) },
  })),
  awsQuery("partner listener rules", "elasticloadbalancing:DescribeRules", "2015-12-01", () => ({
    Rules: { member: [
      { Conditions: { member: { Field: "http-header", HttpHeaderConfig: { Values: { member: [secret.hex(48), secret.hex(48)] }, HttpHeaderName: "X-Partner-Secret" } } } },
      { Conditions: { member: { Field: "path-pattern", Values: { member: ["«/auth/token/*»", "«/password/forgot»"] } } },
        Actions: { member: { Type: "authenticate-oidc", AuthenticateOidcConfig: { TokenEndpoint: "«https://haulage.okta.com/oauth2/v1/token»", ClientId: `«0oa${id.alnum(17)}»`, SessionCookieName: "«AWSELBAuthSessionCookie»" } } } },
    ] },
  })),
  awsJson("blocked requests", "wafv2:GetSampledRequests", () => ({
    PopulationSize: 412,
    SampledRequests: [
      { Authorization: `Token ${secret.hex(40)}`, "User-Agent": "«okhttp/4.12.0»", "X-Request-Id": `«${id.uuid()}»` },
      { Cookie: `sessionid=${secret.alnum()}; csrftoken=${secret.alnum()}`, "If-None-Match": `«W/"${id.hex(27)}"»`, Host: "«track.haulage.example»" },
    ].map((headers) => ({ Action: "BLOCK", Request: { ClientIP: `«198.51.100.${id.digits(2)}»`, Headers: Object.entries(headers).map(([Name, Value]) => ({ Name, Value })), Method: "GET" } })),
  })),
  awsJson("data centre interfaces", "directconnect:DescribeVirtualInterfaces", () => ({
    virtualInterfaces: [{ amazonAddress: "«169.254.96.1/29»", asn: 65010, authKey: secret.alnum(24), bgpPeers: [{ authKey: secret.human(), bgpPeerId: `«dxpeer-${id.hex(8)}»` }], virtualInterfaceId: `«dxvif-${id.hex(8)}»` }],
  })),
  ec2("port VPN", "DescribeVpnConnections", () => ({
    vpnConnectionSet: { item: { customerGatewayId: `«cgw-0${id.hex(16)}»`, preSharedKeyArn: arn("secretsmanager", "secret:s2svpn!port-a81KdP"), options: { tunnelOptionSet: { item: [
      { outsideIpAddress: "«192.0.2.77»", preSharedKey: secret.human() }, { outsideIpAddress: "«192.0.2.140»", preSharedKey: secret.alnum() },
    ] } } } },
  })),
  awsJson("tracking sites", "amplify:ListApps", () => ({
    apps: [{ appId: `«d${id.hex(13)}»`, environmentVariables: map(`CONTENTFUL_DELIVERY_TOKEN=${secret.urlSafe()}\nCONTENTFUL_SPACE_ID=${id.hex(12)}\nAMPLIFY_DIFF_DEPLOY=false`), enableBasicAuth: true, basicAuthCredentials: secret.basic("preview") }],
  })),
  awsJson("partner stage", "apigateway:GetStage", () => ({
    deploymentId: `«${id.hex(6)}»`, stageName: "prod", variables: map(`backendKey=${secret.alnum(40)}\nauthorizerAlias=live-blue\nvpcLinkId=${id.hex(8)}\nupstreamPassword=${secret.human()}`),
  })),
  awsJson("pipeline environment", "airflow:GetEnvironment", () => ({
    Environment: { AirflowConfigurationOptions: map(`smtp.smtp_password=${secret.base64(33)}\ncore.fernet_key=${secret.urlSafe()}=\nsecrets.backend=airflow.providers.amazon.aws.secrets.secrets_manager.SecretsManagerBackend\napi.auth_backends=airflow.api.auth.backend.session\ncore.hide_sensitive_var_conn_fields=True`), RequirementsS3ObjectVersion: `«${id.alnum(32)}»` },
  })),
  awsJson("alert routing", "aps:DescribeAlertManagerDefinition", () => ({
    alertManagerDefinition: { data: base64(`alertmanager_config: |\n  route:\n    «group_by: [alertname, depot]»\n  receivers:\n    - name: «night-shift»\n      pagerduty_configs:\n        - service_key: ${secret.hex()}\n      email_configs:\n        - «auth_username: alerts@haulage.example»\n          auth_password: '${secret.human()}'\n`), status: { statusCode: "ACTIVE" } },
  })),
  awsJson("operators' trail", "cloudtrail:LookupEvents", () => ({
    Events: Object.entries({
      CreateAccessKey: { responseElements: { accessKey: { userName: "«edi-uploader»", accessKeyId: `«${id.accessKey()}»`, status: "Active" } } },
      GetSessionToken: { responseElements: { credentials: { sessionToken: secret.awsSession() } } },
      Decrypt: { requestParameters: { encryptionContext: { SecretARN: arn("secretsmanager", "secret:tms-Hh71aa"), SecretVersionId: `«${id.uuid()}»` }, encryptionAlgorithm: "«SYMMETRIC_DEFAULT»" } },
      StartJobRun: { requestParameters: { arguments: { "--oracle_pwd": secret.human(), "--run_date": "«2025-11-30»" } } },
      PutObject: { requestParameters: { key: `«pod/${id.uuid()}.jpg»` }, additionalEventData: { SignatureVersion: "«SigV4»", AuthenticationMethod: "«AuthHeader»", "x-amz-id-2": `«${id.base64(56)}»` } },
      ChangePassword: { errorCode: "«PasswordPolicyViolationException»", errorMessage: "«Password should have a minimum length of 14»" },
    }).map(([eventName, rest]) => ({ CloudTrailEvent: json({ eventVersion: "1.09", eventName, ...rest }), EventId: `«${id.uuid()}»`, EventName: eventName })),
  })),
  awsJson("function history", "config:GetResourceConfigHistory", () => ({
    configurationItems: [{
      configuration: json({ name: "«label-printer»", environment: { environmentVariables: [{ name: "PRINTNODE_APIKEY", value: secret.urlSafe(), type: "PLAINTEXT" }, { name: "LABEL_SIZE", value: "«4x6-zpl»", type: "PLAINTEXT" }] } }),
      configurationItemMD5Hash: `«${id.hex(32)}»`, configurationStateId: `«${id.digits(13)}»`, resourceType: "«AWS::CodeBuild::Project»",
    }],
  })),
  awsJson("integration items", "dynamodb:Query", () => ({
    Count: 3,
    Items: [
      { tenant: { S: `«t_${id.alnum(20)}»` }, refresh_token: { S: secret.alnum(50) }, token_status: { S: "«needs_refresh»" }, oauth_scope: { S: "«loads.read loads.write»" } },
      { name: { S: "smtp_password" }, value: { S: secret.human() }, updated_by: { S: "«m.haddad»" } },
      { device: { S: `«${id.digits(15)}»` }, config: { S: json({ apn: "«iot.carrier.example»", mqttPassword: secret.password(), keepAlive: 60 }) }, apiKeys: { L: [{ S: secret.alnum(36) }] }, lockKey: { S: "«geofence-sync»" }, geohash: { S: "«9ypzpgxczbzu»" } },
    ],
    LastEvaluatedKey: { token: { S: `«shipment#${id.digits(9)}»` } },
  })),
  awsJson("cluster security", "elasticmapreduce:DescribeCluster", () => ({
    Cluster: {
      Configurations: [{ Classification: "hive-site", Properties: map(`javax.jdo.option.ConnectionPassword=${secret.human()}\njavax.jdo.option.ConnectionUserName=hive_meta\nfs.s3a.aws.credentials.provider=com.amazonaws.auth.InstanceProfileCredentialsProvider`) }],
      Ec2InstanceAttributes: { Ec2KeyName: "«emr-analysts»" }, Id: `«j-${id.upper(13)}»`, KerberosAttributes: { KdcAdminPassword: secret.password(), Realm: "«EC2.INTERNAL»" },
    },
  })),
  awsQuery("uploader keys", "iam:ListAccessKeys", "2010-05-08", () => ({
    IsTruncated: true, Marker: `«${id.base64(80)}»`, AccessKeyMetadata: { member: ["Active", "Inactive"].map((Status) => ({ UserName: "scanner", AccessKeyId: `«${id.accessKey()}»`, Status })) },
  })),
  awsQuery("password policy", "iam:GetAccountPasswordPolicy", "2010-05-08", () => ({ PasswordPolicy: { MinimumPasswordLength: 16, MaxPasswordAge: "«365»", AllowUsersToChangePassword: "«true»" } })),
  awsQuery("fleet databases", "rds:DescribeDBInstances", "2014-10-31", () => ({
    DBInstances: { DBInstance: ["fleet", "yard"].map((name) => ({
      MasterUsername: `«${name}_owner»`, DbiResourceId: `«db-${id.upper(26)}»`, KmsKeyId: arn("kms", `key/${id.uuid()}`),
      MasterUserSecret: { SecretArn: arn("secretsmanager", `secret:rds!db-${id.uuid()}`), SecretStatus: name === "yard" ? "«impaired»" : "«rotating»" },
    })) },
  })),
  restXml("public zone", "route53:ListResourceRecordSets", "ListResourceRecordSetsResponse", "https://route53.amazonaws.com/doc/2013-04-01/", () => ({
    ResourceRecordSets: { ResourceRecordSet: [
      ["mail._domainkey", "TXT", `"v=DKIM1; k=rsa; «p=MIGf${id.base64(150)}»"`], ["www", "TXT", `"«google-site-verification=${id.alnum(43)}»"`],
      [`_${id.hex(32)}`, "CNAME", `«_${id.hex(32)}.acm-validations.aws.»`], ["auth", "CNAME", "«haulage.customdomains.okta.com»"],
    ].map(([name, Type, Value]) => ({ Name: `«${name}.haulage.example.»`, Type, TTL: 300, ResourceRecords: { ResourceRecord: { Value } } })) },
  })),
  awsJson("mail identity", "ses:GetEmailIdentity", () => ({ DkimAttributes: { CurrentSigningKeyLength: "«RSA_2048_BIT»", Tokens: [1, 2, 3].map(() => `«${id.alnum(32).toLowerCase()}»`) } })),
  awsJson("yard cluster", "eks:DescribeCluster", () => ({
    cluster: { accessConfig: { authenticationMode: "«API_AND_CONFIG_MAP»" }, certificateAuthority: { data: base64(publicPem()) }, identity: { oidc: { issuer: `«https://oidc.eks.us-east-2.amazonaws.com/id/${id.hex(32).toUpperCase()}»` } } },
  })),
];
