#pragma once

#include <millrace/detail/packing.h>
#include <millrace/value.h>

#include <array>
#include <atomic>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace millrace {

/// Where a tuple comes from, and the names of its fields.
struct StreamInfo : std::enable_shared_from_this<StreamInfo> {
  std::string unit;
  std::string stream;
  std::vector<std::string> fields;
  /// Where names were last found, by a few of their bytes. Threads may share it, so it is read with `atomic_ref`.
  mutable std::array<std::uint16_t, 128> hints{};
};

/// A field's index or its name. The index is faster.
template <class T>
concept FieldId = std::integral<T> || std::convertible_to<const T&, std::string_view>;

class OwnedTuple;

namespace detail {

struct Receipt;

/// How a tuple reached a task. Task ids count from 1.
struct Delivery {
  /// The receiver of a tuple that was restored from a checkpoint, and needs no answer.
  static constexpr int kRestored = -1;

  int sender = 0;
  int receiver = 0;
  /// Null where nothing depends on the tuple's ack.
  std::shared_ptr<Receipt> receipt;
};

}  // namespace detail

/// The values of one `emit`, read in place. A tuple and the views that it returns last for the call that received it;
/// `copy()` makes one to keep. A wrong type, index or name throws an `Error` that names unit, stream and field.
class Tuple {
 public:
  /// For the engine. `info` must be owned by a `shared_ptr`.
  Tuple(const StreamInfo& info, std::span<const detail::ValueView> values, const detail::Delivery* delivery = nullptr)
      : info_(&info), values_(values), delivery_(delivery) {}

  std::size_t size() const { return values_.size(); }
  const std::vector<std::string>& fields() const { return info_->fields; }
  const std::string& sourceUnit() const { return info_->unit; }
  const std::string& sourceStream() const { return info_->stream; }
  /// The sending task's id, or 0 for a key of keyed state.
  int sourceTask() const { return delivery_ != nullptr ? delivery_->sender : 0; }

  ValueType getType(const FieldId auto& field) const { return values_[indexOf(field)].type; }
  bool isNull(const FieldId auto& field) const { return getType(field) == ValueType::Null; }

  bool getBool(const FieldId auto& field) const { return at(field, ValueType::Bool).word != 0; }
  std::int64_t getInt(const FieldId auto& field) const {
    return static_cast<std::int64_t>(at(field, ValueType::Int).word);
  }
  double getDouble(const FieldId auto& field) const { return std::bit_cast<double>(at(field, ValueType::Double).word); }
  Timestamp getTimestamp(const FieldId auto& field) const {
    return Timestamp(Timestamp::duration(static_cast<std::int64_t>(at(field, ValueType::Timestamp).word)));
  }
  std::string_view getString(const FieldId auto& field) const { return at(field, ValueType::String).bytes(); }
  std::string_view getBytes(const FieldId auto& field) const { return at(field, ValueType::Bytes).bytes(); }
  List getList(const FieldId auto& field) const { return detail::toValue(at(field, ValueType::List)).asList(); }
  Map getMap(const FieldId auto& field) const { return detail::toValue(at(field, ValueType::Map)).asMap(); }
  /// A copy of the field, whatever its type.
  Value getValue(const FieldId auto& field) const { return detail::toValue(values_[indexOf(field)]); }

  /// Parses a field that was emitted as a protobuf message.
  template <class Message>
  Message getMessage(const FieldId auto& field) const {
    const std::string_view bytes = getBytes(field);
    Message message;
    if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
      throwBadField(indexOf(field), "is not a valid " + std::string(message.GetTypeName()));
    }
    return message;
  }

  OwnedTuple copy() const;

  /// For people, such as `(word="one", count=3)`. Long values are cut short.
  std::string toString() const;

  /// For the engine.
  std::span<const detail::ValueView> views() const { return values_; }
  const detail::Delivery* delivery() const { return delivery_; }

 protected:
  // A plain copy would dangle, so only OwnedTuple may make one.
  Tuple(const Tuple&) = default;
  Tuple& operator=(const Tuple&) = default;

 private:
  friend class OwnedTuple;

  template <std::integral Index>
  std::size_t indexOf(Index index) const {
    if (static_cast<std::size_t>(index) >= size()) [[unlikely]] {
      throwBadIndex(static_cast<std::int64_t>(index));
    }
    return static_cast<std::size_t>(index);
  }
  [[gnu::always_inline]] std::size_t indexOf(std::string_view name) const {
    const auto byte = [name](std::size_t at) { return at < name.size() ? static_cast<unsigned char>(name[at]) : 0U; };
    const std::size_t mixed =
        name.size() * 53 + std::size_t{byte(0)} * 29 + std::size_t{byte(name.size() - 2)} * 10 + byte(name.size() - 1);
    const std::atomic_ref hint(info_->hints[mixed % info_->hints.size()]);
    std::size_t index = hint.load(std::memory_order_relaxed);
    if (index >= fields().size() || fields()[index] != name) [[unlikely]] {
      index = search(name);
      hint.store(static_cast<std::uint16_t>(index), std::memory_order_relaxed);
    }
    return index;
  }
  std::size_t search(std::string_view name) const;

  const detail::ValueView& at(const FieldId auto& field, ValueType wanted) const {
    const std::size_t index = indexOf(field);
    if (values_[index].type != wanted) [[unlikely]] {
      throwBadType(index, wanted);
    }
    return values_[index];
  }

  [[noreturn]] void throwBadIndex(std::int64_t index) const;
  [[noreturn]] void throwBadType(std::size_t index, ValueType wanted) const;
  [[noreturn]] void throwBadField(std::size_t index, const std::string& problem) const;

  const StreamInfo* info_;
  std::span<const detail::ValueView> values_;
  const detail::Delivery* delivery_;
};

/// A tuple that owns its data. Copies share it, and acking one acks the tuple that it was copied from.
class OwnedTuple : public Tuple {
 public:
  /// Has no fields.
  OwnedTuple();
  OwnedTuple(const Tuple& tuple);

 private:
  struct Storage;
  std::shared_ptr<const Storage> storage_;
};

}  // namespace millrace
