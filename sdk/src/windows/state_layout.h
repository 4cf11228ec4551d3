#pragma once

#include <millrace/aggregate.h>
#include <millrace/detail/keyed_table.h>

#include <memory>
#include <vector>

#include "windows/plain_part.h"

namespace millrace {

/// The states of a window's aggregates, side by side in one block of memory.
class StateLayout {
 public:
  struct Part {
    std::unique_ptr<detail::Aggregator> aggregator;
    std::size_t offset;

    void* in(void* state) const { return static_cast<char*>(state) + offset; }
    const void* in(const void* state) const { return static_cast<const char*>(state) + offset; }
  };

  explicit StateLayout(const std::vector<Aggregate>& aggregates);
  StateLayout(const StateLayout&) = delete;

  void bind(const std::vector<std::string>& fields);

  const std::vector<Part>& parts() const { return parts_; }
  /// After `bind`: those that are added without a call, and whether these are all.
  const std::vector<PlainPart>& plainParts() const { return plainParts_; }
  bool isPlain() const { return plainParts_.size() == parts_.size(); }
  /// A multiple of 8.
  std::size_t size() const { return size_; }
  bool isLarge() const;
  std::string form() const;

  void construct(void* state) const;
  void destroy(void* state) const;
  [[gnu::always_inline]] void add(void* state, const Tuple& tuple) const {
    if (hasOnePlainPart_ && plainParts_[0].takes(tuple.views()[plainParts_[0].field].type))
      return plainParts_[0].add(static_cast<char*>(state), tuple.views()[plainParts_[0].field]);
    for (const Part& part : parts_) part.aggregator->add(part.in(state), tuple);
  }
  void merge(void* state, const void* from) const {
    for (const Part& part : parts_) part.aggregator->merge(part.in(state), part.in(from));
  }
  void write(detail::ByteWriter& out, void* state) const;
  void read(detail::ByteReader& in, void* state) const;

  /// For a scoped table of states. The layout must outlive both.
  detail::ValueOps ops() const;
  detail::ValueCodec codec() const;

 private:
  std::vector<Part> parts_;
  std::vector<PlainPart> plainParts_;
  std::size_t size_ = 0;
  bool isTrivial_ = true;
  bool hasOnePlainPart_ = false;
};

/// Some states outside any table.
class States {
 public:
  States() = default;
  States(const StateLayout& layout, std::size_t count);
  States(States&& other) noexcept { *this = std::move(other); }
  States& operator=(States&& other) noexcept {
    std::swap(layout_, other.layout_);
    std::swap(count_, other.count_);
    std::swap(memory_, other.memory_);
    return *this;
  }
  ~States();

  void* at(std::size_t index = 0) const { return reinterpret_cast<char*>(memory_.get()) + index * layout_->size(); }
  /// Makes the first as new, and returns it.
  void* renew();

 private:
  const StateLayout* layout_ = nullptr;
  std::size_t count_ = 0;
  std::unique_ptr<std::uint64_t[]> memory_;
};

}  // namespace millrace
