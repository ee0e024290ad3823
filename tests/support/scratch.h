#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace sandy {

// A temporary folder that all users can enter, on a disk that supports id-mapped mounts.
class Scratch {
 public:
  Scratch() {
    if (mkdtemp(path_.data()) == nullptr) std::abort();
    std::filesystem::permissions(path_, static_cast<std::filesystem::perms>(0755));
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { std::filesystem::remove_all(path_); }

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

  // Makes the file and its folders, and gives its path.
  std::string Write(const std::string& name, const std::string& content) const {
    std::filesystem::create_directories(std::filesystem::path(*this / name).parent_path());
    std::ofstream(*this / name) << content;
    return *this / name;
  }

 private:
  std::string path_ = "/var/tmp/sandy-test-XXXXXX";
};

}  // namespace sandy
