#pragma once

#include <memory>
#include <span>
#include <string>

#include "client/cpp/endpoint.h"

namespace sortwire::client {

// Puts a sealed copy of the bytes, under this name, on a replica that lacks one. Returns null if all that it
// reaches have one. Throws Unimplemented if the server is too old to name a buffer.
std::unique_ptr<Buffer> upload_copy(std::span<const std::byte> bytes, const std::string& name,
                                    Endpoint& endpoint, const Route& route);

}  // namespace sortwire::client
