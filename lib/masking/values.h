// Whether a value is a secret, given what its name says.
#pragma once

#include <absl/strings/string_view.h>

#include "lib/masking/findings.h"
#include "lib/masking/names.h"

namespace sandy::masking {

// Whether it stands for a secret that is kept elsewhere, or is left out: "${DB_PASSWORD}", "****".
bool IsPlaceholder(absl::string_view value);

bool IsUuid(absl::string_view value);

// Mixed letters and digits that make no words. Unlike key material, it may be short, and is not
// hex.
bool LooksLikeGeneratedPassword(absl::string_view value);

// A switch such as "true", a short number, or a file's path.
bool IsPlainSetting(absl::string_view value);

// Whether it is a word such as "Bearer", which comes before the secret in a header.
bool IsScheme(absl::string_view word);

// Whether it looks generated, and is not of a form that ids and digests have.
bool LooksRandom(absl::string_view value);

// Whether it looks generated. Hex and shorter values count too.
bool LooksLikeKeyMaterial(absl::string_view value);

// Whether it looks generated, or is one word that mixes letters with digits or symbols.
bool LooksLikeCredential(absl::string_view value);

// Whether it is "USER:PASSWORD" in base64.
bool IsEncodedLogin(absl::string_view value);

// Adds `value`, which is part of the findings' text, if it is a secret under a name of this kind.
// Of "Bearer abc123" it adds only the token. Gives whether it added anything.
bool FindNamedSecret(NameKind kind, absl::string_view value, Findings& findings);

}  // namespace sandy::masking
