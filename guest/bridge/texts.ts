// Tools' definitions and results, as the text that sandyd hashes.
import { createHash } from "node:crypto";

import type { CallToolResult, ContentBlock, Tool } from "@modelcontextprotocol/client";

import { isRawJson, parseVerbatim } from "../node/exact-json.js";
import { sortedJson } from "../node/sorted-json.js";

/**
 * Every part of a tool's definition that can influence a model. Pins are stored in this form, so it must never change.
 */
export function definitionOf({ name, title, description, inputSchema, outputSchema, annotations }: Tool): string {
  return sortedJson({ name, title, description, inputSchema, outputSchema, annotations });
}

function describeData(what: string, base64: string): string {
  const data = Buffer.from(base64, "base64");
  return `[${what}: ${data.length} bytes, sha256 ${createHash("sha256").update(data).digest("hex")}]`;
}

function textOf(block: ContentBlock): string {
  if (block.type === "text") return block.text;
  if (block.type === "resource_link") return `[link to ${block.name}: ${block.uri}]`;
  if (block.type !== "resource") return describeData(block.mimeType, block.data);
  return "text" in block.resource ? block.resource.text : describeData(block.resource.uri, block.resource.blob);
}

/** One for each block. Structured content usually repeats the text, so it counts only where there is none. */
export function textsOf({ content = [], structuredContent }: CallToolResult): string[] {
  const texts = content.map(textOf);
  const hasText = content.some((block) => block.type === "text" && block.text.trim() !== "");
  return hasText || structuredContent === undefined ? texts : [...texts, JSON.stringify(structuredContent)];
}

/** Numbers are sent on as they were written. */
export function parseArguments(text: string): Record<string, unknown> {
  const value = parseVerbatim(text);
  if (typeof value !== "object" || value === null || Array.isArray(value) || isRawJson(value)) throw new Error("the arguments are not an object");
  return value as Record<string, unknown>;
}
