// What each GPU has uploaded of a data set. It lives as long as the data set does.
#pragma once

#include <map>
#include <memory>
#include <mutex>

namespace rsg {

class Mirrors {
 public:
  // The first caller for a GPU makes it, while the others wait. All must ask for the same type.
  template <class Mirror, class Make>
  const Mirror& on(int gpu, const Make& make) {
    const std::scoped_lock lock(mutex_);
    std::shared_ptr<const void>& held = held_[gpu];
    if (!held) held = std::make_shared<const Mirror>(make());
    return *static_cast<const Mirror*>(held.get());
  }

 private:
  std::mutex mutex_;
  std::map<int, std::shared_ptr<const void>> held_;
};

}  // namespace rsg
