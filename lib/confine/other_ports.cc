#include "lib/confine/other_ports.h"

#include <linux/bpf.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <cstddef>
#include <cstring>

#include "lib/base/file.h"
#include "lib/base/sandbox_layout.h"

namespace sandy {
namespace {

constexpr uint32_t kOwnAddresses = 0x7F000000;  // 127.0.0.0/9.
constexpr uint32_t kOwnAddressesMask = 0xFF800000;

// The kernel refuses a request with a stray byte, which `= {}` could leave in a union.
bpf_attr EmptyRequest() {
  bpf_attr request;
  std::memset(&request, 0, sizeof request);
  return request;
}

long Bpf(bpf_cmd command, bpf_attr& request) {
  return syscall(SYS_bpf, command, &request, sizeof request);
}

uint64_t Pointer(const void* data) { return reinterpret_cast<uintptr_t>(data); }

// A BPF program with one branch target: its end, where the kernel's own lookup goes on.
class Program {
 public:
  void Add(uint8_t code, uint8_t to, uint8_t from, int16_t offset, uint32_t value) {
    code_.push_back({code, to, from, offset, static_cast<int32_t>(value)});
  }
  void Copy(uint8_t to, uint8_t from) { Add(BPF_ALU64 | BPF_MOV | BPF_X, to, from, 0, 0); }
  void Set(uint8_t to, uint32_t value) { Add(BPF_ALU64 | BPF_MOV, to, 0, 0, value); }
  void Load(uint8_t to, uint8_t from, int16_t offset) {
    Add(BPF_LDX | BPF_MEM | BPF_W, to, from, offset, 0);
  }
  void Call(bpf_func_id helper) { Add(BPF_JMP | BPF_CALL, 0, 0, 0, helper); }
  void EndIf(uint8_t comparison, uint8_t left, uint32_t right) {
    branches_.push_back(code_.size());
    Add(comparison, left, 0, 0, right);
  }

  std::vector<bpf_insn> Finish() && {
    for (const size_t at : branches_) code_[at].off = static_cast<int16_t>(code_.size() - at - 1);
    Set(BPF_REG_0, SK_PASS);
    Add(BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
    return std::move(code_);
  }

 private:
  std::vector<bpf_insn> code_;
  std::vector<size_t> branches_;
};

std::vector<bpf_insn> Assemble(const guest::Launch& launch, int map) {
  constexpr uint8_t kLookup = BPF_REG_6;
  constexpr uint8_t kListener = BPF_REG_7;
  constexpr uint8_t kField = BPF_REG_2;
  constexpr int16_t kKeyOnStack = -4;
  Program program;
  program.Copy(kLookup, BPF_REG_1);

  // Skip anything that is not TCP over IPv4, is for the script's own addresses, or is for a port
  // that has a listener.
  program.Load(kField, kLookup, offsetof(bpf_sk_lookup, family));
  program.EndIf(BPF_JMP32 | BPF_JNE, kField, AF_INET);
  program.Load(kField, kLookup, offsetof(bpf_sk_lookup, protocol));
  program.EndIf(BPF_JMP32 | BPF_JNE, kField, IPPROTO_TCP);
  program.Load(kField, kLookup, offsetof(bpf_sk_lookup, local_ip4));
  program.Add(BPF_ALU | BPF_AND, kField, 0, 0, htonl(kOwnAddressesMask));
  program.EndIf(BPF_JMP32 | BPF_JEQ, kField, htonl(kOwnAddresses));
  program.Load(kField, kLookup, offsetof(bpf_sk_lookup, local_port));
  for (const guest::Listener& listener : launch.listeners()) {
    if (!listener.datagram()) program.EndIf(BPF_JMP32 | BPF_JEQ, kField, listener.port());
  }

  // listener = map[0], which is gone once the gateway has closed it.
  program.Add(BPF_ST | BPF_MEM | BPF_W, BPF_REG_10, 0, kKeyOnStack, 0);
  program.Add(BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_FD, 0, map);
  program.Add(0, 0, 0, 0, 0);  // The upper half of that load.
  program.Copy(BPF_REG_2, BPF_REG_10);
  program.Add(BPF_ALU64 | BPF_ADD, BPF_REG_2, 0, 0, kKeyOnStack);
  program.Call(BPF_FUNC_map_lookup_elem);
  program.EndIf(BPF_JMP | BPF_JEQ, BPF_REG_0, 0);
  program.Copy(kListener, BPF_REG_0);

  // sk_assign(lookup, listener, 0); sk_release(listener).
  program.Copy(BPF_REG_1, kLookup);
  program.Copy(BPF_REG_2, kListener);
  program.Set(BPF_REG_3, 0);
  program.Call(BPF_FUNC_sk_assign);
  program.Copy(BPF_REG_1, kListener);
  program.Call(BPF_FUNC_sk_release);
  return std::move(program).Finish();
}

// The socket came out of a sandbox, so this makes sure that the host's network is never the one
// changed.
absl::StatusOr<UniqueFd> SandboxNetworkOf(int listener) {
  struct stat theirs = {};
  RETURN_IF_ERROR(Sys(fstat(listener, &theirs), "fstat"));
  if (!S_ISSOCK(theirs.st_mode))
    return absl::InternalError("the sandbox's listener is not a socket");
  ASSIGN_OR_RETURN(UniqueFd network, OwnFd(ioctl(listener, SIOCGSKNS), "find its network"));
  struct stat ours = {};
  RETURN_IF_ERROR(Sys(fstat(network.get(), &theirs), "fstat"));
  RETURN_IF_ERROR(Sys(stat("/proc/self/ns/net", &ours), "find the host's network"));
  if (theirs.st_ino == ours.st_ino)
    return absl::InternalError("the sandbox's listener is in the host's network namespace");
  return network;
}

absl::StatusOr<UniqueFd> MapHolding(int listener) {
  const uint32_t key = 0;
  const uint64_t value = listener;
  bpf_attr create = EmptyRequest();
  create.map_type = BPF_MAP_TYPE_SOCKMAP;
  create.key_size = sizeof key;
  create.value_size = sizeof value;
  create.max_entries = 1;
  ASSIGN_OR_RETURN(UniqueFd map, OwnFd(Bpf(BPF_MAP_CREATE, create), "make a BPF map"));
  bpf_attr update = EmptyRequest();
  update.map_fd = map.get();
  update.key = Pointer(&key);
  update.value = Pointer(&value);
  RETURN_IF_ERROR(Sys(Bpf(BPF_MAP_UPDATE_ELEM, update), "fill a BPF map"));
  return map;
}

absl::StatusOr<UniqueFd> Attach(const guest::Launch& launch, int listener) {
  ASSIGN_OR_RETURN(const UniqueFd network, SandboxNetworkOf(listener));
  ASSIGN_OR_RETURN(const UniqueFd map, MapHolding(listener));
  const std::vector<bpf_insn> code = Assemble(launch, map.get());
  bpf_attr load = EmptyRequest();
  load.prog_type = BPF_PROG_TYPE_SK_LOOKUP;
  load.expected_attach_type = BPF_SK_LOOKUP;
  load.insns = Pointer(code.data());
  load.insn_cnt = code.size();
  load.license = Pointer("");
  absl::string_view("sandy_ports").copy(load.prog_name, BPF_OBJ_NAME_LEN - 1);
  ASSIGN_OR_RETURN(const UniqueFd program, OwnFd(Bpf(BPF_PROG_LOAD, load), "load a BPF program"));
  bpf_attr link = EmptyRequest();
  link.link_create.prog_fd = program.get();
  link.link_create.target_fd = network.get();
  link.link_create.attach_type = BPF_SK_LOOKUP;
  return OwnFd(Bpf(BPF_LINK_CREATE, link), "attach a BPF program");
}

}  // namespace

absl::StatusOr<UniqueFd> CatchOtherPorts(const guest::Launch& launch,
                                         const std::vector<UniqueFd>& listeners) {
  for (int i = 0; i < launch.listeners_size() && i < std::ssize(listeners); ++i) {
    const guest::Listener& listener = launch.listeners(i);
    if (!listener.datagram() && listener.port() == guest::kHttpsPort) {
      return Attach(launch, listeners[i].get());
    }
  }
  return UniqueFd();
}

}  // namespace sandy
