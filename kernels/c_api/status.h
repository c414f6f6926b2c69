#pragma once

#include <new>
#include <string>

#include "kernels/c_api/sortwire.h"
#include "kernels/core/error.h"

namespace sortwire::c_api {

inline thread_local std::string last_error;

int to_status(const auto& function) {
  const auto fail = [](int status, const char* message) {
    last_error = message;
    return status;
  };
  try {
    function();
    return SORTWIRE_OK;
  } catch (const InvalidArgument& error) {
    return fail(SORTWIRE_INVALID_ARGUMENT, error.what());
  } catch (const DeviceError& error) {
    return fail(SORTWIRE_DEVICE_ERROR, error.what());
  } catch (const std::bad_alloc&) {
    return fail(SORTWIRE_OUT_OF_MEMORY, "there is not enough host memory for this job");
  } catch (const std::exception& error) {
    return fail(SORTWIRE_INTERNAL_ERROR, error.what());
  }
}

}  // namespace sortwire::c_api
