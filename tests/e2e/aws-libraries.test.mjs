// The image's helpers beside the AWS clients, and its spreadsheet writer, in type-checked scripts.
import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { assertRefused, probe, startStandIn } from "../support/aws.mjs";
import { ALICE, BOB, grant, startDaemon } from "../support/daemon.mjs";
import { startImds } from "../support/imds.mjs";
import { startMoto } from "../support/moto.mjs";
import { run } from "../support/process.mjs";
import { skipWithout } from "../support/rigs.mjs";

const skipOpenpyxl = skipWithout("/usr/lib/python3/dist-packages/openpyxl");
const ROLE = "arn:aws:iam::123456789012:role/admin";
const moto = await startMoto({ after });
const imds = await startImds({ after }, () => moto.credentials);
const standIn = await startStandIn({ after }, (request, response) => {
  const reply = { cases: [{ subject: "slow" }], SloSummaries: [{ Name: "checkout" }], items: [{ resourceId: "i-1" }], Statements: [{ Id: "s-1" }] };
  response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(reply));
});
const readOnly = (uid, url) => grant(uid, `aws { access: READ_ONLY endpoint_override: "${url}" assume_roles: "${ROLE}" }`);
const daemon = await startDaemon({ after }, { policy: readOnly(ALICE, moto.url) + readOnly(BOB, standIn.url) });

test("Support, Application Signals, Cost Optimization Hub and Redshift Data can be read, and SQL cannot be run", async () => {
  const source = `
    import { ApplicationSignals } from "@aws-sdk/client-application-signals";
    import { CostOptimizationHub } from "@aws-sdk/client-cost-optimization-hub";
    import { RedshiftData } from "@aws-sdk/client-redshift-data";
    import { Support } from "@aws-sdk/client-support";
    await see("case", new Support().describeCases({}).then((reply) => reply.cases?.[0]?.subject));
    await see("slo", new ApplicationSignals().listServiceLevelObjectives({}).then((reply) => reply.SloSummaries?.[0]?.Name));
    await see("saving", new CostOptimizationHub().listRecommendations({}).then((reply) => reply.items?.[0]?.resourceId));
    await see("statement", new RedshiftData().listStatements({}).then((reply) => reply.Statements?.[0]?.Id));
    await see("sql", new RedshiftData().executeStatement({ Sql: "select 1", Database: "dev" }));`;
  const { sql, ...reads } = await probe(daemon.user(BOB), source, ...imds.flags);
  assert.deepEqual(Object.values(reads), ["slow", "checkout", "i-1", "s-1"].map((value) => ({ value })));
  assertRefused(sql, /redshift-data:ExecuteStatement: .* is a write/);
});

test("the document client reads plain values, under a role that credential-providers assumes", async () => {
  await moto.call("dynamodb", "CreateTable", {
    TableName: "items",
    KeySchema: [{ AttributeName: "id", KeyType: "HASH" }],
    AttributeDefinitions: [{ AttributeName: "id", AttributeType: "S" }],
    BillingMode: "PAY_PER_REQUEST",
  });
  await moto.call("dynamodb", "PutItem", { TableName: "items", Item: { id: { S: "a" }, sizes: { L: [{ N: "2" }] } } });
  const source = `
    import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
    import { STS } from "@aws-sdk/client-sts";
    import { fromTemporaryCredentials } from "@aws-sdk/credential-providers";
    import { DynamoDBDocument } from "@aws-sdk/lib-dynamodb";
    const credentials = fromTemporaryCredentials({ params: { RoleArn: "${ROLE}", RoleSessionName: "audit" } });
    await see("caller", new STS({ credentials }).getCallerIdentity({}));
    await see("item", DynamoDBDocument.from(new DynamoDBClient({ credentials })).get({ TableName: "items", Key: { id: "a" } }));`;
  const { caller, item } = await probe(daemon.user(ALICE), source, ...imds.flags, "--region", "us-west-2");
  assert.match(caller.value?.Arn ?? caller.message, /assumed-role\/admin\/audit$/);
  assert.deepEqual(item.value?.Item ?? item, { id: "a", sizes: [2] });
});

test("a script writes a workbook that openpyxl opens, in which text stays text", { skip: skipOpenpyxl }, async () => {
  const result = await daemon.user(ALICE).run(`
    import writeExcelFile from "write-excel-file/node";
    await writeExcelFile([["Name", "Cost"], ["=1+1 <é>", 12.5]], { sheet: "Costs" }).toFile("output/costs.xlsx");`);
  assert.equal(result.exitCode, 0, JSON.stringify(result));
  const read = "import json, openpyxl, sys; print(json.dumps([[c.value, c.data_type] for c in openpyxl.load_workbook(sys.argv[1])['Costs'][2]]))";
  const { json } = await run("/usr/bin/python3", ["-c", read, join(result.session.outputPath, "costs.xlsx")]);
  assert.deepEqual(json, [["=1+1 <é>", "s"], [12.5, "n"]]);
});
