#pragma once

#include <deque>
#include <string>
#include <vector>

namespace sandy {

// Guesses what a user's next run will import, from what their last runs did. A package that is
// loaded for nothing slows down each refill, and each of the next script's garbage collections.
class RecentPackages {
 public:
  void NoteRun(const std::vector<std::string>& imported);

  // At most `most`, the most recently imported first. While the user moves from one package to
  // another, that is all of them. Once they run the same imports twice in a row, it is only those,
  // and any that they have left before and come back to.
  std::vector<std::string> Likely(size_t most) const;

 private:
  bool HasComeBackTo(const std::string& package) const;

  std::deque<std::vector<std::string>> runs_;  // The newest first. None is empty.
};

}  // namespace sandy
