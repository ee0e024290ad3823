#include "lib/masking/names.h"

#include <algorithm>
#include <span>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "lib/masking/word_set.h"

namespace sandy::masking {
namespace {

using Words = std::span<const std::string>;

struct NameWords {
  WordSet stems{
      "pass pwd pswd psk _pw -pw .pw dpw tpw secret token key cred auth cookie bearer jwt salt "
      "pepper sig session sessid hmac licen seed mnemonic _pat _pin hook login encrypt community "
      "honeycomb bundle_ signer _priv _tok"
      " pw= pw: pw\" pw\\ user.info userinfo user_info"};

  // These also count at the end of a longer word, as in PGPASSWORD.
  WordSet password_endings{
      "password passwords passwd passphrase passcode pswd dbpass requirepass storepass keypass "
      "adminpass rootpass userpass masterauth psk pwd pw"};
  WordSet secret_endings{
      "apikey secretkey accesskey privatekey privkey authkey masterkey appkey licensekey "
      "clientsecret appsecret jwtsecret authtoken accesstoken apitoken refreshtoken sessiontoken"};
  WordSet secrets{"authtok bearer jwt pepper mnemonic authorization"};
  WordSet likely{"tokens apikeys pat salt community"};
  WordSet weak{
      "authentication signature sig hmac session sessionid phpsessid jsessionid seed "
      "license licence secrets keys login encrypt appid signer priv sec sk tok"};

  // What comes before "key", "token" or "secret" says whether it is a credential.
  WordSet secret_keys{
      "api secret private priv access encryption encrypt decryption signing sign master license "
      "licence app application auth client shared account subscription service admin write deploy "
      "hmac jwt session consumer crypto aes cipher fernet webhook integration ingest ingestion "
      "insert role server unseal root mac bgp security activation"};
  WordSet plain_keys{
      "partition sort hash range foreign unique object s3 cache idempotency idempotent "
      "public pub publishable site kms tag topology label parameter output input attribute "
      "project issue lock shard dedupe dedup deduplication message msg i18n translation row "
      "column index map metric group json config state file bucket prefix source destination "
      "target evaluated start next correlation entity item lookup search filter feature "
      "flag annotation selector taint condition context header field host queue topic business "
      "time mapping route response value by resource rate body bound watermark subject roles "
      "property meta tagging boundary ssh s3object natural ordering binding redis manifest "
      "dimension template artifact code name id gpg pgp"};
  WordSet plain_tokens{
      "next page pagination paging continuation continue forward backward previous prev start "
      "starting marker cursor client request idempotency idempotent creation change lock sequence "
      "sync resume version revision concurrency update result retrieval query cancellation "
      "fencing dkim purchase offer feedback anomaly unit share registration design last per "
      "grant checkpoint consumption product task block configuration unexpected eos bos pad unk "
      "stop"};
  WordSet forwarders{"proxy fastcgi uwsgi scgi grpc memcached"};  // As in nginx's proxy_pass.
  WordSet plain_token_counts{"max min input output prompt completion total num cached dkim http"};
  WordSet secret_secrets{
      "client jwt session app application api shared webhook hook signing cookie oauth hmac "
      "consumer token encryption key nextauth access csrf totp otp mfa radius verify"};
  WordSet plain_secrets{
      "existing pull tls ssl cert certificate ca k8s kube kubernetes source target external "
      "sealed image manager from"};

  // A name that starts with one of these is a switch or a limit.
  WordSet switches{
      "enable disable use require allow is has no max min num skip automount generate show hide "
      "manage store force include mask redact expire hard"};
  // A name that holds one of these goes with a digest or with something meant to be seen.
  WordSet published{"checksum digest fingerprint thumbprint sha md etag public publishable pub"};
  WordSet domains{"com io net org dev"};
  // These can follow the word that decides, and change nothing.
  WordSet suffixes{
      "value val string str binary b base encoded data prod production staging stage dev test old "
      "new primary secondary current previous v plain plaintext text raw hex pem json live ro rw "
      "readonly readwrite reader writer admin root master replica backup app confirmation confirm "
      "material content contents override fallback"};
  // A name that ends in one of these, such as SECRET_ARN, describes a value that is not a secret.
  WordSet explaining{
      "id ids uid uuid guid arn arns name names ref refs reference from url urls uri uris endpoint "
      "endpoints link host hosts hostname domain domains address addr port file files filename "
      "path paths dir directory folder location mount volume type types kind format mode method "
      "methods scheme algorithm algorithms alg algo spec usage length len size bytes bits count "
      "limit min max ttl age lifetime duration timeout interval period window seconds secs sec ms "
      "minutes hours days expiry expires expiration expired validity at on date time timestamp "
      "used changed created updated rotated rotation version revision status state enabled "
      "disabled required policy policies provider source store backend manager service server "
      "issuer audience scope scopes claim claims prefix suffix pattern regex expression template "
      "field fields header headers param parameter property attribute label labels selector "
      "namespace region bucket table queue topic role user username owner email account alias "
      "description message msg error reason hint prompt stdin env var variable command cmd helper "
      "process strategy strength complexity level class hash commit rev tag image trace span "
      "traceparent tracestate ptr nonce cursor marker iterator integrity cert certs certificate "
      "certificates ca crt csr bundle chain pair ring vault schema arg yaml yml txt conf xml "
      "properties ini toml sh py js ts go java rb php html log cache total rate errors failures "
      "kid mirror blob xpath vendor behavior list specs generation map zone run attempts sid "
      "function stack number hasher hashers encoder validator validators lifespan rule rules "
      "cluster group stream resource instance build release etag"};
};

const NameWords& KnownNameWords() {
  static const NameWords vocabulary;
  return vocabulary;
}

// "oauth2" is looked up as "oauth".
absl::string_view WithoutDigits(absl::string_view word) {
  while (!word.empty() && absl::ascii_isdigit(word.back())) word.remove_suffix(1);
  return word;
}

bool In(const WordSet& set, absl::string_view word) {
  return set.Has(word) || set.Has(WithoutDigits(word));
}

bool EndsWithAny(absl::string_view word, const WordSet& endings) {
  return std::ranges::any_of(endings, [&](auto ending) { return absl::EndsWith(word, ending); });
}

NameKind ByQualifier(absl::string_view before, const WordSet& secret, const WordSet& plain,
                     NameKind otherwise) {
  if (In(secret, before)) return NameKind::kSecret;
  return In(plain, before) ? NameKind::kPlain : otherwise;
}

NameKind KindOfKey(absl::string_view word, absl::string_view before) {
  const absl::string_view qualifier = word == "key" ? before : absl::StripSuffix(word, "key");
  const bool says_little =
      word != "key" || before.empty() || before == "primary" || before == "secondary";
  return ByQualifier(qualifier, KnownNameWords().secret_keys, KnownNameWords().plain_keys,
                     says_little ? NameKind::kWeak : NameKind::kLikely);
}

NameKind KindOfPassword(absl::string_view word, absl::string_view before) {
  if (EndsWithAny(word, KnownNameWords().password_endings)) return NameKind::kPassword;
  if (word == "auth" && (before == "redis" || before == "valkey")) return NameKind::kPassword;
  if (before == "pass" && (word == "phrase" || word == "word")) return NameKind::kPassword;
  if (word != "pass" && word != "pin") return NameKind::kUnknown;
  if (KnownNameWords().forwarders.Has(before)) return NameKind::kPlain;
  return before.empty() ? NameKind::kSecret : NameKind::kPassword;
}

// `before` is the previous word, or empty.
NameKind KindOfWord(absl::string_view word, absl::string_view before) {
  const NameWords& known = KnownNameWords();
  if (const NameKind kind = KindOfPassword(word, before); kind != NameKind::kUnknown) return kind;
  if (known.secrets.Has(word) || EndsWithAny(word, known.secret_endings)) return NameKind::kSecret;
  if (absl::EndsWith(word, "key")) return KindOfKey(word, before);
  if (word == "team" && before == "honeycomb") return NameKind::kLikely;
  if (word == "keys" && (before == "cookie" || In(known.secret_keys, before)))
    return NameKind::kLikely;
  if (word == "token") return In(known.plain_tokens, before) ? NameKind::kPlain : NameKind::kSecret;
  if (word == "tokens" && In(known.plain_token_counts, before)) return NameKind::kPlain;
  if (absl::EndsWith(word, "secret")) {
    return ByQualifier(before, known.secret_secrets, known.plain_secrets, NameKind::kSecretOrName);
  }
  if (word == "credential" || word == "credentials" || word == "creds") {
    return NameKind::kSecretOrName;
  }
  if (absl::EndsWith(word, "cookie") || word == "cookies") return NameKind::kCookie;
  if ((word == "info" && before == "user") || word == "userinfo" || word == "auth" ||
      word == "oauth") {
    return NameKind::kLogin;
  }
  if (known.likely.Has(word) || absl::EndsWith(word, "token")) return NameKind::kLikely;
  return known.weak.Has(word) ? NameKind::kWeak : NameKind::kUnknown;
}

NameKind KindOfLast(Words words) {
  const absl::string_view before = words.size() > 1 ? words[words.size() - 2] : absl::string_view();
  return KindOfWord(WithoutDigits(words.back()), before);
}

// A few names are secrets even though their last word is harmless or unknown.
bool IsKnownException(Words words) {
  if (words.size() < 2) return false;
  const std::string& before = words[words.size() - 2];
  // Ruby's Bundler names a login after its host, as in BUNDLE_GEMS__EXAMPLE__COM.
  if (words[0] == "bundle") return words.size() > 2 && KnownNameWords().domains.Has(words.back());
  if (words.back() == "hash") return before == "password";
  return words.back() == "id" && before == "secret" && words.size() > 2 &&
         (words[0] == "vault" || words[words.size() - 3] == "approle");
}

bool NamesWebhook(Words words) {
  if (words.size() > 1 && (words.back() == "url" || words.back() == "uri")) {
    words = words.first(words.size() - 1);
  }
  return words.back() == "webhook" || words.back() == "hook";
}

// The last word that means anything decides, as it does in English.
NameKind KindOfWords(Words words) {
  const NameWords& known = KnownNameWords();
  if (std::ranges::any_of(words, [&](const auto& word) { return In(known.published, word); })) {
    // A framework's prefix, as in NEXT_PUBLIC_DB_PASSWORD, does not make a password harmless.
    return KindOfLast(words) == NameKind::kPassword && !In(known.published, words[0])
               ? NameKind::kPassword
               : NameKind::kPlain;
  }
  if (words.size() > 2 && words.back() == "value" && words[words.size() - 2] == "header") {
    return std::max(NameKind::kWeak, KindOfWords(words.first(words.size() - 2)));
  }
  while (words.size() > 1 && In(known.suffixes, words.back()))
    words = words.first(words.size() - 1);
  if (words.back() == "key" && std::ranges::count(words, "kms") > 0) return NameKind::kPlain;
  if (IsKnownException(words)) return NameKind::kSecret;
  if (const NameKind last = KindOfLast(words); last != NameKind::kUnknown) {
    const bool is_switch = words.size() > 1 && known.switches.Has(words[0]);
    return is_switch ? std::min(last, NameKind::kLikely) : last;
  }
  if (NamesWebhook(words)) return NameKind::kWeak;
  if (In(known.explaining, words.back()) || words[0] == "certificate") return NameKind::kPlain;
  // As in API_KEY_STRIPE, but also in passwordEncoder: the value's form has to decide.
  for (size_t count = words.size() - 1; count > 0; --count) {
    if (KindOfLast(words.first(count)) >= NameKind::kSecretOrName) return NameKind::kLikely;
  }
  return NameKind::kUnknown;
}

}  // namespace

std::vector<std::string> SplitWords(absl::string_view name) {
  std::vector<std::string> words;
  bool in_word = false;
  for (size_t i = 0; i < name.size(); ++i) {
    const char c = name[i];
    if (!absl::ascii_isalpha(c) && !(in_word && absl::ascii_isdigit(c))) {
      in_word = false;
      continue;
    }
    if (in_word && absl::ascii_isupper(c)) {
      // "dbPassword" and "DBPassword" both split before the P. "ARNs" is not split.
      const absl::string_view rest = name.substr(i + 1);
      const bool starts_word = !rest.empty() && absl::ascii_islower(rest[0]) && rest != "s";
      in_word = absl::ascii_isupper(name[i - 1]) && !starts_word;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    words.back() += absl::ascii_tolower(c);
  }
  return words;
}

Names::Names(const std::vector<std::string>& secret_names,
             const std::vector<std::string>& plain_names) {
  for (const std::string& name : secret_names) {
    if (auto words = SplitWords(name); !words.empty()) secret_names_.push_back(std::move(words));
  }
  for (const std::string& name : plain_names) {
    plain_names_.push_back(absl::StrJoin(SplitWords(name), ""));
  }
}

NameKind Names::Classify(absl::string_view name) const {
  const std::vector<std::string> words = SplitWords(name);
  const auto same = [](const std::string& word, const std::string& listed) {
    return word == listed || WithoutDigits(word) == listed;
  };
  for (const auto& listed : secret_names_) {
    if (!std::ranges::search(words, listed, same).empty()) return NameKind::kAlways;
  }
  if (!plain_names_.empty() && std::ranges::count(plain_names_, absl::StrJoin(words, "")) > 0) {
    return NameKind::kExempt;
  }
  // Of a path or a Kubernetes annotation, only the last part counts.
  const size_t slash = name.rfind('/');
  if (slash == name.npos) return words.empty() ? NameKind::kUnknown : KindOfWords(words);
  if (absl::StartsWith(name, "checksum/")) return NameKind::kPlain;
  return Classify(name.substr(slash + 1));
}

std::vector<std::string> Names::Stems() const {
  std::vector<std::string> stems(KnownNameWords().stems.begin(), KnownNameWords().stems.end());
  for (const auto& words : secret_names_) {
    stems.push_back(std::ranges::max(words, {}, &std::string::size));
  }
  return stems;
}

}  // namespace sandy::masking
