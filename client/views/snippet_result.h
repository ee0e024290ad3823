// What a snippet returned, threw and tested. All of it comes from the run's result, and none from
// what the run printed.
#pragma once

#include <cstdint>
#include <string>

#include "client/common/json.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy::client {

// For `max_bytes`, which bounds the returned value and the error.
inline constexpr size_t kWhole = SIZE_MAX;

// Whether the run is of a bash command, and not of a script or a TypeScript snippet.
bool IsCommand(const v1::Run& run);

bool Succeeded(const v1::RunResult& result);

// Why a run did not succeed. Empty if it did, or if only some of its tests failed.
std::string ErrorText(const v1::RunResult& result, size_t max_bytes);

// If it is cut, a last line says how to read on.
std::string ReturnedText(const v1::RunResult& result, size_t max_bytes, uint64_t offset = 0);

// A line for each test, and one that counts them.
std::string TestLines(const v1::SnippetResult& result);

Json ToJson(const v1::CachedScript& script);

// For a TypeScript snippet's run, whichever apply of the fields returnValue, error, summary, tests,
// cachedScript and cached. Empty for any other run.
Json SnippetFindings(const v1::Run& run, size_t max_bytes, uint64_t returned_offset = 0);

}  // namespace sandy::client
