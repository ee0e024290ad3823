// Which imports of a compiled script are served a module with only their names.
import assert from "node:assert/strict";
import { test } from "node:test";
import { importGuest } from "./support.mjs";

const { namedImportOf, withNamesInSpecifiers } = await importGuest("node/named-imports.js");

const EC2 = "@aws-sdk/client-ec2";
const NAMED = `import { EC2 } from "${EC2}";`;
const namedIn = (source) => Array.from(withNamesInSpecifiers(source).matchAll(/"([^"\n]+)"/g), ([, text]) => namedImportOf(text)).filter(Boolean);

test("each named import at the top of a file gets its exported names, once each", () => {
  const source = `// A comment.\n/* And\nanother. */\nimport "./a.js";\nimport fs, * as all from 'node:fs';
import { EC2, EC2 as Twice, $Command, Instance$, } from "${EC2}";\nimport { S3 as Store } from '@aws-sdk/client-s3';\nconsole.log("$&");`;
  assert.deepEqual(namedIn(source), [
    { library: EC2, names: ["EC2", "$Command", "Instance$"] },
    { library: "@aws-sdk/client-s3", names: ["S3"] },
  ]);
  const withoutSpecifiers = (text) => text.replaceAll(/["'](sandy-names:)?@aws-sdk.*;/g, "");
  assert.equal(withoutSpecifiers(withNamesInSpecifiers(source)), withoutSpecifiers(source));
});

test("other imports, and text that only looks like an import, stay as they are", () => {
  for (const source of [
    `import * as ec2 from "${EC2}";`,
    `import ec2, { EC2 } from "${EC2}";`,
    `import { default as ec2, EC2 } from "${EC2}";`,
    `import {} from "${EC2}";`,
    `import { "EC2" as Quoted } from "${EC2}";`,
    `import { EC2 } from "${EC2}/dist-es/index.js";`,
    'import { parse } from "yaml";',
    `export { EC2 } from "${EC2}";`,
    `// ${NAMED}`,
    `/*\n${NAMED}\n*/`,
    `console.log(\`\n${NAMED}\n\`);`,
    `/* one */ console.log(\`/* two */\n${NAMED}\`);`,
    `import "yaml";\nconsole.log('${NAMED}');`,
  ]) {
    assert.equal(withNamesInSpecifiers(source), source);
  }
});
