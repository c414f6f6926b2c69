// Listens on the shared socket, and gives a buffer's descriptor to whoever brings its ticket.
#pragma once

#include <string>
#include <thread>

#include "server/memory/buffer_table.h"
#include "wire/unix_socket.h"

namespace sortwire::server {

class DescriptorServer {
 public:
  DescriptorServer(const std::string& path, BufferTable& buffers);
  DescriptorServer(const DescriptorServer&) = delete;
  DescriptorServer& operator=(const DescriptorServer&) = delete;
  ~DescriptorServer();

 private:
  void serve();
  void answer(const Descriptor& connection);

  const std::string path_;
  BufferTable& buffers_;
  const SocketLock lock_;
  Descriptor listener_;
  Descriptor closing_;
  std::jthread thread_;
};

}  // namespace sortwire::server
