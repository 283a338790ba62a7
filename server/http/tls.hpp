// A certificate chain with its key, ready to serve TLS 1.2 and later. Immutable, so a renewal is a new one.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

struct ssl_ctx_st;

namespace reeve::http {

class Certificate {
 public:
  /// Both files are PEM, and may be the same. Blocks, and throws an exception that names the file and the cause.
  Certificate(const std::filesystem::path& chain, const std::filesystem::path& key);

  /// Such as "CN=shop.example, serial 4F1A, valid until 2031-01-31".
  const std::string& summary() const { return summary_; }
  bool has_expired() const;

  ssl_ctx_st* context() const { return context_.get(); }

 private:
  std::shared_ptr<ssl_ctx_st> context_;
  std::string summary_;
};

/// Null stands for plain HTTP.
using CertificateRef = std::shared_ptr<const Certificate>;

}  // namespace reeve::http
