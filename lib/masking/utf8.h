#pragma once

#include <cstdint>
#include <string>

namespace sandy::masking {

// A surrogate, or a number past Unicode's last, becomes U+FFFD.
inline void AppendUtf8(uint32_t code, std::string& text) {
  if ((code & ~0x7FFU) == 0xD800 || code > 0x10FFFF) code = 0xFFFD;
  if (code < 0x80) return text.push_back(static_cast<char>(code));
  const int following = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>(0xFF80 >> following | code >> (6 * following));
  for (int i = following - 1; i >= 0; --i)
    text += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
}

}  // namespace sandy::masking
