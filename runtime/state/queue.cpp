#include "runtime/state/queue.hpp"

#include <algorithm>
#include <cassert>
#include <map>

namespace tally::runtime {
namespace {

/// Messages share their counts, which change. So the copies need counts of their own.
void append_copies(std::span<const Message> messages, std::vector<Message>& copies) {
  std::map<const u64*, std::shared_ptr<u64>> counts;
  for (const Message& message : messages) {
    Message& copy = copies.emplace_back(message);
    if (!message.caused) continue;
    std::shared_ptr<u64>& count = counts[message.caused.get()];
    if (!count) count = std::make_shared<u64>(*message.caused);
    copy.caused = count;
  }
}

}  // namespace

void Queue::push_front(std::span<Message> messages) {
  if (messages.empty()) return;
  forget_image();
  ingress_ += std::ranges::count_if(messages, &Message::is_ingress);
  const auto place = std::ranges::find_if_not(messages_, &Message::is_low_memory_hook);
  messages_.insert(place, std::move_iterator(messages.begin()), std::move_iterator(messages.end()));
}

void Queue::take_one(std::size_t position, std::vector<Message>& taken) {
  assert(position < messages_.size());
  forget_image();
  taken.clear();
  taken.push_back(std::move(messages_[position]));
  messages_.erase(messages_.begin() + static_cast<std::ptrdiff_t>(position));
  ingress_ -= taken[0].is_ingress() ? 1 : 0;
}

const Queue::Image& Queue::save() {
  if (in_image_ == messages_.size()) return image_;
  auto added = std::make_shared<std::vector<Message>>();
  append_copies(std::span(messages_).subspan(in_image_), *added);
  image_.insert(in_image_, std::move(added));
  in_image_ = messages_.size();
  return image_;
}

Queue::Queue(const Image& image) : image_(image) {
  for (const auto& [position, run] : image) append_copies(*run, messages_);
  in_image_ = messages_.size();
  ingress_ = std::ranges::count_if(messages_, &Message::is_ingress);
}

}  // namespace tally::runtime
