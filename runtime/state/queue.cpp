#include "runtime/state/queue.hpp"

namespace tally::runtime {

void Queue::push_front(std::span<Message> messages) {
  ingress_ += std::ranges::count_if(messages, &Message::is_ingress);
  const auto place = std::ranges::find_if_not(messages_, &Message::is_low_memory_hook);
  messages_.insert(place, std::move_iterator(messages.begin()), std::move_iterator(messages.end()));
}

void Queue::take_one(std::size_t position, std::vector<Message>& taken) {
  assert(position < messages_.size());
  taken.clear();
  taken.push_back(std::move(messages_[position]));
  messages_.erase(messages_.begin() + static_cast<std::ptrdiff_t>(position));
  ingress_ -= taken[0].is_ingress() ? 1 : 0;
}

}  // namespace tally::runtime
