#include "wire/credentials.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "kernels/core/sizes.h"

namespace sortwire::wire {
namespace {

std::string read_text(const std::string& path) {
  std::ifstream file(path);
  std::string text;
  for (std::array<char, 4096> piece{}; file && text.size() < kMiB;)
    text.append(piece.data(), file.read(piece.data(), piece.size()).gcount());
  if (file.good()) throw InvalidArgument(path, " has 1 MiB or more; expected a key, certificates or tokens");
  if (!file.eof()) throw InvalidArgument("cannot read ", path, ": ", std::strerror(errno));
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  return text.starts_with(kByteOrderMark) ? text.substr(kByteOrderMark.size()) : text;
}

std::string read_pem(const std::string& path) {
  if (path.empty()) return {};
  std::string text = read_text(path);
  if (text.find("-----BEGIN ") == std::string::npos)
    throw InvalidArgument(path, " is not PEM; expected a line that starts with -----BEGIN");
  if (text.find("ENCRYPTED") != std::string::npos)
    throw InvalidArgument(path, " has a passphrase; remove it with `openssl pkey`");
  return text;
}

}  // namespace

TlsFiles TlsFiles::read(const std::vector<std::string>& ca_key_and_cert) {
  return {read_pem(ca_key_and_cert.at(0)), read_pem(ca_key_and_cert.at(1)), read_pem(ca_key_and_cert.at(2))};
}

bool can_be_reread(const std::vector<std::string>& paths) {
  return std::ranges::all_of(paths, [](const std::string& path) {
    std::error_code missing;
    return path.empty() || std::filesystem::is_regular_file(path, missing);
  });
}

std::vector<std::string> read_tokens(const std::string& path) {
  constexpr size_t kLongest = 4096;
  std::vector<std::string> tokens;
  std::istringstream lines(read_text(path));
  for (std::string line; std::getline(lines, line);) {
    absl::StripAsciiWhitespace(&line);
    if (line.size() > kLongest || !std::ranges::all_of(line, absl::ascii_isgraph)) {
      throw InvalidArgument(path, " has a line that is no token; expected up to ", kLongest,
                            " printable ASCII characters with no spaces");
    }
    if (!line.empty()) tokens.push_back(line);
  }
  if (tokens.empty()) throw InvalidArgument(path, " is empty; expected a token");
  return tokens;
}

}  // namespace sortwire::wire
