#pragma once

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include <reeve/detail/body.hpp>
#include <reeve/detail/multipart.hpp>

namespace reeve::inline v1 {

/// A file of a multipart/form-data request. It can be read until the handler returns, on the handler's own thread.
class Part {
 public:
  Part(const detail::Body& body, detail::multipart::Entry entry) : body_(body), entry_(std::move(entry)) {}

  /// The name of the form's field.
  const std::string& name() const { return entry_.name; }
  /// As the client sent it. It may hold anything, such as "../../etc/passwd": never use it as a path.
  const std::string& filename() const { return *entry_.filename; }
  /// As the client sent it; may be empty.
  const std::string& content_type() const { return entry_.content_type; }
  std::uint64_t size() const { return entry_.size; }

  /// Reads the next bytes, and returns how many; 0 at the end.
  std::size_t read(std::span<char> buffer) const {
    const std::size_t count = read_at(position_, buffer);
    position_ += count;
    return count;
  }

  /// All of it, in memory.
  std::string body() const { return body_.slice(entry_.offset, entry_.size); }

  /// Writes all of it to a file, which is created or replaced. Throws Error.
  void save_to(const std::string& path) const {
    const auto close = [](std::FILE* open) { std::fclose(open); };
    const std::unique_ptr<std::FILE, decltype(close)> file{std::fopen(path.c_str(), "wbe"), close};
    std::string piece(std::size_t{256} << 10U, '\0');
    bool is_written = file != nullptr;
    for (std::uint64_t done = 0; is_written && done < size(); done += piece.size()) {
      const std::size_t count = read_at(done, piece);
      is_written = std::fwrite(piece.data(), 1, count, file.get()) == count;
    }
    if (!is_written || std::fflush(file.get()) != 0) throw Error{"cannot write " + path + ": " + std::strerror(errno)};
  }

 private:
  std::size_t read_at(std::uint64_t offset, std::span<char> buffer) const {
    return body_.read_at(entry_.offset + offset, buffer.first(std::min<std::uint64_t>(buffer.size(), size() - offset)));
  }

  detail::Body body_;
  detail::multipart::Entry entry_;
  mutable std::uint64_t position_ = 0;
};

}  // namespace reeve::inline v1
