#pragma once

#include <string>

#include "lib/mcp/json_rpc.h"

namespace sandy::mcp {

// An MCP resource: static text that is built into the program.
struct Resource {
  std::string uri;
  std::string name;
  std::string description;
  std::string mime_type;
  std::string text;
};

// Tells clients the form of the resources' URIs.
struct ResourceTemplate {
  std::string uri_template;  // RFC 6570.
  std::string name;
  std::string description;
};

// As resources/list, resources/templates/list and resources/read give them, in every revision.
Json ToJson(const Resource& resource);
Json ToJson(const ResourceTemplate& pattern);
Json Contents(const Resource& resource);

}  // namespace sandy::mcp
