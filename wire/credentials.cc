#include "wire/credentials.h"

#include <absl/strings/ascii.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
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
  std::string text = read_text(path);
  if (text.find("-----BEGIN ") == std::string::npos)
    throw InvalidArgument(path, " is not PEM; expected a line that starts with -----BEGIN");
  if (text.find("ENCRYPTED") != std::string::npos)
    throw InvalidArgument(path, " has a passphrase; remove it with `openssl pkey`");
  return text;
}

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

// The text must outlive it.
Owned<BIO> reader_of(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free_all};
}

// OpenSSL would ask at the terminal.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*is_writing*/, void* /*data*/) { return 0; }

// Returns the first certificate, and sets the expiry. Throws unless all are whole.
Owned<X509> parse(Certificates& certificates, const std::string& path) {
  const Owned<BIO> reader = reader_of(certificates.pem);
  Owned<X509> first(nullptr, X509_free);
  while (Owned<X509> next{PEM_read_bio_X509_AUX(reader.get(), nullptr, no_passphrase, nullptr), X509_free}) {
    std::tm end{};
    ASN1_TIME_to_tm(X509_get0_notAfter(next.get()), &end);
    // The clock overflows in 2262, and a certificate that never expires says 9999.
    end.tm_year = std::min(end.tm_year, 2200 - 1900);
    const auto expiry = std::chrono::system_clock::from_time_t(timegm(&end));
    certificates.expiry = first ? std::min(certificates.expiry, expiry) : expiry;
    if (!first) first = std::move(next);
  }
  const bool has_read_all = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  ERR_clear_error();
  if (!first || !has_read_all) throw InvalidArgument(path, " has a damaged certificate, or none");
  return first;
}

// Returns what is wrong with a line's words, if anything.
std::string fault_of(const std::vector<std::string>& words, size_t shortest) {
  constexpr size_t kLongestToken = 4096;
  constexpr size_t kLongestName = 64;
  const auto is_printable = [](const std::string& word) {
    return std::ranges::all_of(word, absl::ascii_isgraph);
  };
  if (words.size() > 2 || !std::ranges::all_of(words, is_printable))
    return "expected TOKEN or NAME TOKEN, in printable ASCII";
  if (words.size() == 2 && words[0].size() > kLongestName)
    return concat("a name may have up to ", kLongestName, " characters");
  if (words.back().size() < shortest || words.back().size() > kLongestToken) {
    return concat("a token must have ", shortest, " to ", kLongestToken,
                  " characters; make one with `openssl rand -hex 32`");
  }
  return {};
}

}  // namespace

void read_tokens(const std::string& path, size_t shortest, std::vector<Token>& tokens) {
  tokens.clear();
  std::string trouble;
  std::istringstream lines(read_text(path));
  size_t number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    std::istringstream text(line);
    std::vector<std::string> words(std::istream_iterator<std::string>(text), {});
    words.erase(std::ranges::find_if(words, [](const auto& word) { return word[0] == '#'; }), words.end());
    if (words.empty()) continue;
    const std::string fault = fault_of(words, shortest);
    if (fault.empty()) tokens.push_back({words.size() == 2 ? words[0] : "", words.back()});
    if (!fault.empty() && trouble.empty()) trouble = concat(path, ':', number, ": ", fault);
  }
  if (!trouble.empty()) throw InvalidArgument(trouble);
  if (tokens.empty()) throw InvalidArgument(path, " is empty; expected a token");
}

void read_authorities(const Paths& path, Certificates& authorities) {
  authorities = {};
  authorities.pem = read_pem(path.at(0));
  parse(authorities, path[0]);
}

void read_key_pair(const Paths& cert_and_key, KeyPair& pair) {
  KeyPair fresh;
  fresh.chain.pem = read_pem(cert_and_key.at(0));
  fresh.key = read_pem(cert_and_key.at(1));
  const Owned<X509> certificate = parse(fresh.chain, cert_and_key[0]);
  const Owned<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(reader_of(fresh.key).get(), nullptr, no_passphrase, nullptr), EVP_PKEY_free);
  const bool fits = key && X509_check_private_key(certificate.get(), key.get()) == 1;
  ERR_clear_error();
  if (!fits)
    throw InvalidArgument(cert_and_key[1], " is not the key of the certificate in ", cert_and_key[0]);
  pair = std::move(fresh);
}

std::string make_unused_authority() {
  const Owned<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  const Owned<X509> certificate(X509_new(), X509_free);
  const Owned<BIO> writer(BIO_new(BIO_s_mem()), BIO_free_all);
  const Owned<X509_NAME> name(X509_NAME_new(), X509_NAME_free);
  X509_NAME_add_entry_by_txt(name.get(), "CN", MBSTRING_ASC, reinterpret_cast<const uint8_t*>("nobody"), -1,
                             -1, 0);
  X509_set_subject_name(certificate.get(), name.get());
  X509_set_issuer_name(certificate.get(), name.get());
  X509_gmtime_adj(X509_getm_notBefore(certificate.get()), 0);
  X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 0);
  X509_set_pubkey(certificate.get(), key.get());
  if (X509_sign(certificate.get(), key.get(), EVP_sha256()) == 0 ||
      PEM_write_bio_X509(writer.get(), certificate.get()) == 0)
    throw Error("OpenSSL cannot make a certificate");
  char* text = nullptr;
  const size_t size = BIO_get_mem_data(writer.get(), &text);
  return {text, size};
}

bool can_be_reread(const Paths& paths) {
  return std::ranges::all_of(paths, [](const std::string& path) {
    std::error_code missing;
    return std::filesystem::is_regular_file(path, missing);
  });
}

}  // namespace sortwire::wire
