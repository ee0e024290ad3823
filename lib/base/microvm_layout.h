// Where a microVM's parts are.
#pragma once

namespace sandy::vm {

// In the native sandbox around QEMU, relative to its root.
inline constexpr const char* kRelay = "sandy/vm/relay";
inline constexpr const char* kPlan = "sandy/vm/plan";
inline constexpr const char* kKernel = "sandy/vm/kernel";
inline constexpr const char* kInitrd = "sandy/vm/initrd";
inline constexpr const char* kDisk = "sandy/vm/disk";

// In the guest.
inline constexpr const char* kModules = "modules";  // Of the initrd, to be loaded in order of name.
inline constexpr const char* kImageMount = "/image";
inline constexpr const char* kExportsMount = "/host";

}  // namespace sandy::vm
