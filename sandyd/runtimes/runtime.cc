#include "sandyd/runtimes/runtime.h"

#include "sandyd/runtimes/host_runtimes.h"
#include "sandyd/runtimes/typescript.h"

namespace sandy {

const Runtime& Runtime::For(v1::Language language) {
  static const TypeScriptRuntime typescript;
  static const PythonRuntime python;
  static const ShellRuntime shell;
  if (language == v1::PYTHON) return python;
  if (language == v1::SHELL) return shell;
  return typescript;
}

}  // namespace sandy
