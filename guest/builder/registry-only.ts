// Loaded into npm before it starts. An untrusted package can name any URL as a dependency, and this jail is on the
// host's network, so npm may fetch only from the registries that root's settings name.
import { createRequire } from "node:module";

type Options = Record<string, unknown>;
type Fetch = (url: string, options?: Options) => Promise<unknown>;

const load = createRequire("/npm/");
const path = load.resolve("npm-registry-fetch");
const fetchAnything: Fetch = load(path);

function isRegistry(url: string, options: Options): boolean {
  const registries = Object.entries(options).filter(([key]) => key === "registry" || key.endsWith(":registry"));
  const origin = URL.parse(url)?.origin;
  return origin !== undefined && registries.some(([, value]) => URL.parse(String(value))?.origin === origin);
}

const fetchFromRegistry: Fetch = async (url, options = {}) => {
  if (isRegistry(url, options)) return fetchAnything(url, options);
  throw new Error(`a dependency comes from ${URL.parse(url)?.origin ?? url}, which is not the registry`);
};

load.cache[path]!.exports = Object.assign(fetchFromRegistry, fetchAnything);
