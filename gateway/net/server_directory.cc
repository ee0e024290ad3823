#include "gateway/net/server_directory.h"

#include <algorithm>
#include <set>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "gateway/limits.h"
#include "lib/base/hosts.h"
#include "lib/base/text.h"

namespace sandy::gateway {
namespace {

constexpr uint32_t kLoopback = 0x7F000001;
// 127.128.0.0. Other names get the addresses after it. The gateway receives connections to every
// port of these, but not of 127.0.0.1, where a script may have servers of its own.
constexpr uint32_t kBuiltInAddress = 0x7F800000;
constexpr uint32_t kHttpPort = 80;
constexpr uint32_t kHttpsPort = 443;

absl::Status Refuse(absl::string_view why) { return absl::PermissionDeniedError(why); }

absl::Status Unlisted() {
  return Refuse(
      "the host is not an AWS API endpoint, and no egress rule of your grant names it; an operator "
      "can add one");
}

std::string Dotted(uint32_t address) {
  return absl::StrCat(address >> 24, ".", address >> 16 & 0xFF, ".", address >> 8 & 0xFF, ".",
                      address & 0xFF);
}

bool IsForBuiltIn(DialledAddress dialled) {
  return (dialled.address == kBuiltInAddress || dialled.address == kLoopback) &&
         dialled.port == kHttpsPort;
}

}  // namespace

ServerDirectory::ServerDirectory(const Catalog& catalog, const OpenRun& open)
    : catalog_(catalog),
      aws_granted_(open.aws_granted()),
      rules_(open.hosts().begin(), open.hosts().end()),
      last_address_(kBuiltInAddress) {
  for (const AwsIdentity& identity : open.identities()) {
    // Before it signs for a server, the gateway fetches only the first identity's keys on demand.
    if (!placeholder_ids_.empty() && !identity.has_credentials()) continue;
    placeholder_ids_[identity.profile()] = identity.placeholder().access_key_id();
  }
}

absl::StatusOr<uint32_t> ServerDirectory::Resolve(const std::string& name) {
  if (const auto built_in = FindBuiltIn(name)) {
    RETURN_IF_ERROR(built_in->status());
    return kBuiltInAddress;
  }
  if (!IsListed(name)) return Unlisted();
  if (const std::optional<uint32_t> known = AddressOf(name)) return *known;
  if (names_.size() >= kMaxNamesPerRun) {
    return Refuse(absl::StrCat("a run may resolve at most ", kMaxNamesPerRun, " names"));
  }
  ++last_address_;
  while (IsListed(Dotted(last_address_))) ++last_address_;
  addresses_[name] = last_address_;
  names_[last_address_] = name;
  return last_address_;
}

std::string ServerDirectory::HostAt(DialledAddress dialled) const {
  if (const auto named = names_.find(dialled.address); named != names_.end()) return named->second;
  std::string literal = Dotted(dialled.address);
  if (FindRule(literal, dialled.port) != nullptr) return literal;
  const bool local = dialled.address == kLoopback && FindRule("localhost", dialled.port) != nullptr;
  return local ? "localhost" : "";
}

bool ServerDirectory::IsOpaque(DialledAddress dialled) const {
  if (IsForBuiltIn(dialled)) return false;
  const Host* rule = FindRule(HostAt(dialled), dialled.port);
  return rule != nullptr && rule->opaque();
}

std::optional<WrongPort> ServerDirectory::FindWrongPort(DialledAddress dialled) const {
  if (IsForBuiltIn(dialled)) return std::nullopt;
  const std::string known = HostAt(dialled);
  const std::string host = known.empty() ? Dotted(dialled.address) : known;
  if (FindRule(host, dialled.port) != nullptr) return std::nullopt;
  if (IsListed(host)) return DescribeWrongPort(host, dialled.port);
  if (dialled.address != kBuiltInAddress) return std::nullopt;
  return WrongPort{
      .reason = absl::StrCat("AWS endpoints and the cluster take only HTTPS on port 443, not port ",
                             dialled.port),
      .takes_http = true};
}

WrongPort ServerDirectory::DescribeWrongPort(const std::string& host, uint32_t port) const {
  WrongPort wrong = {.host = host};
  std::set<uint32_t> granted;
  for (const Host& rule : rules_) {
    if (!MatchesHost(rule.pattern(), host)) continue;
    granted.insert(rule.port());
    wrong.takes_http = wrong.takes_http || !rule.opaque();
  }
  absl::string_view remedy = granted.size() == 1 ? "that port" : "one of those";
  if (port == kHttpPort && granted.contains(kHttpsPort)) remedy = "https://";
  wrong.reason = absl::StrCat("this host is granted on ", granted.size() == 1 ? "port " : "ports ",
                              absl::StrJoin(granted, ", "), ", not on port ", port, "; use ",
                              remedy, ", or ask an operator for an egress rule with port: ", port);
  return wrong;
}

absl::StatusOr<AdmittedServer> ServerDirectory::Admit(DialledAddress dialled, std::string name,
                                                      bool tls) const {
  if (name.empty()) name = HostAt(dialled);
  if (name.empty()) return Refuse("the connection names no server; connect by host name");
  if (const auto built_in = FindBuiltIn(name)) {
    if (tls && IsForBuiltIn(dialled)) return *built_in;
    return Refuse("this host takes only HTTPS on port 443, at the address to which it resolves");
  }
  if (!IsListed(name)) return Unlisted();
  if (AddressOf(name) != dialled.address) {
    return Refuse(absl::StrCat("the connection names ", Quote(name), ", which is not at ",
                               Dotted(dialled.address), ", the address dialled"));
  }
  const Host* rule = FindRule(name, dialled.port);
  if (rule == nullptr) return Refuse(DescribeWrongPort(name, dialled.port).reason);
  if (rule->opaque()) {
    return Refuse(absl::StrCat("no egress rule of your grant takes HTTP for this host on port ",
                               dialled.port, "; an operator can add one"));
  }
  AdmittedServer site = {.server = {.host = name, .port = dialled.port, .tls = tls}};
  site.is_signed = std::ranges::any_of(rules_, [&](const Host& other) {
    return other.signed_by_gateway() && other.port() == dialled.port && other.pattern() == name;
  });
  if (site.is_signed) site.placeholder_ids = placeholder_ids_;
  return site;
}

std::optional<absl::StatusOr<AdmittedServer>> ServerDirectory::FindBuiltIn(
    const std::string& name) const {
  if (name == kKubernetesHost)
    return AdmittedServer{.kind = AdmittedServer::Kind::kKubernetes, .server = {name}};
  std::optional<Endpoint> endpoint = catalog_.Find(name);
  if (!endpoint) return std::nullopt;
  if (!aws_granted_) {
    return Refuse(
        "your grant gives no AWS access; an operator can add aws { access: READ_ONLY } to it");
  }
  return AdmittedServer{
      .kind = AdmittedServer::Kind::kAws, .server = {name}, .endpoint = *std::move(endpoint)};
}

const Host* ServerDirectory::FindRule(absl::string_view host, uint32_t port) const {
  const auto found = std::ranges::find_if(rules_, [&](const Host& rule) {
    return rule.port() == port && MatchesHost(rule.pattern(), host);
  });
  return found == rules_.end() ? nullptr : &*found;
}

bool ServerDirectory::IsListed(absl::string_view host) const {
  return IsHostName(host) && std::ranges::any_of(rules_, [&](const Host& rule) {
           return MatchesHost(rule.pattern(), host);
         });
}

std::optional<uint32_t> ServerDirectory::AddressOf(const std::string& host) const {
  if (host == "localhost") return kLoopback;
  if (const auto bytes = ParseAddress(host); bytes && bytes->size() == sizeof(uint32_t)) {
    uint32_t address = 0;
    for (const uint8_t byte : *bytes) address = address << 8 | byte;
    return address;
  }
  const auto found = addresses_.find(host);
  if (found == addresses_.end()) return std::nullopt;
  return found->second;
}

}  // namespace sandy::gateway
