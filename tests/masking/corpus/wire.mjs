// The services' wire formats. Each encoder takes the marks of harmless values out before it escapes a text.

import { gzipSync } from "node:zlib";
import { labelHarmless, reply, secretsSoFar, unmark } from "./labels.mjs";
import { id } from "./values.mjs";

const START_MS = 1764590400000;
const SHORT_VALUE = 8;
const XML_HEAD = '<?xml version="1.0" encoding="UTF-8"?>\n';
const XML_ESCAPES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };
const REST_JSON = new Set(["airflow", "amplify", "apigateway", "appconfig", "aps", "batch", "lambda", "securityhub"]);

export const json = (value, indent) => JSON.stringify(value, (_, item) => (typeof item === "string" ? unmark(item) : item), indent);
export const base64 = (text) => Buffer.from(unmark(text)).toString("base64");
export const gzipBase64 = (text) => gzipSync(unmark(text)).toString("base64");
export const lines = (text) => text.trim().split("\n");
export const indented = (text, spaces) => text.replaceAll("\n", `\n${" ".repeat(spaces)}`);

/** JSON as Go writes it, with "<", ">" and "&" escaped. */
export const goJson = (value) => json(value).replaceAll(/[<>&]/g, (sign) => `\\u00${sign.charCodeAt(0).toString(16)}`);

/** An array repeats its element: { item: [1, 2] } gives <item>1</item><item>2</item>. */
export function xml(value) {
  if (typeof value !== "object") return unmark(String(value)).replaceAll(/[&<>"]/g, (sign) => XML_ESCAPES[sign]);
  return Object.entries(value)
    .flatMap(([name, content]) => [content].flat().map((item) => `<${name}>${xml(item)}</${name}>`))
    .join("");
}

// Reads NAME=value lines, and labels each value that has no secret and no marks as harmless.
// A short value such as "true" occurs anywhere, so its label is `withName(name, value)`.
function settings(text, withName) {
  return lines(text).map((line) => {
    const [, name, value] = line.trim().match(/^([^=]+)=(.*)$/);
    const isLabelled = value.includes("«") || secretsSoFar().some((secret) => value.includes(secret));
    if (!isLabelled) labelHarmless(value.length < SHORT_VALUE ? withName(name, value) : value);
    return [name, value];
  });
}

/** NAME=value lines as a map, for compact JSON. */
export const map = (text) => Object.fromEntries(settings(text, (name, value) => `"${name}":"${value}"`));

/** NAME=value lines as a list of objects, for compact JSON. */
export const pairs = (text, nameField = "name", valueField = "value", rest = {}) =>
  settings(text, (name, value) => `"${name}","${valueField}":"${value}"`).map(([name, value]) => ({ [nameField]: name, [valueField]: value, ...rest }));

/** NAME=value lines as a list of objects, for XML. */
export const xmlPairs = (text, nameField, valueField) =>
  settings(text, (name, value) => `${name}</${nameField}><${valueField}>${value}<`).map(([name, value]) => ({ [nameField]: name, [valueField]: value }));

export function awsJson(name, action, write) {
  const service = action.split(":")[0];
  const version = service === "dynamodb" || service === "states" || service === "apprunner" ? "1.0" : "1.1";
  return reply(name, { aws: action }, REST_JSON.has(service) ? "application/json" : `application/x-amz-json-${version}`, () => json(write()));
}

export function awsQuery(name, action, version, write) {
  const [service, operation] = action.split(":");
  return reply(name, { aws: action }, "text/xml", () => {
    const content = xml({ [`${operation}Result`]: write(), ResponseMetadata: { RequestId: id.uuid() } });
    return `<${operation}Response xmlns="http://${service}.amazonaws.com/doc/${version}/">${content}</${operation}Response>\n`;
  });
}

export function ec2(name, operation, write) {
  return reply(name, { aws: `ec2:${operation}` }, "text/xml;charset=UTF-8", () => {
    const content = xml({ requestId: id.uuid(), ...write() });
    return `${XML_HEAD}<${operation}Response xmlns="http://ec2.amazonaws.com/doc/2016-11-15/">${content}</${operation}Response>`;
  });
}

export const restXml = (name, action, root, namespace, write) =>
  reply(name, { aws: action }, "application/xml", () => `${XML_HEAD}<${root} xmlns="${namespace}">${xml(write())}</${root}>`);

export const s3Object = (name, contentType, write) => reply(name, { aws: "s3:GetObject" }, contentType, write);

/** `write` gives the messages of one log stream. */
export const logEvents = (name, write) =>
  awsJson(name, "logs:GetLogEvents", () => ({
    events: write().map((message, index) => ({ ingestionTime: START_MS + index * 250 + 90, message, timestamp: START_MS + index * 250 })),
    nextBackwardToken: `b/${id.digits(56)}/s`,
    nextForwardToken: `«f/${id.digits(56)}/s»`,
  }));

export const filteredLogEvents = (name, logStreamName, write) =>
  awsJson(name, "logs:FilterLogEvents", () => ({
    events: write().map((message, index) => (
      { eventId: id.digits(56), ingestionTime: START_MS + index * 250 + 90, logStreamName, message, timestamp: START_MS + index * 250 })),
    nextToken: `«Bxkq6kVGFtq2y_Moigeqsc${id.alnum(120)}»`,
    searchedLogStreams: [],
  }));

export const kubernetes = (name, request, write) => reply(name, { kubernetes: request }, "application/json", () => `${goJson(write())}\n`);

export const watch = (name, resource, write) =>
  reply(name, { kubernetes: `watch ${resource}` }, "application/json", () => write().map((event) => `${goJson(event)}\n`).join(""));

export const podLog = (name, write) => reply(name, { kubernetes: "get pods/log" }, "text/plain", write);

export const metadata = (name, namespace, rest = {}) =>
  ({ name, namespace, uid: `«${id.uuid()}»`, resourceVersion: id.digits(9), creationTimestamp: "2025-11-20T09:14:02Z", ...rest });

/** A reply of the Prometheus or Loki API. */
export const queryApi = (name, write) => reply(name, { host: true }, "application/json", () => goJson({ status: "success", data: write() }));

export const lokiStream = (stream, entries) => ({ stream, values: entries.map((line, index) => [`${START_MS + index * 250}000000`, line]) });
