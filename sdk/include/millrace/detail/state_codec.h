#pragma once

#include <millrace/detail/arguments.h>
#include <millrace/detail/byte_stream.h>
#include <millrace/detail/fields_of.h>
#include <millrace/tuple.h>
#include <millrace/value.h>

#include <chrono>
#include <concepts>
#include <iterator>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

// The stored form of declared state. `Codec<T>` writes a value, reads one into an existing object, and names the form,
// so that state is never read as another type than it was written as. Writing changes nothing, though it takes `T&`.
namespace millrace::detail {

template <class T>
struct Codec {
  static_assert(
      sizeof(T) == 0,
      "state may hold numbers, enums, strings, times, Value, OwnedTuple, protobuf messages, plain structs, and "
      "standard containers of those. Give another class `auto stateFields() { return std::tie(a_, b_); }`");
};

template <class T>
void writeState(ByteWriter& out, const T& value) {
  Codec<T>::write(out, const_cast<T&>(value));
}

template <class T>
T readState(ByteReader& in) {
  T value = T();
  Codec<T>::read(in, value);
  return value;
}

template <class Member, class Class>
Class* ownerOfMember(Member Class::* member);

/// Refuses a type that inherits the method by which it would be stored, and adds fields that would so be left out.
template <class T, class Method>
constexpr void checkNothingIsAdded() {
  static_assert(
      sizeof(T) == sizeof(*ownerOfMember(Method())),
      "this type adds fields to its base class; give it `auto stateFields() { return std::tie(...); }` of its own");
}

template <class T>
constexpr void checkInheritance() {
  if constexpr (requires { &T::stateFields; }) {
    checkNothingIsAdded<T, decltype(&T::stateFields)>();
  } else if constexpr (requires {
                         typename T::value_type;
                         ownerOfMember(&T::size);
                       }) {
    checkNothingIsAdded<T, decltype(&T::size)>();
  }
}

/// `depth` ends the name of a type that contains itself.
template <class T>
std::string stateForm(int depth = 0) {
  checkInheritance<std::remove_cvref_t<T>>();
  return depth > 8 ? "..." : Codec<std::remove_cvref_t<T>>::form(depth + 1);
}

template <class... T>
std::string stateForms([[maybe_unused]] int depth) {
  std::string forms;
  ((forms.append(forms.empty() ? "" : ", ").append(stateForm<T>(depth))), ...);
  return forms;
}

template <class T>
  requires(std::integral<T> || std::is_enum_v<T>) && (sizeof(T) <= 8)
struct Codec<T> {
  // The sign goes into the lowest bit, so that small negative numbers are short too.
  static void write(ByteWriter& out, T& value) {
    const auto number = static_cast<std::int64_t>(value);  // NOLINT(bugprone-signed-char-misuse): it is a number
    out.writeNumber((static_cast<std::uint64_t>(number) << 1) ^ static_cast<std::uint64_t>(number >> 63));
  }
  static void read(ByteReader& in, T& value) {
    const std::uint64_t bits = in.readNumber();
    value = static_cast<T>(static_cast<std::int64_t>((bits >> 1) ^ (0 - (bits & 1))));
  }
  static std::string form(int /*depth*/) {
    if (std::same_as<T, bool>) return "bool";
    return std::string(std::is_enum_v<T>     ? "enum"
                       : std::is_signed_v<T> ? "int"
                                             : "uint")
        .append(std::to_string(8 * sizeof(T)));
  }
};

template <std::floating_point T>
struct Codec<T> {
  static void write(ByteWriter& out, T& value) { out.writeRaw({reinterpret_cast<const char*>(&value), sizeof value}); }
  static void read(ByteReader& in, T& value) { value = load<T>(in.readRaw(sizeof value).data()); }
  static std::string form(int /*depth*/) { return std::string("float").append(std::to_string(8 * sizeof(T))); }
};

template <>
struct Codec<std::string> {
  static void write(ByteWriter& out, std::string& value) { out.writeSized(value); }
  static void read(ByteReader& in, std::string& value) { value = in.readSized(); }
  static std::string form(int /*depth*/) { return "string"; }
};

template <>
struct Codec<Value> {
  static void write(ByteWriter& out, Value& value);
  static void read(ByteReader& in, Value& value);
  static std::string form(int /*depth*/) { return "value"; }
};

template <>
struct Codec<OwnedTuple> {
  static void write(ByteWriter& out, OwnedTuple& tuple);
  static void read(ByteReader& in, OwnedTuple& tuple);
  static std::string form(int /*depth*/) { return "tuple"; }
};

template <class Rep, class Period>
struct Codec<std::chrono::duration<Rep, Period>> {
  using T = std::chrono::duration<Rep, Period>;
  static void write(ByteWriter& out, T& value) { writeState(out, value.count()); }
  static void read(ByteReader& in, T& value) { value = T(readState<Rep>(in)); }
  static std::string form(int depth) {
    return stateForm<Rep>(depth) + " of " + std::to_string(Period::num) + "/" + std::to_string(Period::den) + " s";
  }
};

/// Other clocks mean nothing in another process.
template <class Unit>
struct Codec<std::chrono::sys_time<Unit>> {
  using T = std::chrono::sys_time<Unit>;
  static void write(ByteWriter& out, T& value) { writeState(out, value.time_since_epoch()); }
  static void read(ByteReader& in, T& value) { value = T(readState<Unit>(in)); }
  static std::string form(int depth) { return stateForm<Unit>(depth) + " since 1970"; }
};

template <ProtobufMessage T>
struct Codec<T> {
  static void write(ByteWriter& out, T& message) { out.writeSized(serialize(message)); }
  static void read(ByteReader& in, T& message) {
    const std::string_view bytes = in.readSized();
    if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) throwDamagedState();
  }
  static std::string form(int /*depth*/) { return std::string(T().GetTypeName()); }
};

template <Optional T>
struct Codec<T> {
  static void write(ByteWriter& out, T& value) {
    out.writeNumber(value ? 1 : 0);
    if (value) writeState(out, *value);
  }
  static void read(ByteReader& in, T& value) {
    value.reset();
    if (in.readNumber() != 0) value.emplace(readState<typename T::value_type>(in));
  }
  static std::string form(int depth) { return stateForm<typename T::value_type>(depth) + "?"; }
};

template <class... T>
struct Codec<std::variant<T...>> {
  static void write(ByteWriter& out, std::variant<T...>& value) {
    out.writeNumber(value.index());
    std::visit([&](const auto& held) { writeState(out, held); }, value);
  }
  template <std::size_t Index = 0>
  static void readAlternative(ByteReader& in, std::variant<T...>& value, std::uint64_t index) {
    if constexpr (Index == sizeof...(T)) {
      throwDamagedState();
    } else if (index == Index) {
      value.template emplace<Index>(readState<std::variant_alternative_t<Index, std::variant<T...>>>(in));
    } else {
      readAlternative<Index + 1>(in, value, index);
    }
  }
  static void read(ByteReader& in, std::variant<T...>& value) { readAlternative(in, value, in.readNumber()); }
  static std::string form(int depth) { return std::string("one of(").append(stateForms<T...>(depth)).append(")"); }
};

template <class T>
concept Container = requires(T& container) {
  container.begin();
  container.size();
  container.clear();
} && !ProtobufMessage<T> && !requires(T& value) { value.stateFields(); };

template <class T>
concept FixedArray = std::is_array_v<T> || requires(T& array) {
  array.fill(*array.begin());
  std::tuple_size<T>::value;
};

template <class T>
concept Record =
    !FixedArray<T> && !Container<T> &&
    (requires { std::tuple_size<T>::value; } || requires(T& value) { value.stateFields(); } || (std::is_aggregate_v<T> && std::is_class_v<T>));

/// Pairs, tuples and structs.
template <Record T>
struct Codec<T> {
  static auto fields(T& value) {
    if constexpr (requires { std::tuple_size<T>::value; }) {
      return std::apply([](auto&... field) { return std::tie(field...); }, value);
    } else {
      return fieldsOf(value);
    }
  }
  template <class... Field>
  static std::string formOf(std::tuple<Field...>* /*fields*/, int depth) {
    static_assert((std::is_lvalue_reference_v<Field> && ...), "stateFields must return std::tie(...)");
    return std::string("(").append(stateForms<Field...>(depth)).append(")");
  }

  static void write(ByteWriter& out, T& value) {
    std::apply([&](auto&... field) { (writeState(out, field), ...); }, fields(value));
  }
  static void read(ByteReader& in, T& value) {
    std::apply([&]<class... Field>(Field&... field) { (Codec<Field>::read(in, field), ...); }, fields(value));
  }
  static std::string form(int depth) {
    return formOf(static_cast<decltype(fields(std::declval<T&>()))*>(nullptr), depth);
  }
};

template <FixedArray T>
struct Codec<T> {
  using Element = std::remove_reference_t<decltype(*std::begin(std::declval<T&>()))>;
  static void write(ByteWriter& out, T& array) {
    for (const Element& element : array) writeState(out, element);
  }
  static void read(ByteReader& in, T& array) {
    for (Element& element : array) Codec<Element>::read(in, element);
  }
  static std::string form(int depth) {
    return stateForm<Element>(depth) + " x " + std::to_string(sizeof(T) / sizeof(Element));
  }
};

/// Sequences, sets and maps.
template <Container T>
struct Codec<T> {
  static auto elementType() {
    if constexpr (requires { typename T::mapped_type; }) {
      return std::type_identity<std::pair<typename T::key_type, typename T::mapped_type>>();
    } else {
      return std::type_identity<typename T::value_type>();
    }
  }
  using Element = typename decltype(elementType())::type;
  static_assert(!std::is_empty_v<Element>, "a container of empty values cannot be state; store its size");

  static void write(ByteWriter& out, T& container) {
    out.writeNumber(container.size());
    for (auto&& element : std::as_const(container)) {
      if constexpr (requires { typename T::mapped_type; }) {
        writeState(out, element.first);
        writeState(out, element.second);
      } else {
        writeState(out, element);
      }
    }
  }
  static void read(ByteReader& in, T& container) {
    container.clear();
    const std::uint64_t size = in.readNumber();
    if (size > in.remaining()) throwDamagedState();
    if constexpr (requires { container.reserve(size); }) container.reserve(size);
    for (std::uint64_t i = 0; i < size; ++i) container.insert(container.end(), readState<Element>(in));
  }
  static std::string form(int depth) { return std::string("[").append(stateForm<Element>(depth)).append("]"); }
};

/// Queues, stacks and priority queues, through the container that they keep as `c`.
template <class T>
  requires requires { typename T::container_type; } && (!Container<T>)
struct Codec<T> {
  using Inner = typename T::container_type;
  struct Access : T {
    static Inner& inner(T& adapter) { return adapter.*&Access::c; }
  };
  static void write(ByteWriter& out, T& adapter) { writeState(out, Access::inner(adapter)); }
  static void read(ByteReader& in, T& adapter) { Codec<Inner>::read(in, Access::inner(adapter)); }
  static std::string form(int depth) { return stateForm<Inner>(depth); }
};

}  // namespace millrace::detail
