#include <dlfcn.h>

#include "client/cli/remote/remote.h"
#include "kernels/core/error.h"

namespace sortwire::cli {

const Remote& remote() {
  void* const module = dlopen("libsortwire-remote.so", RTLD_LAZY);
  void* const open = module == nullptr ? nullptr : dlsym(module, "sortwire_open_remote");
  if (open == nullptr) throw Error("cannot use a server: ", dlerror(), "; install sortwire again");
  return *reinterpret_cast<const Remote* (*)()>(open)();
}

}  // namespace sortwire::cli
