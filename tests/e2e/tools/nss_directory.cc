// A source of accounts for glibc, in the place of SSSD. The file that $TEST_DIRECTORY names has
// lines such as "user dana 21001" and "group staff 21500". While it holds "hang", no lookup
// returns. Each lookup is noted in the same path with ".log" added.
#include <grp.h>
#include <nss.h>
#include <pwd.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <optional>
#include <string>
#include <thread>

namespace {

struct Account {
  std::string name;
  uint32_t id = 0;
};

bool Hangs(const std::string& path) {
  std::string word;
  return std::ifstream(path) >> word && word == "hang";
}

// `key` is a name, or an id in digits.
std::optional<Account> Find(const std::string& kind, const std::string& key) {
  const char* const variable = std::getenv("TEST_DIRECTORY");
  if (variable == nullptr) return std::nullopt;
  const std::string path = variable;
  std::ofstream(path + ".log", std::ios::app) << kind + " " + key + "\n";
  while (Hangs(path)) std::this_thread::sleep_for(std::chrono::milliseconds(100));
  std::ifstream file(path);
  Account account;
  for (std::string of; file >> of >> account.name >> account.id;) {
    if (of == kind && (account.name == key || std::to_string(account.id) == key)) return account;
  }
  return std::nullopt;
}

void Fill(passwd* entry, char* name, uint32_t id) {
  char* const empty = name + std::strlen(name);
  *entry = {name, empty, id, id, empty, empty, empty};
}

void Fill(group* entry, char* name, uint32_t id) {
  static char* no_members = nullptr;
  *entry = {name, name + std::strlen(name), id, &no_members};
}

template <typename Entry>
nss_status Answer(const std::optional<Account>& account, Entry* entry, char* buffer, size_t size,
                  int* error) {
  if (!account || account->name.size() >= size) {
    *error = account ? ERANGE : ENOENT;
    return account ? NSS_STATUS_TRYAGAIN : NSS_STATUS_NOTFOUND;
  }
  std::memcpy(buffer, account->name.c_str(), account->name.size() + 1);
  Fill(entry, buffer, account->id);
  return NSS_STATUS_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): glibc sets these names.
extern "C" {

nss_status _nss_directory_getpwnam_r(const char* name, passwd* entry, char* buffer, size_t size,
                                     int* error) {
  return Answer(Find("user", name), entry, buffer, size, error);
}

nss_status _nss_directory_getpwuid_r(uid_t uid, passwd* entry, char* buffer, size_t size,
                                     int* error) {
  return Answer(Find("user", std::to_string(uid)), entry, buffer, size, error);
}

nss_status _nss_directory_getgrnam_r(const char* name, group* entry, char* buffer, size_t size,
                                     int* error) {
  return Answer(Find("group", name), entry, buffer, size, error);
}

nss_status _nss_directory_getgrgid_r(gid_t gid, group* entry, char* buffer, size_t size,
                                     int* error) {
  return Answer(Find("group", std::to_string(gid)), entry, buffer, size, error);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
