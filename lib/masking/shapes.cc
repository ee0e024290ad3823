#include "lib/masking/shapes.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>

#include "lib/masking/colour.h"
#include "lib/masking/values.h"

namespace sandy::masking {
namespace {

using enum Shape::Anchor;

constexpr size_t kLineBytes = 400;

bool HasDigitOrMixedCase(absl::string_view token) {
  const absl::string_view body = token.substr(token.size() / 3);
  return std::ranges::any_of(body, absl::ascii_isdigit) ||
         (std::ranges::any_of(body, absl::ascii_isupper) &&
          std::ranges::any_of(body, absl::ascii_islower));
}

bool EndsInKeyMaterial(absl::string_view token) {
  return LooksLikeKeyMaterial(token.substr(token.size() - std::min<size_t>(token.size(), 40)));
}

// In "http://host:8080/users/@me", what follows the colon is a port and a path.
bool IsUrlPassword(absl::string_view password) {
  const size_t end = password.find_first_not_of("0123456789");
  return end == 0 || end == password.npos || !absl::StrContains("/?,", password[end]);
}

bool LooksLikeChosenPassword(absl::string_view word) {
  return LooksLikeCredential(word) && !absl::StartsWithIgnoreCase(word, "test");
}

bool IsEncodedPrivateKey(absl::string_view text) {
  std::string pem;
  return absl::Base64Unescape(text.substr(0, text.size() / 4 * 4), &pem) &&
         absl::StrContains(pem, "PRIVATE KEY");
}

// A hyphen counts as part of a word, so that a long run of tokens' characters is searched only
// once.
bool ContinuesWord(absl::string_view text, size_t offset) {
  if (offset == 0) return false;
  const char last = text[offset - 1];
  if (!absl::ascii_isalnum(last) && last != '_' && last != '-') return false;
  const bool follows_escape = (offset >= 2 && text[offset - 2] == '\\') ||
                              (offset >= 3 && text[offset - 3] == '%') ||
                              (offset >= 6 && text.substr(offset - 6, 4) == "\\u00");
  return !follows_escape && !EndsInColour(text.substr(0, offset));
}

}  // namespace

// A word of a shell command, with or without quotes. It does not start as an option does.
#define ARGUMENT R"re((?:'([^'\n]+)'|\\?"([^"\n]*[^"\n\\])\\?"|([^\s'"\\-][^\s'"\\;]*)))re"
// The rest of a command, up to one of its options.
#define OPTIONS R"re((?:[^\n|;&]|\\\r?\n){0,300}?\s)re"

std::span<const Shape> SecretShapes() {
  // clang-format off
  static const Shape shapes[] = {
      // Tokens that start with their issuer's prefix.
      {"ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", kStartOfWord, Pattern(R"(gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{30,})")},
      {"glpat- glrt- gldt- glptt- glcbt- gloas-", kStartOfWord, Pattern(R"(gl[a-z]+-[\w-]{16,}(?:\.[\w-]+)*)"), HasDigitOrMixedCase},
      {"xox xapp-", kStartOfWord, Pattern(R"((?:xox[abeoprs]|xapp)-[A-Za-z0-9-]{10,})"), HasDigitOrMixedCase},
      {"sk_live_ sk_test_ rk_live_ rk_test_ whsec_", kStartOfWord, Pattern(R"([sr]k_(?:live|test)_[A-Za-z0-9]{8,}|whsec_[A-Za-z0-9+/=]{16,})")},
      {"sk-", kStartOfWord, Pattern(R"(sk-[\w-]{20,})"), EndsInKeyMaterial},
      {"aiza gocspx- ya29.", kStartOfWord, Pattern(R"((AIza[\w-]{30,40})(?:[^\w+/=-]|$)|GOCSPX-[\w-]{20,}|ya29\.[\w.-]{20,})")},
      {"sg.", kStartOfWord, Pattern(R"(SG\.[\w-]{16,}\.[\w-]{16,})")},
      {"npm_ hf_ shpat_ shpss_ shpca_ lin_api_ dop_v1_ doo_v1_ sbp_ gsk_", kStartOfWord, Pattern(R"([a-z_1]+_[A-Za-z0-9]{30,})"), HasDigitOrMixedCase},
      {"glsa_ glc_ dckr_pat_ sntrys_ sntryu_ pypi-ag hvs. hvb. hvr. sq0atp- sq0csp- tskey- nrak- nrii- pmak- atatt3 dp.st. dp.pt. pscale_ age-secret-key-1",
       kStartOfWord, Pattern(R"([A-Za-z0-9]+(?:\.[sp]t)?[._-]?[\w+/=-]{24,})"), HasDigitOrMixedCase},
      {"sk_ pk_ key- ntn_ secret_", kStartOfWord, Pattern(R"([a-z]+[-_]([A-Za-z0-9]{32,}))"), LooksLikeKeyMaterial},
      {"sdk-", kStartOfWord, Pattern(R"(sdk-([\w-]{36}))"), IsUuid},
      {"-us1 -us2 -us3 -us4 -us5 -us6 -us7 -us8 -us9", kOnItsLine, Pattern(R"(\b([0-9a-f]{32})-us\d)")},
      {"/token:", kAnywhere, Pattern(R"(/token:(\w{32,}))"), LooksLikeKeyMaterial},
      {"dapi pul-", kStartOfWord, Pattern(R"((?:dapi|pul-)[0-9a-f]{32,})")},
      {".atlasv1.", kAnywhere, Pattern(R"(\.atlasv1\.([\w-]{40,}))")},
      {"eyj", kStartOfWord, Pattern(R"(eyJ[\w-]{7,}\.[\w-]{2,}\.[\w-]{8,}(?:\.[\w-]{16,})*)")},

      // AWS's session tokens, and a secret key that follows its id.
      {"iqojb3jpz2lu fwogzxivyxdz fqogzxivyxdz", kStartOfWord, Pattern(R"([A-Za-z0-9+/=%]{60,})")},
      {"akia asia", kStartOfWord, Pattern(R"(A[KS]IA[A-Z0-9]{16}[\s,:;|"']{1,6}([A-Za-z0-9+/]{40})(?:[^A-Za-z0-9+/=]|$))"), LooksRandom},

      // Private keys in base64, with and without their PEM lines, and hashes of passwords.
      {"ls0tls1crudjti", kStartOfWord, Pattern(R"([A-Za-z0-9+/=]{60,})"), IsEncodedPrivateKey},
      {"mii", kStartOfWord, Pattern(R"(MII[A-Za-z0-9+/]{3}IBA(?:DAN|AK[BC])[A-Za-z0-9+/=]{40,})")},
      {"$2a$ $2b$ $2y$ $argon2 $apr1$ $6$ $5$ $y$", kAnywhere, Pattern(R"(\$\w+\$[\w./+=,$]{28,})")},

      // URLs and connection strings.
      {"://", kInUrlWithLogin, Pattern(R"(://[^\s/:"'<>\\]*:([^\s"<>\\@/]+(?:@[^\s"'<>\\@/,;]*)*|[^\s"'<>\\@]+)@[\w\[$.{-])"), IsUrlPassword},
      {"://", kInUrlWithLogin, Pattern(R"(://([\w-]{20,})(?::|:x-oauth-basic)?@)"), LooksLikeKeyMaterial},
      {R"(:\/\/)", kAnywhere, Pattern(R"(:\\/\\/[^\s/:"'<>\\]*:([^\s"<>\\/]+)@)")},
      {"%3a%2f%2f", kAnywhere, Pattern(R"((?i)%3a%2f%2f[\w.-]*%3a([\w.!*~-]+(?:%25\w+[\w.-]*)*)%40)")},
      {"@tcp( @unix(", kOnItsLine, Pattern(R"([\w.-]+:([^\s"']+)@(?:tcp|unix)\()")},
      {":thin:", kAnywhere, Pattern(R"(:thin:\w+/([^\s"'@]+)@)")},
      {";password= ;pwd= ;accountkey= ;sharedaccesskey= ,password=", kAnywhere, Pattern(R"(.\w+=(?:\{([^}\n]+)\}|([^\s;,"'<\\]+)))")},
      {"?password= &password=", kAnywhere, Pattern(R"(.\w+=([^\s&"'<\\]+))")},
      {"x-amz-signature= x-goog-signature= x-amz-security-token= ?signature= &signature= ;signature= ?sig= &sig= ;sig=",
       kAnywhere, Pattern(R"([^=]+=([\w%+/=~.-]{16,}))")},

      {".infura.io/ .alchemy.com/", kAnywhere, Pattern(R"([\w.]+/v\d/([\w-]{20,}))")},
      {"?code= &code= ?appid= &appid=", kAnywhere, Pattern(R"([^=]+=([\w%+/~.-]{24,}=*))"), LooksLikeKeyMaterial},

      // Webhooks, which need no other proof than their URL.
      {"hooks.slack.com/", kAnywhere, Pattern(R"(hooks\.slack\.com/\w+/(?:\w+/)+(\w{16,}))")},
      {"/api/webhooks/", kAnywhere, Pattern(R"(/api/webhooks/\d+/([\w-]{30,}))")},
      {"/incomingwebhook/", kAnywhere, Pattern(R"(/IncomingWebhook/([\w/-]{30,}))")},
      {".pagerduty.com/", kAnywhere, Pattern(R"(\.pagerduty\.com/(?:integration|x-ere)/(\w{20,}))")},
      {"/hooks/catch/", kAnywhere, Pattern(R"(/hooks/catch/\d+/(\w+))")},
      {"telegram.org/bot", kAnywhere, Pattern(R"(telegram\.org/bot\d+:([\w-]{30,}))")},
      {"/hook /webhook", kAnywhere, Pattern(R"(/(?:web)?hooks?(?:\.[\w.-]+)?/(?:[\w.-]+/){0,3}([\w-]{20,}))"), LooksLikeKeyMaterial},

      // The values of Authorization headers.
      {"bearer", kStartOfWord, Pattern(R"([Bb]earer ([\w.~+/=-]{16,}))"), HasDigitOrMixedCase},
      {"basic", kStartOfWord, Pattern(R"(Basic ([A-Za-z0-9+/]{8,}=*))"), IsEncodedLogin},
  };
  // clang-format on
  return shapes;
}

std::span<const Shape> CommandShapes() {
  // clang-format off
  static const Shape shapes[] = {
      {"mysql mariadb", kStartOfWord, Pattern(R"((?:mysql|mariadb)(?:-?(?:dump|admin|import|show|check))?(?: )" OPTIONS R"(| )-p)" ARGUMENT)},
      {"sshpass", kStartOfWord, Pattern(R"(sshpass -p ?)" ARGUMENT)},
      {"redis-cli valkey-cli", kStartOfWord, Pattern(R"(\w+-cli)" OPTIONS R"(-a )" ARGUMENT)},
      {"mongo", kStartOfWord, Pattern(R"(mongo(?:sh|dump|restore|export|import)?(?: )" OPTIONS R"(| )-p )" ARGUMENT)},
      {"login useradd", kStartOfWord, Pattern(R"((?:login|useradd)(?: -)" OPTIONS R"(| [\w.:/$-]+ -)" OPTIONS R"(| )-p )" ARGUMENT)},
      {"-passin -passout", kAnywhere, Pattern(R"(-pass\w+ pass:([^\s"'\\]+))")},
      {"-register", kAnywhere, Pattern(R"(-register)" OPTIONS R"(-(?:activation-)?code[ =])" ARGUMENT)},
      {"unseal", kStartOfWord, Pattern(R"((?i)unseal(?: key \d+:)? ([\w+/=]+))"), LooksLikeKeyMaterial},
      {"password", kStartOfWord, Pattern(R"((?i)password (?:for \S+ )?(?:is|was|to|-|(?:is |was )?(?:generated|set|changed|reset) (?:for \S+:|to)):? ([^\s"'`\\]{8,}))"), LooksLikeCredential},
      {"password", kStartOfWord, Pattern(R"((?i)password (?:(?:for \S+ )?(?:is|was|to|set to):? ['`]|`)([^\s'`]{6,})['`])")},
      {"zip~-p", kAnywhere, Pattern(R"(zip -P )" ARGUMENT)},
      {"http-basic.", kAnywhere, Pattern(R"(http-basic\.\S+ \S+ )" ARGUMENT)},  // Composer.
      {">auth('", kAnywhere, Pattern(R"(>auth\('([^'\n]+)'\))")},  // Redis, in PHP's stack traces.
      {"securestring", kStartOfWord, Pattern(R"re(SecureString",[^{}]{0,400}?"[Vv]alue": ?"([^"\n]+)")re")},
      {"sqlcmd", kStartOfWord, Pattern(R"(sqlcmd)" OPTIONS R"(-P ?)" ARGUMENT)},
      {"ldapsearch ldapadd ldapmodify", kStartOfWord, Pattern(R"(ldap\w+)" OPTIONS R"(-w )" ARGUMENT)},
      {"curl", kStartOfWord, Pattern(R"(curl)" OPTIONS R"((?:-[a-zA-Z]*u ?|--user[ =])\\?["']?[^\s:"']*:([^\s"'\\]+))")},
      {"htpasswd", kStartOfWord, Pattern(R"(htpasswd(?: -\w+)* -\w*b\w*(?: -\w+)* \S+ \S+ )" ARGUMENT)},
      {"rabbitmqctl", kStartOfWord, Pattern(R"(rabbitmqctl (?:add_user|change_password) \S+ )" ARGUMENT)},
      {"net", kStartOfWord, Pattern(R"(net user \S+ )" ARGUMENT), [](absl::string_view word) { return word[0] != '/'; }},
      {"convertto-securestring", kStartOfWord, Pattern(R"((?i)ConvertTo-SecureString (?:-String )?)" ARGUMENT)},
      {"chpasswd", kOnItsLine, Pattern(R"(echo \\?["']?[\w.-]+:([^\s"'\\]+)\\?["']? *\| *(?:sudo )?chpasswd)")},
      {"-stdin", kOnItsLine, Pattern(R"(echo (?:-n )?)" ARGUMENT R"( *\|[^|\n]*pass[^|\n]*-stdin)")},
      {"identified", kStartOfWord, Pattern(R"((?i)identified (?:with \w+ )?by (?:password )?)" R"re((?:'([^'\n]+)'|\\?"([^"\\\n]+)))re")},
      {"__construct(", kAnywhere, Pattern(R"(__construct\('\w+:[^'\n]*', '[^'\n]*', '([^'\n]+)')")},  // PDO, in PHP's stack traces.
      {R"("value":~")", kAnywhere, Pattern(R"re("value": "([^"\n]+)",\s+"type": "string",\s+"sensitive": true)re")},  // An output in Terraform's state.
      {"override_special", kStartOfWord, Pattern(R"re(override_special": ?(?:null|"[^\n]*?"),\s*"result": ?"([^"\n]+)")re")},  // Terraform's random_password.
      {":5432: :5439: :6432:", kAnywhere, Pattern(R"re((?m):\d+:[\w*-]+:[\w*.-]+:([^\s"']+)(?:["']|\r?$))re")},  // A line of .pgpass.
      {"sshpass", kStartOfWord, Pattern(R"re(sshpass\\?["'], \\?["']-p\\?["'], )re" ARGUMENT)},
      {"lftp", kStartOfWord, Pattern(R"(lftp(?: )" OPTIONS R"(| )-u ["']?[\w.@-]+,([^\s"'\\]+))")},
      {"sqlplus expdp impdp rman", kStartOfWord, Pattern(R"(\w+(?: -\w+| target)* ["']?\w+/([^\s"'@]+)@)")},
      {"alias~set config~host", kAnywhere, Pattern(R"((?:alias set|config host add) \S+ http\S+ \S+ )" ARGUMENT)},
      {"login", kStartOfWord, Pattern(R"(login ([\w.-]{20,}))"), LooksLikeKeyMaterial},
      {"~-p~ ~-k~ ~-w~ ~-a~", kAnywhere, Pattern(R"( -\w )" ARGUMENT), LooksLikeGeneratedPassword},
      {"nuget", kStartOfWord, Pattern(R"(nuget push)" OPTIONS R"(-k )" ARGUMENT)},
      {"pass~", kStartOfWord, Pattern(R"((?m)PASS ([^\s\\"/]+)(?:\r?$|\\[rn]))"), LooksLikeChosenPassword},  // FTP.
      {"stats~auth", kAnywhere, Pattern(R"(stats auth [^\s:]+:([^\s\\"]+))")},  // HAProxy.
      {"auth=(", kAnywhere, Pattern(R"(auth=\([^,\n]+, ?)" R"re((?:'([^'\n]+)'|\\?"([^"\\\n]+)))re")},  // Python's requests.
      {"set~password", kStartOfWord, Pattern(R"((?i)set password (?:for \S+ )?= ?(?:password\()?)" R"re((?:'([^'\n]+)'|\\?"([^"\\\n]+)))re")},
      {"following~password", kAnywhere, Pattern(R"(following password[^\n:]*:\s+([0-9a-f]{32}))")},  // Jenkins.
      {"secret-id secret_id", kAnywhere, Pattern(R"((?i)secret.id\\?["']?[ :=]+\\?["']?([\w-]{36}))"), IsUuid},  // Vault's AppRole.
  };
  // clang-format on
  return shapes;
}

void FindShape(const Shape& shape, size_t offset, Findings& findings) {
  const absl::string_view text = findings.text();
  if (shape.place == kStartOfWord && ContinuesWord(text, offset)) return;
  if (shape.place == kInUrlWithLogin) {
    const absl::string_view url = text.substr(offset, kMaxSecretBytes);
    const size_t end = url.find_first_of("@ \n\"");
    if (end == url.npos || url[end] != '@') return;
  }
  std::optional<absl::string_view> secret;
  if (shape.place == kOnItsLine) {
    absl::string_view before = text.substr(0, offset);
    before.remove_prefix(before.size() - std::min(before.size(), kLineBytes));
    before.remove_prefix(before.rfind('\n') + 1);
    secret = shape.pattern.Within(text.substr(findings.OffsetOf(before), before.size() + 16));
  } else {
    secret = shape.pattern.AtStart(text.substr(offset, kMaxSecretBytes));
  }
  if (secret && (shape.confirm == nullptr || shape.confirm(*secret)) && !IsPlaceholder(*secret)) {
    findings.Add(*secret);
  }
}

}  // namespace sandy::masking
