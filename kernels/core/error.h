// The kinds of failure that callers tell apart. Each interface maps them to its own codes in one place.
#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace sortwire {

template <typename... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

// The message is the concatenation of the constructor's arguments.
class Error : public std::runtime_error {
 public:
  template <typename... Parts>
  explicit Error(const Parts&... parts) : std::runtime_error(concat(parts...)) {}

  // The id that a server's log has for the call that failed. It is empty if no call was made.
  const std::string& request_id() const { return request_id_; }
  void set_request_id(const std::string& id) {
    request_id_ = id;
    std::runtime_error::operator=(std::runtime_error(concat(what(), " (request id ", id, ')')));
  }

 private:
  std::string request_id_;
};

// The request is wrong. The message names the field, its value and what was expected.
class InvalidArgument : public Error {
  using Error::Error;
};

// The request can never fit, so retrying is pointless.
class TooLarge : public Error {
  using Error::Error;
};

// The request may succeed later, or on another server.
class Unavailable : public Error {
  using Error::Error;
};

// The request names a buffer that this server does not have.
class NotFound : public Error {
  using Error::Error;
};

// A new buffer's name is taken.
class AlreadyExists : public Error {
  using Error::Error;
};

// The request names bytes outside a buffer.
class OutOfRange : public Error {
  using Error::Error;
};

class DeadlineExceeded : public Error {
  using Error::Error;
};

class Cancelled : public Error {
  using Error::Error;
};

// The call has no token, or a wrong one.
class Unauthenticated : public Error {
  using Error::Error;
};

// The server does not have the method.
class Unimplemented : public Error {
  using Error::Error;
};

class DeviceError : public Error {
  using Error::Error;
};

// A device has failed for as long as its process lives. The request may be the cause, and would then do the
// same to the next server.
class DeviceFault : public DeviceError {
  using DeviceError::DeviceError;
};

class OutOfDeviceMemory : public DeviceError {
  using DeviceError::DeviceError;
};

}  // namespace sortwire
