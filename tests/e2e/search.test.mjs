// sandy_search_tools and `sandyctl search`: queries, filters, cached scripts and bad input.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { ALICE, BOB, startDaemon } from "../support/daemon.mjs";
import { rpcAs, status } from "../support/rpc.mjs";
import { searcherFor } from "../support/search.mjs";

const KUBERNETES = "@kubernetes/client-node";

const daemon = await startDaemon({ after });
const alice = daemon.user(ALICE);
const { call, search } = await searcherFor({ after }, alice);

const names = ({ results }) => results.map(({ name }) => name);
const distinct = ({ results }, key) => [...new Set(results.map((hit) => hit[key]))];

async function refusal(input) {
  const { isError, content } = await call("sandy_search_tools", input);
  assert.ok(isError, JSON.stringify(input).slice(0, 200));
  return content[0].text;
}

test("plain words, names, actions and typos find the API", async () => {
  for (const [query, name] of [
    ["list pods in a namespace", "listNamespacedPod"],
    ["who has access keys", "ListAccessKeysCommand"],
    ["cost by service", "GetCostAndUsageCommand"],
    ["list lamda layers", "ListLayersCommand"],
  ]) {
    assert.ok(names(await search(query)).slice(0, 5).includes(name), query);
  }
  for (const query of ["DescribeVpcs", "DescribeVpcsCommand", "describe-vpcs", "ec2:DescribeVpcs", "paginateDescribeVpcs", "DescirbeVpcs"]) {
    assert.equal(names(await search(query))[0], "DescribeVpcsCommand", query);
  }
  const [invoke] = (await search("lambda:Invoke")).results;
  assert.deepEqual([invoke.name, invoke.action], ["InvokeCommand", "lambda:Invoke"]);
});

test("a plain question finds what an engineer would call, and no helper library", async () => {
  for (const [query, name] of [
    ["what is running", "DescribeInstancesCommand"],
    ["What changed?", "LookupEventsCommand"],
    ["why is it slow", "GetMetricDataCommand"],
    ["why is checkout slow", "GetMetricDataCommand"],
    ["who has access", "GetAccountAuthorizationDetailsCommand"],
    ["which lambda functions are running", "ListFunctionsCommand"],
  ]) {
    const reply = await search(query);
    assert.equal(names(reply)[0], name, query);
    assert.deepEqual(distinct(reply, "library").filter((library) => !/^@(aws-sdk|kubernetes|prodisco)\//.test(library)), [], query);
  }
});

test("a helper library is still found by a function's name, its own name or its job", async () => {
  for (const query of ["run", "uvu run", { methodName: "what is running", library: "uvu" }]) {
    const [{ library, name }] = (await search(query)).results;
    assert.deepEqual([library, name], ["uvu", "run"], JSON.stringify(query));
  }
  assert.equal(names(await search("what is the median"))[0], "median");
});

test("a call has its form for the shell, even in a brief hit", async () => {
  assert.equal((await search("ecs:DescribeServices")).results[0].cli, "aws ecs describe-services --services <value>");
  const { results } = await search("what is running");
  assert.deepEqual(results.slice(0, 2).map(({ cli }) => cli), ["aws ec2 describe-instances", "kubectl get pods -A"]);
  assert.ok(results.every(({ cli }) => cli) && !results.at(-1).example);
  assert.match((await alice.ctl("search", "GetBucketPolicy")).stdout, /\n {2}\$ aws s3api get-bucket-policy --bucket <value>\n/);
});

test("a hit has a signature, parameters and an example", async () => {
  const [hit] = (await search("listNamespacedPod")).results;
  assert.deepEqual([hit.documentType, hit.library, hit.category, hit.className], ["method", KUBERNETES, "list", "CoreV1Api"]);
  assert.equal(hit.signature, "listNamespacedPod({ namespace: string, … }): Promise<V1PodList>");
  assert.deepEqual([hit.parameters[0].name, hit.parameters[0].type, hit.parameters[0].optional], ["namespace", "string", false]);
  assert.match(hit.parameters.find(({ name }) => name === "labelSelector").description, /by their labels/);
  assert.match(hit.example, /makeApiClient\(CoreV1Api\)\.listNamespacedPod\(\{ namespace: /);

  const [loki] = (await search({ methodName: "queryRange", limit: 1 })).results;
  assert.ok(loki.parameters.some(({ name, optional }) => name === "options.since" && optional));
});

test("a default reply is short, and with a limit every hit is complete", async () => {
  const { content, structuredContent: reply } = await call("sandy_search_tools", { methodName: "delete a bucket" });
  assert.deepEqual(JSON.parse(content[1].text), reply.results);
  assert.ok(content[0].text.startsWith(reply.summary));
  assert.match(reply.summary, /set a limit/);
  assert.deepEqual(reply.results.map((hit) => "example" in hit), [true, true, true, ...Array(7).fill(false)]);
  assert.ok(reply.results.every(({ signature, allowed }) => signature && typeof allowed === "boolean"));

  const whole = await search({ methodName: "delete a bucket", limit: 10 });
  assert.deepEqual(names(whole), names(reply));
  assert.ok(whole.results.every(({ example, parameters }) => example && parameters.length > 0));
});

test("ProDisco's name, filters and result work", async () => {
  const { structuredContent: reply } = await call("prodisco_searchTools", { methodName: "pod", documentType: "all", library: "all" });
  const keys = "facets pagination paths relevantScripts results searchTime summary totalMatches usage";
  assert.equal(Object.keys(reply).toSorted().join(" "), keys);
  assert.deepEqual(reply.pagination, { offset: 0, limit: 10, hasMore: true });
  assert.ok(reply.facets.library[KUBERNETES] > 10);
  assert.equal(Object.keys(reply.facets.category).length, 3, "only the commonest values are counted");

  for (const documentType of ["method", "type", "function"]) {
    assert.deepEqual(distinct(await search({ methodName: "table", documentType }), "documentType"), [documentType]);
  }
  for (const category of ["list", "create", "read", "delete", "patch", "class", "interface", "enum"]) {
    assert.deepEqual(distinct(await search({ methodName: "deployment", category }), "category"), [category]);
  }
  assert.deepEqual(distinct(await search({ methodName: "deployment", library: KUBERNETES }), "library"), [KUBERNETES]);

  const query = { methodName: "delete pod", limit: 50 };
  const [before, without] = [await search(query), await search({ ...query, exclude: { categories: ["delete"], libraries: [KUBERNETES] } })];
  for (const [key, value] of [["category", "delete"], ["library", KUBERNETES]]) {
    assert.deepEqual([before, without].map((one) => distinct(one, key).includes(value)), [true, false]);
  }
  assert.equal((await search({})).results.length, 10);
});

test("pages cover the matches once, and the total is exact", async () => {
  const query = { methodName: "label", library: "@prodisco/loki-client" };
  const whole = await search({ ...query, limit: 50 });
  assert.ok(whole.totalMatches > 2 && !whole.pagination.hasMore);
  assert.equal(whole.results.length, whole.totalMatches);
  const paged = [];
  for (let offset = 0; offset < whole.totalMatches; offset += 2) {
    paged.push(...(await search({ ...query, limit: "2", offset: String(offset) })).results);
  }
  assert.deepEqual(paged.map(({ id }) => id), whole.results.map(({ id }) => id));
  const past = await search({ ...query, offset: 1000 });
  assert.deepEqual([past.results, past.totalMatches], [[], whole.totalMatches]);
});

test("a user's cached scripts are found, and nobody else's", async (t) => {
  const save = async (code) => assert.ok((await call("sandy_run_sandbox", { scriptName: "quokka-census", code })).structuredContent.success);
  const bob = await searcherFor(t, daemon.user(BOB));
  await save('// Counts the marsupials\nconst { CoreV1Api } = require("@kubernetes/client-node");');

  for (const query of ["quokka", "quokka-census.ts", "count marsupial", "CoreV1Api"]) {
    const expected = { filename: "quokka-census.ts", description: "Counts the marsupials", apiClasses: ["CoreV1Api"] };
    assert.deepEqual((await search(query)).relevantScripts, [expected], query);
    assert.deepEqual((await bob.search(query)).relevantScripts, []);
  }
  assert.equal((await bob.search({ documentType: "script" })).totalMatches, 0);
  const [hit] = (await search({ documentType: "script" })).results;
  assert.ok((await call("sandy_run_sandbox", JSON.parse(hit.signature))).structuredContent.success);
  assert.equal((await alice.ctl(...hit.example.split("sandyctl ")[1].split(" "))).code, 0);

  await save("// Weighs the wombats\n");
  assert.deepEqual((await search("marsupials")).relevantScripts, []);
  assert.equal((await search("wombat")).relevantScripts.length, 1);
  assert.equal((await alice.ctl("cache", "delete", "quokka-census")).code, 0);
  assert.deepEqual((await search("wombat")).relevantScripts, []);
});

test("a query is only ever words", async (t) => {
  // With a cached script, the query reaches that index too.
  await call("sandy_run_sandbox", { scriptName: "bucket-policy", code: "// policy" });
  t.after(() => alice.ctl("cache", "delete", "bucket-policy"));
  const plain = await search("bucket policy");
  for (const query of [
    '"bucket policy',
    'bucket" OR "policy',
    "bucket NOT policy",
    "bucket* ^policy",
    "(bucket AND policy",
    "{bucket}: -policy",
    "bucket'; -- policy",
    "bucket\0\u001b\npolicy",
    "ｂｕｃｋｅｔ pólicy 🪣",
  ]) {
    const reply = await search(query);
    assert.deepEqual([names(reply), reply.relevantScripts], [names(plain), plain.relevantScripts], query);
  }
  for (const query of ['"', "*", "'", "\\", "()", "%", "日本語", "🪣", "\u202e", "x".repeat(500), "zzqqxx ".repeat(70)]) {
    const { results, summary } = await search(query);
    assert.deepEqual([results, summary], [[], "Nothing matches. Try other words, or fewer filters."], query);
  }
  for (const query of ["", "  ", "AND", "NEAR(a b, 2)", "name:pod", "constructor", "__proto__ toString", "ﷺ".repeat(160) + " pod"]) {
    assert.ok(Array.isArray((await search(query)).results), query);
  }
});

test("bad input is named", async () => {
  assert.match(await refusal({ methodName: "pod ".repeat(50_000) }), /at most 500 bytes/);
  assert.match(await refusal({ methodName: "a", query: "b" }), /"methodName" or "query"/);
  assert.match(await refusal({ library: "ec2" }), /no library "ec2"; the nearest are: @aws-sdk\/client-ec2,/);
  assert.match(await refusal({ category: "lst" }), /no category "lst"; use one of: .*list/);
  assert.match(await refusal({ exclude: { libraries: ["' OR 1 --"] } }), /no library/);
  assert.match(await refusal({ exclude: { categories: Array(51).fill("list") } }), /at most 50/);
  assert.match(await refusal({ documentType: "klass" }), /documentType/);
  assert.match(await refusal({ limit: 51 }), /limit/);
  assert.match(await refusal({ offset: -1 }), /offset/);
  assert.ok(!(await refusal({ library: "\u001b[2J" })).includes("\u001b"));
});

test("the daemon keeps the limits itself, and answers only those with a grant", async (t) => {
  const rpc = await rpcAs(t, alice);
  assert.equal((await rpc("Search", { query: "pod", limit: 50 })).hits.length, 50);
  await assert.rejects(rpc("Search", { query: "pod", limit: 51 }), { code: status.OUT_OF_RANGE });
  await assert.rejects(rpc("Search", { query: "pod", offset: 2 ** 32 - 1 }), { code: status.OUT_OF_RANGE });
  const tools = (count, definition) => Array.from({ length: count }, (_, i) => ({ server: "s", name: `t${i}`, definition }));
  const { hits, totalMatches } = await rpc("Search", { documentType: "tool", hostedTools: tools(1000, "x".repeat(1000)) });
  assert.deepEqual([Number(totalMatches), Boolean(hits[0].allowed)], [1000, false], "this grant allows no tool");
  for (const hostedTools of [tools(1001, ""), tools(1, "x".repeat(2 ** 20))]) {
    await assert.rejects(rpc("Search", { hostedTools }), { code: status.OUT_OF_RANGE });
  }
  await assert.rejects(rpc("Search", { documentType: "klass" }), { code: status.INVALID_ARGUMENT });
  assert.equal((await daemon.user(21099).ctl("search", "pod")).code, 3);
});

test("sandyctl search gives the same hits, as text or JSON", async () => {
  const { json } = await alice.ctl("search", "--json", "list", "pods", "--library", KUBERNETES, "--exclude-category", "delete", "--limit", "4");
  assert.deepEqual(json.results, (await search({ methodName: "list pods", library: KUBERNETES, exclude: { categories: ["delete"] }, limit: 4 })).results);

  const { code, stdout } = await alice.ctl("search", "GetBucketPolicy", "--library", "@aws-sdk/client-s3");
  assert.equal(code, 0);
  assert.match(stdout, /^S3Client\.GetBucketPolicyCommand [^]*\n {4}Bucket: string[^]*\n {2}refused: s3:GetBucketPolicy[^]*\| import /);
  for (const args of [[], ["pod", "--library", "nope"], ["pod", "--limit", "51"], ["x".repeat(501)]]) {
    assert.equal((await alice.ctl("search", ...args)).code, 2, args.join());
  }
});
