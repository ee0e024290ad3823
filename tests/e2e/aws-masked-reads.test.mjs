// READ_ONLY allows these reads only because the gateway masks the secrets in their replies.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { after, test } from "node:test";
import { probe, startStandIn } from "../support/aws.mjs";
import { ALICE, grant, startDaemon } from "../support/daemon.mjs";
import { startImds } from "../support/imds.mjs";

// Too short and too plain for its shape or its entropy to give it away.
const secret = `plum_${randomBytes(3).toString("hex")}`;
const escaped = (xml) => xml.replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const job = { Name: "kept", DefaultArguments: { "--db_password": secret }, SourceControlDetails: { AuthToken: secret } };

// The client's package and class, its method, and the reply.
const READS = [
  ["amplify", "Amplify", "listApps", { apps: [{ name: "kept", basicAuthCredentials: secret, autoBranchCreationConfig: { basicAuthCredentials: secret } }] }],
  ["cognito-identity-provider", "CognitoIdentityProvider", "describeUserPoolClient", { UserPoolClient: { ClientName: "kept", ClientSecret: secret } }],
  ["direct-connect", "DirectConnect", "describeVirtualInterfaces", {
    virtualInterfaces: [{ virtualInterfaceName: "kept", authKey: secret, bgpPeers: [{ authKey: secret }], customerRouterConfig: `<c><bgp_auth_key>${secret}</bgp_auth_key></c>` }],
  }],
  ["directory-service", "DirectoryService", "describeDirectories", { DirectoryDescriptions: [{ Name: "kept", RadiusSettings: { SharedSecret: secret } }] }],
  ["ec2", "EC2", "describeVpnConnections",
    `<DescribeVpnConnectionsResponse><vpnConnectionSet><item><vpnConnectionId>kept</vpnConnectionId>
    <customerGatewayConfiguration>${escaped(`<vpn><ike><pre_shared_key>${secret}</pre_shared_key></ike></vpn>`)}</customerGatewayConfiguration>
    <options><tunnelOptionSet><item><preSharedKey>${secret}</preSharedKey></item></tunnelOptionSet></options>
    </item></vpnConnectionSet></DescribeVpnConnectionsResponse>`],
  ["firehose", "Firehose", "describeDeliveryStream", {
    DeliveryStreamDescription: { DeliveryStreamName: "kept", Destinations: [{ SplunkDestinationDescription: { HECToken: secret } }] },
  }],
  ["glue", "Glue", "getJob", { Job: job }],
  ["glue", "Glue", "getJobs", { Jobs: [job] }],
  ["ssm", "SSM", "getParametersByPath", { Parameters: [{ Name: "/kept/db/password", Type: "String", Value: secret }] }],
  ["wafv2", "WAFV2", "getSampledRequests", {
    SampledRequests: [{ Request: { URI: "/kept", Headers: [{ Name: "Cookie", Value: `session=${secret}` }, { Name: "x-api-key", Value: secret }] } }],
  }],
];

test("each read works, and its secrets do not arrive", async () => {
  const replies = READS.map((read) => read[3]);
  const upstream = await startStandIn({ after }, (request, response) => {
    const reply = replies.shift();
    const isXml = typeof reply === "string";
    response.writeHead(200, { "content-type": isXml ? "text/xml" : "application/json" }).end(isXml ? reply : JSON.stringify(reply));
  });
  const imds = await startImds({ after }, () => ({ accessKeyId: "AKIDMASKED", secretAccessKey: randomBytes(20).toString("hex") }));
  const daemon = await startDaemon({ after }, { policy: grant(ALICE, `aws { access: READ_ONLY endpoint_override: "${upstream.url}" }`) });
  const calls = READS.map(([name, client, method]) => `await see("${method}", new (await import("@aws-sdk/client-${name}")).${client}().${method}({} as any));`);
  const seen = await probe(daemon.user(), calls.join("\n"), ...imds.flags);
  assert.equal(Object.keys(seen).length, READS.length);
  const shown = Object.entries(seen).map(([method, outcome]) => `${method} ${JSON.stringify(outcome)}`);
  assert.deepEqual(shown.filter((text) => !text.includes("kept") || text.includes(secret)), []);
});
