// Reads a request's body before the request is queued: into memory or, if it is large and its handler can read it from
// there, into a temporary file. No worker of the application is used, and no event thread waits for the disk.
#pragma once

#include <functional>
#include <memory>

namespace reeve::containers {

class WebRequest;

/// Whether a large body for the request's target goes to a file.
bool spools_body(const WebRequest& request);

/// Applies the limit of the request's target. Returns false if it has answered the request with a 413.
bool check_body_size(WebRequest& request);

/// A slow upload must not keep a version loaded, so the request leaves its route while the body is read. `then` is
/// called on any thread when all of it has arrived. If that fails, the request is answered instead.
void read_body(const std::shared_ptr<WebRequest>& request, std::function<void()> then);

}  // namespace reeve::containers
