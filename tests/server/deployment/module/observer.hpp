// How the module `observed` reaches the test that has deployed it in the same process.
#pragma once

#include <string>

class Observer {
 public:
  /// Is called on the module's thread with an event such as "start a1". It may block or throw.
  virtual void reach(const std::string& event) = 0;

 protected:
  ~Observer() = default;
};
