// The messages that wait to run, oldest first, but for low-memory hooks, which are ahead of all others.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "runtime/state/message.hpp"
#include "vm/support/shared_map.hpp"

namespace tally::runtime {

class Queue {
 public:
  /// Runs of messages, by their positions. While messages are only added, images share the earlier runs.
  using Image = SharedMap<u64, std::shared_ptr<const std::vector<Message>>>;

  Queue() = default;
  explicit Queue(const Image& image);
  [[nodiscard]] const Image& save();

  [[nodiscard]] std::span<const Message> messages() const { return messages_; }
  [[nodiscard]] bool empty() const { return messages_.empty(); }
  /// How many of the messages are calls from users.
  [[nodiscard]] u32 ingress() const { return ingress_; }

  void push(Message&& message) {
    if (message.is_low_memory_hook()) return push_front({&message, 1});
    ingress_ += message.is_ingress() ? 1 : 0;
    messages_.push_back(std::move(message));
  }
  /// Puts messages ahead of the others, in their order, and behind the hooks.
  void push_front(std::span<Message> messages);

  /// `take_all`, `take_if` and `take_one` move messages out of the queue, into `taken`, which they empty first.
  void take_all(std::vector<Message>& taken) {
    forget_image();
    taken.clear();
    taken.swap(messages_);
    ingress_ = 0;
  }
  template <typename Wanted>
  void take_if(Wanted wanted, std::vector<Message>& taken) {
    taken.clear();
    if (std::ranges::none_of(messages_, wanted)) return;
    std::vector<Message> all;
    take_all(all);
    for (Message& message : all) {
      if (wanted(message)) {
        taken.push_back(std::move(message));
      } else {
        push(std::move(message));
      }
    }
  }
  void take_one(std::size_t position, std::vector<Message>& taken);

 private:
  void forget_image() {
    if (std::exchange(in_image_, 0) != 0) image_ = {};
  }

  std::vector<Message> messages_;
  u32 ingress_ = 0;
  /// A copy of the first so many messages.
  Image image_;
  std::size_t in_image_ = 0;
};

}  // namespace tally::runtime
