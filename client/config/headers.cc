#include "client/config/headers.h"

#include <algorithm>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "client/common/remote_user.h"
#include "client/config/secrets.h"
#include "client/config/values.h"
#include "lib/base/text.h"
#include "lib/masking/known_secrets.h"
#include "policy/mcp_headers.h"

namespace sandy::config {
namespace {

using masking::NameKind;

// This leaves room for the header that `auth` adds.
constexpr size_t kMaxOwnHeaders = policy::kMaxMcpHeaders - 2;

// Each variable stands after the literal with its index, so there is one more literal.
struct Template {
  std::vector<std::string> literals;
  std::vector<std::string> variables;
};

// A "${" that is never closed gives a variable with no name.
Template SplitTemplate(const std::string& text) {
  const std::vector<std::string> pieces = absl::StrSplit(text, "${");
  Template split = {.literals = {pieces[0]}};
  for (size_t i = 1; i < pieces.size(); ++i) {
    const size_t end = pieces[i].find('}');
    split.variables.push_back(end == std::string::npos ? "" : pieces[i].substr(0, end));
    split.literals.push_back(pieces[i].substr(end + 1));
  }
  return split;
}

bool NamesCredential(absl::string_view name) {
  const NameKind kind = masking::Names().Classify(name);
  return kind >= NameKind::kCookie || kind == NameKind::kLogin;
}

bool HoldsLiteralSecret(const Header& header) {
  const auto is_masked = [](const std::string& word) { return MaskSetting(word) != word; };
  const Template split = SplitTemplate(header.value);
  if (!split.variables.empty()) return std::ranges::any_of(split.literals, is_masked);
  return NamesCredential(header.name) || is_masked(absl::StrCat(header.name, "=", header.value));
}

// A reply that shows a secret is withheld, so a value that any text could hold must not count.
void AddHeaderSecret(const std::string& secret, v1::McpHeader& header) {
  if (secret.size() >= masking::KnownSecrets::kMinBytes &&
      std::ranges::count(header.secrets(), secret) == 0) {
    header.add_secrets(secret);
  }
}

// A variable may hold all of "Bearer TOKEN", and a server may show the token alone, or the password
// that it decoded.
void AddInnerSecrets(v1::McpHeader& header) {
  const std::vector<std::string> words = absl::StrSplit(header.value(), ' ', absl::SkipEmpty());
  if (header.name() != "authorization" || words.size() != 2) return;
  if (std::ranges::count(header.secrets(), header.value()) > 0) AddHeaderSecret(words[1], header);
  std::string login;
  if (absl::EqualsIgnoreCase(words[0], "Basic") && absl::Base64Unescape(words[1], &login) &&
      policy::CheckMcpHeaderValue(login).ok()) {
    AddHeaderSecret(words[1], header);
    AddHeaderSecret(login.substr(login.find(':') + 1), header);
  }
}

// Builds one server's headers.
class HeaderBuilder {
 public:
  HeaderBuilder(const Config& config, const ServerConfig& server,
                const client::Environment& environment, v1::McpRemote& remote)
      : owner_(absl::StrCat(" of ", server.name, " in ", Printable(config.manifest_path))),
        environment_(environment),
        remote_(remote) {}

  absl::Status Add(const Header& header, const std::string& key) {
    ASSIGN_OR_RETURN(const std::string value, Expand(header.value, key + owner_, environment_));
    ASSIGN_OR_RETURN(v1::McpHeader* const added, Append(header.name, value, key));
    for (const std::string& variable : SplitTemplate(header.value).variables) {
      const std::string part = client::Variable(environment_, variable);
      // A remote user's variables are all the operator's secrets.
      if (client::IsRemoteUser() || NamesCredential(header.name) ||
          !masking::FindSecretsOfValue(variable, part, finder_).empty()) {
        AddHeaderSecret(part, *added);
      }
    }
    AddInnerSecrets(*added);
    return absl::OkStatus();
  }

  absl::Status AddBasic(const BasicAuth& basic) {
    ASSIGN_OR_RETURN(const std::string user,
                     Expand(basic.username, "auth.username" + owner_, environment_));
    if (absl::StrContains(user, ':')) {
      return absl::PermissionDeniedError("auth.username" + owner_ + " cannot hold a colon");
    }
    std::string password;
    if (!basic.password_variable.empty()) {
      ASSIGN_OR_RETURN(password,
                       Resolve(basic.password_variable, "auth.password" + owner_, environment_));
    }
    const std::string encoded = absl::Base64Escape(absl::StrCat(user, ":", password));
    ASSIGN_OR_RETURN(v1::McpHeader* const added,
                     Append("authorization", "Basic " + encoded, "auth"));
    AddHeaderSecret(encoded, *added);
    AddHeaderSecret(password, *added);
    // Some services take an API key as the user's name. Others take an address that results show.
    for (const std::string& variable : SplitTemplate(basic.username).variables) {
      if (client::IsRemoteUser() || password.size() < masking::KnownSecrets::kMinBytes ||
          finder_.Classify(variable) >= NameKind::kLikely) {
        AddHeaderSecret(client::Variable(environment_, variable), *added);
      }
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<v1::McpHeader*> Append(const std::string& name, const std::string& value,
                                        const std::string& key) {
    if (const absl::Status fit = policy::CheckMcpHeaderValue(value); !fit.ok()) {
      return absl::PermissionDeniedError(
          absl::StrCat("the value for ", key, owner_, " ", fit.message(), "; check its variables"));
    }
    v1::McpHeader* const header = remote_.add_headers();
    header->set_name(absl::AsciiStrToLower(name));
    header->set_value(value);
    return header;
  }

  const std::string owner_;
  const client::Environment& environment_;
  v1::McpRemote& remote_;
  masking::Finder finder_;
};

std::string DescribeOAuth(const oauth::Settings& settings) {
  std::string text = "an OAuth token";
  if (!settings.client_id.empty()) absl::StrAppend(&text, ", for the client ", settings.client_id);
  if (!settings.secret_variable.empty())
    absl::StrAppend(&text, " with $", settings.secret_variable);
  if (!settings.token_url.empty()) {
    absl::StrAppend(&text, ", from ", HostOfUrl(settings.token_url).value_or(""));
  }
  return text;
}

}  // namespace

std::string ReadTemplate(const Field& field) {
  std::string text = field.Text();
  if (!std::ranges::all_of(SplitTemplate(text).variables, IsReferenceName)) {
    field.Fail(
        "each reference in it must be like \"${API_TOKEN}\", with a name of capitals, digits "
        "and _");
  } else if (Printable(text) != text) {
    field.Fail("must be one line of printable text");
  }
  return text;
}

absl::StatusOr<std::string> Expand(const std::string& text, absl::string_view needed_by,
                                   const client::Environment& environment) {
  const Template split = SplitTemplate(text);
  std::string expanded = split.literals[0];
  for (size_t i = 0; i < split.variables.size(); ++i) {
    ASSIGN_OR_RETURN(const std::string value, Resolve(split.variables[i], needed_by, environment));
    absl::StrAppend(&expanded, value, split.literals[i + 1]);
  }
  return expanded;
}

std::vector<Header> ReadHeaders(const Field& headers) {
  std::vector<Header> read;
  std::set<std::string> names;
  for (const Field& member : headers.Members()) {
    if (!member.present()) continue;
    const Header& header = read.emplace_back(Header{member.key(), ReadTemplate(member)});
    absl::Status fit = policy::CheckMcpHeaderName(header.name);
    fit.Update(policy::CheckMcpHeaderValue(header.value));
    if (!fit.ok()) {
      member.Fail(fit.message());
    } else if (!names.insert(absl::AsciiStrToLower(header.name)).second) {
      member.Fail("is given twice, since a header's name has no case; remove one");
    } else if (HoldsLiteralSecret(header)) {
      member.Fail(
          "must take its secret from a reference to an environment variable, such as "
          "\"${API_TOKEN}\" or \"Bearer ${API_TOKEN}\"");
    }
  }
  if (read.size() > kMaxOwnHeaders) {
    headers.Fail(absl::StrCat("can have at most ", kMaxOwnHeaders, " headers"));
  }
  return read;
}

absl::Status AddHeaders(const Config& config, const ServerConfig& server,
                        const client::Environment& environment, v1::McpRemote& remote) {
  HeaderBuilder builder(config, server, environment, remote);
  for (const Header& header : server.headers) {
    RETURN_IF_ERROR(builder.Add(header, "headers." + header.name));
  }
  if (!server.token_variable.empty()) {
    return builder.Add({"authorization", "Bearer ${" + server.token_variable + "}"}, "auth.token");
  }
  if (server.basic) return builder.AddBasic(*server.basic);
  if (server.oauth) {
    // oauth::AddToken finds the login by this name, and puts its id in its place.
    remote.set_login(oauth::LoginName(server.url, *server.oauth));
    remote.set_absence("its login was not read, because the code does not have its name as a word");
  }
  return absl::OkStatus();
}

std::vector<std::string> VariablesSentFor(const ServerConfig& server) {
  std::vector<std::string> variables;
  const auto add_from = [&variables](const std::string& text) {
    for (std::string& name : SplitTemplate(text).variables) AddOnce(variables, std::move(name));
  };
  for (const Header& header : server.headers) add_from(header.value);
  AddOnce(variables, server.token_variable);
  if (server.basic) {
    add_from(server.basic->username);
    AddOnce(variables, server.basic->password_variable);
  }
  if (server.oauth) {
    add_from(server.oauth->client_id);
    AddOnce(variables, server.oauth->secret_variable);
  }
  std::erase(variables, "");
  return variables;
}

std::vector<std::string> DescribeCredentials(const ServerConfig& server) {
  std::vector<std::string> phrases;
  if (!server.token_variable.empty()) {
    phrases.push_back("a bearer token, from $" + server.token_variable);
  }
  if (server.basic) {
    const std::string& password = server.basic->password_variable;
    phrases.push_back(absl::StrCat("Basic authentication as ", server.basic->username,
                                   password.empty() ? "" : ", with $", password));
  }
  if (server.oauth) phrases.push_back(DescribeOAuth(*server.oauth));
  for (const Header& header : server.headers) {
    const std::vector<std::string> variables = SplitTemplate(header.value).variables;
    phrases.push_back(absl::StrCat("the header ", header.name,
                                   variables.empty() ? ": " + header.value : ", from $",
                                   absl::StrJoin(variables, " and $")));
  }
  return phrases;
}

}  // namespace sandy::config
