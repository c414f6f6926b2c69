#include "client/cli/io/input_file.h"

#include <fcntl.h>

#include "client/cli/io/quote.h"

namespace sortwire::cli {

InputFile::InputFile(const std::string& path, std::string encoding)
    : name_(path == "-" ? "standard input" : path),
      file_(check_system(
          path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), O_RDONLY | O_CLOEXEC),
          name_)),
      encoding_(std::move(encoding)) {
  if (encoding_.empty()) return;
  iconv_t converter = iconv_open("UTF-8", encoding_.c_str());
  if (reinterpret_cast<intptr_t>(converter) == -1)
    throw InvalidArgument("--encoding is ", quote(encoding_),
                          "; expected one that `iconv -l` lists, such as UTF-16");
  converter_.reset(converter);
}

size_t InputFile::read(std::span<char> target) {
  if (!read_) find_format();
  return converter_ ? read_and_convert(target) : read_(target);
}

void InputFile::find_format() {
  std::string start(kLongestSignature, '\0');
  size_t size = 0;
  while (size < start.size() && !has_ended_) size += read_stored(std::span(start).subspan(size));
  peeked_ = start.substr(0, size);
  read_ = [this](std::span<char> target) { return read_stored(target); };
  const Format* format = format_starting(peeked_);
  if (format == nullptr) return;
  if (!format->compression) {
    throw InvalidArgument(
        name_, " is ", format->name, ", which the CLI does not read; ",
        format->python_reader.empty() ? "unpack it first" : advice_for_python(format->python_reader));
  }
  read_ = decompressing(*format->compression, read_,
                        concat(name_, ": the ", format->name, " data is damaged or cut short"));
}

size_t InputFile::read_stored(std::span<char> target) {
  if (!peeked_.empty()) {
    const size_t count = peeked_.copy(target.data(), target.size());
    peeked_.erase(0, count);
    return count;
  }
  const size_t count =
      has_ended_ ? 0
                 : check_system(TEMP_FAILURE_RETRY(::read(file_.get(), target.data(), target.size())), name_);
  has_ended_ = count == 0;
  return count;
}

size_t InputFile::read_and_convert(std::span<char> target) {
  char* end = target.data();
  for (bool is_last = false; end == target.data() && !is_last;) {
    // No byte becomes more than four.
    const size_t carried = unconverted_.size();
    unconverted_.resize(carried + target.size() / 8);
    size_t source_left = carried + read_(std::span(unconverted_).subspan(carried));
    is_last = source_left == carried;
    char* source = unconverted_.data();
    size_t target_left = target.size();
    const bool is_converted = iconv(converter_.get(), &source, &source_left, &end, &target_left) != SIZE_MAX;
    bytes_converted_ += source - unconverted_.data();
    if (!is_converted && (errno != EINVAL || is_last))
      throw InvalidArgument(name_, ": the text at byte ", bytes_converted_, " is not ", encoding_,
                            "; check --encoding");
    unconverted_ = std::string(source, source_left);
  }
  return end - target.data();
}

}  // namespace sortwire::cli
