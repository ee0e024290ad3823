// Environments, user data and stacks of a freight company.

import { id, publicPem, secret } from "../../values.mjs";
import { awsJson, awsQuery, base64, ec2, gzipBase64, json, map, pairs, xmlPairs } from "../../wire.mjs";

const arn = (service, resource) => `«arn:aws:${service}:us-east-2:444455556666:${resource}»`;

export default [
  awsJson("tracking function", "lambda:GetFunctionConfiguration", () => ({
    FunctionName: "tracking-ingest", FunctionArn: arn("lambda", "function:tracking-ingest"), Runtime: "dotnet8", Handler: "«Tracking::Tracking.Function::Handle»", CodeSha256: `«${id.base64(32)}»`,
    Environment: { Variables: map(`
      ConnectionStrings__Fleet=«Server=fleet-sql.internal,1433;Database=Fleet»;Uid=ingest;Pwd=${secret.human()};«TrustServerCertificate=True»
      Jwt__Key=${secret.alnum(48)}
      Jwt__Audience=api://tracking
      Jwt__AccessTokenMinutes=20
      ServiceBus=«Endpoint=sb://haulage.servicebus.windows.net/»;«SharedAccessKeyName=send»;SharedAccessKey=${secret.base64()}
      Samsara__ApiToken=${secret.alnum(30)}
      AzureAd__TenantId=${id.uuid()}
      AzureAd__ClientSecret=${secret.urlSafe(40)}
      KeyVault__Name=kv-haulage-prod
      ASPNETCORE_ENVIRONMENT=Production`) },
    KMSKeyArn: arn("kms", `key/${id.uuid()}`), State: "Active",
  })),
  awsJson("quote versions", "lambda:ListVersionsByFunction", () => ({
    NextMarker: `«${id.base64(96)}»`,
    Versions: [`
      dbHost=quotes-pg.internal
      dbPass=${secret.human()}
      hereApiKey=${secret.urlSafe()}
      hashKey=laneId
      tokenTable=carrier-oauth-tokens
      fedexSecret=${secret.hex()}
      fedexAccount=740561073`, `
      RATE_DB=«mysql+pymysql://rates»:${secret.urlEncoded()}@«rates.internal/rates?charset=utf8mb4»
      UPS_CREDENTIALS=haulage:${secret.password()}
      UPS_AUTH_ENDPOINT=https://onlinetools.ups.com/security/v1/oauth/token
      HMAC=${secret.hex(64)}
      ROLLBAR_ACCESS_TOKEN=${secret.hex()}
      PARAMETERS_SECRETS_EXTENSION_HTTP_PORT=2773
      SECRETS_MANAGER_TTL=300
      BYPASS_CACHE=never`, `
      NOTIFY_URL=${secret.teamsWebhook()}
      GOOGLE_CREDENTIALS=${base64(json({ type: "service_account", project_id: "«haulage-routes»", private_key: secret.privateKey() }))}
      SFTP_PASSPHRASE=${secret.phrase()}
      SFTP_HOST_KEY=ssh-ed25519 ${id.sshKey()}
      SPREADSHEET_ID=1${id.alnum(43)}
      AIRTABLE_PAT=pat${id.alnum(14)}.${secret.hex(64)}
      DB_SECRET_ARN=${arn("secretsmanager", `secret:rds!cluster-${id.uuid()}-Qw3rTy`)}
      PASSENGER_SEATS=2
      RELEASE=${id.hex(12)}`,
    ].map((variables, index) => ({ FunctionName: "quote", FunctionArn: arn("lambda", `function:quote:${index + 31}`), CodeSha256: `«${id.base64(32)}»`, Version: `${index + 31}`, Environment: { Variables: map(variables) } })),
  })),
  awsJson("geometry layer", "lambda:GetLayerVersion", () => ({
    Content: {
      Location: `«https://awslambda-us-east-2-layers.s3.us-east-2.amazonaws.com/snapshots/444455556666/geos-${id.uuid()}»?X-Amz-Security-Token=${secret.awsSessionInUrl()}&«X-Amz-Date=20251201T093000Z»&X-Amz-Credential=«${id.sessionKey()}»%2F20251201%2Fus-east-2%2Fs3%2Faws4_request&X-Amz-Signature=${secret.hex(64)}`,
      CodeSha256: `«${id.base64(32)}»`, CodeSize: 18220411,
    },
    LayerVersionArn: arn("lambda", "layer:geos:9"), LicenseInfo: "«LGPL-2.1-only»",
  })),
  awsJson("dispatch task definition", "ecs:DescribeTaskDefinition", () => ({
    taskDefinition: {
      containerDefinitions: [{
        dockerLabels: map(`traefik.http.middlewares.ops.basicauth.users=ops:${secret.bcrypt()}\ntraefik.http.routers.dispatch.middlewares=auth@file`),
        environment: pairs(`
          KC_DB_PASSWORD=${secret.symbols()}
          KC_DB_URL=jdbc:postgresql://sso-db.internal/keycloak
          KEYCLOAK_ADMIN=kc-bootstrap
          KEYCLOAK_ADMIN_PASSWORD=${secret.human()}
          KEYCLOAK_REALM=drivers-prod
          LDAP_BIND_DN=cn=sso,ou=services,dc=haulage,dc=example
          LDAP_BIND_CREDENTIAL=${secret.human()}
          KC_HTTPS_KEY_STORE_FILE=/opt/keycloak/conf/server.p12
          TRUSTSTORE_PW=${secret.password()}`),
        image: "«quay.io/keycloak/keycloak:25.0.6»", name: "sso",
      }, {
        command: ["tunnel", "«--no-autoupdate»", "run", "--token", secret.base64(135)], image: "«cloudflare/cloudflared:2024.11.0»", name: "tunnel",
      }, {
        environment: pairs(`
          NEXTAUTH_SECRET=${secret.base64()}
          NEXTAUTH_URL=https://dispatch.haulage.example
          PUSHER_SECRET=${secret.hex(20)}
          PUSHER_CLUSTER=us2
          AMQP=amqp://dispatch:${secret.human()}@«rabbit.internal:5672/loads»
          AMQP_ROUTING_KEY=loads.assigned.v2
          COOKIE_KEYS=["${secret.alnum()}","${secret.alnum()}"]
          COOKIE_DOMAIN=.portal.haulage.example
          HTTPS_PROXY=http://svc-dispatch:${secret.password()}@«egress.internal:3128»
          FEATURE_PASSWORDLESS=beta
          RATE_LIMIT_TOKENS_PER_SEC=250
          BASIC_AUTH=preview:${secret.human()}`),
        logConfiguration: { logDriver: "splunk", options: map(`splunk-token=${secret.uuid()}\nsplunk-url=https://http-inputs-haulage.splunkcloud.com`) },
        name: "portal", secrets: [{ name: "«MAPBOX_SECRET»", valueFrom: "«/dispatch/prod/mapbox_secret»" }],
      }],
      taskDefinitionArn: arn("ecs", "task-definition/dispatch:87"),
    },
  })),
  awsJson("one-off task", "ecs:DescribeTasks", () => ({
    failures: [],
    tasks: [{
      containers: [{ exitCode: 1, imageDigest: `«${id.digest()}»`, name: "flyway", runtimeId: `«${id.hex(32)}-${id.digits(10)}»` }],
      overrides: { containerOverrides: [{ command: ["«-user=migrator»", `-password=${secret.human()}`, "«-baselineOnMigrate=true»", "migrate"], environment: pairs(`FLYWAY_LICENSE_KEY=FL01${secret.hex(96)}\nFLYWAY_SCHEMAS=billing,loads`), name: "flyway" }] },
      startedBy: `«ecs-svc/${id.digits(19)}»`, stoppedReason: "«ResourceInitializationError: unable to pull secrets or registry auth: execution resource retrieval failed»",
    }],
  })),
  awsJson("mileage job definitions", "batch:DescribeJobDefinitions", () => ({
    jobDefinitions: [{
      jobDefinitionArn: arn("batch", "job-definition/mileage:5"), parameters: map(`sftpPassword=${secret.human()}\ninputKey=ifta/2025-q3.csv`),
      containerProperties: {
        command: ["bash", "-c", `sqlcmd -S «tms-sql.internal» -U etl -P '${secret.symbols()}' «-i /sql/miles.sql» && lftp -u ifta,${secret.human()} «sftp://files.state.example»`],
        environment: pairs(`SNOWFLAKE_PWD=${secret.password()}\nSNOWFLAKE_AUTHENTICATOR=snowflake_jwt\nDATABRICKS_TOKEN=${secret.databricks()}\nDEDUPE_KEYS=truck_id,trip_date\nRANDOM_SEED=20250917`),
      },
    }],
  })),
  awsJson("driver app builds", "codebuild:BatchGetBuilds", () => ({
    builds: [{
      id: `«driver-app:${id.uuid()}»`, resolvedSourceVersion: `«${id.commit()}»`,
      environment: { environmentVariables: [
        ...pairs(`
          ANDROID_KEYSTORE_PASS=${secret.human()}
          ANDROID_KEY_ALIAS=driver-release
          MATCH_PASSWORD=${secret.phrase()}
          FIREBASE_TOKEN=1//0${secret.urlSafe(98)}
          CODECOV_TOKEN=${secret.uuid()}
          GPG_KEY_ID=${id.hex(16).toUpperCase()}
          BUNDLE_GEMS__CONTRIBSYS__COM=${secret.hex(8)}:${secret.hex(8)}
          SKIP_SECRET_SCAN=0`, "name", "value", { type: "PLAINTEXT" }),
        ...pairs("PLAY_STORE_KEY=mobile/play-store:json\nSIGNING_SECRET=driver-app-signing", "name", "value", { type: "SECRETS_MANAGER" }),
      ] },
      exportedEnvironmentVariables: pairs(`APK_SHA256=${id.hex(64)}\nCODEARTIFACT_AUTH_TOKEN=${secret.urlSafe(180)}`),
    }],
  })),
  awsJson("arrival time training", "sagemaker:DescribeTrainingJob", () => ({
    TrainingJobArn: arn("sagemaker", "training-job/eta-2025-12-01"),
    HyperParameters: map(`pad_token=<|endoftext|>\nmax_new_tokens=256\nhub_token="${secret.huggingFace()}"\ngroup_key=depot_code`),
    Environment: map(`MLFLOW_TRACKING_PASSWORD=${secret.human()}\nMLFLOW_RUN_ID=${id.hex(32)}\nCOMET_API_KEY=${secret.alnum(25)}\nNCCL_DEBUG=WARN`),
  })),
  awsJson("notebook start script", "sagemaker:DescribeNotebookInstanceLifecycleConfig", () => ({
    NotebookInstanceLifecycleConfigName: "«analysts-on-start»",
    OnStart: [{ Content: base64(`#!/bin/bash\n«git config --global credential.helper store»\necho "https://analyst:${secret.githubFineGrained()}@github.com" > «~/.git-credentials»\necho "«dw.internal:5439:analytics»:reader:${secret.human()}" > ~/.pgpass\nexport KAGGLE_KEY=${secret.hex()}\n«IDLE_TIME=5400»\n`) }],
  })),
  awsQuery("terminal launch configurations", "autoscaling:DescribeLaunchConfigurations", "2011-01-01", () => ({
    LaunchConfigurations: { member: [{
      KeyName: "«terminal-windows»",
      UserData: base64(`<powershell>\r\nnet user Administrator "${secret.symbols()}"\r\n$DomainUser = "«HAULAGE\\joiner»"\r\n$DomainPassword = '${secret.human()}'\r\n«$cred = New-Object PSCredential($DomainUser, $secure)»\r\nmsiexec /i agent.msi «/quiet» APIKEY="${secret.hex()}" «TAGS="site:memphis"»\r\n</powershell>`),
      ImageId: `«ami-0${id.hex(16)}»`,
    }, {
      KeyName: "«edge-linux»",
      UserData: base64(`#!/bin/sh\ncurl -sfL https://get.k3s.io | «K3S_URL=https://10.40.0.5:6443» K3S_TOKEN=${secret.alnum(40)} sh -\n«TOKEN=$(curl -s -X PUT "$IMDS/latest/api/token" -H "X-aws-ec2-metadata-token-ttl-seconds: 21600")»\nmount -t cifs «//nas/scans» /mnt -o username=scanner,password=${secret.human()},«vers=3.0»\nhtpasswd -bc «/etc/nginx/.htpasswd» yard ${secret.human()}\nsubscription-manager register «--org=5512007» --activationkey=${secret.alnum(16)}\n`),
    }] },
    NextToken: `«${id.uuid()}»`,
  })),
  ec2("VPN server launch data", "GetLaunchTemplateData", () => ({
    launchTemplateData: {
      iamInstanceProfile: { arn: "«arn:aws:iam::444455556666:instance-profile/secrets-reader»" },
      userData: gzipBase64(`#cloud-config\nusers:\n  - name: «netadmin»\n    «lock_passwd: false»\n    plain_text_passwd: ${secret.human()}\n    ssh_authorized_keys:\n      - ssh-ed25519 «${id.sshKey()}»\nwrite_files:\n  - content: |\n      [Interface]\n      PrivateKey = ${secret.base64()}\n      «ListenPort = 51820»\n      [Peer]\n      PublicKey = «${id.base64(32)}»\n      PresharedKey = ${secret.base64()}\n`),
    },
  })),
  ec2("appliance console", "GetConsoleOutput", () => ({
    instanceId: `«i-0${id.hex(16)}»`,
    output: base64(`[    2.114] «Key type dns_resolver registered»\r\n[    3.020] systemd[1]: «Started Forward Password Requests to Wall Directory Watch.»\r\ncloud-init[712]: + DB_ROOT_PW=${secret.password()}\r\nbitnami[801]: Setting Bitnami application password to '${secret.alnum(12)}'\r\n256 «SHA256:${id.alnum(43)}» root@wiki (ECDSA)\r\n-----BEGIN SSH HOST KEY KEYS-----\r\nssh-ed25519 «${id.sshKey()}»\r\n-----END SSH HOST KEY KEYS-----\r\n`),
  })),
  awsQuery("billing change set", "cloudformation:DescribeChangeSet", "2010-05-15", () => ({
    ChangeSetId: arn("cloudformation", `changeSet/billing/${id.uuid()}`),
    Parameters: { member: xmlPairs(`
      BrokerPassword=${secret.human()}
      QuickBooksClientSecret=${secret.alnum(40)}
      QuickBooksRealmId=${id.digits(16)}
      SSHKeyName=billing-break-glass
      DatadogAppKey=${secret.hex(40)}
      EnableIamAuth=true
      DbPasswordSsmPath=/billing/db/master
      OriginSharedSecret=${secret.uuid()}
      TemplateHash=${id.hex(32)}
      AlertHook=${secret.slackWebhook()}`, "ParameterKey", "ParameterValue") },
    StatusReason: "«Parameter 'DbPassword' must contain only alphanumeric characters»",
  })),
  awsQuery("billing stack events", "cloudformation:DescribeStackEvents", "2010-05-15", () => ({
    StackEvents: { member: [
      { AuthToken: secret.alnum(36), CacheNodeType: "«cache.r7g.large»", TransitEncryptionEnabled: "true" },
      { ServiceToken: arn("lambda", "function:db-init"), Username: "«invoicer»", Password: secret.symbols() },
      { KeySchema: [{ AttributeName: "«invoiceNo»", KeyType: "«HASH»" }], SSESpecification: { KMSMasterKeyId: "«alias/billing»" } },
      { Name: "«billing/avalara»", SecretString: secret.password() },
    ].map((properties) => ({ EventId: `«${id.uuid()}»`, ResourceStatus: "CREATE_COMPLETE", ResourceProperties: json(properties), ClientRequestToken: `«Console-CreateStack-${id.uuid()}»` })) },
  })),
  awsQuery("shared exports", "cloudformation:ListExports", "2010-05-15", () => ({
    Exports: { member: xmlPairs(`edi-api-key-value=${secret.alnum(40)}\nedi-api-key-id=${id.alnum(10).toLowerCase()}\ncore-kms-key=${id.uuid()}\ncore-zone=Z0${id.upper(19)}\nlegacy-db-password=${secret.human()}`, "Name", "Value") },
  })),
  awsQuery("customs settings", "elasticbeanstalk:DescribeConfigurationSettings", "2010-12-01", () => ({
    ConfigurationSettings: { member: { ApplicationName: "«customs-filing»", OptionSettings: { member: [
      ...xmlPairs(`JDBC_CONNECTION_STRING=jdbc:oracle:thin:customs/${secret.password()}@«//ora.internal:1521/CUST»\nAS2_SIGNING_PASSWORD=${secret.human()}\nAS2_SIGNATURE_ALGORITHM=SHA256withRSA\nCBP_PASSCODE=${secret.digits()}`, "OptionName", "Value")
        .map((option) => ({ Namespace: "aws:elasticbeanstalk:application:environment", ...option })),
      { Namespace: "aws:elasticbeanstalk:container:tomcat:jvmoptions", OptionName: "JVM Options", Value: `«-Duser.timezone=UTC» -Djasypt.encryptor.password=${secret.human()}` },
    ] } } },
  })),
  awsJson("depot parameters", "ssm:GetParameters", () => ({
    InvalidParameters: ["«/depot/prod/missing-token»"],
    Parameters: [
      ...pairs(`/depot/prod/GATE_API_TOKEN=${secret.hex(40)}\n/depot/prod/wifi-psk=${secret.human()}\n/depot/prod/auth/issuer=https://sso.haulage.example/realms/depot\n/depot/prod/password-policy=length(12) and digits(1)\n/depot/prod/mongo=mongodb://gate:${secret.password()}@«docdb-1:27017,docdb-2:27017/?replicaSet=rs0»`, "Name", "Value"),
      { Name: "/depot/prod/jwt-public-key", Value: publicPem("PUBLIC KEY") }, { Name: "/depot/prod/deploy", Value: secret.privateKey("OPENSSH") },
    ].map(({ Name, Value }) => ({ DataType: "text", LastModifiedDate: 1758000000.5, Name: `«${Name}»`, Type: "String", Value, Version: 1 })),
  })),
];
