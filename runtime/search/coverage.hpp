// Which segments of a module a fuzzer has reached, and about how often in one run.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "tally/module.hpp"

namespace tally::vm {
struct Feedback;
}

namespace tally::runtime {

/// A segment together with a range of counts, such as from 4 to 7.
using Feature = std::uint32_t;

class Coverage {
 public:
  Coverage();

  [[nodiscard]] bool has(Feature feature) const;
  void add(Feature feature);
  /// How many segments have been reached. In a large module some share a slot, so this is a little too low.
  [[nodiscard]] std::uint32_t segments() const { return segments_; }

 private:
  /// For each slot, a bit for each range.
  std::vector<std::uint8_t> ranges_;
  std::uint32_t segments_ = 0;
};

/// A compilation of a module that counts its segments' runs. One thread at a time may run it.
class CountingCode {
 public:
  explicit CountingCode(const Module& module);

  [[nodiscard]] const Module& module() const { return module_; }
  /// The features that have been reached since the last call and are not in `known`, in order. It resets the counts.
  std::vector<Feature> take_new(const Coverage& known);

  // For a caller that wants only a few features. None of these touches the counts of other segments.

  [[nodiscard]] bool has_reached(std::span<const Feature> features) const;
  /// The count of each feature's segment.
  [[nodiscard]] std::vector<std::uint8_t> counts_of(std::span<const Feature> features) const;
  void set_counts(std::span<const Feature> features, std::span<const std::uint8_t> counts);

 private:
  std::shared_ptr<vm::Feedback> feedback_;
  Module module_;
};

/// The same module, compiled afresh so that it reports to `feedback`. A subnet runs it as it is.
Module with_feedback(const Module& module, Engine engine, std::shared_ptr<vm::Feedback> feedback);

}  // namespace tally::runtime
