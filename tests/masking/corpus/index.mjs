// Realistic replies with made-up secrets and harmless look-alikes, by which masking is measured. They are model-labelled.
//
// A case is { name, source, contentType, body, secrets, harmless }. A secret is caught if `leaks` does not find it in
// `readable(maskedBody)`, and a harmless value is kept if that text still includes it.
//
// Tune on tuning() only. The rates on heldOut() mean something only while nobody who changes the rules reads that folder.

import heldOutAwsConfig from "./held-out/aws-config.mjs";
import heldOutAwsServices from "./held-out/aws-services.mjs";
import heldOutKubernetes from "./held-out/kubernetes.mjs";
import heldOutLogs from "./held-out/logs.mjs";
import heldOutObjects from "./held-out/objects.mjs";
import awsConfig from "./tuning/aws-config.mjs";
import awsServices from "./tuning/aws-services.mjs";
import kubernetes from "./tuning/kubernetes.mjs";
import logs from "./tuning/logs.mjs";
import loyalty from "./tuning/loyalty.mjs";
import objects from "./tuning/objects.mjs";

const build = (...topics) => topics.flat().map((buildCase) => buildCase());

export const tuning = () => build(awsConfig, awsServices, kubernetes, logs, loyalty, objects);
export const heldOut = () => build(heldOutAwsConfig, heldOutAwsServices, heldOutKubernetes, heldOutLogs, heldOutObjects);
