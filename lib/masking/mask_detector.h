#pragma once

#include <string>

#include <absl/strings/string_view.h>

namespace sandy::masking {

// Looks for masks in what a script sends, which may come in pieces. It knows them also under URL,
// JSON and XML escapes, in base64, and in gzip under base64 if that is all in one piece: these are
// the forms in which a script gets them, or in which its SDK would send them back.
class MaskDetector {
 public:
  // Returns whether a mask has appeared in this piece or an earlier one.
  bool Add(absl::string_view piece);

 private:
  std::string tail_;
  bool found_ = false;
};

}  // namespace sandy::masking
