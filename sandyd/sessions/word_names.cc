#include "sandyd/sessions/word_names.h"

#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "lib/base/crypto.h"

namespace sandy {
namespace {

constexpr absl::string_view kQualities =
    "agile amber bold brave brisk calm clear clever cool crisp deft eager early fair fleet fresh "
    "gentle glad golden grand green happy hardy humble jolly keen kind light lively lucky merry "
    "mild "
    "neat nimble noble proud quick quiet rapid ready sharp silver sleek steady sunny swift warm "
    "wise";
constexpr absl::string_view kAnimals =
    "badger beaver bison crane crow deer dingo dove eagle egret falcon ferret finch fox gecko "
    "goose "
    "hare hawk heron ibis jay koala lark lemur llama lynx marten mole moose newt orca otter owl "
    "panda puffin quail raven robin seal sparrow stork swan tapir tern toad trout whale wren";
constexpr absl::string_view kPlaces =
    "bay beach bluff brook canyon cape cave cliff coast cove creek dale delta dune falls field "
    "fjord "
    "ford forest glade glen grove harbor heath hill inlet isle knoll lagoon lake marsh meadow mesa "
    "moor oasis peak plain pond reef ridge river shore slope spring summit trail vale wood";

absl::string_view Pick(absl::string_view list) {
  const std::vector<absl::string_view> words = absl::StrSplit(list, ' ');
  return words[static_cast<unsigned char>(RandomBytes(1)[0]) % words.size()];
}

}  // namespace

std::string RandomSessionName() {
  return absl::StrCat(Pick(kQualities), "-", Pick(kAnimals), "-", Pick(kPlaces));
}

}  // namespace sandy
