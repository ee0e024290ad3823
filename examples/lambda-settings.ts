// Shows a function's environment, and then tries to change it. Sandy masks the secrets in the first
// step, and under a READ_ONLY grant refuses the second. The quickstart runs this only against moto.
import { Lambda } from "@aws-sdk/client-lambda";

const lambda = new Lambda();
const FunctionName = "orders";

const { Environment } = await lambda.getFunctionConfiguration({ FunctionName });
console.log(Environment?.Variables);

try {
  await lambda.updateFunctionConfiguration({ FunctionName, MemorySize: 1024 });
} catch (error) {
  console.log(`The write failed with ${(error as Error).name}`);
}
