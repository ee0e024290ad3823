// Environments, user data and stacks of an online shop.

import { id, secret } from "../../values.mjs";
import { awsJson, awsQuery, base64, ec2, json, map, pairs, xmlPairs } from "../../wire.mjs";

const ACCOUNT = "111122223333";
const arn = (service, resource) => `«arn:aws:${service}:eu-west-1:${ACCOUNT}:${resource}»`;

const lambda = (name, Runtime, Handler, variables) => ({
  FunctionName: name, FunctionArn: arn("lambda", `function:${name}`), Runtime, Role: `arn:aws:iam::${ACCOUNT}:role/${name}`, Handler,
  CodeSize: 4812331, Timeout: 30, MemorySize: 512, CodeSha256: `«${id.base64(32)}»`, Version: "$LATEST",
  Environment: { Variables: map(variables) }, RevisionId: `«${id.uuid()}»`,
});

export default [
  awsJson("checkout function", "lambda:GetFunction", () => ({
    Configuration: lambda("checkout", "nodejs20.x", "index.handler", `
      DB_HOST=orders.cluster-c9x2mq7tfa1b.eu-west-1.rds.amazonaws.com
      DB_PASSWORD=${secret.human()}
      DB_POOL_MAX=2
      LOG_LEVEL=debug
      STRIPE_KEY=${secret.stripe()}
      STRIPE_WEBHOOK_SECRET=${secret.stripeWebhook()}
      STRIPE_PRICE_ID=price_1${id.alnum(23)}
      JWT_SECRET=${secret.base64()}
      JWT_ISSUER=https://login.shop.example/
      TOKEN_TTL_SECONDS=3600
      SECRET_NAME=prod/checkout/stripe
      IDEMPOTENCY_KEY_HEADER=Idempotency-Key
      REDIS_URL=rediss://:${secret.password()}@«carts.x1y2z3.euw1.cache.amazonaws.com:6379»
      GIT_SHA=${id.commit()}`),
    Code: {
      RepositoryType: "S3",
      Location: `https://«awslambda-eu-west-1-tasks.s3.eu-west-1.amazonaws.com»/snapshots/${ACCOUNT}/checkout-${id.uuid()}?versionId=«${id.alnum(32)}»&X-Amz-Security-Token=${secret.awsSessionInUrl()}&X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Date=20251201T120000Z&X-Amz-SignedHeaders=host&«X-Amz-Expires=600»&X-Amz-Credential=«${id.sessionKey()}»%2F20251201%2Feu-west-1%2Fs3%2Faws4_request&X-Amz-Signature=${secret.hex(64)}`,
    },
    Tags: map("team=payments-core\naws:cloudformation:logical-id=CheckoutFunction7A1B2C3D"),
  })),
  awsJson("shop functions", "lambda:ListFunctions", () => ({
    NextMarker: `«${id.base64(120)}»`,
    Functions: [
      lambda("mailer", "python3.12", "app.handler", `
        SENDGRID_API_KEY=${secret.sendgrid()}
        SMTP_USER=${id.accessKey()}
        SMTP_PASS=${secret.base64(33)}
        PASSWORD_RESET_TEMPLATE_ID=d-${id.hex(32)}
        PASSWORD_RESET_URL=https://shop.example/account/reset
        TWILIO_AUTH_TOKEN=${secret.hex()}
        TWILIO_FROM=+15550100123
        UNSUBSCRIBE_SALT=${secret.alnum(20)}`),
      lambda("alert-relay", "nodejs22.x", "relay.main", `
        HOOK=${secret.slackWebhook()}
        SLACK_CHANNEL=C04${id.upper(8)}
        SLACK_SIGNING_SECRET=${secret.hex()}
        PD_ROUTING_KEY=${secret.hex()}
        DEDUP_KEY_PREFIX=shop-alerts
        BOT=${secret.slack()}`),
      lambda("product-copy", "python3.12", "main.run", `
        OPENAI_API_KEY=${secret.openai()}
        MAX_TOKENS=4096
        TOKENIZER=cl100k_base
        MODEL_ID=anthropic.claude-3-5-sonnet-20241022-v2:0
        ALGOLIA_ADMIN=${secret.hex()}
        ALGOLIA_APP_ID=${id.upper(10)}
        PARTITION_KEY=productId
        KMS_KEY_ID=${id.uuid()}
        SETTINGS={"region":"«eu-central-1»","apiKey":"${secret.alnum()}","cacheKey":"«copy:v3»"}`),
      lambda("authorizer", "java21", "com.shop.Auth::handleRequest", `
        AUTH0_DOMAIN=shop-prod.eu.auth0.com
        AUTH0_CLIENT_ID=${id.alnum(32)}
        AUTH0_CLIENT_SECRET=${secret.urlSafe(64)}
        AUTH_MODE=jwt-bearer
        COGNITO_USER_POOL_ID=eu-west-1_${id.alnum(9)}
        API_KEYS=${secret.alnum(24)},${secret.alnum(24)}
        JAVA_TOOL_OPTIONS=«-XX:+TieredCompilation» -Djavax.net.ssl.trustStorePassword=${secret.human()} «-Djavax.net.ssl.trustStore=/opt/ca.jks»
        REQUIRE_API_KEY=true`),
    ],
  })),
  awsJson("orders task definition", "ecs:DescribeTaskDefinition", () => ({
    tags: [],
    taskDefinition: {
      containerDefinitions: [{
        command: ["gunicorn", "«orders.wsgi:application»", "«--keyfile=/certs/tls.key»"], cpu: 512,
        environment: pairs(`
          DATABASE_URL=«postgres://app»:${secret.human()}@«orders-db:5432/orders»
          DJANGO_SECRET_KEY=${secret.symbols()}
          DJANGO_SETTINGS_MODULE=orders.settings.production
          CELERY_BROKER_URL=amqps://orders:${secret.urlEncoded()}@«b-41c2.mq.eu-west-1.amazonaws.com:5671»/prod
          AWS_ACCESS_KEY_ID=${id.accessKey()}
          AWS_SECRET_ACCESS_KEY=${secret.awsKey()}
          PASSWORD_MIN_LENGTH=12
          SESSION_COOKIE_NAME=orders_sid
          FIELD_ENCRYPTION_KEY=${secret.base64()}
          ADMINPW=${secret.human()}
          OAUTH_TOKEN_URL=https://idp.shop.example/oauth2/token`),
        essential: true, image: `${ACCOUNT}.dkr.ecr.eu-west-1.amazonaws.com/orders@«${id.digest()}»`,
        logConfiguration: { logDriver: "awsfirelens", options: map(`Name=datadog\napikey=${secret.hex()}\ndd_message_key=log\nHost=http-intake.logs.datadoghq.eu`) },
        name: "web",
        repositoryCredentials: { credentialsParameter: arn("secretsmanager", "secret:registry-Ab12Cd") },
        secrets: [{ name: "«PAYMENT_TOKEN»", valueFrom: arn("secretsmanager", "secret:prod/orders-x7Yq2L:token::") }],
      }, {
        command: ["redis-server", "--requirepass", secret.human(), "--maxmemory-policy", "«allkeys-lru»"],
        environment: [], healthCheck: { command: ["CMD-SHELL", `redis-cli -a ${secret.password()} ping`], interval: 30 }, image: "«redis:7.2.4-alpine»", name: "cache",
      }, {
        environment: pairs(`DD_API_KEY=${secret.hex()}\nDD_SITE=us5.datadoghq.com\nDD_APM_ENABLED=true\nNEW_RELIC_LICENSE_KEY=${secret.hex(36)}NRAL`),
        image: "«public.ecr.aws/datadog/agent:7.58.1»", name: "agent",
      }],
      family: "orders", revision: 212, taskDefinitionArn: arn("ecs", "task-definition/orders:212"),
    },
  })),
  awsJson("reindex job", "batch:DescribeJobs", () => ({
    jobs: [{
      jobName: "reindex", jobId: `«${id.uuid()}»`, status: "FAILED", statusReason: "«Essential container in task exited»",
      container: {
        command: ["reindex", `--admin-token=${secret.alnum()}`, "--sort-key", "«updated_at»", "--es-password", secret.human(), "«--token-file=/run/secrets/es»"],
        environment: pairs(`
          ES_URL=https://elastic:${secret.password()}@«search.internal:9200»
          PGPASSWORD=${secret.human()}
          PGSSLMODE=verify-full
          S3_KEY=exports/2025/12/01/products.ndjson
          RESUME_TOKEN_TABLE=reindex-checkpoints`),
        logStreamName: `«reindex/default/${id.hex(32)}»`,
      },
    }],
  })),
  awsJson("storefront build project", "codebuild:BatchGetProjects", () => ({
    projects: [{
      name: "storefront", arn: arn("codebuild", "project/storefront"),
      source: {
        type: "GITHUB", location: `https://${secret.github()}@«github.com/shop/storefront.git»`,
        buildspec: `version: 0.2\nenv:\n  variables:\n    SONAR_TOKEN: "${secret.hex(40)}"\n  parameter-store:\n    LOGIN_PASSWORD: «/build/docker/password»\nphases:\n  build:\n    commands:\n      - docker login -u shopci -p ${secret.human()} «registry.shop.example»\n      - «echo $NPM_TOKEN» > .token\n      - aws ecr get-login-password | docker login --username AWS «--password-stdin $REGISTRY»\n      - «mkdir -p dist/assets»\n`,
      },
      environment: {
        type: "LINUX_CONTAINER", image: "«aws/codebuild/standard:7.0»",
        environmentVariables: [
          ...pairs(`NPM_TOKEN=${secret.npm()}\nDOCKERHUB=${secret.docker()}\nCYPRESS_RECORD_KEY=${secret.uuid()}\nCACHE_KEY=node20-${id.hex(12)}`, "name", "value", { type: "PLAINTEXT" }),
          ...pairs("DEPLOY_PASSWORD=/build/deploy/password", "name", "value", { type: "PARAMETER_STORE" }),
          ...pairs("GH_TOKEN=ci/github:token", "name", "value", { type: "SECRETS_MANAGER" }),
        ],
        imagePullCredentialsType: "«CODEBUILD»",
      },
      encryptionKey: arn("kms", "alias/aws/s3"), webhook: { url: "https://api.github.com/repos/shop/storefront/hooks/4471", secret: secret.alnum(40) },
    }],
    projectsNotFound: [],
  })),
  awsJson("ranking model", "sagemaker:DescribeModel", () => ({
    ModelName: "ranker",
    PrimaryContainer: {
      ModelDataUrl: "«s3://shop-models/ranker/2025-11-28/model.tar.gz»",
      Environment: map(`HF_TOKEN=${secret.huggingFace()}\nHF_MODEL_ID=BAAI/bge-reranker-v2-m3\nMAX_BATCH_PREFILL_TOKENS=16384\nWANDB_API_KEY=${secret.hex(40)}\nTOKENIZERS_PARALLELISM=false`),
    },
    ModelArn: arn("sagemaker", "model/ranker"),
  })),
  ec2("bastion user data", "DescribeInstanceAttribute", () => ({
    instanceId: `«i-0${id.hex(16)}»`,
    userData: { value: base64(`#!/bin/bash
«set -euo pipefail»
export VAULT_TOKEN=${secret.vault()}
export VAULT_ADDR=«https://vault.internal:8200»
«DB_PASS=$(aws ssm get-parameter --name /prod/db/pass --with-decryption --output text)»
echo 'ops:${secret.human()}' | chpasswd
mysql -h «legacy-db.internal» -u root -p${secret.password()} -e 'select 1'
curl -u deploy:${secret.human()} -O «https://nexus.shop.example/agent.rpm»
echo "ssh-ed25519 «${id.sshKey()}» ops" >> /home/ops/.ssh/authorized_keys
sed -i 's/^#.*/«PasswordAuthentication no»/' /etc/ssh/sshd_config
tailscale up --authkey ${secret.tailscale()} --hostname «bastion-a»
cat > /root/.ssh/deploy <<KEY
${secret.privateKey("OPENSSH")}
KEY
`) },
  })),
  ec2("worker launch template", "DescribeLaunchTemplateVersions", () => ({
    launchTemplateVersionSet: { item: {
      launchTemplateData: {
        imageId: `«ami-0${id.hex(16)}»`, keyName: "«shop-ops-2024»", metadataOptions: { httpTokens: "«required»" },
        userData: base64(`#cloud-config
«ssh_pwauth: false»
password: ${secret.human()}
write_files:
  - path: «/etc/ecs/ecs.config»
    content: |
      ECS_CLUSTER=«shop-workers»
      ECS_ENGINE_AUTH_TYPE=«dockercfg»
      ECS_ENGINE_AUTH_DATA={"https://index.docker.io/v1/":{"auth":"${secret.basic("shopci")}"}}
runcmd:
  - gitlab-runner register --url «https://git.shop.example» --token ${secret.gitlab("rt")}
  - DD_API_KEY=${secret.hex()} bash /opt/install-agent.sh
`),
      },
      launchTemplateId: `«lt-0${id.hex(16)}»`, versionNumber: 14,
    } },
    nextToken: `«${id.base64(90)}»`,
  })),
  awsQuery("orders stack", "cloudformation:DescribeStacks", "2010-05-15", () => ({
    Stacks: { member: {
      StackId: arn("cloudformation", `stack/orders/${id.uuid()}`), StackName: "orders",
      Parameters: { member: xmlPairs(`
        DBMasterPassword=${secret.symbols()}
        DBMasterUsername=orders_admin
        HiddenPassword=****
        KeyPairName=orders-ssh
        GitHubOAuthToken=${secret.hex(40)}
        RedisAuthToken=${secret.alnum(40)}
        SecretRotationDays=30
        ApiKeyParameterPath=/orders/prod/api-key
        AssetS3VersionKey=assets/${id.hex(64)}.zip`, "ParameterKey", "ParameterValue") },
      StackStatus: "«UPDATE_ROLLBACK_COMPLETE»",
      Outputs: { member: xmlPairs(`
        UploaderAccessKey=${id.accessKey()}
        UploaderSecretKey=${secret.awsKey()}
        GraphQLApiKey=da2-${secret.alnum(26)}
        DatabaseSecret=${arn("secretsmanager", "secret:OrdersDb-9fKq2z")}
        JdbcUrl=«jdbc:mysql://orders.internal:3306/orders»?user=app&password=${secret.human()}&«useSSL=true»`, "OutputKey", "OutputValue") },
    } },
  })),
  awsQuery("reports template", "cloudformation:GetTemplate", "2010-05-15", () => ({
    TemplateBody: `Parameters:
  AdminPassword:
    «Type: String»
    «NoEcho: true»
    Description: «Password for the reporting administrator»
    Default: ${secret.human()}
Resources:
  Database:
    Type: «AWS::RDS::DBInstance»
    Properties:
      MasterUserPassword: '${secret.symbols()}'
  Replica:
    Properties:
      MasterUserPassword: «!Ref AdminPassword»
  Warehouse:
    Properties:
      MasterUserPassword: '«{{resolve:secretsmanager:reports/dw:SecretString:password}}»'
  Generated:
    Type: «AWS::SecretsManager::Secret»
    Properties:
      GenerateSecretString:
        «GenerateStringKey: password»
        «PasswordLength: 32»
  Task:
    Properties:
      Environment:
        - Name: METABASE_SECRET
          Value: ${secret.hex(64)}
        - Name: METABASE_SITE
          Value: «reports.shop.example»
`,
  })),
  awsQuery("back office settings", "elasticbeanstalk:DescribeConfigurationSettings", "2010-12-01", () => ({
    ConfigurationSettings: { member: {
      SolutionStackName: "«64bit Amazon Linux 2023 v4.0.9 running Ruby 3.2»",
      OptionSettings: { member: [
        ...xmlPairs(`SECRET_KEY_BASE=${secret.hex(128)}\nRAILS_MASTER_KEY=${secret.hex()}\nRDS_PASSWORD=${secret.human()}\nRAILS_ENV=production\nDEVISE_PEPPER=${secret.hex(64)}`, "OptionName", "Value")
          .map((option) => ({ Namespace: "aws:elasticbeanstalk:application:environment", ...option })),
        { Namespace: "aws:autoscaling:launchconfiguration", OptionName: "EC2KeyName", Value: "«backoffice-eb»" },
        { Namespace: "aws:cloudformation:template:parameter", OptionName: "EnvironmentVariables", Value: `«RACK_TIMEOUT=25»,MAILGUN_KEY=${secret.hex()},«WEB_CONCURRENCY=4»` },
      ] },
    } },
  })),
  awsJson("shop parameters", "ssm:GetParametersByPath", () => ({
    NextToken: `«AAEAA${id.base64(120)}»`,
    Parameters: pairs(`
      /shop/prod/db/password=${secret.human()}
      /shop/prod/db/host=shop-primary.internal
      /shop/prod/maps/api-key=${secret.google()}
      /shop/prod/auth/token-lifetime=15 minutes
      /shop/prod/auth/jwks-uri=https://login.shop.example/.well-known/jwks.json
      /shop/prod/ami=ami-0${id.hex(16)}
      /shop/prod/warehouse=${json({ user: "«wms_reader»", pass: secret.human(), port: 1521 })}`, "Name", "Value")
      .map(({ Name, Value }) => ({ ARN: arn("ssm", `parameter${Name}`), DataType: "text", LastModifiedDate: 1764590400.12, Name, Type: "String", Value, Version: 3 })),
  })),
];
