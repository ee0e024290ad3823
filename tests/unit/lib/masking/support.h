#pragma once

#include <random>
#include <string>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "lib/base/status.h"
#include "lib/masking/masker.h"

namespace sandy::masking {

// Letters and digits that look generated, and are the same in every run.
inline std::string Generated(size_t size, unsigned seed = 1) {
  constexpr absl::string_view kGroups[] = {"abcdefghijkmnopqrstuvwxyz", "ABCDEFGHJKLMNPQRSTUVWXYZ",
                                           "0123456789"};
  std::minstd_rand random(seed);
  std::string text;
  while (text.size() < size) {
    const absl::string_view group = kGroups[text.size() % 3];
    text += group[random() % group.size()];
  }
  return text;
}

inline std::string PemLine(absl::string_view edge) {
  return absl::StrCat("-----", edge, " RSA PRIVATE", " KEY-----");
}

// An example's secrets stand between « and ». "~" is left out of both forms, so that no example
// shows a whole token to a scanner, and "§" stands for 36 generated characters.
inline std::string Original(absl::string_view example) {
  return absl::StrReplaceAll(example, {{"«", ""}, {"»", ""}, {"~", ""}, {"§", Generated(36)}});
}

inline std::string Expected(absl::string_view example, absl::string_view mask = "[masked]") {
  std::string text(example);
  for (size_t begin = 0; (begin = text.find("«")) != text.npos;) {
    text.replace(begin, text.find("»") + strlen("»") - begin, std::string(mask));
  }
  return Original(text);
}

inline absl::StatusOr<std::string> InPieces(Masker& masker, absl::string_view body, size_t size) {
  std::string out;
  for (size_t at = 0; at < body.size(); at += size) {
    RETURN_IF_ERROR(masker.Add(body.substr(at, size), /*last=*/false, out));
  }
  RETURN_IF_ERROR(masker.Add("", /*last=*/true, out));
  return out;
}

}  // namespace sandy::masking
