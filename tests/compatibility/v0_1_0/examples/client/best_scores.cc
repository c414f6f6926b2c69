// Prints the two best scores and their places, from a server of its own.

#include <sortwire/client.h>
#include <sortwire/private_server.h>

#include <iostream>
#include <vector>

int main() try {
  const sortwire::PrivateServer server({"--devices", "cpu"});
  const sortwire::Client client(server.address());
  const auto best = client.topk(std::vector{0.5, 2.5, -1.0, 1.5}, 2);
  for (size_t i = 0; i < best.keys.size(); ++i)
    std::cout << best.keys[i] << " at " << best.indices[i] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
