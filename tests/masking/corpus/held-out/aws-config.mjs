// A video-streaming company's AWS configuration: environments, arguments, user data, stacks and parameters.

import { id, publicPem, secret } from "../values.mjs";
import { awsJson, awsQuery, base64, ec2, json, map, pairs, xmlPairs } from "../wire.mjs";

const arn = (service, resource) => `«arn:aws:${service}:us-west-2:444455556666:${resource}»`;
const role = (name) => `«arn:aws:iam::444455556666:role/${name}»`;

export default [
  awsJson("streaming playback token function", "lambda:GetFunctionConfiguration", () => ({
    FunctionName: "playback-token", Runtime: "nodejs22.x", Role: role("playback-token-exec"), Handler: "dist/index.handler", MemorySize: 512, Timeout: 6,
    CodeSha256: `«${id.base64(32)}»`, RevisionId: `«${id.uuid()}»`,
    Environment: { Variables: map(`
      NODE_OPTIONS=--enable-source-maps
      CLOUDFRONT_KEY_PAIR_ID=K${id.upper(13)}
      AKAMAI_EDGEAUTH_KEY=${secret.hex(64)}
      AKAMAI_TOKEN_NAME=hdnts
      PLAYBACK_TOKEN_TTL_SECONDS=14400
      JWT_SECRET=${secret.base64(48)}
      JWT_ISSUER=https://auth.reelhaven.example/
      DD_API_KEY=${secret.hex()}
      DD_SERVICE=playback-edge
      IPINFO_TOKEN=${secret.hex(14)}
      MAX_CONCURRENT_STREAMS=4
      MUX_TOKEN_SECRET=${secret.base64(56)}
      REDIS_URL=rediss://default:${secret.password()}@«sessions.cache.reelhaven.internal:6379»`) },
  })),
  awsJson("streaming function list", "lambda:ListFunctions", () => ({
    Functions: [
      { FunctionName: "receipt-validator", FunctionArn: arn("lambda", "function:receipt-validator"), Runtime: "python3.12", Environment: { Variables: map(`
        APPLE_SHARED_SECRET=${secret.hex()}
        APPLE_BUNDLE_ID=example.reelhaven.tvos
        AMAZON_RVS_SECRET=2:${secret.urlSafe(80)}
        REVENUECAT_API_KEY=sk_${secret.alnum(29)}
        DB_PASS=${secret.human()}
        RECEIPT_TABLE=store-receipts-prod
        RECEIPT_HASH_KEY=originalTransactionId
        ROKU_PAY_API_KEY=${secret.upper(36)}
        PLAY_CREDENTIALS_PATH=/opt/config/play-publisher.json
        POWERTOOLS_LOG_LEVEL=INFO`) } },
      { FunctionName: "encode-notifier", FunctionArn: arn("lambda", "function:encode-notifier"), Runtime: "provided.al2023", Environment: { Variables: map(`
        NOTIFY_URL=${secret.slackWebhook()}
        PD_ROUTING_KEY=${secret.hex()}
        DEDUP_KEY_PREFIX=mediaconvert-failure`) } },
      { FunctionName: "rotate-catalog", Runtime: "python3.12", KMSKeyArn: arn("kms", `key/${id.uuid()}`), Environment: { Variables: map(`
        SECRETS_MANAGER_ENDPOINT=https://secretsmanager.us-west-2.amazonaws.com
        PASSWORD_LENGTH=40
        MASTER_SECRET_ID=rds!cluster-${id.uuid()}`) } },
    ],
    NextMarker: `«${id.base64(96)}»`,
  })),
  awsJson("streaming subtitle function", "lambda:GetFunction", () => ({
    Code: { RepositoryType: "S3", Location: `https://awslambda-us-west-2-tasks.s3.us-west-2.amazonaws.com/snapshots/444455556666/«subtitle-translate-${id.uuid()}»?X-Amz-Security-Token=${secret.awsSessionInUrl()}&X-Amz-Algorithm=AWS4-HMAC-SHA256&«X-Amz-Date=20251201T120000Z»&X-Amz-SignedHeaders=host&X-Amz-Expires=600&X-Amz-Credential=${id.sessionKey()}%2F20251201%2Fus-west-2%2Fs3%2Faws4_request&X-Amz-Signature=${secret.hex(64)}` },
    Configuration: { Runtime: "python3.13", Role: role("subtitles-lambda"), Environment: { Variables: map(`
      DEEPL_AUTH_KEY=${secret.uuid()}:fx
      DEEPL_GLOSSARY_ID=${id.uuid()}
      ASSEMBLYAI_KEY=${secret.hex()}
      AZURE_SPEECH_KEY=${secret.alnum(84)}
      AZURE_SPEECH_REGION=westus2
      OPENAI_API_KEY=${secret.openai()}
      MAX_OUTPUT_TOKENS=4096
      TOKENIZER=o200k_base
      OTEL_EXPORTER_OTLP_HEADERS=x-honeycomb-team=${secret.alnum(22)},«x-honeycomb-dataset=localisation»`) } },
    Tags: { "aws:cloudformation:logical-id": `«TranslateFn${id.hex(8).toUpperCase()}»` },
  })),
  awsJson("streaming entitlements task", "ecs:DescribeTaskDefinition", () => ({
    taskDefinition: { taskDefinitionArn: arn("ecs", "task-definition/entitlements:212"), networkMode: "awsvpc", containerDefinitions: [
      { name: "app", image: `«images.reelhaven.internal/entitlements@${id.digest()}»`, environment: pairs(`
        SPRING_PROFILES_ACTIVE=prod,us-west
        SPRING_DATASOURCE_URL=jdbc:postgresql://entitlements.db.reelhaven.internal:5432/ent?sslmode=verify-full
        SPRING_DATASOURCE_USERNAME=ent_service
        SPRING_RABBITMQ_PASSWORD=${secret.password()}
        SPRING_RABBITMQ_VIRTUAL_HOST=/commerce-events
        ZUORA_CLIENT_ID=${id.uuid()}
        ZUORA_CLIENT_SECRET=${secret.base64(30)}
        ADYEN_HMAC=${secret.hex(64)}
        SPRING_DATASOURCE_PASSWORD=${secret.symbols()}
        JAVA_TOOL_OPTIONS=«-XX:MaxRAMPercentage=75» «-Djavax.net.ssl.keyStore=/certs/client.p12» -Djavax.net.ssl.keyStorePassword=${secret.human()}
        LAUNCHDARKLY_SDK_KEY=sdk-${secret.uuid()}
        OAUTH_TOKEN_URI=https://auth.reelhaven.example/oauth2/token`),
      secrets: [{ name: "RECURLY_API_KEY", valueFrom: arn("secretsmanager", `secret:prod/recurly-${id.alnum(6)}:apiKey::`) }] },
      { name: "log-router", logConfiguration: { logDriver: "awsfirelens", options: { Name: "datadog", apikey: secret.hex(), dd_tags: "«env:prod,team:commerce»", dd_message_key: "log", TLS: "on" } } },
    ] },
  })),
  awsJson("streaming restream tasks", "ecs:DescribeTasks", () => ({
    failures: [], tasks: [{ taskArn: arn("ecs", `task/live/${id.hex(32)}`), lastStatus: "STOPPED", startedBy: `«ecs-svc/${id.digits(19)}»`,
      stoppedReason: "«ResourceInitializationError: unable to pull secrets or registry auth: execution resource retrieval failed»",
      containers: [{ name: "ffmpeg", runtimeId: `«${id.hex(32)}-${id.digits(10)}»`, imageDigest: `«${id.digest()}»` }],
      overrides: { containerOverrides: [{ name: "ffmpeg",
        command: ["ffmpeg", "-i", `«srt://contrib.reelhaven.example:9001»?mode=caller&passphrase=${secret.password()}&«pbkeylen=32»`, "-force_key_frames", "«expr:gte(t,n_forced*2)»", "-x264-params", "«keyint=120:min-keyint=120»", "-f", "flv", `«rtmps://live.restream.example:443»/app/live_${id.digits(9)}_${secret.alnum(30)}`],
        environment: pairs(`EVENT_ID=${id.uuid()}\nBACKUP_STREAM_KEY=${secret.urlSafe(28)}\nKEYFRAME_INTERVAL=2`) }] } }],
  })),
  awsJson("streaming android build project", "codebuild:BatchGetProjects", () => ({
    projects: [{ name: "android-tv", arn: arn("codebuild", "project/android-tv"), encryptionKey: arn("kms", "alias/aws/s3"),
      source: { type: "GITHUB_ENTERPRISE", location: "«https://git.reelhaven.example/clients/android-tv.git»", buildspec: `version: 0.2\nenv:\n  secrets-manager:\n    PLAY_JSON: «ci/android/play:serviceAccount»\nphases:\n  build:\n    commands:\n      - «./gradlew bundleRelease -PstorePassword=$KEYSTORE_PASSWORD»\n      - ./gradlew sonar -Dsonar.token=sqp_${secret.hex(40)} «-Dsonar.projectKey=clients_android_tv»\n` },
      environment: { type: "LINUX_CONTAINER", imagePullCredentialsType: "«SERVICE_ROLE»", environmentVariables: [
        ...pairs(`KEYSTORE_PASSWORD=${secret.human()}\nKEY_ALIAS=tv-upload\nKEY_PWD=${secret.human()}\nBROWSERSTACK_ACCESS_KEY=${secret.alnum(20)}\nGH_PAT=${secret.github()}\nGRADLE_CACHE_KEY=gradle-${id.hex(20)}`, "name", "value", { type: "PLAINTEXT" }),
        ...pairs("FIREBASE_TOKEN=/ci/android/firebase-token", "name", "value", { type: "PARAMETER_STORE" }),
      ] } }], projectsNotFound: [],
  })),
  awsJson("streaming packaging job", "batch:DescribeJobs", () => ({
    jobs: [{ jobId: `«${id.uuid()}»`, jobQueue: arn("batch", "job-queue/packaging-spot"), status: "FAILED", statusReason: "«Essential container in task exited»", container: {
      command: ["packager", "«in=/scratch/1080p.mp4,stream=video,drm_label=HD»", "--enable_widevine_encryption", "--key_server_url", "«https://license.drm.example/cenc/getcontentkey»", "--content_id", `«${id.hex(32)}»`, "--signer", "«reelhaven_prod»", "--aes_signing_key", secret.hex(64), "--protection_scheme", "cbcs"],
      environment: pairs(`SOURCE_KEY=mezzanine/2025/11/${id.uuid()}/feature.mxf\nSOURCE_MD5=${id.hex(32)}\nNETSTORAGE_UPLOAD_KEY=${secret.alnum(50)}\nASPERA_SCP_PASS=${secret.human()}`),
      exitCode: 1, logStreamName: `«packager/default/${id.hex(32)}»`,
    } }],
  })),
  ec2("streaming origin user data", "DescribeInstanceAttribute", () => ({
    instanceId: `«i-0${id.hex(16)}»`, userData: { value: base64(`#!/bin/bash
set -euxo pipefail
«hostnamectl set-hostname origin-shield-04»
echo "ssh-ed25519 «${id.sshKey()}» deploy" >> /home/ec2-user/.ssh/authorized_keys
tailscale up --authkey=${secret.tailscale()} «--advertise-tags=tag:origin»
cat > /etc/newrelic-infra.yml <<CONF
license_key: ${secret.hex(36)}NRAL
«display_name: origin-shield»
CONF
htpasswd -bc «/etc/nginx/purge.htpasswd» purger ${secret.password()}
DB_PASSWORD=$(«aws ssm get-parameter --name /origin/db/password --with-decryption» --query Parameter.Value --output text)
export FASTLY_API_TOKEN="${secret.urlSafe(32)}"
export FASTLY_SERVICE_ID="«${id.alnum(22)}»"
/opt/splunkforwarder/bin/splunk add forward-server «indexer.reelhaven.internal:9997» -auth admin:${secret.password()}
echo 'breakglass:${secret.human()}' | chpasswd
«chmod 600 /etc/nginx/tls/origin.key»
echo "«${id.hex(64)}»  /tmp/origin.rpm" | sha256sum -c
systemctl enable --now nginx
`) },
  })),
  ec2("streaming encoder launch template", "DescribeLaunchTemplateVersions", () => ({
    launchTemplateVersionSet: { item: { launchTemplateId: `«lt-0${id.hex(16)}»`, versionNumber: 14, launchTemplateData: {
      imageId: `«ami-0${id.hex(16)}»`, keyName: "«encoders-2025»", instanceType: "g5.2xlarge", metadataOptions: { httpTokens: "«required»" },
      userData: base64(`#cloud-config
«ssh_pwauth: false»
users:
  - name: encoder
    «lock_passwd: false»
    passwd: ${secret.bcrypt()}
write_files:
  - path: «/etc/encoder/agent.env»
    permissions: "0600"
    content: |
      BITMOVIN_API_KEY=${secret.uuid()}
      BITMOVIN_ORG_ID=«${id.uuid()}»
      CONSUL_HTTP_TOKEN=${secret.uuid()}
runcmd:
  - mount -t cifs «//nas.reelhaven.internal/masters» /mnt/masters -o username=encoder,password=${secret.password()},«vers=3.1.1»
  - gitlab-runner register --non-interactive --url «https://ci.reelhaven.example» --token ${secret.gitlab("rt")}
`) } } },
  })),
  awsQuery("streaming live stack", "cloudformation:DescribeStacks", "2010-05-15", () => ({
    Stacks: { member: { StackId: arn("cloudformation", `stack/live-sports/${id.uuid()}`), StackStatus: "«UPDATE_ROLLBACK_COMPLETE»",
      Parameters: { member: xmlPairs(`
        InputType=RTMP_PULL
        PriPullUser=stadium-feed
        DatadogApiKey=${secret.hex()}
        ZixiPassword=${secret.password()}
        KeyPairName=live-ops-bastion
        PriPullPass=${secret.human()}
        SpekeKeyServerUrl=https://speke.drm.example/v2/copyProtection
        CdnIdentifierSecret=${secret.uuid()}
        DbMasterPassword=****
        ArtifactKey=live/${id.commit()}.zip
        KeyRotationIntervalSeconds=600`, "ParameterKey", "ParameterValue") },
      Outputs: { member: xmlPairs(`
        HlsEndpoint=https://live.reelhaven.example/out/v1/${id.hex(32)}/index.m3u8
        UploaderSecretAccessKey=${secret.awsKey()}
        IngestPassword=${secret.hex()}
        SigningSecretArn=${arn("secretsmanager", `secret:live/signing-${id.alnum(6)}`)}`, "OutputKey", "OutputValue") } } },
  })),
  awsQuery("streaming artwork template", "cloudformation:GetTemplate", "2010-05-15", () => ({
    TemplateBody: `Transform: AWS::Serverless-2016-10-31
Parameters:
  DbPassword:
    Type: String
    NoEcho: true
    Description: «Master password for the artwork database»
  ImgproxySalt:
    Type: String
    Default: ${secret.hex(64)}
Resources:
  Database:
    Type: AWS::RDS::DBCluster
    Properties:
      «MasterUserPassword: !Ref DbPassword»
      KmsKeyId: «alias/artwork-storage»
  Resizer:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: «s3://reelhaven-sam/${id.hex(32)}»
      Environment:
        Variables:
          CLOUDINARY_URL: cloudinary://${id.digits(15)}:${secret.urlSafe(27)}@reelhaven
          TMDB_API_KEY: ${secret.hex()}
          CMS_TOKEN: "«{{resolve:secretsmanager:artwork/cms:SecretString:token}}»"
          CACHE_KEY_FIELDS: «width,height,format,locale»
`, StagesAvailable: { member: ["Original", "Processed"] },
  })),
  awsJson("streaming search parameters", "ssm:GetParametersByPath", () => ({
    NextToken: `«AAEAA${id.base64(120)}»`,
    Parameters: pairs(`
      /prod/search/opensearch/url=https://search.reelhaven.internal:9200
      /prod/search/opensearch/username=title-indexer
      /prod/search/opensearch/password=${secret.symbols()}
      /prod/search/algolia/app-id=${id.upper(10)}
      /prod/search/algolia/admin-key=${secret.hex()}
      /prod/search/token-filters=lowercase,asciifolding,edge_ngram
      /prod/search/cohere_api_key=${secret.alnum(40)}
      /prod/search/admin/basic-auth=reindex:${secret.password()}
      /prod/search/index-alias=titles-v38-live
      /prod/search/catalog-dsn=indexer:${secret.password()}@«tcp(catalog.db.reelhaven.internal:3306)/titles?parseTime=true»
      /prod/search/release=${id.commit()}
      /prod/search/kms-key-id=${id.uuid()}`, "Name", "Value", { DataType: "text", LastModifiedDate: 1763630042.1, Type: "String", Version: 3 }),
  })),
  awsJson("streaming push parameters", "ssm:GetParameters", () => ({
    InvalidParameters: ["«/prod/push/adm/client-secret»"], Parameters: [
      { Name: "«/prod/push/apns»", Type: "String", Version: 2, Value: json({ teamId: `«${id.upper(10)}»`, keyId: `«${id.upper(10)}»`, p8: secret.privateKey(), topic: "«example.reelhaven.ios»" }) },
      { Name: "«/prod/push/twilio»", Type: "String", Version: 5, Value: json({ messagingServiceSid: `«MG${id.hex(32)}»`, authToken: secret.hex() }) },
      { Name: "«/prod/push/vapid-private»", Type: "String", Version: 1, Value: secret.urlSafe() },
      { Name: "«/prod/push/verify-key»", Type: "String", Version: 1, Value: publicPem("PUBLIC KEY") },
    ],
  })),
  awsQuery("streaming partner portal settings", "elasticbeanstalk:DescribeConfigurationSettings", "2010-12-01", () => ({
    ConfigurationSettings: { member: { ApplicationName: "«studio-portal»", SolutionStackName: "«64bit Amazon Linux 2023 v3.5.1 running .NET 8»", OptionSettings: { member: xmlPairs(`
      ASPNETCORE_ENVIRONMENT=Production
      ConnectionStrings__Rights=«Server=rights.db.reelhaven.internal,1433»;Database=Rights;«User Id=portal_rw»;Password=${secret.human()};Encrypt=True
      AzureAd__TenantId=${id.uuid()}
      AzureAd__ClientId=${id.uuid()}
      AzureAd__ClientSecret=${secret.urlSafe(40)}
      Screeners__Storage=DefaultEndpointsProtocol=https;«AccountName=rhscreeners»;AccountKey=${secret.azureKey()};EndpointSuffix=core.windows.net
      Identity__Password__RequiredLength=12
      DocuSign__AccountId=${id.uuid()}
      Ldap__BindDn=CN=svc-portal,OU=Services,DC=reelhaven,DC=internal
      Ldap__BindPassword=${secret.symbols()}
      DataProtection__CertificateThumbprint=${id.hex(40).toUpperCase()}
      SendGrid__Key=${secret.sendgrid()}`, "OptionName", "Value").map((option) => ({ Namespace: "aws:elasticbeanstalk:application:environment", ...option })) } } },
  })),
  awsJson("streaming royalties job", "glue:GetJob", () => ({
    Job: { Name: "royalty-minutes", Role: role("glue-royalties"), GlueVersion: "5.0", Command: { Name: "glueetl", ScriptLocation: "«s3://reelhaven-etl/jobs/royalties.py»" }, DefaultArguments: map(`
      --job-bookmark-option=job-bookmark-enable
      --sfUser=ROYALTY_LOADER
      --sfPassword=${secret.human()}
      --partition_keys=territory,view_date
      --secret_name=prod/finance/netsuite
      --conf=«spark.sql.shuffle.partitions=800» --conf spark.hadoop.fs.s3a.bucket.studio-reports.secret.key=${secret.awsKey()}
      --dbx_token=${secret.databricks()}`) },
  })),
  awsJson("streaming marketing site", "amplify:GetApp", () => ({
    app: { appId: `«d${id.hex(13)}»`, platform: "WEB_COMPUTE", enableBasicAuth: true, basicAuthCredentials: secret.basic("preview"), repository: "«https://git.reelhaven.example/web/press»", environmentVariables: map(`
      CONTENTFUL_SPACE_ID=${id.alnum(12).toLowerCase()}
      CONTENTFUL_MANAGEMENT_TOKEN=CFPAT-${secret.urlSafe()}
      NEXTAUTH_URL=https://press.reelhaven.example
      REVALIDATE_SECRET=${secret.human()}
      TURNSTILE_SECRET_KEY=0x4AAAAAAA${secret.alnum(25)}
      MERCH_ADMIN_TOKEN=${secret.shopify()}
      AMPLIFY_MONOREPO_APP_ROOT=apps/newsroom
      NEXTAUTH_SECRET=${secret.base64()}
      NEXT_PUBLIC_GTM_ID=GTM-${id.upper(7)}
      NEXT_PUBLIC_TURNSTILE_SITE_KEY=0x4AAAAAAA${id.alnum(14)}
      NPM_TOKEN=${secret.npm()}`) },
  })),
];
