#pragma once

#include <millrace/window.h>

#include <array>
#include <span>
#include <vector>

namespace millrace {

/// The two streams of a join, and how a pair of their tuples becomes one.
class JoinSides {
 public:
  enum Side : std::size_t { kLeft, kRight };
  using Views = std::span<const detail::ValueView>;

  /// `sources` are left and right. Throws, going on from "unit 'name' ", for a field that is missing.
  JoinSides(const std::array<JoinSide, 2>& sides, const std::vector<EdgeInfo>& sources, bool needsTime);

  /// Of a joined tuple, and so of a late one.
  const std::vector<std::string>& fields() const { return fields_; }

  /// The same among the join's own.
  std::vector<std::string> fieldsBetween(const std::vector<std::string>& before,
                                         const std::vector<std::string>& after) const;

  Side sideOf(const Tuple& tuple);
  std::size_t timeField(Side side) const { return timeFields_[side]; }
  bool hasNullKey(Side side, const Tuple& tuple) const;

  /// Appends the joined values. An empty side gives nulls, but the keys come from the other.
  void join(std::vector<detail::ValueView>& to, Views left, Views right) const;
  /// The same for a tuple by itself.
  std::vector<detail::ValueView> alone(Side side, const Tuple& tuple) const;

 private:
  Source left_;
  std::array<std::vector<std::uint32_t>, 2> keyFields_;
  std::array<std::size_t, 2> timeFields_{};
  std::size_t leftWidth_;
  std::vector<std::size_t> rightFields_;
  std::vector<std::string> fields_;
  /// By field.
  std::vector<std::string> sideUnits_;
  /// Stands for the stream of the last tuple.
  const void* lastFields_ = nullptr;
  Side lastSide_ = kLeft;
};

}  // namespace millrace
