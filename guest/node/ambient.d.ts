// Declarations that every script is checked with.

// Node 24 has these, though ES2025 does not.
/// <reference lib="esnext.array" />
/// <reference lib="esnext.disposable" />

// It ships no types, so whatever is imported from it is `any`.
declare module "jstat";
